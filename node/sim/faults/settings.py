"""Reads one fault from the keys that a scenario, or a script, gives it."""

from collections.abc import Mapping

from node.sim.faults.kind import FaultKind
from node.sim.scenario import MAX_NODES, Bounds, Fault, Mistake
from node.sim.values import DAY_S, node_numbers, number, one_of, table

MAX_SKEW_S = 3660 * DAY_S
COMMON_KEYS = ("do", "nodes", "at", "for")
UNITS = {"for": "in seconds", "by": "in seconds", "count": "a whole number"}


def read_fault(settings: object, kinds: Mapping[str, FaultKind]) -> Fault:
    values = table(settings, (*COMMON_KEYS, "by", "loss", "latency", "count"), "a fault")
    if "do" not in values or "nodes" not in values:
        raise Mistake('each fault needs do and nodes, such as do = "crash" and nodes = [1, 2]')
    do = one_of(str(values["do"]).strip().lower(), kinds, "fault")
    kind = kinds[do]
    for key in kind.needs:
        if key not in values:
            raise Mistake(f"{do} needs {key}, {UNITS[key]}")
    for key in values:
        if key not in (*COMMON_KEYS, *kind.needs, *kind.takes):
            raise Mistake(f"{do} takes no {key}")
    if kind.takes and values.keys().isdisjoint(kind.takes):
        raise Mistake(f"{do} needs {' or '.join(kind.takes)}")
    listed = values["nodes"]
    groups = tuple(map(node_numbers, listed)) if do == "split" and isinstance(listed, list) else ()
    nodes = node_numbers([n for group in groups for n in group] if groups else listed)
    if sum(map(len, groups)) > len(nodes):
        raise Mistake("split names a node twice; put each in one group")
    at, lasting, by = (_span(key, values.get(key)) for key in ("at", "for", "by"))
    loss, latency = (number(key, values[key]) if key in values else None for key in ("loss", "latency"))
    count = number("count", values["count"], (int, 1, MAX_NODES)) if "count" in values else 0
    return Fault(do, nodes, at, lasting, by, groups, loss, latency, count)


def _span(key: str, value: object) -> Bounds | None:
    if value is None:
        return None
    limits = (float, -MAX_SKEW_S, MAX_SKEW_S) if key == "by" else (float, 0, 7 * DAY_S)
    ends = value if isinstance(value, list) and len(value) == 2 else [value, value]
    low, high = sorted(number(key, end, limits) for end in ends)
    return low, high
