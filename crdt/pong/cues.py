"""A host's cues, and what they do to play: which turns are stopped, and where a new match opens.

Like a vote, a cue names a turn and is read only when unsettled play is replayed. A pause lasts until the
next cue. A cue that opens a match ends the leg that it falls in, so the next mark carries its effect.
"""

from bisect import bisect_right
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from crdt.entry import MAX_TIME

NEVER = MAX_TIME + 1
MAX_COUNTDOWN_MS = 60_000


class CueKind(IntEnum):
    WARM_UP = 0
    START = 1
    """A match whose result stays until the next cue."""
    PLAY_ON = 2
    """Match after match, as in a game without cues."""
    PAUSE = 3
    RESUME = 4
    MOVE = 5
    """To another game. Play in this one is not affected."""
    RENEW = 6
    """Says only that its author is still there."""


OPENERS = CueKind.WARM_UP, CueKind.START, CueKind.PLAY_ON
STARTERS = CueKind.START, CueKind.PLAY_ON, CueKind.RESUME


class Cue(NamedTuple):
    """They sort in the order in which they are obeyed."""

    turn: int
    time: int
    id: bytes
    author: bytes
    kind: CueKind
    countdown: int = 0
    """In turns."""
    game: bytes | None = None
    """Where a MOVE leads."""
    stand_in: bool = False
    """Given by any host, in place of one who has gone. It can only end a wait."""


def _no_cues(turn: int) -> list[Cue]:
    return []


class Cues:
    def __init__(self, load: Callable[[int], list[Cue]] = _no_cues) -> None:
        """`load` gives the cues to obey, in order: all after a turn, and two before it that are not moves."""
        self._load = load
        self._from = NEVER
        self.revision = 0
        """Rises whenever any answer may have changed."""
        self._last: Cue | None = None
        self._cues: list[Cue] = []
        self._turns: list[int] = []
        self._resumes: list[int] = []  # For each cue, the turn from which it lets play run.

    def forget(self) -> None:
        """Call it when `load` would give something else."""
        self._from = NEVER
        self.revision += 1

    def last(self, since: int) -> Cue | None:
        """The newest, which may still lie ahead. `since` is any turn whose cues are needed anyway."""
        self._place(since)
        return self._last

    def running(self, turn: int) -> tuple[int, int]:
        """The first turn from `turn` on in which play is not stopped, and the next that may be."""
        place = self._place(turn)
        turns, resumes = self._turns, self._resumes
        while True:
            first = max(turn, resumes[place - 1]) if place else turn
            if place == len(turns):
                return first, NEVER
            if first < turns[place]:
                return first, turns[place]
            turn, place = turns[place], place + 1

    def opener(self, after: int, *, waiting: bool) -> Cue | None:
        """The next cue that opens a match. `waiting` says that a warm-up or a result is on."""
        place, found = self._place(after), None
        for cue in self._cues[place:]:
            if found and cue.turn > found.turn:
                break
            if cue.kind in OPENERS and (waiting or not cue.stand_in):
                found = cue
        return found

    def _place(self, turn: int) -> int:
        """How many of the cues held are at or before a turn."""
        if turn < self._from:
            self._hold(self._load(turn))
            self._from = turn
            self.revision += 1
        return bisect_right(self._turns, turn)

    def _hold(self, cues: list[Cue]) -> None:
        self._last = cues[-1] if cues else None
        self._cues = [cue for cue in cues if cue.kind is not CueKind.MOVE]
        self._turns = [cue.turn for cue in self._cues]
        self._resumes = []
        resumes = 0
        for cue in self._cues:
            if cue.kind is CueKind.PAUSE:
                resumes = NEVER
            elif cue.stand_in:
                resumes = min(resumes, cue.turn + cue.countdown)
            elif cue.kind is CueKind.RESUME:
                resumes = cue.turn + cue.countdown
            else:  # A new match's countdown is in its mark.
                resumes = cue.turn
            self._resumes.append(resumes)
