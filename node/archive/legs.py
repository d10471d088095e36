"""Replays past play. A node's reducer starts at the settled mark; this drives the same legs anywhere."""

from collections.abc import Callable, Iterator

from crdt.pong.marks import Mark
from crdt.pong.reducer import Leg
from crdt.pong.tallies import Ballots
from node.runner.game_state import GameState

LONGEST_HOLE = 64
"""Marks that nobody attested are replayed, but not so many that it would hold a node up."""


class Replayer:
    """Holds the votes of a few seconds, and loads none twice while it moves forwards."""

    def __init__(self, game: GameState) -> None:
        self._game = game
        self.ballots = Ballots(game.rules)
        self._first = self._end = 0

    def load(self, first: int, end: int) -> bool:
        """Make `ballots` hold the votes of a span of turns. True if that brought any in."""
        if not self._first <= first <= self._end:
            self.ballots, self._end = Ballots(self._game.rules), first
        self.ballots.forget_before(first)
        votes = list(self._game.load_votes(self._end, end, every=True)) if end > self._end else []
        for vote in votes:
            self.ballots.add(vote)
        self._first, self._end = first, max(end, self._end)
        return bool(votes)

    def stretches(self, leg: Leg, until: int) -> Iterator[None]:
        """Advance a leg to its end or to a turn, pausing whenever `ballots` is about to move on."""
        turn, length = leg.mark.next_turn, self._game.rules.mark_turns
        memory = turn - self._game.timeline.first_needed_turn(leg.mark)
        turn = min(turn, max(until, memory))  # A cue can end a leg before its serve.
        while leg.child is None and turn <= until:
            end = min(turn + length, until + 1)
            # Hours may pass between two votes, so silence is crossed in growing strides.
            length = self._game.rules.mark_turns if self.load(turn - memory, end) else 2 * length
            leg.rewind(turn)
            leg.advance(self.ballots, end - 1)
            turn = end
            yield

    def leg(self, mark: Mark, until: int) -> Leg:
        leg = Leg(self._game.rules, mark, self._game.cues)
        for _ in self.stretches(leg, until):
            pass
        return leg

    def between(self, start: Mark, goal: Mark) -> Iterator[Mark]:
        """The marks that the votes give between two others, for where nobody attested those."""
        while start.depth < goal.depth - 1 and (child := self.leg(start, goal.turn - 1).child):
            yield (start := child)


class Lineage:
    """The marks that lead to a game's present: the attested ones, then those that only the votes give."""

    def __init__(self, game: GameState) -> None:
        self._game = game
        marks = [leg.mark for leg in game.position().legs]
        self.tip = marks[-1]
        self._unattested = {mark.id: mark for mark in (game.root, *marks)}

    def mark(self, mark_id: bytes) -> Mark | None:
        return self._unattested.get(mark_id) or self._game.marks.mark(mark_id)

    def before(self, mark: Mark) -> Mark:
        """The nearest ancestor that is held. Failing all else that is the first mark."""
        return next(self._ancestors(mark, mark.ancestors), self._game.root)

    def earliest(self, mark: Mark, wanted: Callable[[Mark], bool]) -> Mark:
        """Go back, in long strides, for as long as marks are wanted."""
        while earlier := next(filter(wanted, self._ancestors(mark, mark.ancestors[::-1])), None):
            mark = earlier
        return mark

    def match_ends(self) -> Iterator[Mark]:
        """The last point of each finished match, newest first, leaving out those that are not held."""
        game, mark = self._game, self.tip
        while match := mark.match(game.rules):
            mark = self.start_of(match, mark)
            if mark.ends_match(game.rules):
                yield mark
            mark = self.before(mark)

    def start_of(self, match: int, later: Mark) -> Mark:
        return self.earliest(later, lambda mark: mark.match(self._game.rules) >= match)

    def _ancestors(self, mark: Mark, ids: tuple[bytes, ...]) -> Iterator[Mark]:
        return (found for found in map(self.mark, ids) if found and found.depth < mark.depth)
