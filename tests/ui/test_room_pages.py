"""The guest list, the moderator's page and a phone's chat, in Chromium."""

from node.errors import Problem
from tests.ui.browser import PHONE, Browser, Tap, shows, sit_down
from tests.ui.harness import BRISK, until
from ui.web.stream import compact


async def test_a_moderator_watches_the_list_and_a_double_click_removes_one_guest(venue, monkeypatch):
    host = await venue.host()
    browser = await Browser.start(venue)
    link = (await (await host.http.get(f"{host.url}/game/{host.game}/moderator")).json())["url"]
    moderator = await browser.page()
    await moderator.goto(link)
    await shows(moderator, "#guest-count", "0 guests")
    kind = await sit_down(await browser.page(PHONE), host.guest_url, "Kind")
    rude = await sit_down(await browser.page(PHONE), host.guest_url, "Rude")
    await host.channel.game.say(host.seat("Rude").id, "Rude", "boo")
    await shows(kind, "#chat-log", "boo")
    await shows(moderator, "#guest-list", "boo")

    await moderator.dblclick("[aria-label='Remove Rude']", delay=100)
    await shows(rude, "#banner", "removed you")
    await kind.wait_for_function("() => !/Rude|boo/.test(document.body.textContent)")
    assert host.seat("Kind") and len(host.site.app.room.removed) == 1
    assert "Orange" not in await rude.inner_text("#seat-text")
    await moderator.click("#undo-removal")
    await until(lambda: not host.site.app.room.removed)
    assert not browser.errors

    def full_disk(*_):
        raise Problem("The disk is full.")

    monkeypatch.setattr(host.api, "save_setting", full_disk)
    await moderator.click("[data-switch=locked]")
    await shows(moderator, "#toast", "disk is full")
    assert not await moderator.is_checked("[data-switch=locked]")


async def test_chat_said_some_rallies_ago_shows_when_a_phone_returns(venue):
    host = await venue.host(BRISK)
    browser = await Browser.start(venue)
    phone = await browser.page(PHONE)
    tap = await Tap().attach(phone)
    await sit_down(phone, host.guest_url, "Kofi")
    other = await host.guest("Ada")
    await other.command("vote", move=0)
    await other.tell("chat", text="hello")
    await shows(phone, "#chat-log", "hello")
    tap.losing_down = True
    await other.tell("chat", text="where are you")
    await until(lambda: len(other.events("chat")) == 2)
    points = len(other.events("point"))
    await until(lambda: len(other.events("point")) > points)
    await tap.cut()
    await shows(phone, "#chat-log", "where are you")
    assert (await phone.text_content("#chat-log")).count("hello") == 1


async def test_the_page_reads_a_compact_frame_as_the_blocks_that_it_was_made_from(venue):
    host = await venue.host()
    page = await (await Browser.start(venue)).page()
    await page.goto(f"{host.url}/login")
    blocks = {
        "ball": {"x": 179.99, "y": 0.01, "vx": -60.61, "vy": 12.3},
        "paddles": {"L": 48.1, "R": 51.37},
        "clock": {"secondsLeft": 61},
        "serve": {"inMs": 2300},
        "score": {"L": 3, "returns": 7},
        "gauges": {"L": {"up": 1, "stay": 2, "down": 3000}, "R": {"up": 4, "stay": 5, "down": 6}},
        "teams": {"L": {"players": 3003, "idle": 8}, "R": {"players": 15, "idle": 9}},
    }
    read = """async (bytes) => (await import("/static/client/compact.js"))
        .expand(new Uint8Array(bytes).buffer, { score: { L: 3, returns: 6 } })"""
    frame = await page.evaluate(read, list(compact.pack(blocks) + compact.AID.pack(17) + '"x":"é"'.encode()))
    assert frame == {"event": "pong/diff", "data": blocks | {"x": "é"}, "aid": 17}
