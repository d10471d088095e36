"""Keeps the teams even, and an empty side filled. Every node reaches the same plan and does its own part."""

from itertools import islice

from crdt.court import LEFT, RIGHT
from zomes.host import Host
from zomes.membership import Kind
from zomes.roster import Roster
from zomes.seats import Seats

FILLER_NAME = "Bot"
CALM_MS = 300
"""Joins and moves still in flight get this long to arrive before anybody acts on the counts."""
PATIENCE_MS = 1500  # Act at last, even if people never stop joining.
NEWCOMER_MS = 5000  # So new a seat has no stake in the rally, and moves at once.


def filler_id(team: int) -> str:
    return f"filler:{team}"


class Teams:
    def __init__(self, host: Host, roster: Roster, seats: Seats, fills: bool) -> None:
        self._host = host
        self._roster = roster
        self._seats = seats
        self._fills = fills
        self._even_ms = host.now()
        self.uneven = False

    def balance(self, ball_has_moved: bool) -> None:
        now, seats = self._host.now(), self._seats
        lead = seats.counts(LEFT).people - seats.counts(RIGHT).people
        self.uneven = abs(lead) > 1
        if not self.uneven:
            self._even_ms = now
            return
        waited = now - self._even_ms
        if waited < CALM_MS or (now - self._roster.changed_ms < CALM_MS and waited < PATIENCE_MS):
            return
        team = LEFT if lead > 0 else RIGHT
        bench = seats.benches[team]
        if not bench.counts.people:
            return
        mine = bench.membership(self._fills).joined, self._host.agent
        newer = sum(m.people for a, m in self._roster.present if m.team == team and (m.joined, a) > mine)
        people = (seat for seat in reversed(bench.seats.values()) if seat.kind is not Kind.FILLER)
        movers = islice(people, max(abs(lead) // 2 - newer, 0))
        if due := [seat for seat in movers if not ball_has_moved or now - seat.joined_ms < NEWCOMER_MS]:
            for seat in due:
                seats.change_sides(seat)
            # Both halves of the move go out together, so that nobody counts a seat twice.
            for caster in seats.casters:
                caster.announce(at_once=True)
            self._even_ms = now + CALM_MS

    def fill(self) -> None:
        if not self._fills:
            return
        seats = self._seats
        counts = [seats.counts(team) for team in (LEFT, RIGHT)]
        runs_filler = any(bench.counts.people for bench in seats.benches) and not any(
            m.fills and m.people and agent < self._host.agent for agent, m in self._roster.present
        )
        for team, (ours, theirs) in enumerate((counts, counts[::-1])):
            needed = runs_filler and (not ours.people or (not ours.active and theirs.active > 0))
            filler = seats.get(filler_id(team))
            if needed and not filler:
                seats.seat(filler_id(team), FILLER_NAME, Kind.FILLER, team)
            elif filler and not needed:
                seats.unseat(filler)
