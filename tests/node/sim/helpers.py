import asyncio
import signal
from dataclasses import replace

from crdt.entry import Anchor
from crdt.pong.policies import human
from crdt.pong.rules import LIVE
from node.sim.cluster import until
from node.sim.scenario import Fault, Scenario
from node.sim.scenario_file import read_scenario
from node.sim.simulate import simulate
from ui.cli import main
from ui.commands.common import stop_signals
from zomes.api.keys import game_key


def fault(do, nodes, at=None, lasting=None, by=None):
    return Fault(
        do, tuple(nodes), *(None if value is None else (value, value) for value in (at, lasting, by))
    )


def nothing(*args, **kwargs):
    return None


def broke(figures, words):
    return any(words in breach for breach in figures["broken"])


def sim(capsys, *words):
    """The command's status, output and errors."""
    handlers = {number: signal.getsignal(number) for number in stop_signals()}
    try:
        status = main(["sim", *map(str, words)])
    except SystemExit as exit:
        status = exit.code
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return status, *capsys.readouterr()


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
    await until(lambda: all(m.game.ready and len(m.runner.peers.alive()) == count - 1 for m in machines))
    return machines


async def call(machine, function, **args):
    return await machine.game.call("voting", function, args)


async def seated(cluster, count, rules=LIVE):
    machines = await gather(cluster, count, rules)
    for machine in machines:
        await call(machine, "register")
        await until(lambda: in_step(machines))
    return machines


def add_bots(machines):
    for machine in machines:
        machine.runner.bots.add(human, "bot")


async def stop_play(machines):
    for machine in machines:
        machine.runner.seats.pause()
    await asyncio.sleep(2.5)  # Virtual time: the last holds run out, and the last mark is attested.


def holds(machine, vote_hash):
    return machine.store.has(bytes.fromhex(vote_hash))


def in_step(machines):
    """Whether they hold the same entries of their game, and show the same state."""
    return all(m.game.found for m in machines) and (
        len({(m.store.fingerprint(game_key(m.runner.id)), m.state.digest()) for m in machines}) == 1
    )


def cut_off(cluster, *machines):
    inside = {machine.address for machine in machines}
    cluster.network.blocked = lambda source, target, _: (source in inside) != (target in inside)


def link_many(machine, count, spacing_ms=1):
    """Sign some links under one anchor, ("anchors", "many"), a moment apart so that none is a flood."""
    anchor = Anchor(machine.runner.id, "anchors", "many")
    now, salt = machine.node.clock.now(), machine.node.signer.salt()
    return [
        machine.node.signer.commit(anchor, "anchor", f"{salt}:{n}", now - n * spacing_ms)
        for n in range(count)
    ]
