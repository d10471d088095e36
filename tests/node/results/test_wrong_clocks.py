"""A wrong clock harms only its owner."""

import asyncio

import pytest

from node.sim.cluster import Cluster, until
from tests.conftest import virtually
from tests.node.results.helpers import (
    ENDLESS,
    HOUR_MS,
    QUICK,
    agree,
    finish,
    result_ids,
    score,
    settled,
    settles,
    sit,
    stand_up,
)
from tests.node.sim.helpers import call, gather
from zomes.api.game import OWNER


def right(cluster, *machines):
    return all(abs(machine.node.clock.now() - cluster.true_ms()) < 1000 for machine in machines)


def founder_with_a_wrong_clock(cluster, by_ms, rules=ENDLESS, **options):
    machine = cluster.add()
    machine.world.skew_ms = by_ms
    machine.start(**options).found(rules)
    return machine


@pytest.mark.parametrize("seed", range(4))
@virtually
async def test_when_the_median_clock_is_set_again_all_step_together(seed):
    cluster = Cluster(seed, latency_ms=20)
    machines = [founder_with_a_wrong_clock(cluster, 6 * HOUR_MS)]
    for hours in (2, 9, -8):
        machines.append(cluster.add())
        machines[-1].world.skew_ms = hours * HOUR_MS
        machines[-1].start(machines[0], game=machines[0].runner.id)
    await asyncio.sleep(20)

    def hours_ahead():
        return {round((m.node.clock.now() - cluster.true_ms()) / HOUR_MS) for m in machines[1:]}

    assert hours_ahead() == {6}
    machines[0].world.skew_ms = 4 * HOUR_MS
    await until(lambda: hours_ahead() != {6})
    await until(lambda: hours_ahead() in ({2}, {4}), 0.3)  # Either median will do.


@virtually
async def test_a_slow_member_who_starts_first_is_outvoted_and_leaves_no_trace():
    cluster = Cluster(latency_ms=10)
    slow, ann, bo = machines = await gather(cluster, 3)
    for machine in machines:
        machine.quit()
    slow.world.skew_ms = -48 * HOUR_MS
    slow.start()
    await until(lambda: slow.game.ready)
    ann.start()
    await until(lambda: ann.game.ready and "clock" in slow.game.status()["notice"])
    assert "clock" in ann.game.status()["notice"]
    assert abs(ann.node.clock.now() - slow.node.clock.now()) < 100
    assert await call(ann, "register") == "L"
    bo.start()
    await until(lambda: right(cluster, *machines), 10)
    await until(lambda: ann.game.status()["notice"] == "" and "2 days behind" in slow.game.status()["notice"])
    await call(ann, "vote", move=1)


@pytest.mark.parametrize("restart", [False, True])
@virtually
async def test_a_wrong_time_goes_with_the_only_node_that_had_it(restart):
    cluster = Cluster(latency_ms=10)
    slow = founder_with_a_wrong_clock(cluster, -48 * HOUR_MS)
    ann = cluster.join(slow)
    await until(lambda: ann.game.ready)
    await asyncio.sleep(3)
    assert not right(cluster, ann)
    if restart:
        ann.quit()
    slow.crash()
    if restart:
        ann.start()
    await until(lambda: right(cluster, ann), 10)
    await call(ann, "register")
    await call(ann, "vote", move=1)


@pytest.mark.parametrize("restart", [False, True])
@virtually
async def test_a_game_founded_three_days_fast_goes_on_once_the_clock_is_corrected(restart):
    cluster = Cluster(latency_ms=10)
    ann = founder_with_a_wrong_clock(cluster, 72 * HOUR_MS, QUICK, fills=True)
    await sit(ann)
    await finish(ann)
    await until(lambda: any(score(ann)))
    stand_up(ann)
    await asyncio.sleep(2)
    before, (early,) = score(ann), await result_ids(ann)
    if restart:
        ann.quit()
    ann.world.skew_ms = 0
    if restart:
        ann.start(fills=True)
    await asyncio.sleep(8)
    assert right(cluster, ann) and score(ann) == before and ann.game.status()["notice"] == ""
    bo = cluster.join(ann)
    await sit(ann, bo)
    await finish(ann)
    stand_up(ann, bo)
    await asyncio.sleep(3)
    assert len(ids := await result_ids(bo)) == 2 and early in ids
    for match in await call(bo, "getMatches"):
        outline = await bo.api.replays(bo.game).outline(bytes.fromhex(match["id"]))
        assert outline["whole"] and len(outline["points"]) == match["scoreL"] + match["scoreR"]

    present = settled(ann)
    for machine in (ann, bo):
        machine.quit()
    cluster.skipped_ms += 73 * HOUR_MS  # What was stamped ahead is now the newest.
    for machine in (ann.start(), bo.start(), cluster.join(ann)):
        await until(lambda: machine.game.ready)  # noqa: B023
        assert settled(machine) == present


@pytest.mark.parametrize("wrong_one_stays", [True, False])
@pytest.mark.parametrize("by_ms", [20_000, HOUR_MS, -HOUR_MS])
@virtually
async def test_play_goes_on_from_the_settled_score_when_the_time_steps(by_ms, wrong_one_stays):
    """At 20 s, what was stamped ahead comes into effect all through the play that follows."""
    cluster = Cluster(latency_ms=10)
    wrong = founder_with_a_wrong_clock(cluster, by_ms)
    ann = cluster.join(wrong)
    await sit(wrong, ann)
    await settles(wrong, ann, marks=12, seconds=60)
    kept = settled(ann)
    if not wrong_one_stays:
        wrong.quit()
    bo = cluster.join(ann)
    await until(lambda: right(cluster, *cluster.running), 10)
    await sit(bo)
    await asyncio.sleep(5)
    for _ in range(6):
        await settles(*cluster.running, seconds=10)
        assert ann.state.forks.descends(settled(ann), kept)
        kept = settled(ann)
    assert agree(cluster.running) and ann.game.status()["notice"] == ""


@virtually
async def test_one_wrong_clock_among_three_changes_nothing():
    cluster = Cluster(latency_ms=10)
    machines = await gather(cluster, 2, ENDLESS)
    await sit(*machines)
    wrong = cluster.add()
    wrong.world.skew_ms = 400 * 24 * HOUR_MS
    await sit(wrong.start(machines[0], game=machines[0].runner.id))
    await settles(*machines, wrong)
    assert right(cluster, *machines, wrong) and settled(wrong).match(ENDLESS) == 0


@pytest.mark.parametrize("by_ms", [48 * HOUR_MS, -48 * HOUR_MS])
@virtually
async def test_a_countdown_and_the_time_until_idle_keep_their_lengths_through_a_step(by_ms):
    cluster = Cluster(latency_ms=10)
    wrong = founder_with_a_wrong_clock(cluster, by_ms)
    ann = cluster.join(wrong)
    await call(ann, "register")
    await ann.runner.seats.resume(1000)
    wrong.quit()
    await asyncio.sleep(10)
    assert right(cluster, ann) and ann.runner.seats.opens_ms < ann.node.clock.now()
    assert not ann.runner.seats.person(OWNER).idle
    await asyncio.sleep(15)
    assert ann.runner.seats.person(OWNER).idle


@virtually
async def test_a_room_that_was_started_under_a_fast_clock_votes_once_that_is_corrected():
    ann = founder_with_a_wrong_clock(Cluster(), 48 * HOUR_MS)
    await call(ann, "register")
    await ann.runner.seats.resume(1000)
    ann.world.skew_ms = 0
    await asyncio.sleep(5)
    await call(ann, "vote", move=1)


@virtually
async def test_a_small_step_back_undoes_nothing_that_was_settled():
    machines = await gather(Cluster(latency_ms=1), 3, ENDLESS)
    await sit(*machines)
    await settles(*machines)
    kept = settled(machines[0])
    for machine in machines:
        machine.node.clock.offset_ms -= 2000
        machine.node.clock.doubt()
    for _ in range(80):
        await asyncio.sleep(0.1)
        assert all(machine.state.forks.descends(settled(machine), kept) for machine in machines)
    await settles(*machines)
