"""The host's cues, on real nodes in virtual time."""

import asyncio
from dataclasses import replace

import pytest

from crdt.pong.court import LEFT, RIGHT
from crdt.pong.cues import CueKind
from crdt.pong.rules import CLASSIC, LIVE, UNIT
from crdt.pong.tallies import DOWN, STAY, UP
from node.runner.phase import Phase
from node.sim.cluster import Cluster, until
from tests.conftest import virtually
from tests.node.sim.helpers import call, cut_off, gather
from zomes.api.errors import Refusal
from zomes.api.events import Point, Rollback
from zomes.api.game import OWNER, Person, SeatKind
from zomes.cues import CUE, cue_body, cues_anchor

MISSES = replace(LIVE, paddle_height=1, v_ball=4 * UNIT, points=3)
"""Every serve is a point within a second."""
SLOW_BALL = replace(LIVE, v_ball=1000)


def seat(machine, name, team, move=UP):
    machine.runner.seats.place(Person(name, name, SeatKind.GUEST, team))
    machine.runner.seats.hold(name, move)


async def halls(rules, latency_ms=30):
    """The founder's on the left, and another on the right."""
    cluster = Cluster(latency_ms=latency_ms)
    founder, other = await gather(cluster, 2, rules)
    seat(founder, "Ada", LEFT)
    seat(other, "Bo", RIGHT)
    await until(lambda: founder.state.view().moving and other.state.view().moving)
    return cluster, founder, other


def phase(machine):
    return machine.game.show.stage().phase


def sight(machine):
    view = machine.state.view()
    return view.match, view.score, view.court


async def everyone_is(expected, *machines):
    await until(lambda: all(phase(machine) is expected for machine in machines))


async def stays_still(seconds, *machines):
    before = sight(machines[0])
    for _ in range(seconds * 10):
        assert [sight(machine) for machine in machines] == [before] * len(machines)
        await asyncio.sleep(0.1)


def forge(machine, kind, countdown=0):
    machine.node.signer.commit(cues_anchor(machine.runner.id, kind), CUE.name, cue_body(kind, 1, countdown))


@virtually
async def test_a_pause_as_the_ball_nears_a_paddle_stops_it_there_in_every_hall():
    _, founder, other = await halls(replace(LIVE, paddle_height=1))
    await until(lambda: founder.state.view().court.x > LIVE.width - 16 * UNIT)
    await founder.game.show.pause()
    assert (phase(founder), phase(other), founder.state.view().score) == (Phase.PAUSED, Phase.PAUSED, (0, 0))
    await stays_still(25, founder, other)
    with pytest.raises(Refusal, match="waiting for its host"):
        other.runner.seats.press("Bo", UP)
    await founder.game.show.start(3000)
    assert 2800 < other.game.show.stage().starts_in_ms <= 3000
    await stays_still(2, founder, other)
    await until(lambda: other.state.view().score == (1, 0), 2)


@virtually
async def test_a_show_from_the_warm_up_to_a_result_that_stays():
    _, founder, other = await halls(MISSES)
    await until(lambda: any(founder.state.view().score))
    events = []
    await founder.game.show.hold()
    other.runner.listeners.append(events.append)
    rallies = set()
    await until(lambda: rallies.add(other.state.view().rally) or len(rallies) > 5)
    assert (phase(other), other.state.view().score) == (Phase.HELD, (0, 0))
    await until(lambda: founder.state.view().moving)
    await asyncio.gather(founder.game.show.start(3000), founder.game.show.start(3000))
    assert not [event for event in events if isinstance(event, Point | Rollback)]
    assert (phase(other), other.state.view().score) == (Phase.STARTING, (0, 0))
    assert other.state.view().court.left == MISSES.height // 2
    await everyone_is(Phase.RESULT, founder, other)
    await asyncio.sleep(1)
    await stays_still(25, founder, other)
    result = other.state.view()
    assert max(result.score) == 3
    assert result.winner == result.score.index(3)
    (listed,) = await call(other, "getMatches")
    assert (listed["scoreL"], listed["scoreR"], len(listed["players"])) == (*result.score, 2)
    await founder.game.show.start(0, unattended=True)
    assert sight(other)[:2] == (result.match + 1, (0, 0))
    await until(lambda: other.state.view().match == result.match + 3)
    assert not founder.state.timeline.desyncs + other.state.timeline.desyncs


@virtually
async def test_another_host_can_start_only_once_the_founder_has_gone():
    _, founder, other = await halls(SLOW_BALL)
    await founder.game.show.pause()
    await asyncio.sleep(40)
    with pytest.raises(Refusal, match="waiting for its founder"):
        await other.game.show.start(0)
    forge(other, CueKind.RESUME)
    await asyncio.sleep(0.5)
    await stays_still(1, founder, other)
    founder.crash()
    assert 10 < await until(lambda: other.game.show.can_start) <= 15.1
    assert phase(other) is Phase.PAUSED
    await other.game.show.start(0)
    await until(lambda: other.state.view().moving, 1)
    founder.start(other)
    await until(lambda: founder.game.ready and phase(founder) is Phase.PLAYING, 5)


@virtually
async def test_a_result_does_not_depend_on_the_founder_either():
    _, founder, other = await halls(MISSES)
    await founder.game.show.start(20_000, anew=True)
    await asyncio.sleep(19)
    forge(other, CueKind.START)  # Out of turn, and so no reason for the founder to fall silent.
    await everyone_is(Phase.RESULT, founder, other)
    await asyncio.sleep(20)
    assert not other.game.show.can_start
    founder.quit()
    await until(lambda: other.game.show.can_start, 16)
    await other.game.show.start(0)
    assert (phase(other), other.state.view().score) == (Phase.PLAYING, (0, 0))


@virtually
async def test_cues_by_anyone_else_do_nothing_to_a_game_in_play():
    _, founder, other = await halls(SLOW_BALL)
    rally = founder.state.view().rally
    for kind in (CueKind.PAUSE, CueKind.WARM_UP, CueKind.START, CueKind.RESUME):
        forge(other, kind, countdown=1000)
        await asyncio.sleep(0.5)
        assert all(m.state.view().moving and m.state.view().rally == rally for m in (founder, other))


@virtually
async def test_a_hall_that_pauses_alone_does_not_slow_its_team():
    _, founder, other = await halls(replace(SLOW_BALL, v_paddle=UNIT // 100))
    for name in ("Cy", "Di"):
        seat(other, name, LEFT, STAY)
    seat(founder, "Ed", RIGHT)
    seat(founder, "Flo", RIGHT)
    await asyncio.sleep(2)
    await other.game.show.pause()
    await asyncio.sleep(0.4)
    assert founder.state.gauges()[LEFT].stay == 0
    assert other.game.scene()["gauges"]["L"] == {"up": 1, "stay": 2, "down": 0}
    assert (phase(founder), phase(other)) == (Phase.PLAYING, Phase.PAUSED)
    await asyncio.sleep(3.5)
    before = founder.state.view()
    await asyncio.sleep(1)
    after = founder.state.view()
    assert before.court.left - after.court.left == (after.turn - before.turn) * (UNIT // 100)
    await founder.game.show.start(0, anew=True)
    await everyone_is(Phase.PLAYING, other)


@virtually
async def test_a_pause_outlives_restarts_and_reaches_a_newcomer_a_month_later():
    cluster, founder, other = await halls(SLOW_BALL)
    await founder.game.show.pause()
    await asyncio.sleep(2)
    paused = sight(founder)
    founder.quit()
    other.quit()
    cluster.skipped_ms += 30 * 24 * 3600 * 1000
    founder.start()
    newcomer = cluster.join(founder)
    await until(lambda: founder.game.ready and newcomer.game.ready)
    seat(newcomer, "Cy", RIGHT)
    await until(lambda: sight(newcomer) == paused, 5)
    await stays_still(3, founder, newcomer)


@virtually
async def test_a_hall_that_missed_the_pause_stops_when_it_hears_of_it():
    cluster, founder, other = await halls(SLOW_BALL)
    cut_off(cluster, other)
    await founder.game.show.pause()
    await asyncio.sleep(10)
    assert other.state.view().moving
    cut_off(cluster)
    await everyone_is(Phase.PAUSED, founder, other)
    await asyncio.sleep(3)
    await stays_still(3, founder, other)


@virtually
async def test_gauges_count_every_hall_while_the_ball_waits():
    _, founder, other = await halls(MISSES)
    for wait in (founder.game.show.pause, lambda: founder.game.show.start(9000, anew=True)):
        await wait()
        for move, word in ((DOWN, "down"), (UP, "up")):
            other.runner.seats.hold("Bo", move)
            await until(lambda word=word: founder.game.scene()["gauges"]["R"][word] == 1, 0.4)
        await asyncio.sleep(3)
        assert other.game.scene()["gauges"]["L"] == {"up": 1, "stay": 0, "down": 0}
    for _ in range(200):  # The countdown's end, points and serves.
        await asyncio.sleep(0.05)
        assert founder.game.scene()["gauges"]["R"]["up"] == 1


@virtually
async def test_nobody_goes_idle_while_the_room_waits():
    _, founder, other = await halls(SLOW_BALL)
    other.runner.seats.hold("Bo", STAY)
    await founder.game.show.hold()
    await asyncio.sleep(45)
    await founder.game.show.start(3000)
    await asyncio.sleep(10)
    assert founder.game.scene()["teams"]["R"] == {"players": 1, "idle": 0}


@virtually
async def test_a_time_limit_counts_play_and_serves_but_not_pauses():
    _, founder, other = await halls(replace(MISSES, points=1000, limit_ms=10_000))
    await founder.game.show.start(2000, anew=True)
    assert other.state.ms_left() == 10_000
    await asyncio.sleep(6)
    assert other.state.ms_left() == pytest.approx(6000, abs=200)
    await founder.game.show.pause()
    await asyncio.sleep(0.1)
    left = other.state.ms_left()
    await asyncio.sleep(30)
    assert other.state.ms_left() == left == pytest.approx(6000, abs=300)
    await founder.game.show.start(0)
    assert 4 < await until(lambda: other.state.ms_left() == 0) < 6.2
    await everyone_is(Phase.RESULT, founder, other)
    view = other.state.view()
    assert view.score[view.winner] > view.score[1 - view.winner]


@pytest.mark.parametrize("turn_ms", [1, 600, 1400])
@virtually
async def test_cues_work_whatever_the_length_of_a_turn(turn_ms):
    cluster = Cluster(latency_ms=30)
    founder, other = await gather(cluster, 2, replace(CLASSIC, turn_ms=turn_ms))
    for command, expected in (
        (founder.game.show.hold, Phase.HELD),
        (founder.game.show.pause, Phase.PAUSED),
        (lambda: founder.game.show.start(5000), Phase.STARTING),
        (founder.game.show.hold, Phase.HELD),
        (lambda: founder.game.show.start(0), Phase.PLAYING),
    ):
        await command()
        assert phase(founder) is expected
        await until(lambda expected=expected: phase(other) is expected, 0.3)


@virtually
async def test_a_pause_signed_under_a_wrong_clock_lasts_until_start_and_does_not_come_back():
    cluster = Cluster()
    founder = cluster.found(SLOW_BALL)
    await until(lambda: founder.game.ready)
    seat(founder, "Ada", LEFT)
    founder.world.skew_ms += 40_000
    await asyncio.sleep(8)
    await founder.game.show.pause()
    founder.world.skew_ms -= 40_000
    await asyncio.sleep(5)
    assert phase(founder) is Phase.PAUSED
    await stays_still(5, founder)
    await founder.game.show.start(0)
    await asyncio.sleep(50)
    assert (phase(founder), founder.state.view().moving) == (Phase.PLAYING, True)


@pytest.mark.parametrize("resumed", [False, True])
@virtually
async def test_every_hall_stays_paused_or_in_play_when_shared_time_steps_back(resumed):
    _, founder, other = await halls(SLOW_BALL)
    await asyncio.sleep(30)
    await founder.game.show.pause()
    if resumed:
        await asyncio.sleep(30)
        await founder.game.show.start(0)
    await asyncio.sleep(2)
    for machine in (founder, other):
        machine.world.skew_ms -= 20_000
    await asyncio.sleep(5)
    for _ in range(30):
        assert {phase(founder), phase(other)} == {Phase.PLAYING if resumed else Phase.PAUSED}
        await asyncio.sleep(1)


@virtually
async def test_a_result_never_names_a_hall_after_a_guest():
    _, founder, other = await halls(MISSES)
    founder.runner.seats.place(Person(OWNER, "Cy", SeatKind.OWNER, LEFT))
    await founder.game.show.start(0, anew=True)
    await everyone_is(Phase.RESULT, founder, other)
    await asyncio.sleep(5)
    for machine in (founder, other):
        assert [player["name"] for player in (await call(machine, "getMatches"))[0]["players"]] == ["Cy", ""]
        assert sorted(row["name"] for row in await call(machine, "getStandings")) == ["", "Cy"]


@virtually
async def test_a_node_signs_only_so_many_cues_in_a_minute():
    _, founder, other = await halls(SLOW_BALL)
    await asyncio.sleep(60.1 - other.state.now % 60_000 / 1000)
    for _ in range(CUE.rate.most):
        forge(other, CueKind.PAUSE)
        await asyncio.sleep(0.03)
    with pytest.raises(Refusal, match="120 cues"):
        forge(other, CueKind.PAUSE)
    await founder.game.show.pause()
    await everyone_is(Phase.PAUSED, founder, other)


@virtually
async def test_no_page_sees_a_countdown_with_the_last_matchs_score():
    _, founder, other = await halls(MISSES)
    await founder.game.show.start(0, anew=True)
    await everyone_is(Phase.RESULT, founder, other)
    starting = asyncio.create_task(founder.game.show.start(3000))
    while phase(other) is Phase.RESULT:
        await asyncio.sleep(0.005)
    assert other.state.view().score == (0, 0)
    await starting
