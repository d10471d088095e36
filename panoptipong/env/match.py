"""One match on the real reducer, a turn at a time, with every seat voting in every turn."""

import re
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from random import Random
from typing import Any

from crdt.codec import HASH_BYTES
from crdt.pong.court import LEFT, RIGHT, Push
from crdt.pong.marks import first_mark
from crdt.pong.policies import POLICIES
from crdt.pong.reducer import Leg
from crdt.pong.rules import Rules
from crdt.pong.sight import GoTo, Policy, Sight, checked_choice, look
from crdt.pong.tallies import MOVES, STAY, Ballots, Tally, Vote

BotChoice = str | Policy
"""A built-in bot's name, or any policy."""
MAX_SEATS = 10_000
MAX_DELAY_TURNS = 10_000
MAX_TURNS = 40_000
"""Two perfect players would never finish."""
MAX_PUSHES = 4096
COUNT_BITS = 16
UNIT_OF = {move: 1 << COUNT_BITS * place for place, move in enumerate(MOVES)}
"""A team's tally is the sum of these, which is quicker to make and to look up than a tuple."""


def policies_of(bots: BotChoice | Sequence[BotChoice], team: int) -> list[tuple[int, Policy]]:
    """One bot or several, each with the team."""
    listed: Sequence[Any] = bots if isinstance(bots, list | tuple) else [bots]
    whole_number(len(listed), "A side's number of bots", 0, MAX_SEATS)
    for bot in listed:
        if not (callable(bot) or (isinstance(bot, str) and bot in POLICIES)):
            raise ValueError(f"No bot called {bot!r}; give {', '.join(POLICIES)} or a function of a Sight.")
    return [(team, bot if callable(bot) else POLICIES[bot]) for bot in listed]


def whole_number(value: object, name: str, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high}, not {value!r}.")
    return int(value)


class _Pushes(dict[tuple[int, int], Push | None]):
    """By the two teams' tallies. Unlike an `lru_cache` it pickles, which vectorising libraries need."""

    def __init__(self, rules: Rules, sizes: tuple[int, int]) -> None:
        self._rules, self._sizes = rules, sizes

    def __missing__(self, tallies: tuple[int, int]) -> Push | None:
        ballots = Ballots(self._rules)
        for team, packed in enumerate(tallies):
            if packed:
                tally = Tally(*(packed // unit % (1 << COUNT_BITS) for unit in UNIT_OF.values()))
                ballots.add(Vote(b"", b"", team, b"", 1, 1, tally, self._sizes))
        if len(self) >= MAX_PUSHES:
            self.clear()
        return self.setdefault(tallies, ballots.push(b"", 1))


class _OneTurn(Ballots):
    """Stands in for the votes, since only the present turn's are ever read."""

    turn = 0
    pushed: Push | None = None

    def push(self, rally: bytes, turn: int) -> Push | None:
        return self.pushed if turn == self.turn else None

    def next_turn(self, after: int) -> int:
        return self.turn


class Match:
    def __init__(
        self,
        rules: Rules,
        agents: Sequence[int],
        bots: Sequence[tuple[int, Policy]],
        delay: int,
        max_turns: int,
    ) -> None:
        """`agents` are the teams of the seats that the caller moves. Their moves count `delay` turns late."""
        teams = [*agents, *(team for team, _ in bots)]
        self.rules, self.agents, self._policies = rules, agents, bots
        self._delay = whole_number(delay, "delay", 0, MAX_DELAY_TURNS)
        self._max_turns = whole_number(max_turns, "max_turns", 1, 10**12)
        self._pushes = _Pushes(rules, (teams.count(LEFT), teams.count(RIGHT)))
        self._ballots = _OneTurn(rules)
        self._random = Random()
        self.begin(0, None)

    def begin(self, seed: int, options: Mapping[str, Any] | None) -> None:
        """Given a real `game`'s id, and the `turn` before its first vote, the serves are that game's."""
        game, turn = (options or {}).get("game"), (options or {}).get("turn", 0)
        if game and not re.fullmatch(f"[0-9a-fA-F]{{{2 * HASH_BYTES}}}", str(game)):
            raise ValueError(f"game is a game's id, of {2 * HASH_BYTES} hexadecimal digits; not {game!r}.")
        self._random.seed(seed)
        root = first_mark(bytes.fromhex(game) if game else self._random.randbytes(HASH_BYTES), self.rules)
        self._leg, self.court, self.turn = Leg(self.rules, root), root.court, turn
        self.score = 0, 0
        self.turns_left = self._max_turns
        self.over = False
        self._bots: list[tuple[int, Policy, dict[str, Any]]] = [(*bot, {}) for bot in self._policies]
        self._memories: list[dict[str, Any]] = [{} for _ in self.agents]
        self._forget_moves()

    def sight(self, agent: int) -> Sight:
        time_ms = self.turn * self.rules.turn_ms
        return look(self.rules, self.court, self.agents[agent], time_ms, self._random, self._memories[agent])

    def info(self, team: int) -> dict[str, Any]:
        return {
            "points": self.score[team],
            "other_points": self.score[1 - team],
            "returns": self.court.returns,
        }

    def play(self, choices: Iterable[int | GoTo]) -> int | None:
        """One turn, with a choice for each agent. Gives the team that scored, if one did."""
        rules, court, leg, ballots = self.rules, self.court, self._leg, self._ballots
        if self._delay:
            self._on_their_way.append(list(choices))
            choices = self._on_their_way.popleft()
        tallies, time_ms = [0, 0], self.turn * rules.turn_ms
        for team, choice in zip(self.agents, choices):  # noqa: B905
            tallies[team] += UNIT_OF[choice] if type(choice) is int else self._unit(choice, team)
        for team, policy, memory in self._bots:
            choice = policy(look(rules, court, team, time_ms, self._random, memory))
            tallies[team] += (type(choice) is int and UNIT_OF.get(choice)) or self._unit(choice, team)
        self.turns_left -= 1
        self.turn = ballots.turn = self.turn + 1
        ballots.pushed = self._pushes[tallies[LEFT], tallies[RIGHT]]
        leg.advance(ballots, self.turn)
        if (mark := leg.child) is None:
            self.court = leg.courts[-1]
            return None
        self._leg, self.court = Leg(rules, mark), mark.court
        if mark.rally_id == leg.mark.rally_id:
            return None
        rally = mark.rally
        self.score, self.over = (rally.score_left, rally.score_right), rally.winner(rules) is not None
        self.turn = rally.start - 1  # Nothing moves in the wait for the serve.
        self._forget_moves()
        return rally.scorer

    def _unit(self, choice: object, team: int) -> int:
        checked = checked_choice(choice)
        return UNIT_OF[checked.move(self.rules, self.court, team) if isinstance(checked, GoTo) else checked]

    def _forget_moves(self) -> None:
        self._on_their_way = deque[list[int | GoTo]]([[STAY] * len(self.agents)] * self._delay)
