"""Phones that stall, vanish and come back, and the host's controls."""

import asyncio
import gc
import json
import logging
import socket
import sys
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import urlsplit

import aiohttp
import ifaddr
import pytest

from node.runner.readiness import Readiness
from tests.ui.harness import LOOPBACK, Client, until
from ui.web.guests.guest_url import GuestUrl
from ui.web.server.capacity import make_room
from ui.web.stream import channel, presence
from ui.web.stream.clients import SocketClient


def link_of(host, client):
    return host.channel.presence.viewers[client.state["you"]["id"]].clients[0]


async def test_a_reset_and_a_stalled_phone_cost_the_others_nothing_and_both_rejoin(venue):
    """Scenario 12."""
    host = await venue.host()
    healthy, reset, stalled = [await host.guest(name) for name in ("Ada", "Kofi", "Noor")]
    stalled_link = link_of(host, stalled)
    stalled.socket._conn.transport.pause_reading()
    sent = 0
    while stalled_link.ready:
        if sent == 3:
            reset.socket._conn.transport.abort()
        host.channel.view.events.add("pong/filler", {"number": sent, "padding": "x" * 3000})
        sent += 1
        if sent % 10 == 0:
            await until(lambda count=sent: len(healthy.events("filler")) == count)
    assert (await healthy.command("vote", move=1))["event"] == "pong/diff"
    await until(lambda: len(healthy.events("filler")) == sent)
    assert [event["number"] for event in healthy.events("filler")] == list(range(sent))
    for phone in (reset, stalled):
        assert (await (await phone.again()).event("resume"))["team"] == phone.team
    stalled.socket._conn.transport.abort()


async def test_a_silent_phones_vote_lapses_then_its_seat_rests_then_is_freed(venue, monkeypatch):
    host = await venue.host()
    phone, other = await host.guest("Kofi"), await host.guest("Noor")
    await phone.command("vote", move=-1)
    await until(lambda: other.state["gauges"]["L"]["up"] == 1)
    for module, name, seconds in (
        (channel, "PING_AFTER_S", 0.05),
        (channel, "LAPSE_AFTER_S", 0.3),
        (presence, "REST_AFTER_S", 0),
    ):
        monkeypatch.setattr(module, name, seconds)
    transport = phone.socket._conn.transport
    transport.pause_reading()
    await until(lambda: other.state["teams"]["L"] == {"players": 0, "idle": 1})
    assert host.move("Kofi") is None
    transport.resume_reading()
    await until(lambda: host.move("Kofi") == -1)

    monkeypatch.setattr(presence, "KEEP_SEAT_S", 0)
    await phone.socket.close()
    assert (await other.event("leave"))["name"] == "Kofi"
    assert len(host.channel.presence.viewers) == len(host.channel.presence.saved.seats()) == 1


async def test_a_vanished_phones_connection_is_freed_without_the_collector(venue):
    host = await venue.host()
    gc.collect()
    gc.disable()
    venue.stack.callback(gc.enable)
    gc.freeze()  # What earlier tests have left is then not listed.
    venue.stack.callback(gc.unfreeze)
    phone = await host.guest("Kofi")
    phone.socket._conn.transport.abort()
    await until(lambda: not {SocketClient, aiohttp.web.Request} & set(map(type, gc.get_objects())))


async def test_thirty_phones_on_three_nodes_all_count_and_a_refused_one_is_told_why(venue):
    """Scenario 14."""
    rules = {"base": "classic", "turn_ms": 1500}
    hosts = [await venue.host(rules)]
    hosts += [await venue.host(invite=hosts[0].invite) for _ in range(2)]
    phones = []
    for host in hosts:
        phones += await asyncio.gather(*(host.guest(f"P{len(phones) + number}") for number in range(10)))
    await until(lambda: all(host.seats.counts(team).players == 15 for host in hosts for team in (0, 1)))
    await until(lambda: hosts[0].node.clock.now() % rules["turn_ms"] < 300)
    await asyncio.gather(phones[0].tell("vote", move=1), *(phone.tell("vote", move=1) for phone in phones))
    refusal = await phones[0].event("error")
    assert refusal["error"] == "Busy" and "not finished" in refusal["message"]
    await until(lambda: all(phone.state["paddles"] == {"L": 51.3, "R": 51.3} for phone in phones))


async def test_a_restart_keeps_seats_teams_and_the_hosts_switches(venue):
    host = await venue.host()
    guests = [await host.guest(name) for name in "ABCD"]
    await guests[0].command("leave")
    await host.act("hold")
    await host.act("set", chat=False)
    await host.stop()
    await host.start()
    for guest, team in reversed(list(zip(guests, [None, "R", "L", "R"], strict=True))):
        back = await guest.again("?sent=lost")
        assert back.team == team
        if team:
            resume = await back.event("resume")
            assert (resume["team"], resume["handled"]) == (team, None)
    assert (back.state["party"]["phase"], back.state["party"]["chat"]) == ("held", False)


async def test_the_host_holds_starts_and_pauses_the_room(venue):
    host = await venue.host()
    await host.act("hold")
    guest = await host.guest("Kofi")
    await guest.command("vote", move=1)
    await until(lambda: guest.state["gauges"]["L"]["down"] == 1)
    assert guest.state["party"]["phase"] == "held"
    await host.act("start", seconds=60)
    await until(lambda: guest.state["party"]["phase"] == "starting" and guest.state["party"]["startsIn"] < 60)
    assert (await host.post("/fn/voting/getState"))["voteCount"] == 0
    await host.act("start", seconds=0)
    await until(lambda: guest.state["paddles"]["L"] > 50)
    await host.act("pause")
    await until(lambda: guest.state["party"]["phase"] == "paused")


async def test_a_fresh_game_takes_the_room_along(venue):
    host = await venue.host()
    guests = [await host.guest(name) for name in "ABC"]
    teams, old = [guest.team for guest in guests], host.node.current
    fresh = (await host.act("fresh"))["game"]
    assert host.game == fresh != old.id.hex() and not len(old.seats)
    for guest, team in zip(guests, teams, strict=True):
        await until(lambda guest=guest: guest.state["party"]["movedTo"] == fresh)
        assert (await Client(guest.session, f"{host.crowd}/game/{fresh}").connect()).team == team


async def test_the_host_removes_locks_hides_names_and_stops_chat(venue):
    host = await venue.host()
    rude, polite = await host.guest("Rude"), await host.guest("Polite")
    await rude.tell("chat", text="boo")
    await polite.event("chat")
    await host.act("set", hideNames=True, locked=True)
    late = await polite.again("?seq=0")
    await rude.tell("chat", text="boo again")
    await late.event("chat")
    assert "Rude" not in json.dumps(late.frames) + await (await late.session.get(f"{late.base}/chat")).text()

    [listed] = await (await host.http.get(f"{host.url}/game/{host.game}/guests?q=rud")).json()
    await host.act("remove", guest=listed["id"])
    await rude.closed()
    assert rude.events("error")[0]["error"] == "Removed" and host.seat("Rude") is None
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        await rude.again()
    for session, status in (rude.session, 403), (await host.visitor(), 403), (polite.session, 200):
        assert (await session.post(f"{host.crowd}/login", data={"name": "New"})).status == status

    await host.act("set", chat=False)
    await polite.tell("chat", text="hello")
    assert (await polite.event("error"))["error"] == "ChatOff"


async def test_chat_waits_while_the_clock_is_in_doubt(venue):
    host = await venue.host()
    guest = await host.guest("Ada")
    host.node.current.readiness = Readiness.CATCHING_UP
    await guest.tell("chat", text="hello")
    await guest.drain()
    assert not host.api.current.recent_chat()
    host.node.clock.doubt()
    assert (await guest.event("chat"))["text"] == "hello"


async def test_both_pages_say_that_the_disk_is_full(venue, caplog):
    host = await venue.host()
    guest, owner = await host.guest("Ada"), await host.owner()
    caplog.set_level(logging.CRITICAL, "node.storage.replica")
    host.node.store.db.execute("PRAGMA query_only=ON")
    await guest.command("vote", move=1)
    await until(lambda: {page.state["status"]["link"] for page in (guest, owner)} == {"not-saving"})
    assert "disk" in guest.state["status"]["notice"]
    host.node.store.db.execute("PRAGMA query_only=OFF")
    await until(lambda: owner.state["status"] == {"link": "alone", "notice": ""})


async def test_the_game_that_the_owner_plays_on_a_page_becomes_the_current_one(venue):
    host = await venue.host()
    second = await host.post("/fn/lobby/createGame")
    page = await Client(host.http, f"{host.url}/game/{second}").connect()
    assert host.game != second
    await page.join()
    assert host.game == second == host.node.store.setting("game").hex()


async def test_a_full_room_says_so_but_lets_its_guests_reconnect(venue):
    host = await venue.host()
    guest = await host.guest("Kofi")
    host.site.app.room.capacity = 1
    late = await host.visitor()
    await late.post(f"{host.crowd}/login", data={"name": "Noor"})
    assert (await (await late.post(f"{guest.base}/resume")).json())["error"] == "Full"
    assert (await guest.again()).team == "L"


async def test_the_code_has_the_wifi_address_and_the_host_can_choose_another(venue, monkeypatch):
    """Scenario 21."""
    adapters = {"lo": LOOPBACK, "vboxnet0": "192.168.56.1", "eth0": "10.0.0.5", "wlp3s0": "192.168.1.20"}
    listed = [ifaddr.Adapter(name, name, [ifaddr.IP(ip, 24, name)]) for name, ip in adapters.items()]
    host = await venue.host()
    monkeypatch.setattr(ifaddr, "get_adapters", lambda: listed)
    on_every_interface = SimpleNamespace(getsockname=lambda: ("0.0.0.0", 8080))
    host.site.app.guest_url = GuestUrl(host.site.app.room, on_every_interface, None)
    screen = await host.owner("?screen=1")
    assert screen.state["party"]["url"].startswith("http://192.168.1.20:8080/?room=")
    picture = await (await host.http.get(f"{host.url}/qr.svg")).read()
    await host.post("/addresses", 400, address="192.0.2.1")
    await host.post("/addresses", address="10.0.0.5")
    await until(lambda: screen.state["party"]["url"].startswith("http://10.0.0.5:8080/"))
    assert await (await host.http.get(f"{host.url}/qr.svg")).read() != picture


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on open files to raise")
async def test_a_soft_limit_of_256_files_is_raised(venue):
    limited = "from resource import *; setrlimit(RLIMIT_NOFILE, (256, 900)); import runpy; "
    limited += "runpy.run_module('ui', run_name='__main__')"
    local = [word for option in ("--listen", "--http", "--crowd") for word in (option, f"{LOOPBACK}:0")]
    command = [sys.executable, "-c", limited, "node", "--json", "--data-dir", str(venue.folder), *local]
    node = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    venue.stack.push_async_callback(node.wait)
    venue.stack.callback(node.terminate)
    make_room()  # This process needs the files too.
    ready = json.loads(await node.stdout.readline())
    session = await venue.session(connector=aiohttp.TCPConnector(limit=0))
    await session.get(ready["crowd_url"])
    state = f"{ready['url']}/game/{ready['game']}/state"
    assert 256 < (await (await session.get(state)).json())["party"]["capacity"] < 900
    watching = f"{ready['crowd_url'].partition('/?')[0]}/game/{ready['game']}/ws?screen=1"
    sockets = [await session.ws_connect(watching) for _ in range(300)]
    assert (await (await session.get(state)).json())["party"]["guests"] == 0
    assert not any(socket.closed for socket in sockets)

    # More connections than there are files leave the owner's side working.
    with ExitStack() as surplus:
        for _ in range(620):
            surplus.enter_context(socket.create_connection((LOOPBACK, urlsplit(watching).port)))
        assert (await (await venue.session()).get(state)).status == 200
