"""Reads the values that a person writes in a scenario, and says how to mend one that is wrong."""

import math
import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from node.sim.scenario import MAX_NODES, Mistake

DAY_S = 86_400
Limits = tuple[type, float, float]
"""A number's type, lowest and highest."""
NUMBERS: dict[str, Limits] = {
    "nodes": (int, 1, MAX_NODES),
    "players": (int, 1, MAX_NODES),
    "guests": (int, 0, 100_000),
    "seconds": (float, 0, DAY_S),
    "latency": (float, 0, 10_000),
    "jitter": (float, 0, 10_000),
    "loss": (float, 0, 1),
    "duplicate": (float, 0, 1),
    "reorder": (float, 0, 1),
    "sweep": (int, 1, 100_000),
    "seed": (int, 0, 10**18),
}


def number(key: str, value: object, limits: Limits | None = None) -> Any:
    kind, low, high = limits or NUMBERS[key]
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if is_number and low <= value <= high and kind(value) == value:  # type: ignore[operator]
        return kind(value)
    what = "a fraction" if high == 1 else "a whole number" if kind is int else "a number"
    bounds = f" from {low} to {high}" if high < math.inf else f" of {low} or more"
    raise Mistake(f"{key} is {value!r:.40}; use {what}{bounds}{', without quotes' * isinstance(value, str)}")


def one_of(value: object, known: Collection[str], what: str) -> str:
    if isinstance(value, str) and value in known:
        return value
    close = get_close_matches(str(value).lower(), known, 1)
    hint = f"did you mean {close[0]}?" if close else f"use one of {', '.join(known)}"
    raise Mistake(f"{value!r:.40} is no {what}; {hint}")


def table(value: object, known: Collection[str], what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Mistake(f"{what} must be a table of key = value lines")
    return {one_of(key, known, f"key of {what}"): item for key, item in value.items()}


def node_numbers(value: object) -> tuple[int, ...]:
    if isinstance(value, str):
        found = re.fullmatch(r"\s*(\d{1,4})\s*\.\.\s*(\d{1,4})\s*", value)
        value = list(range(int(found[1]), int(found[2]) + 1)) if found else []
    if value == []:
        raise Mistake('nodes are a number, a list such as [1, 2] or a range such as "6..9"')
    listed = value if isinstance(value, list) else [value]
    return tuple(sorted({number("nodes", n, (int, 0, MAX_NODES)) for n in listed}))
