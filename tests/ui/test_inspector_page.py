"""The inspector in a browser, over real nodes whose links are made to fail."""

from itertools import count

from node.invite import Invite
from node.net.link import Message
from tests.ui.browser import Browser, shows


def lose(host, source, which):
    """Make a node miss some of another's datagrams, until the list that this gives is cleared."""
    wire, numbers, active = host.node.wire, count(), [True]
    receive, address = wire.datagram_received, Invite.parse(source.invite).addresses[0]

    def received(data, sender):
        if not (active and sender == address and which(next(numbers))):
            receive(data, sender)

    wire.datagram_received = received
    return active


async def test_the_page_shows_a_lossy_a_disagreeing_a_relayed_and_a_dead_peer(venue):
    ann = await venue.host()
    bob, eve = [await venue.host(invite=ann.invite) for _ in range(2)]
    await bob.post("/fn/voting/register", name="Bob")
    await eve.post("/fn/voting/register", name="<i>Eve")
    browser = await Browser.start(venue)
    page = await browser.page()
    await page.goto(f"{ann.url}/inspector")

    def cell(host, column):
        return f"#peers tr:has(td:first-child [title='{host.node.agent.hex()}']) td:nth-child({column})"

    await shows(page, "#verdict", "All 2 peers agree")
    await shows(page, cell(eve, 1), "<i>Eve")

    losing = lose(ann, bob, lambda number: number % 3 == 0)
    await page.locator(cell(bob, 5)).filter(has_not_text="0.0%").wait_for()
    assert await page.inner_text(cell(eve, 5)) == "0.0%"
    losing.clear()

    handlers = bob.node.rpc.handlers
    take_entries, handlers[Message.ENTRIES] = handlers[Message.ENTRIES], lambda link, entries: None
    ann.api.current.bots.add(ann.api.scripts.bot("human"), "human", None)
    await shows(page, "#verdict", "1 of 2 peers differs")
    await shows(page, cell(bob, 7), "differ")
    handlers[Message.ENTRIES] = take_entries

    lose(ann, eve, lambda _: True)
    lose(eve, ann, lambda _: True)
    await shows(page, cell(eve, 3), f"relayed by {bob.node.agent.hex()[:8]} Bob")
    await shows(page, "#verdict", "All 2 peers agree")

    lose(bob, eve, lambda _: True)
    await shows(page, cell(eve, 2), "silent for")
    assert [await page.inner_text(cell(eve, column)) for column in range(4, 9)] == ["–"] * 5
    await shows(page, "#verdict", "The peer agrees")
    assert browser.errors == []
