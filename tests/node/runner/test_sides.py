import asyncio

import pytest

from crdt.pong.court import LEFT, RIGHT
from node.sim.cluster import Cluster, until
from tests.conftest import virtually
from zomes.api.errors import Refusal
from zomes.api.game import Person, SeatKind


async def hall(cluster, founder, side):
    machine = cluster.add().start(founder)
    machine.node.side = side
    machine.context.run(machine.node.open, founder.runner.id)
    await until(lambda: machine.game.ready)
    return machine


async def admit(machine, count):
    for number in range(count):
        await machine.runner.seats.join(f"g{number}", f"Guest {number}", SeatKind.GUEST)


def sides(machine):
    return [len(team.seats) for team in machine.runner.seats.teams]


@virtually
async def test_halls_with_a_side_keep_it_however_uneven_they_are():
    cluster = Cluster(latency_ms=20)
    founder = cluster.found()
    large, small = await hall(cluster, founder, RIGHT), await hall(cluster, founder, LEFT)
    await admit(large, 8)
    await admit(small, 1)
    await large.runner.seats.place(Person("back", "From before a restart", SeatKind.GUEST, LEFT))
    await asyncio.sleep(10)
    assert (sides(large), sides(small)) == ([0, 9], [1, 0])
    with pytest.raises(Refusal, match="one side"):
        large.runner.seats.ask_to_switch("g0", True)


@virtually
async def test_other_nodes_even_the_teams_out_without_waiting_for_a_hall_that_has_a_side():
    cluster = Cluster(latency_ms=20)
    founder = cluster.found()
    fixed = await hall(cluster, founder, LEFT)
    await admit(founder, 4)
    await admit(fixed, 4)
    await until(lambda: sides(founder) == [0, 4], 10)
    assert sides(fixed) == [4, 0]
