"""Keeps the teams even, and an empty side filled. Every node reaches the same plan and does its own part."""

from itertools import islice

from crdt.pong.court import LEFT, RIGHT
from node.runner.game_state import GameState
from node.runner.roster import Roster
from node.runner.seats import Seats
from zomes.api.game import Person, SeatKind

FILLER_NAME = "Bot"
FILLER_IDS = "filler:0", "filler:1"
CALM_MS = 300
"""Joins and moves still in flight get this long to arrive before anybody acts on the counts."""
PATIENCE_MS = 1500  # Act at last, even if people never stop joining.
NEWCOMER_MS = 5000  # So new a seat has no stake in the rally, and moves at once.


class Balancer:
    def __init__(self, roster: Roster, seats: Seats) -> None:
        self._roster = roster
        self._seats = seats
        self.uneven_since: int | None = None

    def balance(self, game: GameState, ball_has_moved: bool) -> bool:
        """True if any of this node's seats changed sides."""
        now, seats = game.now, self._seats
        lead = seats.counts(LEFT).people - seats.counts(RIGHT).people
        self.uneven_since = min(self.uneven_since or now, now) if abs(lead) > 1 else None
        waited = now - (self.uneven_since or now)
        if waited < CALM_MS or (now - self._roster.changed_ms < CALM_MS and waited < PATIENCE_MS):
            return False
        team = LEFT if lead > 0 else RIGHT
        people = (
            s for s in reversed(seats.teams[team].seats.values()) if s.person.kind is not SeatKind.FILLER
        )
        movers = islice(people, self._own_share(team, abs(lead) // 2, game.rules.max_seats))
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
            if m.team == team and (m.joined, agent) > mine:
                moves -= min(m.people, max_seats - across.get(agent, 0))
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
