"""This node's seats on one team, with running totals so that nothing costs more as they grow."""

from asyncio import Future
from collections import OrderedDict
from dataclasses import dataclass
from itertools import chain, islice

from crdt.pong.court import Court
from crdt.pong.rules import Rules
from crdt.pong.sight import GoTo
from crdt.pong.tallies import MOVES, STAY, Tally
from node.runner.roster import Counts
from zomes.api.errors import Refusal
from zomes.api.game import Person, SeatKind
from zomes.voting.membership import MAX_NAMED_SEATS, NAMES_BUDGET_BYTES, Membership

GIVEN_UP = "NotRegistered", "The seat was given up before its turn."


@dataclass(slots=True)
class Press:
    """A single vote. It overrides the seat's held move in the turns that it counts in."""

    move: int
    hold: int
    turn: int
    """The first in which it may count and, once it is signed, in which it does."""
    outcome: Future[str]
    vote: bytes = b""
    counts: bool = False


@dataclass(slots=True, eq=False)
class Seat:
    person: Person
    joined_ms: int
    input_ms: int
    held: int | None = None
    target: GoTo | None = None
    """Where it wants the paddle, if the node chooses its held move."""


class TeamSeats:
    def __init__(self, team: int) -> None:
        self.team = team
        self.seats: OrderedDict[str, Seat] = OrderedDict()
        """Oldest first."""
        self.presses: dict[Seat, Press] = {}
        self.steered: dict[Seat, GoTo] = {}
        self._hosts_own: dict[str, Seat] = {}  # Named before any guest.
        self._moves = dict.fromkeys(MOVES, 0)
        self._active = self._fillers = 0
        self.stopped = False
        """While it is set, other nodes are told that nobody here plays, and so keep their full speed."""
        self.fixed = False
        """Whether balancing must leave these seats alone."""
        self.revision = 0
        """Rises with every change that a membership entry would show."""

    @property
    def tally(self) -> Tally:
        return Tally(*self._moves.values())

    @property
    def holding(self) -> bool:
        """Whether any seat holds a move, even one that its single vote overrides for now."""
        if self.presses:
            return sum(self._moves.values()) > sum(seat.held is None for seat in self.presses)
        return any(self._moves.values())

    @property
    def players(self) -> int:
        return self._active + self._fillers

    @property
    def counts(self) -> Counts:
        return Counts(len(self.seats) - self._fillers, self._active, self._fillers)

    def set_stopped(self, stopped: bool) -> None:
        self.revision += stopped != self.stopped
        self.stopped = stopped

    def add(self, seat: Seat) -> None:
        self.seats[seat.person.id] = seat
        if seat.target:
            self.steered[seat] = seat.target
        if seat.person.kind is not SeatKind.GUEST:
            self._hosts_own[seat.person.id] = seat
        self._count(seat, 1)
        self.revision += 1

    def remove(self, seat: Seat) -> None:
        self.end_press(seat, Refusal(*GIVEN_UP))
        del self.seats[seat.person.id]
        self.steered.pop(seat, None)
        self._hosts_own.pop(seat.person.id, None)
        self._count(seat, -1)
        self.revision += 1

    def change(self, seat: Seat, person: Person) -> None:
        self.revision += person != seat.person
        self._count(seat, -1)
        seat.person = person
        self._count(seat, 1)

    def hold(self, seat: Seat, move: int | GoTo | None) -> None:
        if isinstance(move, GoTo):
            seat.target = self.steered[seat] = move
            move = STAY
        elif seat.target:
            seat.target = None
            del self.steered[seat]
        self._set_move(seat, move)

    def steer(self, rules: Rules, court: Court) -> None:
        for seat, target in self.steered.items():
            self._set_move(seat, target.move(rules, court, self.team))

    def _set_move(self, seat: Seat, move: int | None) -> None:
        self._count_move(seat, -1)
        seat.held = move
        self._count_move(seat, 1)

    def count_press(self, seat: Seat, counts: bool) -> None:
        self._count(seat, -1)
        self.presses[seat].counts = counts
        self._count(seat, 1)

    def take_press(self, seat: Seat) -> Press:
        self.count_press(seat, False)
        return self.presses.pop(seat)

    def end_press(self, seat: Seat, if_unsigned: Refusal) -> None:
        if seat in self.presses and not (press := self.take_press(seat)).outcome.done():
            if press.vote:
                press.outcome.set_result(press.vote.hex())
            else:
                press.outcome.set_exception(if_unsigned)

    def named(self) -> list[Person]:
        """As many as a membership has room for. Readers take the first `active` to be the active ones."""
        own = sorted((s.person for s in self._hosts_own.values()), key=lambda p: p.kind is not SeatKind.OWNER)
        guests = (seat.person for seat in self.seats.values() if seat.person.kind is SeatKind.GUEST)
        named, room = [], NAMES_BUDGET_BYTES
        for person in islice(chain(own, guests), MAX_NAMED_SEATS):
            if (room := room - len(person.name.encode()) - 4) < 0:
                break
            named.append(person)
        return sorted(named, key=lambda person: person.idle)

    def membership(self, fills: bool) -> Membership:
        if not self.seats:
            return Membership(self.team)
        joined = next(reversed(self.seats.values())).joined_ms
        counts = self.counts._replace(active=0) if self.stopped else self.counts
        return Membership(
            self.team, *counts, joined, fills, tuple((p.kind, p.name) for p in self.named()), self.fixed
        )

    def _count_move(self, seat: Seat, sign: int) -> None:
        press = self.presses.get(seat)
        if press and press.counts:
            self._moves[press.move] += sign
        elif seat.held is not None and not seat.person.idle:
            self._moves[seat.held] += sign

    def _count(self, seat: Seat, sign: int) -> None:
        self._count_move(seat, sign)
        person = seat.person
        if person.kind is SeatKind.FILLER:
            self._fillers += sign
        elif not person.idle:
            self._active += sign
