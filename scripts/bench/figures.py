"""What every benchmark reports in, and the arithmetic that they share."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import psutil


class Figure(NamedTuple):
    what: str
    value: str
    goal: str = ""


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[min(int(len(values) * share), len(values) - 1)] if values else float("inf")


def highest(loads: Sequence[int], first: int, holds: Callable[[int], bool]) -> int:
    """The highest load held, going up or down from a first guess. Each load gets two tries."""
    best, index, ceiling = 0, loads.index(first), len(loads)
    while 0 <= index < ceiling and loads[index] > best:
        if holds(loads[index]) or holds(loads[index]):
            best, index = loads[index], index + 1
        else:
            ceiling, index = index, index - 1
    return best


def cpu_seconds(pid: int) -> float:
    times = psutil.Process(pid).cpu_times()
    return times.user + times.system


def megabytes(pid: int) -> float:
    return psutil.Process(pid).memory_info().rss / 1e6


def show(figure: Figure) -> None:
    print(
        f"  {figure.what:<66} {figure.value:<28} {figure.goal and f'goal: {figure.goal}'}".rstrip(),
        flush=True,
    )
