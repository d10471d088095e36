"""Draws a scenario from a seed.

Each takes only a few kinds of fault, so that those meet one another often. They are small and short, since
most faults in a node show with a few nodes, and ten small runs find more than one large one.
"""

from random import Random
from typing import Any

from node.sim.faults import cheats, stewards
from node.sim.faults.registry import FAULTS

Settings = dict[str, Any]

EVENINGS_SHARE = 0.2
CHEATS_SHARE = 0.2
NODES = (1, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 5, 5, 5, 6, 7)
GAPS_HOURS = (0, 0.05, 0.2, 3, 24, 24, 7 * 24, 45 * 24, 200 * 24)
SKEWS_S = (0.5, 3, 30, 3600, 2 * 86_400, 40 * 86_400)
ROUTES = ("nat", "strict-nat", "shared-nat", "move")
STEWARDING = tuple(stewards.FAULTS)
TROUBLES = [
    *(name for name in FAULTS if name not in cheats.FAULTS),
    *("partition", "split", "crash", "skew") * 2,
]
"""Every fault is drawn, and those that nodes meet most are drawn most."""
RESTARTS = ("crash", "quit", "churn", "wipe", "restore")
MAY_STAY = ("crash", "quit", "skew", "partition", "split", "leave")
"""Also drawn with no `for`."""


def draw(seed: int) -> Settings:
    random = Random(f"explore {seed}")
    lives = random.random() < EVENINGS_SHARE
    while not is_fair(settings := _draw(random, lives)):
        pass
    return {"about": f"Drawn from seed {seed}.", "seed": seed, **settings}


def is_fair(settings: Settings) -> bool:
    """Whether the game can outlive the faults: an honest node keeps it, and the others can find that one."""
    faults, evenings = settings["faults"], settings.get("evenings")
    keepers = set(evenings[0]["nodes"] if evenings else range(settings["nodes"]))
    hidden = any(fault["do"] in ROUTES for fault in faults)
    if any(fault["do"] in STEWARDING for fault in faults) and (
        evenings or not all(map(_suits_a_removal, faults))
    ):
        return False
    for fault in faults:
        do = fault["do"]
        for_good = do == "wipe" or (do in RESTARTS and "for" not in fault)
        if for_good or do in cheats.FAULTS or (hidden and do in ROUTES + RESTARTS):
            keepers -= set(fault["nodes"])
    return (0 in keepers and not evenings) if hidden else bool(keepers)


def _suits_a_removal(fault: Settings) -> bool:
    """Node 0 must be there to act, and whoever has only the old invite is rightly kept out."""
    do, first = str(fault["do"]), 0 in fault["nodes"]
    if do in STEWARDING:
        return first == do.startswith("remove")
    return do not in ("join", "visitors", "wipe", "twin", *ROUTES) and not (
        first and do in (*RESTARTS, "sleep", "stall", *cheats.FAULTS)
    )


def _draw(random: Random, lives: bool) -> Settings:
    nodes = random.randint(2, 5) if lives else random.choice(NODES)
    latency = random.choice((1, 5, 20, 20, 60, 120, 200))
    settings: Settings = {"nodes": nodes, "latency": latency, "rules": _rules(random, lives)}
    if lives:
        settings["evenings"] = [
            {
                "nodes": _some(random, nodes, nodes),
                "seconds": random.choice((2, 4, 6, 8, 12)),
                "gap_hours": random.choice(GAPS_HOURS),
            }
            for _ in range(random.randint(2, 7 if nodes < 4 else 4))
        ]
    else:
        settings["seconds"] = random.randint(6, 24 if nodes < 5 else 16)
    for key, shares in (
        ("loss", (0.02, 0.05, 0.1, 0.25)),
        ("duplicate", (0.05, 0.3)),
        ("reorder", (0.05, 0.3)),
    ):
        if random.random() < 0.35:
            settings[key] = random.choice(shares)
    if random.random() < 0.3:
        settings["brains"] = random.choices(("easy", "human", "strong"), k=2)
    elif random.random() < 0.1:
        settings["guests"] = random.choice((1, 3, 20))
    settings["faults"] = _faults(
        random, nodes, length(settings), random.randint(not lives, 3 if lives else 5)
    )
    return settings


def length(settings: Settings) -> float:
    return float(settings.get("seconds", sum(evening["seconds"] for evening in settings.get("evenings", ()))))


def _rules(random: Random, lives: bool) -> Settings:
    """Most end matches within seconds, since that is where results are made."""
    short = {"paddle_height": random.choice((1, 4, 12)), "v_ball": 3.5, "points": random.choice((1, 1, 2, 3))}
    unusual: list[Settings] = [
        {"base": "live"},
        {"v_ball": 3, "paddle_height": 60},
        {"base": "classic", "v_ball": 40, "paddle_height": 8, "points": 2},
        {"turn_ms": 100, "v_ball": 8, "v_paddle": 6, "points": 2},
        {"minutes": 0.1, "paddle_height": 8, "v_ball": 3},
        {"width": 1, "paddle_height": 100},
    ]
    return (
        short
        if random.random() < (0.85 if lives else 0.5)
        else random.choices(unusual, (5, 4, 2, 2, 2, 1))[0]
    )


def _some(random: Random, nodes: int, most: int) -> list[int]:
    return sorted(random.sample(range(nodes), random.randint(1, max(most, 1))))


def _faults(random: Random, nodes: int, seconds: float, count: int) -> list[Settings]:
    kinds = random.choices(random.choices(TROUBLES, k=random.randint(1, 4)), k=count)
    if random.random() < CHEATS_SHARE:
        kinds.append(random.choice(list(cheats.FAULTS)))
    faults, joined = [], 0
    for do in kinds:
        at = round(random.uniform(0, seconds * 0.8), 1)
        most = nodes if do in ("split", "skew") or random.random() < 0.2 else nodes // 2
        fault: Settings = {"do": do, "nodes": _some(random, nodes, most), "at": at}
        if do not in ("join", "twin", *ROUTES, *STEWARDING) and (
            do not in MAY_STAY or random.random() < 0.75
        ):
            longest = 2 if do == "flood" else random.choice((2, 6, 14))
            fault["for"] = round(random.uniform(0.1, longest), 1)
        if do == "join":
            fault["nodes"], joined = [nodes + joined], joined + 1
        elif do.startswith("remove"):
            fault["nodes"] = sorted({0, *fault["nodes"][:1]})
        elif do == "skew":
            fault["by"] = random.choice(SKEWS_S) * random.choice((-1, 1))
        elif do == "bad-link":
            fault |= {"loss": random.choice((0, 0.3, 0.6)), "latency": random.choice((20, 400, 1200))}
        elif do == "visitors":
            fault["count"] = random.choice((1, 2, 4, 8))
        if do.endswith("nat") or (do == "skew" and random.random() < 0.5):
            del fault["at"]
        faults.append(fault)
    return faults
