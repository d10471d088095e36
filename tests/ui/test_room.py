"""The host's room: a safe screen, the door, the moderator, and one guest who wants it all."""

import asyncio
import json
import logging
from contextlib import suppress
from types import SimpleNamespace

import aiohttp
import ifaddr
import pytest

from node.errors import Problem
from tests.ui.harness import LOOPBACK, Client, until
from ui.web.guests.guest_url import GuestUrl
from ui.web.guests.seat_cap import SEATS_PER_ADDRESS
from ui.web.server import admission, places, site
from ui.web.server.app_state import Listener
from ui.web.stream import recent_chat

PAGE = {"Accept": "text/html"}


def id_of(client):
    return client.state["you"]["id"]


async def listed(host, query=""):
    return await (await host.http.get(f"{host.url}/game/{host.game}/guests{query}")).json()


async def chat_of(client, query=""):
    return [
        line["text"]
        for line in (await (await client.session.get(f"{client.base}/chat{query}")).json())["lines"]
    ]


async def test_a_screen_is_sent_nothing_that_a_guest_typed_until_the_host_allows_it(venue):
    host = await venue.host()
    screens = [await host.owner("?screen=1"), await (await host.guest("Ada")).again("?screen=1")]
    rude = await host.guest("Obscene")
    await rude.tell("chat", text="obscene words")
    await rude.event("chat")
    await host.post("/fn/chat/say", text="Welcome")
    for screen in screens:
        await until(lambda screen=screen: screen.events("chat") and screen.state["roster"]["R"])
        again = await screen.again("?screen=1&seq=0")
        await again.event("chat")
        assert "bscene" not in json.dumps(screen.frames + again.frames)
        assert await chat_of(screen, "?screen=1") == ["Welcome"]

    await host.act("set", showText=True)
    await rude.tell("chat", text="again")
    for screen in screens:
        await until(lambda screen=screen: screen.events("chat")[-1]["name"] == "Obscene")


async def test_a_script_refuses_a_name_and_a_line_and_a_broken_one_refuses_nothing(venue, tmp_path, caplog):
    caplog.set_level(logging.CRITICAL)
    (folder := tmp_path / "scripts").mkdir()
    head = "from node.scripting import Script\nscript = Script()\n@script.moderate\ndef check(kind, text):\n"
    (folder / "broken.py").write_text(f"{head}    return 1 / 0\n")
    (folder / "polite.py").write_text(f"{head}    return 'darn' not in text\n")
    host = await venue.host()
    await asyncio.to_thread(host.api.scripts.load, folder)
    site.follow_scripts(host.site.hooks, host.api.scripts)
    response = await (await host.visitor()).post(f"{host.crowd}/login", data={"name": "darn it"})
    assert response.status == 403 and "name is not allowed" in await response.text()
    guest = await host.guest("Ada")
    await guest.tell("chat", text="oh darn")
    assert (await guest.event("error"))["error"] == "Declined"
    await guest.tell("chat", text="oh dear")
    await guest.event("chat")
    assert await chat_of(guest) == ["oh dear"]


async def test_removal_takes_a_guests_name_and_lines_off_every_hall_for_good(venue):
    host = await venue.host()
    hall = await venue.host(invite=host.invite)
    rude, namesake, far = (
        await host.guest("Rude"),
        await host.guest("Rude", join=False),
        await hall.guest("Far"),
    )
    await rude.tell("chat", text="boo")
    await namesake.tell("chat", text="that was not me")
    await until(lambda: len(far.events("chat")) == 2)
    await host.act("remove", guest=id_of(rude))
    for page in namesake, far:
        await page.event("recap")
        await until(lambda page=page: "Rude" not in json.dumps(page.state["roster"]))
        assert await chat_of(page) == ["that was not me"]
        assert not page.events("leave")
        back = await page.again("?seq=0")
        await back.event("recap")
        assert "boo" not in json.dumps(back.frames)
    assert [line["text"] for line in await hall.post("/fn/chat/getMessages")] == ["that was not me"]

    await host.act("remove", guest=id_of(rude))  # As a second moderator would, a moment later.
    await host.act("readmit", guest=id_of(rude))
    await (await rude.again()).tell("chat", text="sorry")
    await until(lambda: far.events("chat")[-1]["text"] == "sorry")
    await host.stop()
    await host.start()
    assert await chat_of(namesake) == ["that was not me", "sorry"]


@pytest.fixture
def from_address(monkeypatch):
    """Where the next connections seem to come from."""
    source = SimpleNamespace(address="192.168.1.7")
    monkeypatch.setattr(Listener, "address_of", lambda *_: source.address)
    return source


async def test_one_local_address_gets_a_few_seats_and_the_host_sees_that_and_lifts_it(venue, from_address):
    host = await venue.host()
    owner = await host.owner()
    greedy = [await host.guest(f"Me {number}", join=False) for number in range(SEATS_PER_ADDRESS + 3)]
    answers = await asyncio.gather(*(guest.command("join") for guest in greedy))
    assert [answer["data"].get("error") for answer in answers].count("TooManySeats") == 3
    assert len(host.seats) == SEATS_PER_ADDRESS
    await until(lambda: owner.state["party"]["capped"] == "192.168.1.7")
    assert len(await listed(host, "?q=192.168.1.7")) == len(greedy)

    # Seats that were left behind, in a scanner's browser or a closed tab, make way.
    await greedy[0].socket.close()
    await until(lambda: owner.state["party"]["guests"] == len(greedy) - 1)
    await greedy[-1].join()
    assert len(host.seats) == SEATS_PER_ADDRESS

    from_address.address = "192.168.1.8"
    await host.guest("Neighbour")
    await host.act("set", capSeats=False)
    await greedy[-2].join()
    await until(lambda: owner.state["party"]["capped"] is None)
    await host.act("remove", guests=[guest["id"] for guest in await listed(host, "?q=192.168.1.7")])
    assert [guest["name"] for guest in await listed(host)] == ["Neighbour"]


async def test_a_restart_does_not_double_the_seats_of_one_address(venue, from_address):
    host = await venue.host()
    old = [await host.guest(f"Old {number}") for number in range(SEATS_PER_ADDRESS)]
    await host.stop()
    await host.start()
    for number in range(SEATS_PER_ADDRESS):
        await host.guest(f"New {number}")
    for guest in old:
        assert (await (await guest.again()).event("error"))["error"] == "TooManySeats"
    assert len(host.seats) == SEATS_PER_ADDRESS


@pytest.mark.parametrize(
    ("address", "crowd_url"), [(LOOPBACK, None), ("8.8.8.8", None), ("10.0.0.2", "https://pong.example.org")]
)
async def test_an_address_that_a_crowd_may_share_is_not_capped(venue, from_address, address, crowd_url):
    from_address.address = address
    host = await venue.host(crowd_url=crowd_url)
    for number in range(SEATS_PER_ADDRESS + 1):
        await host.guest(f"Guest {number}")
    assert len(host.seats) == SEATS_PER_ADDRESS + 1


async def test_watchers_who_fill_a_locked_room_make_way_for_its_players(venue, monkeypatch):
    monkeypatch.setattr(places, "LOOK_AGAIN_S", 0)
    host = await venue.host()
    player, staying, rude = [await host.guest(name) for name in ("Ada", "Kofi", "Rude")]
    room = host.site.app.room
    room.capacity = 6
    await host.act("remove", guest=id_of(rude))
    await host.act("set", locked=True)
    await player.socket.close()
    await until(lambda: room.connected == 1)
    cookies_cleared = Client(await host.visitor(), rude.base)
    screens = [await cookies_cleared.again("?screen=1") for _ in range(5)]
    with pytest.raises(aiohttp.WSServerHandshakeError):
        await cookies_cleared.again("?screen=1")
    assert (await player.again()).team == player.team
    await until(lambda: sum(screen.reading.done() for screen in screens) == 1)
    assert not staying.reading.done()


async def half_a_login(venue, host):
    reader, writer = await asyncio.open_connection(LOOPBACK, host.ports[1])
    venue.stack.callback(writer.transport.abort)
    query = host.guest_url.partition("?")[2]
    writer.write(f"POST /login?{query} HTTP/1.1\r\nHost: x\r\nContent-Length: 90\r\n\r\nname=".encode())
    return reader


async def hung_up(reader):
    with suppress(ConnectionError):
        await asyncio.wait_for(reader.read(), 30)


async def test_a_login_with_half_a_body_is_hung_up_on(venue, monkeypatch):
    monkeypatch.setattr(admission, "BODY_WITHIN_S", 0.05)
    host = await venue.host()
    await hung_up(await half_a_login(venue, host))
    assert (await host.guest("Ada")).team


async def test_more_stalled_logins_than_there_are_files_keep_nobody_out(venue, monkeypatch):
    monkeypatch.setattr(admission, "BODY_WITHIN_S", 600)
    monkeypatch.setattr("ui.web.server.app_state.make_room", lambda: 45)
    host = await venue.host()
    early = await host.guest("Ada")
    stalled = [await half_a_login(venue, host) for _ in range(120)]
    assert (await host.guest("Kofi")).team
    await hung_up(stalled[0])
    await early.drain()


async def test_a_new_code_keeps_guests_in_and_everyone_else_out(venue):
    host = await venue.host()
    guest, rude, old_url = await host.guest("Ada"), await host.guest("Rude"), host.guest_url
    spy = await Client(await host.visitor(), guest.base).connect("?screen=1")
    await host.act("remove", guest=id_of(rude))
    code = (await host.act("code"))["url"].partition("=")[2]
    await spy.closed()
    assert code not in json.dumps(spy.frames)
    for session in spy.session, rude.session, await venue.session():
        for headers in {}, PAGE:
            response = await session.get(old_url, headers=headers)
            assert response.status == 403 and code not in str(response.url) + await response.text()
    await host.stop()
    await host.start()
    assert (await guest.again()).team == guest.team
    assert (await guest.session.get(old_url, headers=PAGE)).url.query["room"] == code
    assert (await host.guest("Newcomer")).team


async def test_the_door_explains_itself(venue):
    host = await venue.host()
    browser = await venue.session(headers=PAGE)
    wrong = await (await browser.get(f"{host.crowd}/?room=WR<NG")).text()
    assert 'value="WR&lt;NG"' in wrong and "not this room" in wrong
    for ending in ".", ").", "%E3%80%82":
        assert (await (await venue.session(headers=PAGE)).get(host.guest_url + ending)).status == 200

    # A scanner's browser hands the phone's own nothing but the address.
    await browser.get(host.guest_url)
    playing = await browser.post(f"{host.crowd}/login", data={"name": "Ada"})
    assert 'name="name"' in await (await (await venue.session(headers=PAGE)).get(playing.url)).text()

    await host.act("set", locked=True)
    for url in host.guest_url, playing.url:
        locked = await (await (await venue.session(headers=PAGE)).get(url)).text()
        assert "locked" in locked and 'name="name"' not in locked


async def test_the_moderator_has_the_hosts_controls_and_never_the_invite(venue):
    host = await venue.host()
    guest, game = await host.guest("Ada"), f"/game/{host.game}"
    link = (await (await host.http.get(f"{host.url}{game}/moderator")).json())["url"]
    phone = await venue.session()
    page = await (await phone.get(link, headers=PAGE)).text()
    watching = await Client(phone, guest.base).connect("?screen=1")
    assert watching.state["party"]["guests"] == 1
    assert (await guest.session.post(f"{guest.base}/host/hold")).status == 404
    assert (await guest.session.get(f"{guest.base}/guests")).status == 404
    for action in "hold", "code":
        assert (await phone.post(f"{guest.base}/host/{action}")).status == 200
    await until(lambda: guest.state["party"]["phase"] == "held")
    assert [each["name"] for each in await (await phone.get(f"{guest.base}/guests")).json()] == ["Ada"]
    for route in f"{game}/invite", f"{game}/moderator", "/inspector.json", "/bots", "/openapi.json":
        assert (await phone.get(host.crowd + route)).status == 404
    assert (await phone.post(f"{host.crowd}/fn/network/renewInvite")).status == 404
    assert host.invite[8:30] not in page + json.dumps(watching.frames)

    assert (await host.post(f"{game}/moderator"))["url"] != link
    await watching.closed()
    assert (await phone.post(f"{guest.base}/host/start")).status in (403, 404)
    assert (await (await venue.session()).get(link)).status == 403


async def test_the_list_counts_guests_and_tells_namesakes_apart(venue):
    host = await venue.host()
    first, second = await host.guest("Sam"), await host.guest("Sam")
    await first.again()
    await second.tell("chat", text="hello there")
    await second.event("chat")
    assert (await host.owner()).state["party"]["guests"] == 2
    newer, older = await listed(host)
    assert newer["tag"] != older["tag"] and (newer["said"], older["said"]) == ("hello there", None)
    assert [guest["id"] for guest in await listed(host, "?q=HELLO")] == [id_of(second)]


async def test_a_switch_or_a_removal_that_cannot_be_saved_changes_nothing(venue, monkeypatch):
    host = await venue.host()
    guest = await host.guest("Ada")

    def full_disk(*_):
        raise Problem("The disk is full.")

    monkeypatch.setattr(host.api, "save_setting", full_disk)
    assert (await host.act("set", 400, locked=True))["error"] == "StorageFailed"
    await host.act("remove", 400, guest=id_of(guest))
    assert not (await guest.again()).state["party"]["locked"]


async def test_an_open_projector_follows_the_laptop_to_another_network(venue, monkeypatch):
    def on_wifi(address):
        adapter = ifaddr.Adapter("wlan0", "wlan0", [ifaddr.IP(address, 24, "wlan0")])
        monkeypatch.setattr(ifaddr, "get_adapters", lambda: [adapter])

    monkeypatch.setattr(site, "TEND_ALONE_EVERY_S", 0.02)
    host = await venue.host()
    on_wifi("192.168.1.20")
    on_every_interface = SimpleNamespace(getsockname=lambda: ("0.0.0.0", 8080))
    host.site.app.guest_url = GuestUrl(host.site.app.room, on_every_interface, None)
    screen = await host.owner("?screen=1")
    on_wifi("10.0.0.5")
    await until(lambda: screen.state["party"]["url"].startswith("http://10.0.0.5:8080/"))


async def test_open_pages_are_told_of_lines_that_arrive_with_no_event(venue, monkeypatch):
    monkeypatch.setattr(recent_chat, "READ_EVERY_S", 0)
    host = await venue.host()
    hall = await venue.host(invite=host.invite)
    guest = await host.guest("Ada")
    await hall.post("/fn/chat/say", text="fresh")
    await guest.event("chat")
    assert await chat_of(guest) == ["fresh"] and not guest.events("recap")
    monkeypatch.setattr("node.runner.runner.NEWS_MS", -1000)
    await hall.post("/fn/chat/say", text="stale")
    await guest.event("recap")
    assert await chat_of(guest) == ["fresh", "stale"]
