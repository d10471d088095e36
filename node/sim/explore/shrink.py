"""Makes a failing scenario as small as it can be: the fewest faults, evenings, nodes and seconds."""

from collections.abc import Callable, Iterator

from node.sim.explore.draw import Settings, is_fair, length

MAX_TRIES = 120
OPTIONAL_KEYS = ("loss", "duplicate", "reorder", "brains", "guests", "latency", "rules")


def shrink(settings: Settings, failing: Callable[[Settings], Settings | None]) -> Settings:
    """`failing` gives a candidate back, perhaps with another seed, if it still shows the failure."""
    tried: list[Settings] = []
    while len(tried) < MAX_TRIES:
        untried = (smaller for smaller in _smaller(settings) if smaller not in tried and is_fair(smaller))
        if (candidate := next(untried, None)) is None:
            break
        tried.append(candidate)
        settings = failing(candidate) or settings
    return settings


def _smaller(settings: Settings) -> Iterator[Settings]:
    """Each is one step smaller. Those that save most come first."""
    faults, evenings = settings["faults"], settings.get("evenings", [])
    for index in range(len(faults)):
        yield _renumbered(settings | {"faults": faults[:index] + faults[index + 1 :]})
    for index in range(len(evenings)) if len(evenings) > 1 else ():
        yield _cut_short(settings, index, 0)
    for node in reversed(range(settings["nodes"])) if settings["nodes"] > 1 else ():
        if all(evening["nodes"] != [node] for evening in evenings):
            yield _renumbered(settings, without=node)
    for index, part in enumerate(evenings or [settings]):
        for seconds in dict.fromkeys((part["seconds"] // 2, part["seconds"] - 2, part["seconds"] - 1)):
            if seconds > 0:
                yield _cut_short(settings, index, seconds)
    for key in filter(settings.__contains__, OPTIONAL_KEYS):
        yield {name: value for name, value in settings.items() if name != key}
    for index, fault in enumerate(faults):
        for change in _milder(fault):
            yield settings | {"faults": [*faults[:index], fault | change, *faults[index + 1 :]]}


def _milder(fault: Settings) -> Iterator[Settings]:
    for node in fault["nodes"] if len(fault["nodes"]) > 1 else ():
        yield {"nodes": [other for other in fault["nodes"] if other != node]}
    for key in ("at", "for", "count"):
        if fault.get(key, 0) >= 2:
            yield {key: fault[key] // 2}


def _cut_short(settings: Settings, index: int, seconds: float) -> Settings:
    """Take the end off an evening, or off the whole run. Later faults keep their place in what is left."""
    evenings = settings.get("evenings", [])
    end = sum(evening["seconds"] for evening in evenings[: index + 1]) if evenings else length(settings)
    start = end - (evenings[index] if evenings else settings)["seconds"] + seconds
    faults = [
        fault | {"at": round(max(start, fault["at"] - (end - start)), 1)}
        if fault.get("at", 0) > start
        else fault
        for fault in settings["faults"]
    ]
    if not evenings:
        return settings | {"seconds": seconds, "faults": faults}
    kept = [evenings[index] | {"seconds": seconds}] if seconds else []
    return settings | {"evenings": [*evenings[:index], *kept, *evenings[index + 1 :]], "faults": faults}


def _renumbered(settings: Settings, without: int | None = None) -> Settings:
    """Close the gap that a node leaves, whether it was there from the start or was to join."""
    regulars = [node for node in range(settings["nodes"]) if node != without]
    joining = [node for fault in settings["faults"] if fault["do"] == "join" for node in fault["nodes"]]
    numbers = {node: number for number, node in enumerate(regulars + joining)}

    def renumber(parts: list[Settings]) -> list[Settings]:
        parts = [part | {"nodes": [numbers[n] for n in part["nodes"] if n in numbers]} for part in parts]
        return [part for part in parts if part["nodes"]]

    lists: Settings = {key: renumber(settings[key]) for key in ("faults", "evenings") if key in settings}
    return settings | {"nodes": len(regulars), **lists}
