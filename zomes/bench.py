"""This node's seats on one team, with running totals so that nothing costs more as they grow."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice

from crdt.ballots import MOVES, Tally
from zomes.membership import MAX_NAMED_SEATS, NAMES_BUDGET_BYTES, Kind, Membership
from zomes.roster import Counts


@dataclass(slots=True, eq=False)
class Seat:
    id: str
    name: str
    kind: Kind
    team: int
    joined_ms: int
    input_ms: int
    held: int | None = None
    pressed: int | None = None
    """A single vote, which overrides the held move while it lasts."""
    idle: bool = False

    @property
    def move(self) -> int | None:
        """What the seat is voting for, or None if it is silent."""
        if self.pressed is not None:
            return self.pressed
        return None if self.idle else self.held


class Bench:
    def __init__(self, team: int) -> None:
        self.team = team
        self.seats: dict[str, Seat] = {}
        """Oldest first."""
        self._hosts_own: dict[str, Seat] = {}  # Named before any guest.
        self._moves = dict.fromkeys(MOVES, 0)
        self._active = 0
        self._fillers = 0
        self.revision = 0
        """Rises with every change that a membership entry would show."""

    @property
    def tally(self) -> Tally:
        return Tally(*self._moves.values())

    @property
    def voting(self) -> bool:
        return any(self._moves.values())

    @property
    def counts(self) -> Counts:
        return Counts(len(self.seats) - self._fillers, self._active, self._fillers)

    def add(self, seat: Seat) -> None:
        seat.team = self.team
        self.seats[seat.id] = seat
        if seat.kind is not Kind.GUEST:
            self._hosts_own[seat.id] = seat
        self._count(seat, 1)
        self.revision += 1

    def remove(self, seat: Seat) -> None:
        del self.seats[seat.id]
        self._hosts_own.pop(seat.id, None)
        self._count(seat, -1)
        self.revision += 1

    @contextmanager
    def changing(self, seat: Seat) -> Iterator[None]:
        shown = seat.idle, seat.name
        self._count(seat, -1)
        yield
        self._count(seat, 1)
        self.revision += shown != (seat.idle, seat.name)

    def set_moves(self, seat: Seat, held: int | None, pressed: int | None) -> None:
        self._count(seat, -1)
        seat.held, seat.pressed = held, pressed
        self._count(seat, 1)

    def membership(self, fills: bool) -> Membership:
        if not self.seats:
            return Membership(self.team)
        own = sorted(self._hosts_own.values(), key=lambda seat: seat.kind is not Kind.OWNER)
        guests = (seat for seat in self.seats.values() if seat.kind is Kind.GUEST)
        named, room = [], NAMES_BUDGET_BYTES
        for seat in islice(chain(own, guests), MAX_NAMED_SEATS):
            if (room := room - len(seat.name.encode()) - 4) < 0:
                break
            named.append(seat)
        # Readers take the first `active` names to be the active ones.
        named.sort(key=lambda seat: seat.idle)
        joined = next(reversed(self.seats.values())).joined_ms
        return Membership(self.team, *self.counts, joined, fills, tuple((s.kind, s.name) for s in named))

    def _count(self, seat: Seat, sign: int) -> None:
        if (move := seat.move) is not None:
            self._moves[move] += sign
        if seat.kind is Kind.FILLER:
            self._fillers += sign
        elif not seat.idle:
            self._active += sign
