"""What stewards do, and what those whom they remove then try. A removal's lowest node is the steward."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from node.errors import Problem
from node.sim.checks.removal import OutMeansOut, key_of
from node.sim.cluster import Machine
from node.sim.faults.kind import Begin, FaultKind, keep_doing
from node.sim.run import Run
from node.sim.scenario import Fault
from zomes.api.errors import Refusal
from zomes.chat import LINE, chat_anchor

CRASH_WITHIN_TRIPS = 3
"""A removal takes two round trips to reach the steward's first peers."""
DOWN_S = 4.0
SPARE_KEYS = 3
BACKDATED_MS = 3_600_000
RETURN_EVERY_S = 1.0


def _once(work: Callable[[Run, list[Machine]], Coroutine[Any, Any, None]]) -> Begin:
    @contextmanager
    def begin(run: Run, machines: list[Machine], _: Fault) -> Iterator[None]:
        run.tasks.spawn(work(run, machines))
        yield

    return begin


async def _call(machine: Machine, function: str, **args: object) -> Any:
    try:
        return await machine.context.run(
            machine.node.tasks.spawn, machine.game.call("network", function, args)
        )
    except Refusal as refusal:
        raise Problem(f"Node {machine.number} cannot call {function}. {refusal.message}") from refusal


async def _name(run: Run, machines: list[Machine]) -> None:
    for machine in machines:
        await _call(run.cluster.machines[0], "addSteward", agentHash=key_of(machine).hex())


async def _remove(run: Run, machines: list[Machine]) -> None:
    steward, *out = machines
    if steward not in run.players:
        return
    known = {bytes.fromhex(member["agentHash"]) for member in await _call(steward, "getMembers")}
    stewardship = steward.node.stewardship
    before = set(stewardship.authority.records)
    if out:
        await _call(steward, "removeMembers", agentHashes=[key_of(machine).hex() for machine in out])
    else:
        await _call(steward, "renewInvite")
    run.excluded.update(out)
    run.troubled.update(out)
    for change in stewardship.authority.changes:
        # The steward may have made another change meanwhile, which says nothing of these keys.
        is_this = not out or not change.removed.isdisjoint(map(key_of, out))
        if is_this and change.id not in before and change.author == key_of(steward):
            run.check(OutMeansOut).removed(change.id, steward, out, known)


async def _remove_and_crash(run: Run, machines: list[Machine]) -> None:
    await _remove(run, machines)
    await asyncio.sleep(run.random.uniform(0, CRASH_WITHIN_TRIPS * 2 * run.scenario.latency / 1000))
    run.stop(machines[0])
    await asyncio.sleep(DOWN_S)
    run.start(machines[0])


async def _come_back(run: Run, machines: list[Machine]) -> None:
    """They sign backdated lines throughout, and once removed, call with other keys and the first invite."""
    check, spares = run.check(OutMeansOut), [run.cluster.add() for _ in range(SPARE_KEYS)]
    run.excluded.update(spares)
    run.troubled.update(spares)
    while True:
        await asyncio.sleep(RETURN_EVERY_S)
        for node in (machine.node for machine in machines if machine.running):
            with suppress(Refusal):
                body = ["Old friend", None, "I was always here"]
                node.signer.commit(chat_anchor(run.game), LINE.name, body, node.clock.now() - BACKDATED_MS)
        removal = next((r for r in check.removals if machines[0] in r.out), None)
        if removal and spares:
            spare = spares.pop()
            spare.world.skew_ms = -BACKDATED_MS
            hosts = [machine for machine in run.cluster.running if machine not in run.excluded]
            spare.start(machines[0], *run.random.sample(hosts, min(len(hosts), 3)), game=run.game)
            removal.out.append(spare)
            check.started(spare)


FAULTS = {
    "steward": FaultKind(_once(_name), instant=True, harmless=True),
    "remove": FaultKind(_once(_remove), instant=True, harmless=True),
    "remove-and-crash": FaultKind(_once(_remove_and_crash), instant=True),
    "come-back": FaultKind(keep_doing(_come_back)),
}
