import asyncio

from crdt.pong.policies import human
from crdt.pong.rules import rules_from_settings
from node.sim.cluster import until
from tests.node.sim.helpers import call

QUICK = rules_from_settings({"points": 2, "v_ball": 4, "paddle_height": 6})
ENDLESS = rules_from_settings({"points": 1000, "v_ball": 4, "paddle_height": 6})
HOUR_MS = 3_600_000


async def sit(*machines):
    """Each gets one bot, named after its machine."""
    for machine in machines:
        await until(lambda: machine.game.ready)  # noqa: B023
        machine.context.copy().run(machine.runner.bots.add, human, f"bot {machine.number}")
        await asyncio.sleep(0.3)


def stand_up(*machines):
    for machine in machines:
        for seat in list(machine.runner.bots.bots):
            machine.runner.bots.remove(seat)


def settled(machine):
    machine.state.position()
    return machine.state.timeline.settled


def score(machine):
    return settled(machine).rally.score_in_play(machine.state.rules)[1:]


async def finish(machine, count=1):
    """Until so many more matches are settled, and their results have had time to arrive."""
    goal = settled(machine).match(machine.state.rules) + count
    await until(lambda: settled(machine).match(machine.state.rules) >= goal, 60 * count)
    await asyncio.sleep(0.5)


async def settles(*machines, marks=2, seconds=20):
    """Until they have settled so many more marks, and agree on them."""
    await asyncio.sleep(0.1)
    goal = max(settled(machine).depth for machine in machines) + marks
    await until(lambda: settled(machines[0]).depth >= goal and agree(machines), seconds)


def agree(machines):
    return len({settled(machine).id for machine in machines}) == 1


async def result_ids(machine):
    return [match["id"] for match in await call(machine, "getMatches")]


def split(cluster, *groups):
    place = {machine.address: number for number, group in enumerate(groups) for machine in group}
    cluster.network.blocked = lambda source, target, _: place.get(source) != place.get(target)
