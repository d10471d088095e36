"""Runs a scenario over several seeds, on several cores, and pools what they found."""

from collections.abc import Callable, Generator, Sequence
from multiprocessing import get_context
from typing import Any, TypeVar

from crdt.codec import digest
from node.sim.figures import pool
from node.sim.scenario import Scenario
from node.workers import follow_parent

A = TypeVar("A")
T = TypeVar("T")


def sweep(run_one: Callable[[A], T], cases: Sequence[A], jobs: int) -> Generator[T, None, None]:
    """Results in the order of the cases. With more than one job, `run_one` must pickle."""
    if jobs == 1:
        yield from map(run_one, cases)
    else:
        with get_context("spawn").Pool(jobs, follow_parent) as workers:
            yield from workers.imap(run_one, cases)


def summarise(scenario: Scenario, runs: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """One run's own figures, or several runs' pooled, with each of them under "runs"."""
    if len(runs) == 1:
        return runs[0] | {"broken": runs[0]["broken"] + scenario.missed(runs[0], pooled=True)}
    figures, converged = pool(runs), all(run["converged"] for run in runs)
    broken = [f"seed {run['seed']}, {breach}" for run in runs for breach in run["broken"]]
    return {
        "converged": converged,
        "digest": digest(str([run["digest"] for run in runs]).encode()).hex() if converged else None,
        "broken": broken + scenario.missed(figures, pooled=True),
        "waived": list(dict.fromkeys(waiver for run in runs for waiver in run["waived"])),
        **figures,
        "runs": runs,
    }
