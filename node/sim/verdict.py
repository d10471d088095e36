"""The end of a run: stop play, wait for the nodes to converge, and add up the figures."""

import asyncio
from statistics import fmean
from typing import Any

from crdt.codec import HASH_BYTES
from crdt.consensus.timeline import END_OF_TIME
from crdt.pong.court import LEFT, RIGHT
from node.sim.checks.settled import Settled
from node.sim.cluster import Machine
from node.sim.figures import FIGURES, with_rates
from node.sim.run import Run

CONVERGE_S = 90
SETTLING_S = 1.5  # For the last holds to run out, and the last mark to be attested.
LOOKUPS = 30
QUIET_S = 4.0
PUBLISHED_S = 2.0
"""An entry whose node lived this much longer is owed to readers of the DHT."""


def _digests(machines: list[Machine]) -> set[str]:
    return {m.state.digest() if m.game.ready else f"node {m.number}" for m in machines}


async def _unread(run: Run, reader: Machine) -> int:
    """Read every anchor through the DHT, and count what does not come."""
    owed = [
        entry
        for entry, author, _, signed in run.referee.signed.values()
        if signed + PUBLISHED_S < run.stopped.get(author, run.time) and author not in run.excluded
    ]
    for anchor in dict.fromkeys(entry.anchor for entry in owed if reader.running):
        await anext(reader.node.host.get_links(anchor), None)
    return sum(not reader.store.holds(entry) for entry in owed)


async def _lookup_hops(run: Run) -> int:
    dht = run.random.choice(run.cluster.running).node.dht
    return dht.hops[-1] if await dht.lookup(run.random.randbytes(HASH_BYTES)) else 0


async def _converge(run: Run, honest: list[Machine]) -> None:
    for _ in range(CONVERGE_S):
        if (
            len(_digests(honest)) <= 1
            and all(m.game.ready for m in honest)
            and not run.referee.missing(honest)
        ):
            return
        await asyncio.sleep(1)


async def conclude(run: Run) -> dict[str, Any]:
    referee, measured, honest = run.referee, run.measured, run.honest
    figures: dict[str, Any] = dict.fromkeys(FIGURES, 0)
    for machine in run.players:
        if machine.game.found:
            machine.runner.seats.pause()
        else:
            run.stop(machine)
    await asyncio.sleep(SETTLING_S + run.scenario.rules.turn_ms / 1000)
    if honest and run.scenario.players < run.scenario.nodes:
        figures["unread"] = await _unread(run, honest[-1])
        figures["lookup_hops"] = max(await asyncio.gather(*(_lookup_hops(run) for _ in range(LOOKUPS))))
    await _converge(run, honest)
    await asyncio.sleep(1)
    figures["idle_pulls"] = -sum(machine.node.repair.pulls for machine in honest)
    await asyncio.sleep(QUIET_S)
    figures["idle_pulls"] += sum(machine.node.repair.pulls for machine in honest)
    await _converge(run, honest)  # A node that has only now met its peers is catching up again.

    digests, missing = _digests(honest), referee.missing(honest)
    converged = len(digests) <= 1 and all(machine.game.ready for machine in honest)
    if not converged:
        run.broke("same-state", "the nodes did not reach one state after the healing")
    if missing or figures["unread"]:
        run.broke("kept", f"{len(missing) + figures['unread']} acknowledged entries are lost")
    honest = [machine for machine in honest if machine.game.found]
    referee.close(honest)

    final = [machine.state.position(END_OF_TIME).mark for machine in honest[:1]]
    events = [mark for last in final for mark in run.history.line(last) if run.history.is_event(mark)]
    points = [mark for mark in events if mark.starts_rally()]
    undone = run.check(Settled).undone
    points_undone = sum(mark.starts_rally() for mark in undone.values())
    traffic = measured.series.traffic or [(0, 0)]
    figures |= {
        **measured.totals,
        **measured.longest,
        **run.costs,
        "entries": len(referee.signed),
        "lost": len(missing),
        "matches": len(await honest[0].node.host.finished_matches(run.game)) if honest else 0,
        "points": len(points),
        "points_left": sum(mark.rally.towards == RIGHT for mark in points),
        "returns": len(events) - len(points),
        "points_undone": points_undone,
        "returns_undone": len(undone) - points_undone,
        "overruled": len(measured.overruled),
        "untold": len(measured.overruled - measured.told),
        "vote_delay_ms": measured.delay_ms(0.5),
        "vote_delay_p99_ms": measured.delay_ms(0.99),
        "bytes_out_per_s": round(fmean(sent for sent, _ in traffic)),
        "bytes_in_per_s": round(fmean(received for _, received in traffic)),
        "rejected": sum(machine.node.replica.rejected.total() for machine in honest),
        "relayed": sum(not link.direct for machine in honest for link in machine.runner.peers.alive()),
        "seats": sum(m.runner.seats.counts(team).people for m in honest[:1] for team in (LEFT, RIGHT)),
    }
    if not run.scenario.cpu:  # It is the one figure that differs between two runs of a seed.
        del figures["cpu_share"]
    digest = min(digests) if converged and digests else None
    return {"seed": run.seed, "converged": converged, "digest": digest, **with_rates(figures)}
