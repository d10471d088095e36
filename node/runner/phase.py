"""Where a game's show stands, as its marks and cues give it on every node."""

from enum import StrEnum
from typing import NamedTuple

from crdt.pong.cues import NEVER, Cue, CueKind
from crdt.pong.marks import Mark, Mode
from node.runner.game_state import GameState


class Phase(StrEnum):
    HELD = "held"
    """A warm-up, while people scan."""
    STARTING = "starting"
    PLAYING = "playing"
    PAUSED = "paused"
    RESULT = "result"


class Stage(NamedTuple):
    phase: Phase
    starts_in_ms: int = 0

    @property
    def waits(self) -> bool:
        """Whether it lasts until a host goes on."""
        return self.phase not in (Phase.STARTING, Phase.PLAYING)


def between_matches(game: GameState, turn: int) -> bool:
    """Whether a warm-up or a result will be on in a turn that is yet to be played, paused or not."""
    mark = game.position().mark
    cue = _opener(game, mark, turn)
    return cue.kind is CueKind.WARM_UP if cue else mark.waits(game.rules)


def stage_of(game: GameState, turn: int) -> Stage:
    """In this turn or a later one, going by the cues alone."""
    mark, rules = game.position().mark, game.rules
    begins, _ = game.cues.running(turn)
    if begins == NEVER:
        return Stage(Phase.PAUSED)
    if cue := _opener(game, mark, turn):
        if cue.kind is CueKind.WARM_UP:
            return Stage(Phase.HELD)
        begins = cue.turn + cue.countdown
    elif mark.waits(rules):
        return Stage(Phase.HELD if mark.rally.mode is Mode.WARM_UP else Phase.RESULT)
    elif mark.opens_match():
        begins = max(begins, mark.rally.start)
    if begins > max(turn, game.turn + 1):
        return Stage(Phase.STARTING, begins * rules.turn_ms - game.now)
    return Stage(Phase.PLAYING)


def _opener(game: GameState, mark: Mark, turn: int) -> Cue | None:
    cue = game.cues.opener(mark.turn, waiting=mark.waits(game.rules))
    return cue if cue and cue.turn <= turn else None
