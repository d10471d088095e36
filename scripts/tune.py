"""Plays matches between modelled players, to see whether a set of rules is fun."""

import argparse
from collections import Counter
from random import Random
from statistics import median
from typing import Any, NamedTuple

from crdt.pong.court import LEFT, RIGHT
from crdt.pong.marks import first_mark
from crdt.pong.policies import human
from crdt.pong.reducer import Leg
from crdt.pong.rules import Rules
from crdt.pong.sight import look
from crdt.pong.tallies import MOVES, Ballots, Tally, Vote
from node.errors import Problem
from node.toml_files import read_rules

TEAM_SIZES = (1, 5, 50)
MOST_RETURNS = 200


class Match(NamedTuple):
    minutes: float
    returns: list[int]
    """In each rally."""


def play_match(rules: Rules, team_size: int, seed: int) -> Match:
    random = Random(seed)
    memories: list[list[dict[str, Any]]] = [[{} for _ in range(team_size)] for _ in (LEFT, RIGHT)]
    leg, ballots, returns = Leg(rules, first_mark(random.randbytes(20), rules)), Ballots(rules), []
    turn = 0
    while leg.mark.rally.winner(rules) is None:
        court, rally = leg.court_at(turn), leg.mark.rally_id
        if court.returns > MOST_RETURNS:
            raise Problem(f"a rally passed {MOST_RETURNS} returns: under these rules they hardly ever miss")
        turn += 1
        for team in (LEFT, RIGHT):
            sight, moves = look(rules, court, team, turn * rules.turn_ms, random, {}), Counter[int]()
            # People do not all look up at the same moment.
            for sight.memory in memories[team][: 1 + turn * team_size // 8]:
                moves[human(sight)] += 1
            tally = Tally(*(moves[move] for move in MOVES))
            ballots.add(Vote(b"", b"", team, rally, turn, 1, tally, (team_size, team_size)))
        leg.advance(ballots, turn)
        if leg.child:
            if leg.child.rally_id != rally:
                returns.append(court.returns)
            leg = Leg(rules, leg.child)
    return Match(turn * rules.turn_ms / 60_000, returns)


def measure(rules: Rules, team_size: int, matches: int) -> tuple[float, list[float]]:
    """The median rally's returns, and each match's minutes."""
    played = [play_match(rules, team_size, seed) for seed in range(matches)]
    return median(count for match in played for count in match.returns), [match.minutes for match in played]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m scripts.tune", description=__doc__)
    parser.add_argument("rules", nargs="?", default="live", metavar="RULES", help="a name or a TOML file")
    parser.add_argument("matches", nargs="?", type=int, default=20, metavar="MATCHES", help="default: 20")
    arguments = parser.parse_args(argv)
    if arguments.matches < 1:
        parser.error("MATCHES is 1 or more")
    try:
        rules = read_rules(arguments.rules)
    except Problem as problem:
        parser.error(str(problem))
    for size in TEAM_SIZES:
        try:
            returns, minutes = measure(rules, size, arguments.matches)
        except Problem as endless:
            print(f"{size}v{size}: {endless}")
            continue
        span = f"{min(minutes):.1f} to {max(minutes):.1f}"
        print(f"{size}v{size}: median rally {returns:g} returns, match {median(minutes):.1f} min ({span})")


if __name__ == "__main__":
    main()
