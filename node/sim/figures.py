"""What a run measures, and how the figures of several runs are pooled."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

Pool = Callable[[list[Any]], float]

FIGURES: dict[str, tuple[Pool, str]] = {
    "entries": (sum, "entries signed by honest nodes"),
    "lost": (sum, "signed entries missing from a node that should hold them"),
    "matches": (sum, "finished matches listed at the end"),
    "points": (sum, "points in the final history"),
    "points_left": (sum, "points won by the left team"),
    "returns": (sum, "returns in the final history"),
    "points_undone": (sum, "settled points undone"),
    "returns_undone": (sum, "settled returns undone"),
    "shown": (sum, "returns and points shown, over all nodes"),
    "taken_back": (sum, "shown returns and points that were taken back"),
    "taken_back_share": (max, "share of shown returns and points that were taken back"),
    "rollback_s": (max, "age of the oldest return or point that changed on a spared node"),
    "stall_s": (max, "longest halt of the ball on a spared node"),
    "join_s": (max, "longest time from a node's start until it was live"),
    "heal_s": (max, "longest time from the end of the faults until all agreed"),
    "uneven_s": (max, "longest time with the teams more than one apart"),
    "overruled": (sum, "nodes whose play was undone"),
    "untold": (sum, "overruled nodes whose page did not say so"),
    "vote_delay_ms": (fmean, "median time from signing a vote to another node's reducer"),
    "vote_delay_p99_ms": (max, "99th percentile of the votes' delay"),
    "bytes_out_per_s": (fmean, "bytes sent by the average node in each second of play"),
    "bytes_in_per_s": (fmean, "bytes received by the average node in each second of play"),
    "idle_pulls": (sum, "repairs still begun after everyone had everything"),
    "rejected": (sum, "entries refused by honest nodes"),
    "relayed": (sum, "links that ended up through a relay"),
    "unread": (sum, "published entries that a reader could not get from the DHT"),
    "lookup_hops": (max, "most steps in a sample of DHT lookups"),
    "seats": (max, "seats taken at the end"),
    "cpu_share": (fmean, "share of a core that the average node used in play"),
}
POOLED_ONLY = ("taken_back_share",)
"""Rates of rare events. Their limits apply to all the seeds together."""


def with_rates(figures: dict[str, Any]) -> dict[str, Any]:
    return figures | {"taken_back_share": round(figures["taken_back"] / max(figures["shown"], 1), 5)}


def pool(runs: Sequence[dict[str, Any]]) -> dict[str, Any]:
    pooled = {name: how([run[name] for run in runs]) for name, (how, _) in FIGURES.items() if name in runs[0]}
    return with_rates({name: round(value, 4) for name, value in pooled.items()})
