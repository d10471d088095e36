"""One match, laid out for watching. Any leg is replayed from its own mark, so a seek never looks far back."""

import asyncio
from collections.abc import AsyncIterator
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple, Self

from crdt.pong.court import Court
from crdt.pong.marks import Mark
from crdt.pong.reducer import NO_CUES, Leg
from crdt.pong.rules import SERVE_PAUSE_MS
from crdt.pong.tallies import Tally
from node.archive.legs import LONGEST_HOLE, Lineage, Replayer
from node.runner.game_state import GameState

LEAD_IN_MS = 1000
SHORTEST_FRAME_MS = 16
UNITY_SAMPLES = 160
TURNS_PER_SAMPLE = 16


class Frame(NamedTuple):
    at_ms: int
    """From the start of the match, with long silences left out."""
    court: Court
    gauges: tuple[Tally, Tally]


class Unity(NamedTuple):
    """For each team, the share of its voting seats that made its most popular move; None if none voted."""

    at_ms: int
    left: float | None
    right: float | None


class MatchFrames:
    def __init__(self, game: GameState, marks: list[Mark], *, finished: bool) -> None:
        """A leg runs from each mark. That from the last is empty, unless the match is still on."""
        self.game = game
        self.marks = marks
        self.finished = finished
        self._replayer = Replayer(game)
        self._ends = [*(mark.turn for mark in marks[1:]), marks[-1].turn if self.finished else game.turn]
        self._opening_turns = 0
        self.bounds_ms: list[int] = []
        """When each leg starts, and then when the last one ends."""

    async def measured(self) -> Self:
        """Call this first."""
        rules, marks = self.game.rules, self.marks
        longest = rules.mark_turns + rules.turns(SERVE_PAUSE_MS)
        lengths = [min(max(end - mark.turn, 0), longest) for mark, end in zip(marks, self._ends, strict=True)]
        # No mark says when play began or stopped, so the outer legs are measured.
        lengths[-1] = await self._turns_played(-1)
        self._opening_turns = await self._turns_played(0)
        lengths[0] = self._opening_turns + rules.turns(LEAD_IN_MS)
        self.bounds_ms = [turns * rules.turn_ms for turns in accumulate(lengths, initial=0)]
        return self

    async def is_empty(self) -> bool:
        """Whether there is nothing to watch: none of its votes are held."""
        for number in reversed(range(len(self.marks))):
            if await self._turns_played(number):
                return False
        return True

    @property
    def whole(self) -> bool:
        """Whether the match has all its marks, and the votes of its start, which a latecomer lacks first."""
        first = self.marks[0]
        if len(self.marks) > 1 and not self._opening_turns:
            return False
        from_the_start = first.starts_rally() and first.rally.score_in_play(self.game.rules)[1:] == (0, 0)
        return from_the_start and all(a.depth + 1 == b.depth for a, b in pairwise(self.marks))

    def frames(self, number: int) -> list[Frame]:
        """A leg's court as it starts, and after each turn that had votes."""
        mark, end, turn_ms = self.marks[number], self._ends[number], self.game.rules.turn_ms
        start_ms, end_ms = self.bounds_ms[number : number + 2]
        leg = self._new_leg(number)
        gauges: list[tuple[Tally, Tally]] = []
        for _ in self._replayer.stretches(leg, end):
            gauges += [self._replayer.ballots.tallies(mark.rally_id, t) for t in leg.turns[len(gauges) :]]
        # Where the leg was shortened, its turns close ranks at the end.
        shortened = (end - mark.turn) * turn_ms != end_ms - start_ms
        behind = range(len(gauges) - 1, -1, -1) if shortened else [end - turn for turn in leg.turns]
        played = [
            Frame(max(end_ms - turns * turn_ms, start_ms), court, tallies)
            for turns, court, tallies in zip(behind, leg.courts, gauges, strict=True)
        ]
        stride = -(-SHORTEST_FRAME_MS // turn_ms)
        return [Frame(start_ms, mark.court, (Tally(), Tally())), *played[::-stride][::-1]]

    async def unity(self) -> AsyncIterator[Unity]:
        """From the ends of evenly spread legs, so that a longer match costs no more."""
        replayer, rules = Replayer(self.game), self.game.rules
        for number in range(0, len(self.marks) - 1, -(-len(self.marks) // UNITY_SAMPLES)):
            mark, end = self.marks[number], self._ends[number] + 1
            first = max(mark.next_turn, end - rules.mark_turns)
            replayer.load(first - rules.max_hold, end)
            turns = range(first, end, max((end - first) // TURNS_PER_SAMPLE, 1))
            if gauges := [replayer.ballots.tallies(mark.rally_id, turn) for turn in turns]:
                left, right = (_agreement(team) for team in zip(*gauges, strict=True))
                yield Unity(sum(self.bounds_ms[number : number + 2]) // 2, left, right)
            await asyncio.sleep(0)

    async def _turns_played(self, number: int) -> int:
        await asyncio.sleep(0)  # A leg of many nodes has thousands of votes.
        for _ in self._replayer.stretches(leg := self._new_leg(number), self._ends[number]):
            pass
        return len(leg.turns)

    def _new_leg(self, number: int) -> Leg:
        """A leg that went on past a cue to open a match was played apart, by nodes that had not heard it."""
        mark, rules = self.marks[number], self.game.rules
        opener = self.game.cues.opener(mark.turn, waiting=mark.waits(rules))
        unheard = opener and mark is not self.marks[-1] and opener.turn < self._ends[number]
        return Leg(rules, mark, NO_CUES if unheard else self.game.cues)


def _agreement(tallies: tuple[Tally, ...]) -> float | None:
    shares = [max(moves) / sum(moves) for tally in tallies if any(moves := tally[:3])]
    return fmean(shares) if shares else None


async def frames_of(game: GameState, match: int) -> MatchFrames | None:
    """A match on the way to the present. None if it is over, and nothing of it is held."""
    lineage, rules = Lineage(game), game.rules
    if match == lineage.tip.match(rules):
        return await MatchFrames(game, await _marks_of(game, match, lineage.tip), finished=False).measured()
    if not 0 <= match < lineage.tip.match(rules):
        return None
    end = lineage.start_of(match + 1, lineage.tip)
    if end.ends_match(rules) and end.rally.match == match:
        return await frames_to(game, end)
    # It was given up, or its end is missing.
    return await _unless_empty(game, await _marks_of(game, match, end))


async def frames_to(game: GameState, end: Mark) -> MatchFrames | None:
    """A finished match, on any branch. None if nothing of it is held."""
    return await _unless_empty(game, [*await _marks_of(game, end.rally.match, end), end])


async def _unless_empty(game: GameState, marks: list[Mark]) -> MatchFrames | None:
    if len(marks) < 2 or await (frames := MatchFrames(game, marks, finished=True)).is_empty():
        return None
    return await frames.measured()


async def _marks_of(game: GameState, match: int, last: Mark) -> list[Mark]:
    """Those of a match that lead to a mark. It pauses often, since a node may be playing meanwhile."""
    lineage, replayer, rules = Lineage(game), Replayer(game), game.rules
    found, mark = [last] * (last.match(rules) == match), last
    while mark.depth and mark.match(rules) >= match and not (found and mark.opens_match()):
        earlier = lineage.before(mark)
        if earlier.turn > mark.turn and not earlier.ends_match(rules):
            match = earlier.match(rules)  # It was resumed under a new number, after a clock went back.
        hole = list(replayer.between(earlier, mark)) if mark.depth - earlier.depth <= LONGEST_HOLE else []
        found += [one for one in (*reversed(hole), earlier) if one.match(rules) == match]
        mark = earlier
        await asyncio.sleep(0)
    return found[::-1]
