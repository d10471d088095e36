"""One node's place at one game: what it sees, whom it seats, and what it signs each turn."""

from collections.abc import Callable, Iterator

from crdt.court import LEFT, RIGHT
from crdt.entry import Entry
from crdt.rules import RECENT_MS
from crdt.timeline import Position
from zomes.attestation import ATTESTATION, CLOCK_ERROR_MS, marks_anchor
from zomes.commentary import Commentary
from zomes.errors import Refusal
from zomes.game import Game
from zomes.host import Host
from zomes.membership import MEMBERSHIP, Kind
from zomes.roster import Player, Roster
from zomes.schema import Event
from zomes.seats import OWNER, Seats
from zomes.teams import Teams
from zomes.votes import VOTE

SETTLE_MS = 800
"""A mark is attested this long after its turn, by when nearly every vote has arrived."""
ATTEST_EVERY_MS = 100
MAX_LEAD_MS = 170  # Stamping further ahead would hide more delay, but the keys would feel slow.
HOUSEKEEPING_MS = 100
NEWS_MS = 10_000  # Older entries are history, and are not announced when they arrive.


class Table:
    def __init__(
        self,
        host: Host,
        founding: Entry,
        *,
        fills: bool,
        emit: Callable[[Event], None],
        wake: Callable[[], None],
    ) -> None:
        self._host = host
        self._emit = emit
        self.game = Game(host, founding)
        self.roster = Roster(host)
        self.seats = Seats(host, self.game, self.roster, fills=fills, emit=emit, wake=wake)
        self.teams = Teams(host, self.roster, self.seats, fills)
        self.last_vote_ms = self._person_voted_ms = self._kept_house_ms = 0
        self._restored = [False, False]
        self._has_played = False
        for entry in host.heads(founding.id):
            self.add(entry)
        self._commentary = Commentary(self.game)
        self._restore_owner()

    def add(self, entry: Entry) -> None:
        """Take in an entry that has come into effect."""
        self.game.add(entry)
        self.roster.saw(entry.author, entry.time)
        if entry.type == VOTE.name:
            self.last_vote_ms = max(self.last_vote_ms, entry.time)
            if not entry.content.by_filler:
                self._person_voted_ms = max(self._person_voted_ms, entry.time)
            return
        events = [entry.content] if isinstance(entry.content, Event) else []
        if entry.type == MEMBERSHIP.name:
            events = self.roster.add(entry)
        if self._has_played and self._host.now() - entry.time < NEWS_MS:
            for event in events:
                self._emit(event)

    def reload(self) -> None:
        """Read the store afresh, after the clock went back and took entries out of effect."""
        self.game.reset()
        self.roster.reset()
        self.last_vote_ms = self._person_voted_ms = self._kept_house_ms = 0
        for entry in self._host.heads(self.game.id):
            self.add(entry)
        for caster in self.seats.casters:
            caster.restart()
        self._commentary.skip()

    @property
    def person_playing(self) -> bool:
        return self._host.now() - self._person_voted_ms < RECENT_MS

    @property
    def pressing(self) -> bool:
        return self.seats.casters[LEFT].busy or self.seats.casters[RIGHT].busy

    @property
    def owes_answer(self) -> bool:
        """Whether a single vote's caller is waiting for `answer`."""
        return self.seats.casters[LEFT].owes_answer or self.seats.casters[RIGHT].owes_answer

    @property
    def holding(self) -> bool:
        """Whether any seat here has a move to be cast."""
        return not self.seats.paused and (self.seats.benches[LEFT].voting or self.seats.benches[RIGHT].voting)

    @property
    def resting(self) -> bool:
        """Whether nothing is about to happen unless an entry or a command arrives."""
        rules = self.game.rules
        return (
            self._host.now() - self.last_vote_ms > 2 * RECENT_MS + rules.turn_ms
            and not self.teams.uneven
            and all(caster.announced for caster in self.seats.casters)
            and not self.holding
        )

    def players(self, *, unnamed: bool = True) -> Iterator[Player]:
        """This node's seats, then the other nodes'."""
        for seat in self.seats:
            yield Player(seat.team, self._host.agent, seat.kind, seat.name, seat.idle)
        yield from self.roster.players(unnamed=unnamed)

    def observe(self, caught_up: bool) -> None:
        """The first half of a tick, before commands run: announce what has happened."""
        self.seats.caught_up = caught_up
        if caught_up:
            if not self._has_played:
                self._has_played = True
                self._restore_owner()
                self._commentary.skip()
            for event in self._commentary.news(self.game.position()):
                self._emit(event)

    def act(self, delay_ms: float) -> None:
        """The second half: sign what is due. `delay_ms` is how long a vote takes to reach the others."""
        turn = self.game.turn
        if self.seats.caught_up:
            position = self.game.position(turn)
            try:
                self._keep_house(position)
                self._sign(position, turn, delay_ms)
            except Refusal as refusal:
                if refusal.code != "Busy":
                    for caster in self.seats.casters:
                        caster.fail(refusal)
        self.answer(turn)

    def answer(self, turn: int) -> None:
        for caster in self.seats.casters:
            if caster.owes_answer:
                caster.report(turn)

    def _restore_owner(self) -> None:
        """Seat the owner where this identity's newest memberships say; other seats were of that run."""
        heads = [self.roster.heads.get((self._host.agent, team)) for team in (LEFT, RIGHT)]
        for head in sorted(filter(None, heads), key=MEMBERSHIP.rank, reverse=True):
            team = head.content.team
            if not self._restored[team]:
                self._restored[team] = True
                self.seats.casters[team].resume_from(head)
                for kind, name in head.content.named:
                    if kind is Kind.OWNER and not self.seats.get(OWNER):
                        self.seats.seat(OWNER, name, kind, team).joined_ms = head.content.joined

    def _keep_house(self, position: Position) -> None:
        now = self._host.now()
        if now - self._kept_house_ms >= HOUSEKEEPING_MS:
            self._kept_house_ms = now
            self.roster.refresh()
            self.seats.rest_the_idle()
            mark = position.mark
            self.teams.balance(position.court != mark.court or not mark.starts_rally())
        self.teams.fill()

    def _sign(self, position: Position, turn: int, delay_ms: float) -> None:
        seats, rules = self.seats, self.game.rules
        for caster in seats.casters:
            caster.announce()
        if any(bench.counts.players for bench in seats.benches):
            self._attest(position)
        if seats.playing and len(seats):
            if rules.live:
                turn += 1 + int(min(delay_ms, MAX_LEAD_MS) / rules.turn_ms + 0.25)
            players = seats.counts(LEFT).players, seats.counts(RIGHT).players
            for caster in seats.casters:
                caster.cast(turn, position.mark, players)

    def _attest(self, position: Position) -> None:
        game, now = self.game, self._host.now()
        turn_ms = game.rules.turn_ms
        mark = position.legs[0].mark
        for leg in position.legs[1:]:
            if leg.mark.turn * turn_ms + SETTLE_MS <= now:
                mark = leg.mark
                if not game.marks.mark(mark.id):
                    break  # Skipping a mark that nobody has attested would leave a hole in the tree.
        last = game.attestations.get(self._host.agent)
        if last and (last.content.mark.id == mark.id or now - last.time < ATTEST_EVERY_MS):
            return
        if mark.turn * turn_ms <= now + CLOCK_ERROR_MS:
            body = [mark.to_wire(), game.timeline.trace_of(mark)]
            self._host.commit(marks_anchor(game.id), ATTESTATION.name, body)
