import asyncio
from dataclasses import replace

from crdt.entry import Anchor
from crdt.rules import LIVE
from node.bots.builtin import human
from node.sim.cluster import until
from node.sim.faults import Fault
from node.sim.run import simulate
from node.sim.scenario import Scenario, read_scenario
from zomes.keys import game_key


def fault(do, nodes, at=None, lasting=None, by=None):
    return Fault(
        do, tuple(nodes), *(None if value is None else (value, value) for value in (at, lasting, by))
    )


def run(scenario, seed=1, **changes):
    scenario = read_scenario(scenario) if isinstance(scenario, str) else scenario
    return simulate(replace(scenario, **changes), seed).figures


SMALL_DHT = Scenario(
    nodes=40,
    players=2,
    seconds=8,
    faults=(fault("crash", range(2, 20), 3), fault("crash", [0, 1], 7), fault("join", [40], 8)),
)
"""big-dht, at a size that is quick and still leaves each anchor on only some of the nodes."""


async def gather(cluster, count, rules=LIVE):
    founder = cluster.found(rules)
    machines = [founder, *(cluster.join(founder) for _ in range(count - 1))]
    await until(lambda: all(m.room.caught_up and len(m.room.mesh.alive()) == count - 1 for m in machines))
    return machines


async def call(machine, function, **args):
    return await machine.node.call("voting", function, args)


async def seated(cluster, count, rules=LIVE):
    machines = await gather(cluster, count, rules)
    for machine in machines:
        await call(machine, "register")
        await until(lambda: in_step(machines))
    return machines


def add_bots(machines):
    for machine in machines:
        machine.room.bots.add(human, "bot")


async def stop_play(machines):
    for machine in machines:
        machine.table.seats.pause()
    await asyncio.sleep(2.5)  # Virtual time: the last holds run out, and the last mark is attested.


def holds(machine, vote_hash):
    return machine.store.has(bytes.fromhex(vote_hash))


def in_step(machines):
    """Whether they hold the same entries of their game, and show the same state."""
    return all(m.room.table for m in machines) and (
        len({(m.store.fingerprint(game_key(m.room.id)), m.table.game.digest()) for m in machines}) == 1
    )


def cut_off(cluster, *machines):
    inside = {machine.address for machine in machines}
    cluster.network.blocked = lambda source, target, _: (source in inside) != (target in inside)


def link_many(machine, count, spacing_ms=1):
    """Sign some links under one anchor, ("anchors", "many"), a moment apart so that none is a flood."""
    anchor = Anchor(machine.room.id, "anchors", "many")
    now, salt = machine.node.now(), machine.node.salt()
    return [machine.node.commit(anchor, "anchor", f"{salt}:{n}", now - n * spacing_ms) for n in range(count)]
