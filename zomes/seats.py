"""The commands for this node's seats in one game. Each passes through the node's action queue."""

from asyncio import Future
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Any

from crdt.ballots import ABSTAIN, DOWN
from crdt.court import LEFT, RIGHT, TEAMS
from zomes.arguments import tidy_name, whole_number
from zomes.bench import Bench, Seat
from zomes.caster import Caster
from zomes.errors import Refusal
from zomes.game import Game
from zomes.host import Action, Host
from zomes.membership import Kind
from zomes.roster import Counts, Roster, seat_event
from zomes.schema import Event

OWNER = "owner"
"""The id of the agent's own seat."""
LEAVE_COOLDOWN_MS = 1000
LEAVE_PRIORITY = 1


class Seats:
    def __init__(
        self,
        host: Host,
        game: Game,
        roster: Roster,
        *,
        fills: bool,
        emit: Callable[[Event], None],
        wake: Callable[[], None],
    ) -> None:
        self._host = host
        self._game = game
        self._roster = roster
        self._emit = emit
        self._wake = wake
        self._seats: dict[str, Seat] = {}
        self._by_input: OrderedDict[str, Seat] = OrderedDict()  # Those not idle, least recent first.
        self.benches = Bench(LEFT), Bench(RIGHT)
        self.casters = tuple(Caster(host, game, bench, fills) for bench in self.benches)
        self.caught_up = False
        self.paused = False
        self.opens_ms = 0
        """When the countdown after a pause ends."""

    def get(self, seat_id: str) -> Seat | None:
        return self._seats.get(seat_id)

    def __iter__(self) -> Iterator[Seat]:
        return iter(self._seats.values())

    def __len__(self) -> int:
        return len(self._seats)

    def counts(self, team: int) -> Counts:
        """A team's seats on every node."""
        return self._roster.counts(team).plus(self.benches[team].counts)

    @property
    def playing(self) -> bool:
        return not self.paused and self._host.now() >= self.opens_ms

    def join(
        self, seat_id: str, name: str, kind: Kind | str, team: int | None = None, *, insist: bool = False
    ) -> Future[Any]:
        """Take a seat. Ends with the team's letter, or "AlreadyRegistered".

        A team is honoured if it keeps the teams within one, or with `insist`, as for a returning guest.
        """
        name, kind = tidy_name(name), Kind(kind)

        def run() -> str:
            if seat_id in self._seats:
                return "AlreadyRegistered"
            chosen = team if team is not None and insist else self._choose(team)
            if self.benches[chosen].counts.people >= self._game.rules.max_seats:
                raise Refusal(
                    "Full", f"This node's {self._game.rules.max_seats} seats on the team are taken."
                )
            seat = self.seat(seat_id, name, kind, chosen)
            if kind is Kind.OWNER:
                try:
                    self.casters[chosen].announce(at_once=True)
                except Refusal:
                    self.unseat(seat)
                    raise
            return TEAMS[chosen]

        return self._submit(seat_id, Action(run, ready=self._is_caught_up))

    def leave(self, seat_id: str) -> Future[Any]:
        def run() -> bool:
            seat = self._require(seat_id)
            self.unseat(seat)
            if seat.kind is Kind.OWNER:
                self.casters[seat.team].announce(at_once=True)
            return True

        action = Action(run, priority=LEAVE_PRIORITY, cooldown_ms=LEAVE_COOLDOWN_MS)
        if seat_id == OWNER:
            action.ready = self._is_caught_up
        return self._submit(seat_id, action)

    def hold(self, seat_id: str, move: int | None) -> Future[Any]:
        """Vote for a move in every turn until the next command; None falls silent."""
        if move is not None:
            whole_number(move, "move", ABSTAIN, DOWN)
        self._require(seat_id)

        def run() -> None:
            seat = self._require(seat_id)
            if move is not None:
                self.touch(seat)
            self.benches[seat.team].set_moves(seat, move, seat.pressed)
            self._wake()

        return self._submit(seat_id, Action(run, cancellable=True))

    def press(self, seat_id: str, move: int, hold: int = 1) -> Future[Any]:
        """Cast a single vote. Ends with its hash, once it shows in the state."""
        whole_number(move, "move", ABSTAIN, DOWN)
        whole_number(hold, "hold", 1, self._game.rules.max_hold)
        if self.caught_up:
            self._require(seat_id)
        if self.paused:
            raise Refusal("Paused", "The host has paused this room.")

        def run() -> Future[str]:
            seat = self._require(seat_id)
            self.touch(seat)
            self._wake()
            return self.casters[seat.team].press(seat, move, hold)

        delay_ms = max(self._game.view().serve_in_ms, self.opens_ms - self._host.now())
        return self._submit(seat_id, Action(run, delay_ms=delay_ms, ready=self._is_caught_up))

    def rename(self, seat: Seat, name: str) -> None:
        name = tidy_name(name)
        with self.benches[seat.team].changing(seat):
            seat.name = name
        self._wake()

    def pause(self) -> None:
        """Stop signing votes for this node's seats. Other nodes play on."""
        self.paused = True

    def resume(self, countdown_ms: int = 0) -> None:
        self.paused = False
        self.opens_ms = self._host.now() + countdown_ms
        for seat in self._by_input.values():
            seat.input_ms = self.opens_ms
        self._wake()

    def touch(self, seat: Seat) -> None:
        """Note input from a seat's person."""
        seat.input_ms = self._host.now()
        if seat.idle:
            with self.benches[seat.team].changing(seat):
                seat.idle = False
        self._by_input[seat.id] = seat
        self._by_input.move_to_end(seat.id)

    def rest(self, seat: Seat) -> None:
        """Make a seat idle now, as when its person has vanished. Its next input brings it back."""
        self._by_input.pop(seat.id, None)
        with self.benches[seat.team].changing(seat):
            seat.idle = True

    def rest_the_idle(self) -> None:
        since = self._host.now() - self._game.rules.idle_ms
        while (
            not self.paused
            and self._by_input
            and (seat := next(iter(self._by_input.values()))).input_ms < since
        ):
            self.rest(seat)

    def seat(self, seat_id: str, name: str, kind: Kind, team: int) -> Seat:
        now = self._host.now()
        name = name or f"Player {self._host.agent.hex()[:4]}"
        seat = self._seats[seat_id] = Seat(seat_id, name, kind, team, now, now)
        self.benches[team].add(seat)
        self.touch(seat)
        self._emit(seat_event("join", team, kind, name))
        self._wake()
        return seat

    def unseat(self, seat: Seat) -> None:
        self.casters[seat.team].hand_over(seat, None)
        self.benches[seat.team].remove(seat)
        del self._seats[seat.id]
        self._by_input.pop(seat.id, None)
        self._emit(seat_event("leave", seat.team, seat.kind, seat.name))
        self._wake()

    def change_sides(self, seat: Seat) -> None:
        self.casters[seat.team].hand_over(seat, self.casters[1 - seat.team])
        self.benches[seat.team].remove(seat)
        self.benches[1 - seat.team].add(seat)

    def _choose(self, wish: int | None) -> int:
        left, right = self.counts(LEFT).people, self.counts(RIGHT).people
        if wish is not None and left == right:
            return wish
        return LEFT if left <= right else RIGHT

    def _is_caught_up(self) -> bool:
        return self.caught_up

    def _require(self, seat_id: str) -> Seat:
        if (seat := self._seats.get(seat_id)) is None:
            raise Refusal("NotRegistered", "Take a seat first: register, or join the game.")
        return seat

    def _submit(self, seat_id: str, action: Action) -> Future[Any]:
        return self._host.submit((self._game.id, seat_id), action)
