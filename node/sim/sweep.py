"""Runs a scenario over several seeds, on several cores, and pools what they found."""

import signal
from collections.abc import Callable, Iterator, Sequence
from multiprocessing import get_context
from typing import Any, TypeVar

from crdt.codec import digest
from node.sim.figures import pool
from node.sim.scenario import Scenario

T = TypeVar("T")


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends its workers.


def sweep(run_seed: Callable[[int], T], seeds: Sequence[int], jobs: int) -> Iterator[T]:
    """Results in the order of the seeds. With more than one job, `run_seed` must pickle."""
    if jobs == 1:
        yield from map(run_seed, seeds)
    else:
        with get_context("spawn").Pool(jobs, _ignore_interrupts) as workers:
            yield from workers.imap(run_seed, seeds)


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
        **figures,
        "runs": runs,
    }
