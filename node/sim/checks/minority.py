"""Waives the promises that hold only while cheaters, together with a losing side, are a minority."""

from node.sim.checks.check import Check
from node.sim.cluster import Machine

NEED_A_MAJORITY = ("settled", "no-claim", "settles")


class Minority(Check):
    async def look(self, live: list[Machine]) -> None:
        run = self.run
        if not run.cheaters:
            return
        against = {m.key.verify_key for m in (*run.cheaters, *run.troubled.intersection(run.players))}
        others = {m.key.verify_key for m in live if m not in run.watching} - against
        if len(others) <= len(against):
            why = f"cheaters and nodes with faults were {len(against)} of {len(against | others)}"
            for promise in NEED_A_MAJORITY:
                run.waived.setdefault(promise, why)
