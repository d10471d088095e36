"""Keeps the teams even, and an empty side filled. Every node reaches the same plan and does its own part."""

from itertools import islice

from crdt.pong.court import LEFT, RIGHT
from crdt.pong.reducer import Position
from node.runner.game_state import GameState
from node.runner.roster import Counts, Roster
from node.runner.seats import Seats
from node.runner.team_sizes import can_spare_one, surplus, unopposed
from zomes.api.game import Person, SeatKind

FILLER_NAME = "Bot"
FILLER_IDS = "filler:0", "filler:1"
CALM_MS = 300
"""Joins and moves still in flight get this long to arrive before anybody acts on the counts."""
PATIENCE_MS = 1500  # Act at last, even if people never stop joining.
DESERTED_MS = 5000  # After a restart or a move to another game, pages are back within this.
NEWCOMER_MS = 5000  # So new a seat has no stake in the rally, and moves at once.


class Balancer:
    def __init__(self, roster: Roster, seats: Seats) -> None:
        self._roster = roster
        self._seats = seats
        self.uneven_since: int | None = None
        self._even_at: tuple[int, int, int] | None = None

    def balance(self, game: GameState, position: Position) -> bool:
        """True if any of this node's seats changed sides."""
        seats, mark = self._seats, position.mark
        revisions = self._roster.revision, seats.teams[LEFT].revision, seats.teams[RIGHT].revision
        if seats.side is not None or (revisions == self._even_at and not seats.switching):
            return False
        if mark.is_result(game.rules):  # Nobody changes sides while a result tells them whether they won.
            return False
        ball_has_moved = position.court != mark.court or not mark.starts_rally()
        moved = self._grant_switches(game, ball_has_moved) or self._even_out(game, ball_has_moved)
        self._even_at = None if moved or self.uneven_since else revisions
        return moved

    def _grant_switches(self, game: GameState, ball_has_moved: bool) -> bool:
        """One that makes somebody else cross waits for a serve, and never hands them a losing score."""
        seats, granted = self._seats, False
        for team in (LEFT, RIGHT) if seats.switching else ():
            _, *score = game.position().mark.rally.score_in_play(game.rules)
            may_swap = not ball_has_moved and score[team] >= score[1 - team]
            for seat in [seat for seat in seats.switching.values() if seat.person.team == team]:
                has_room = seats.teams[1 - team].counts.people < game.rules.max_seats
                if not (has_room and (may_swap or can_spare_one(seats.counts(team), seats.counts(1 - team)))):
                    break
                seats.change_sides(seat.person.id)
                granted = True
        return granted

    def _even_out(self, game: GameState, ball_has_moved: bool) -> bool:
        now, seats, sizes = game.now, self._seats, self._seats.sizes()
        team = LEFT if sizes[LEFT].active > sizes[RIGHT].active else RIGHT
        # A hall that has dropped out keeps its places, or the other would be shuffled twice.
        away = self._roster.guests_away
        ours, theirs = (sizes[side].plus(Counts(away[side])) for side in (team, 1 - team))
        moves, alone = surplus(ours, theirs), 0 if away[1 - team] else unopposed(ours, theirs)
        self.uneven_since = min(self.uneven_since or now, now) if moves or alone else None
        waited = now - (self.uneven_since or now)
        if waited < CALM_MS or (now - self._roster.changed_ms < CALM_MS and waited < PATIENCE_MS):
            return False
        newest_first = reversed(seats.teams[team].seats.values())
        people = (s for s in newest_first if s.person.kind is not SeatKind.FILLER and not s.person.idle)
        moves = alone if alone and waited >= DESERTED_MS else moves
        movers = islice(people, self._own_share(team, moves, game.rules.max_seats))
        due = [seat for seat in movers if not ball_has_moved or now - seat.joined_ms < NEWCOMER_MS]
        for seat in due:
            seats.change_sides(seat.person.id)
        if due:
            self.uneven_since = None
            self._roster.changed_ms = now + CALM_MS
        return bool(due)

    def _own_share(self, team: int, moves: int, max_seats: int) -> int:
        """Nodes with newer seats move first, each as many as it has room for on the other side."""
        ours, theirs = self._seats.teams[team], self._seats.teams[1 - team]
        mine, present = (ours.membership(False).joined, self._roster.agent), self._roster.present
        across = {agent: m.people for agent, m in present if m.team != team}
        for agent, m in present:
            if m.team == team and not m.fixed and (m.joined, agent) > mine:
                moves -= min(m.active, max_seats - across.get(agent, 0))
        return max(min(moves, max_seats - theirs.counts.people), 0)

    def fill(self) -> None:
        seats = self._seats
        counts = [seats.counts(team) for team in (LEFT, RIGHT)]
        runs_filler = any(team.counts.people for team in seats.teams) and not any(
            m.fills and m.people and agent < self._roster.agent for agent, m in self._roster.present
        )
        for team, (ours, theirs) in enumerate((counts, counts[::-1])):
            needed = runs_filler and (not ours.people or (not ours.active and theirs.active > 0))
            if needed and not seats.teams[team].counts.fillers:
                seats.place(Person(FILLER_IDS[team], FILLER_NAME, SeatKind.FILLER, team))
            elif seats.teams[team].counts.fillers and not needed:
                seats.remove(FILLER_IDS[team])
