"""What some duels say of their bots: win rates and ratings, each with its uncertainty."""

from collections.abc import Sequence
from math import sqrt
from typing import Any

from node.sim.duel import DuelMatch

Z_95 = 1.96


def summarise(names: Sequence[str], matches: Sequence[DuelMatch]) -> dict[str, Any]:
    bots = []
    for index, (name, (rating, uncertainty)) in enumerate(
        zip(names, _ratings(len(names), matches), strict=True)
    ):
        own = [(match, match.bots.index(index)) for match in matches if index in match.bots]
        wins = sum(match.winner == place for match, place in own)
        bots.append(
            {
                "name": name,
                "played": len(own),
                "wins": wins,
                "win_rate": wins / len(own),
                "interval": _wilson_interval(wins, len(own)),
                "points": sum(match.points[place] for match, place in own),
                "rating": round(rating, 2),
                "uncertainty": round(uncertainty, 2),
            }
        )
    runs = [
        {
            "seed": seed,
            "bots": [names[n] for n in pair],
            "points": points,
            "winner": winner,
            "seconds": seconds,
        }
        for seed, points, winner, seconds, pair, _ in matches
    ]
    draws = sum(match.winner is None for match in matches)
    return {"matches": len(matches), "draws": draws, "bots": bots, "runs": runs}


def _ratings(count: int, matches: Sequence[DuelMatch]) -> list[tuple[float, float]]:
    """Each bot's estimated skill, and that estimate's standard deviation."""
    from openskill.models import PlackettLuce

    model = PlackettLuce(tau=0)  # A bot's skill does not drift.
    ratings = [model.rating() for _ in range(count)]
    for match in matches:
        first, second = match.bots
        ranks: list[float] = [match.winner == 1, match.winner == 0]
        [ratings[first]], [ratings[second]] = model.rate([[ratings[first]], [ratings[second]]], ranks)
    return [(rating.mu, rating.sigma) for rating in ratings]


def _wilson_interval(wins: int, matches: int) -> tuple[float, float]:
    """Where the true rate lies, with 95% confidence. It stays honest for few matches, or none lost."""
    middle = wins + Z_95**2 / 2
    spread = Z_95 * sqrt(wins * (matches - wins) / matches + Z_95**2 / 4)
    low, high = (round(abs(middle + sign * spread) / (matches + Z_95**2), 3) for sign in (-1, 1))
    return low, high
