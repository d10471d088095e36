"""Turns successive views of a game into events: returns, points, and what was taken back."""

from collections.abc import Iterator

from crdt.court import LEFT, RIGHT, TEAMS
from crdt.marks import Mark
from crdt.rules import UNIT
from crdt.timeline import Position
from zomes.game import Game
from zomes.schema import Event


def _progress(mark: Mark) -> tuple[int, int]:
    return mark.rally.match, mark.rally.score_left + mark.rally.score_right


class Commentary:
    def __init__(self, game: Game) -> None:
        self._game = game
        self.skip()

    def skip(self) -> None:
        """Take the present as told, so that catching up is not announced."""
        self._shown = self._game.position().mark
        self._settled = self._game.timeline.settled

    def news(self, position: Position) -> Iterator[Event]:
        before, mark = self._shown, position.mark
        if mark.id != before.id:
            self._shown = mark
            if event := self._change(before, mark):
                yield event
        if self._overruled(position):
            yield Event("rollback", {"what": "settled"})

    def _change(self, before: Mark, mark: Mark) -> Event | None:
        rally = mark.rally
        if rally[1:4] == before.rally[1:4]:
            if mark.court.returns > before.court.returns:
                team = TEAMS[LEFT if mark.court.vx > 0 else RIGHT]
                return Event("hit", {"team": team, "y": mark.court.y / UNIT, "returns": mark.court.returns})
            return (
                Event("rollback", {"what": "return"}) if mark.court.returns < before.court.returns else None
            )
        if _progress(mark) <= _progress(before):
            return Event("rollback", {"what": "point"})
        winner = rally.winner(self._game.rules)
        return Event(
            "point",
            {
                "team": TEAMS[1 - rally.towards],
                "match": rally.match,
                "scoreL": rally.score_left,
                "scoreR": rally.score_right,
                "winner": None if winner is None else TEAMS[winner],
            },
        )

    def _overruled(self, position: Position) -> bool:
        """Whether play that was settled here has left the game's history, as after a partition."""
        forks, before, settled = self._game.forks, self._settled, position.legs[0].mark
        if settled.id == before.id:
            return False
        kept = forks.descends(settled, before)
        # While a fork is in dispute the settled mark falls back to it, and the outcome is still open.
        if not kept and (forks.gaps or any(leg.mark.id == before.id for leg in position.legs)):
            return False
        self._settled = settled
        return not kept
