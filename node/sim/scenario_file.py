"""Reads a scenario from TOML, and says how to mend one that is written wrongly."""

import math
import re
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from crdt.pong.rules import RulesError, rules_from_settings
from node.errors import Problem
from node.sim.faults import FAULTS, SWAPS_DISK
from node.sim.figures import FIGURES
from node.sim.scenario import MAX_NODES, Fault, Mistake, Scenario, Span
from node.toml_files import read_toml

SHIPPED = Path(__file__).with_name("scenarios")
DAY_S = 86_400
MAX_FAULTS = 200
# Each number that a scenario may set: (type, lowest, highest).
NUMBERS: dict[str, tuple[type, int, int]] = {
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
}
OTHER_KEYS = ("about", "rules", "brains", "cpu", "faults", "at_most", "at_least")


def shipped() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def read_scenario(name_or_file: str) -> Scenario:
    path = Path(name_or_file).expanduser()
    if name_or_file.lower() in shipped():
        path = SHIPPED / f"{name_or_file.lower()}.toml"
    elif not path.exists():
        close = get_close_matches(name_or_file, shipped(), 1)
        hint = f"did you mean {close[0]}?" if close else "give a TOML file, or a name that --list shows."
        raise Problem(f"No scenario called {name_or_file!r}; {hint}")
    try:
        return _scenario(read_toml(path, "scenario"))
    except (Mistake, RulesError) as error:
        raise Problem(f"In {path}, {error}{'' if str(error).endswith('?') else '.'}") from error


def number(key: str, value: object, limits: tuple[type, float, float] | None = None) -> Any:
    kind, low, high = limits or NUMBERS[key]
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if is_number and low <= value <= high and kind(value) == value:  # type: ignore[operator]
        return kind(value)
    what = "a fraction" if high == 1 else "a whole number" if kind is int else "a number"
    bounds = f" from {low} to {high}" if high < math.inf else f" of {low} or more"
    raise Mistake(f"{key} is {value!r:.40}; use {what}{bounds}{', without quotes' * isinstance(value, str)}")


def _one_of(value: object, known: Collection[str], what: str) -> str:
    if isinstance(value, str) and value in known:
        return value
    close = get_close_matches(str(value).lower(), known, 1)
    hint = f"did you mean {close[0]}?" if close else f"use one of {', '.join(known)}"
    raise Mistake(f"{value!r:.40} is no {what}; {hint}")


def _table(value: object, known: Collection[str], what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Mistake(f"{what} must be a table of key = value lines")
    return {_one_of(key, known, f"key of {what}"): item for key, item in value.items()}


def _scenario(settings: object) -> Scenario:
    values = _table(settings, [*NUMBERS, *OTHER_KEYS], "a scenario")
    if not values:
        raise Mistake("nothing is set; start with a line such as nodes = 6")
    for key, value in values.items():
        if key in NUMBERS:
            values[key] = number(key, value)
        elif key == "rules":
            values[key] = rules_from_settings(value if isinstance(value, dict) else {"base": value})
        elif key == "brains":
            values[key] = tuple(map(str, value if isinstance(value, list) and value else [value]))
        elif key == "faults":
            if not isinstance(value, list) or len(value) > MAX_FAULTS:
                raise Mistake(f"faults must be at most {MAX_FAULTS} tables, each headed [[faults]]")
            values[key] = tuple(map(_fault, value))
        elif key in ("at_most", "at_least"):
            limits = _table(value, FIGURES, key).items()
            values[key] = {name: number(name, limit, (float, 0, math.inf)) for name, limit in limits}
        elif not isinstance(value, bool if key == "cpu" else str):
            raise Mistake(f"{key} must be {'true or false' if key == 'cpu' else 'text in quotes'}")
    scenario = Scenario(**values)
    scenario.check()
    return scenario


def _fault(settings: object) -> Fault:
    values = _table(settings, ("do", "nodes", "at", "for", "by"), "a fault")
    if "do" not in values or "nodes" not in values:
        raise Mistake('each fault needs do and nodes, such as do = "crash" and nodes = [1, 2]')
    do = _one_of(str(values["do"]).strip().lower(), FAULTS, "fault")
    at, lasting, by = (_span(key, values.get(key)) for key in ("at", "for", "by"))
    if (do == "skew") != (by is not None):
        raise Mistake("skew needs by, in seconds, and no other fault takes it")
    if do in SWAPS_DISK and not lasting:
        raise Mistake(f"{do} needs for, in seconds")
    return Fault(do, _nodes(values["nodes"]), at, lasting, by)


def _span(key: str, value: object) -> Span | None:
    if value is None:
        return None
    ends = value if isinstance(value, list) and len(value) == 2 else [value, value]
    low, high = sorted(number(key, end, (float, -7 * DAY_S * (key == "by"), 7 * DAY_S)) for end in ends)
    return low, high


def _nodes(value: object) -> tuple[int, ...]:
    limits = int, 0, MAX_NODES
    if isinstance(value, str):
        found = re.fullmatch(r"\s*(\d{1,4})\s*\.\.\s*(\d{1,4})\s*", value)
        value = list(range(int(found[1]), int(found[2]) + 1)) if found else []
    if value == []:
        raise Mistake('a fault\'s nodes are a number, a list such as [1, 2] or a range such as "6..9"')
    return tuple(
        sorted({number("nodes", n, limits) for n in (value if isinstance(value, list) else [value])})
    )
