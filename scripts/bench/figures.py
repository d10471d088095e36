"""What every benchmark reports in, and the arithmetic that they share."""

import time
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

import psutil
from nacl.signing import SigningKey

BURST_SIGNATURES = 50
SIGNED_BYTES = 200  # As in a vote.


class Figure(NamedTuple):
    what: str
    value: str


class Yardstick:
    """PyNaCl alone, on one core. It is timed in bursts beside the product, as the machine's speed varies."""

    def __init__(self) -> None:
        key = SigningKey.generate()
        self._key = key.verify_key
        self._signed = [key.sign(number.to_bytes(SIGNED_BYTES)) for number in range(BURST_SIGNATURES)]
        self._bursts_s: list[float] = []

    def burst(self) -> None:
        started = time.process_time()
        for signed in self._signed:
            self._key.verify(signed)
        self._bursts_s.append(time.process_time() - started)

    @property
    def per_second(self) -> float:
        return BURST_SIGNATURES / fmean(self._bursts_s)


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
    print(f"  {figure.what:<66} {figure.value}", flush=True)
