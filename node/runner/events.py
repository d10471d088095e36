"""Turns successive views of a game into events: returns, points, and what was taken back."""

from crdt.pong.court import TEAMS, side_of
from crdt.pong.marks import Mark, Mode
from crdt.pong.reducer import Position
from crdt.pong.rules import UNIT
from node.runner.game_state import GameState
from zomes.api.events import Event, Hit, Point, Rollback


def _progress(mark: Mark) -> tuple[int, int]:
    return mark.rally.match, mark.rally.score_left + mark.rally.score_right


class PlayEvents:
    def __init__(self, game: GameState, played: Mark | None) -> None:
        """The present is taken as told, but not the loss of what this node had `played` before it."""
        self._game = game
        self._shown = self._game.position().mark
        self._settled = played or self._game.timeline.settled

    def news(self, position: Position) -> list[Event]:
        before, mark, settled, events = self._shown, position.mark, position.legs[0].mark, []
        if mark.id != before.id:
            self._shown = mark
            if event := self._change(before, mark):
                events.append(event)
        if settled.id != self._settled.id and self._overruled(settled):
            events.append(Rollback("settled"))
        return events

    def _change(self, before: Mark, mark: Mark) -> Event | None:
        rally = mark.rally
        if mark.opens_match() and (
            rally.match != before.rally.match or Mode.WARM_UP in (rally.mode, before.rally.mode)
        ):
            return None
        if rally[1:4] == before.rally[1:4]:
            if mark.court.returns > before.court.returns:
                return Hit(TEAMS[mark.court.hitter], mark.court.y / UNIT, mark.court.returns)
            return Rollback("return") if mark.court.returns < before.court.returns else None
        if _progress(mark) <= _progress(before):
            return Rollback("point")
        winner = side_of(rally.winner(self._game.rules))
        return Point(TEAMS[rally.scorer], rally.match, rally.score_left, rally.score_right, winner)

    def _overruled(self, settled: Mark) -> bool:
        """Whether play that was settled here has left the game's history, as after a partition."""
        forks, before = self._game.forks, self._settled
        kept = forks.descends(settled, before)
        # While a fork is in dispute the settled mark falls back to it, and the outcome is still open.
        if not kept and (forks.descends(before, settled) or forks.gaps):
            return False
        self._settled = settled
        return not kept
