"""What a crowd is sent, and how often; and the pretend phones that find out."""

import asyncio
import gc
import random
import weakref
from functools import partial
from itertools import count, pairwise

import aiohttp
import pytest

from crdt.pong.rules import Rules
from tests.ui.harness import BRISK, PATIENCE_S, until
from ui.cli import main
from ui.commands.rehearse import rehearse
from ui.rehearsal.crowd import Service
from ui.rehearsal.report import Report
from ui.web.guests.saved_seats import SavedSeats
from ui.web.server.capacity import COLLECT_AFTER_OBJECTS, CROWD, Collector
from ui.web.stream import presence
from ui.web.stream.batches import Batches
from ui.web.stream.clients import Client, Viewer
from ui.web.stream.compact import AID, MOTION
from ui.web.stream.feed import StateBlocks
from ui.web.stream.pacer import AT_ONCE, FramePacer
from zomes.api.game import Person, SeatKind

TICK_S = 0.033


@pytest.mark.parametrize("pressing", ["never", "evenly", "at random"])
def test_no_phone_of_nine_thousand_waits_300_ms_and_none_is_flooded(pressing):
    pacer, chance, ticks = FramePacer(), random.Random(1), 90
    phones = [Client(Viewer("", "", None), False, 0) for _ in range(9000)]
    served = {phone: [0.0] for phone in phones}
    for phone in phones:
        pacer.add(phone, 0)
    for tick in range(1, ticks + 1):
        now = tick * TICK_S
        presses = {"never": (), "evenly": phones[tick % 15 :: 15], "at random": chance.sample(phones, 600)}
        for phone in presses[pressing]:
            pacer.acknowledged(phone, now - TICK_S / 2)
            served[phone].append(now - TICK_S / 2)
        pacer.accrue(TICK_S)
        while True:
            for phone in (due := pacer.take(now)):
                served[phone].append(now)
            if len(due) < AT_ONCE:
                break
    assert max(b - a for times in served.values() for a, b in pairwise([*times, now])) < 0.29
    per_second = sum(len(times) - 1 for times in served.values()) / len(phones) / now
    assert 4 < per_second < (5.5 if pressing == "at random" else 4.5)


async def test_a_compact_socket_gets_acknowledgements_and_other_blocks_after_the_motion(venue):
    host = await venue.host()
    guest = await host.guest("Ada")
    socket = await guest.session.ws_connect(f"{guest.base}/ws?compact=1")
    await socket.send_json({"event": "pong/vote", "data": {"move": 1}})
    await host.act("set", locked=True)
    aids, rest = [], b""
    async for message in socket:
        if message.type is aiohttp.WSMsgType.BINARY and len(message.data) > MOTION.size:
            aids += filter(None, AID.unpack_from(message.data, MOTION.size))
            rest += message.data[MOTION.size + AID.size :]
        if aids and b'"locked":true' in rest:
            break
    assert aids == [2] and b'"ball"' not in rest


def test_returns_arrivals_and_the_clock_fit_the_motion_and_only_a_point_follows_it_as_json():
    team = {"up": 1, "stay": 2, "down": 3, "players": 70_000, "idle": 4}
    score = {"L": 0, "R": 0, "returns": 0}
    ball, paddles, both = {"x": 1, "y": 2, "vx": 3, "vy": 4}, {"L": 5, "R": 6}, {"L": team, "R": team}
    blocks = StateBlocks()
    still = {"ball": ball, "paddles": paddles, "serve": {"inMs": 0}, "gauges": both, "teams": both}
    blocks.publish(still | {"clock": None, "score": score})
    seen = blocks.version
    teams = both | {"L": team | {"idle": 5}}
    blocks.publish({"score": score | {"returns": 1}, "clock": {"secondsLeft": 9}, "teams": teams})
    assert blocks.rest_since(seen) == b""
    assert MOTION.unpack(blocks.motion)[:14] == (1, 2, 3, 4, 5, 6, 9, 0, 1, 1, 2, 3, 65_534, 5)
    blocks.publish({"score": score | {"L": 1}})
    assert blocks.rest_since(seen) == b'"score":{"L":1,"R":0,"returns":0}'


async def test_a_rehearsal_plays_a_match_and_leaves_no_seat(venue):
    host = await venue.host(BRISK | {"points": 1})
    report = await rehearse(host.guest_url, 20, None)
    assert (report.joined, report.matches, report.dropped) == (20, 1, 0)
    await until(lambda: not len(host.seats))


async def test_a_phone_gets_its_states_in_under_80_bytes_each(venue):
    host = await venue.host({})
    assert (await rehearse(host.guest_url, 4, 2.5)).service.state_bytes < 80


async def test_a_rehearsal_says_why_phones_were_refused(venue):
    host = await venue.host({"max_seats": 2})
    assert "seats on the team are taken" in next((await rehearse(host.guest_url, 6, 0.1)).problems())
    await host.act("set", locked=True)
    assert "has locked this room" in "\n".join((await rehearse(host.guest_url, 6, 0.1)).lines())


@pytest.mark.parametrize(
    ("service", "dropped", "words"),
    [
        (Service(20, 280), 0, "will cope"),
        (Service(900, 280), 0, "too slowly"),
        (Service(20, 900), 0, "ball will stall"),
        (Service(20, 280), 3, "3 lost their connection"),
    ],
)
def test_the_verdict(service, dropped, words):
    report = Report(600, joined=600, dropped=dropped, in_play=True, service=service)
    assert words in "\n".join(report.lines()) and report.to_json()["copes"] == (words == "will cope")


@pytest.mark.parametrize("arguments", [["pong.example.org"], ["http://"], ["http://127.0.0.1", "--guests=0"]])
def test_rehearse_refuses_what_it_cannot_use(arguments, capsys):
    assert main(["rehearse", *arguments]) == 1 and capsys.readouterr().err.count("\n") == 1


def crowd_of(host, size):
    for number in range(size):
        host.channel.presence.reserve(Person(f"g{number}", "Guest", SeatKind.GUEST, number % 2))


async def counts_in_each_pass(counted, last):
    seen = [counted()]
    async with asyncio.timeout(PATIENCE_S):
        while seen[-1] != last:
            await asyncio.sleep(0)
            seen.append(counted())
    return [abs(after - before) for before, after in pairwise(seen)]


async def test_a_crowd_goes_idle_a_part_at_a_time(venue, monkeypatch):
    host = await venue.host()
    crowd_of(host, 2000)
    monkeypatch.setattr(Rules, "idle_ms", 1)
    steps = await counts_in_each_pass(lambda: sum(team.counts.active for team in host.seats.teams), 0)
    assert 0 < max(steps) <= 500


async def test_an_absent_crowd_is_forgotten_and_struck_from_the_store_a_part_at_a_time(venue, monkeypatch):
    host = await venue.host()
    monkeypatch.setattr(presence, "KEEP_SEAT_S", 0)
    crowd_of(host, 2000)
    assert 0 < max(await counts_in_each_pass(lambda: len(host.seats), 0)) <= 500
    await until(lambda: not SavedSeats(host.api, host.game).seats())


async def test_a_crowd_moves_to_a_fresh_game_a_part_at_a_time(venue):
    host = await venue.host()
    crowd_of(host, 2000)
    old, moving = host.seats, asyncio.create_task(host.act("fresh"))
    assert max(await counts_in_each_pass(lambda: len(old), 0)) <= 500
    await moving
    assert [team.counts.people for team in host.seats.teams] == [1000, 1000]


async def test_a_long_batch_lets_the_loop_run_and_keeps_its_order(monkeypatch):
    monkeypatch.setattr("ui.web.stream.batches.perf_counter", count(0, 0.001).__next__)
    batches, read = Batches(), []
    for number in range(100):
        batches.read_soon(partial(read.append, number))
    assert max(await counts_in_each_pass(read.__len__, 100)) <= 5
    assert read == list(range(100))


def test_a_crowds_garbage_is_collected_without_walking_the_crowd():
    class Cycle:
        def __init__(self):
            self.itself = self

    collector, old = Collector(), Cycle()
    try:
        for connected in range(2 * CROWD):
            collector.note_arrival(connected)
        old, new = weakref.ref(old), weakref.ref(Cycle())
        growth = [[] for _ in range(COLLECT_AFTER_OBJECTS)]
        collector.tend(CROWD)
        assert old() and not new() and len(gc.get_objects()) < len(growth)
    finally:
        collector.tend(0)
    assert gc.isenabled() and not old()
