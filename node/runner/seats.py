"""This node's seats in one game. A seat changes only by a command here, and each passes through the queue.

A person's own commands take their seat's one place in the queue. What is done to a seat, such as renaming
or removing it, takes no place, so it is never Busy and displaces nothing.
"""

from asyncio import Future, get_running_loop
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from crdt.pong.court import LEFT, RIGHT, TEAMS
from crdt.pong.cues import MAX_COUNTDOWN_MS
from crdt.pong.sight import GoTo
from crdt.pong.tallies import ABSTAIN, DOWN, UP
from node.runner.action_queue import Action, ActionQueue
from node.runner.game_state import GameState
from node.runner.moment import Moment
from node.runner.phase import Phase, stage_of
from node.runner.readiness import Readiness
from node.runner.roster import Counts, Roster
from node.runner.team_seats import GIVEN_UP, Press, Seat
from node.runner.team_sizes import Sizes, newcomers_team
from node.runner.vote_signer import VoteSigner
from zomes.api.arguments import tidy_name, whole_number
from zomes.api.errors import Refusal
from zomes.api.events import Event, Join, Leave
from zomes.api.game import OWNER, Person, SeatKind

LEAVE_COOLDOWN_MS = 1000
MAX_SITTING_OUT = 1000
IDLE_CHECKS_AT_ONCE = 500
"""So that a crowd which stops playing all at once does not stall the node."""


class Seats:
    def __init__(
        self,
        game: Callable[[], GameState],
        moment: Moment,
        roster: Roster,
        signers: list[VoteSigner],
        queue: ActionQueue,
        emit: Callable[[Event], None],
        side: int | None,
    ) -> None:
        """Given a `side`, everyone but the bot that fills an empty one sits there for good."""
        self.side = side
        self._game = game
        self._moment = moment
        self._roster = roster
        self._signers = signers
        self._queue = queue
        self._emit = emit
        self._seats: dict[str, Seat] = {}
        self._unchecked: deque[str] = deque()  # For idleness, in this round of the seats.
        self.teams = [signer.seats for signer in signers]
        if side is not None:
            self.teams[side].fixed = True
        self.sitting_out: dict[str, None] = {}
        """The ids of those who left by their own choice and have not come back, oldest first."""
        self.switching: dict[str, Seat] = {}
        """Those who have asked to change sides, in that order."""
        self.on_owner_input: Callable[[], None] = lambda: None
        self.on_change: Callable[[str], None] = lambda seat_id: None
        self.paused = False
        self._excused_ms = 0
        self.opens_ms = 0
        """When the countdown after a pause ends."""

    def __len__(self) -> int:
        return len(self._seats)

    @property
    def ready(self) -> bool:
        return self._queue.readiness() is Readiness.READY

    def person(self, seat_id: str) -> Person | None:
        seat = self._seats.get(seat_id)
        return seat.person if seat else None

    def people(self, *, unnamed: bool = True) -> Iterator[Person]:
        """This node's, then the other nodes'. Without `unnamed`, only those that memberships name."""
        if unnamed:
            yield from (seat.person for seat in self._seats.values())
        else:
            yield from (person for team in self.teams for person in team.named())
        yield from self._roster.people(unnamed=unnamed)

    def counts(self, team: int) -> Counts:
        """A team's seats on every node."""
        return self._roster.counts(team).plus(self.teams[team].counts)

    def sizes(self) -> Sizes:
        return self.counts(LEFT), self.counts(RIGHT)

    def join(self, seat_id: str, name: str, kind: SeatKind, wish: int | None = None) -> Future[str]:
        """Ends with the team's letter, or "AlreadyRegistered". A wish counts if the teams stay within one."""
        name = tidy_name(name)
        self._game()  # Without that there is nothing to wait for.

        def run() -> str:
            if seat_id in self._seats:
                return "AlreadyRegistered"
            seat = self._seat(Person(seat_id, name, kind, newcomers_team(self.sizes(), wish)))
            team = seat.person.team
            if seat_id == OWNER:
                try:
                    self._signers[team].announce(at_once=True)
                except Refusal:
                    self._unseat(seat)
                    raise
                self.on_owner_input()
            return TEAMS[team]

        return self._queue.submit(Action(run, seat_id, Readiness.READY))

    def place(self, person: Person, joined_ms: int = 0) -> Future[None]:
        """Seat someone who has a team already, as from before a restart, whatever the teams' sizes."""

        def run() -> None:
            if person.id not in self._seats:
                seat = self._seat(person)
                seat.joined_ms = joined_ms or seat.joined_ms

        return self._queue.submit(Action(run, needs=Readiness.JOINING))

    def leave(self, seat_id: str) -> Future[bool]:
        """Works at once, whatever votes the seat has under way."""

        def run() -> bool:
            self._unseat(seat := self._require(seat_id))
            self.sitting_out[seat_id] = None
            if len(self.sitting_out) > MAX_SITTING_OUT:
                del self.sitting_out[next(iter(self.sitting_out))]
            if seat_id == OWNER:
                self._signers[seat.person.team].announce(at_once=True)
            return True

        if seat := self._seats.get(seat_id):
            self._queue.refuse_votes(seat_id, Refusal(*GIVEN_UP))
            self.teams[seat.person.team].end_press(seat, Refusal(*GIVEN_UP))
        needs = Readiness.READY if seat_id == OWNER else Readiness.SEARCHING
        return self._queue.submit(Action(run, seat_id, needs, cooldown_ms=LEAVE_COOLDOWN_MS))

    def hold(self, seat_id: str, move: int | GoTo | None) -> Future[None]:
        """Vote for a move, or towards a place, in every turn until the next command; None falls silent."""
        if move is not None and type(move) is not GoTo:
            whole_number(move, "move", ABSTAIN, DOWN)
        if self._queue.lets_through(seat_id):
            self._hold(seat_id, move)
            return self._queue.done
        # It follows, since a release that got lost behind a join or a single vote would leave the key stuck.
        return self._queue.submit(
            Action(partial(self._hold, seat_id, move), seat_id, cancellable=True, follows=True)
        )

    def press(self, seat_id: str, move: int, hold: int = 1, *, follows: bool = False) -> Future[str]:
        """Cast a single vote. Ends with its hash, once it shows in the state."""
        game = self._game()
        whole_number(move, "move", ABSTAIN, DOWN)
        whole_number(hold, "hold", 1, game.rules.max_hold)
        if self.ready and not follows:
            self._require(seat_id)
        if self.paused:
            raise Refusal("Paused", "The host has paused this room.")
        if (stage := stage_of(game, game.turn + 1)).phase in (Phase.PAUSED, Phase.RESULT):
            raise Refusal("Paused", "The game is waiting for its host.")

        def run() -> Future[str]:
            self._note_input(seat := self._require(seat_id))
            team, outcome = self.teams[seat.person.team], get_running_loop().create_future()
            if seat in team.presses:
                team.take_press(seat)
            if seat.target:
                team.hold(seat, None)
            team.presses[seat] = Press(move, hold, game.turn + 1, outcome)
            return outcome

        delay_ms = max(game.serve_in_ms(), self.opens_ms - game.now, stage.starts_in_ms)
        return self._queue.submit(
            Action(run, seat_id, Readiness.READY, follows=follows, is_vote=True, delay_ms=delay_ms)
        )

    def remove(self, seat_id: str) -> Future[None]:
        """Free a seat, and drop whatever it has waiting."""
        self._queue.withdraw(seat_id)
        return self._apply(seat_id, self._unseat)

    def rename(self, seat_id: str, name: str) -> Future[None]:
        name = tidy_name(name)
        return self._apply(seat_id, lambda seat: self._change(seat, name=name))

    def rest(self, seat_id: str, unless_input_ms: int = 0) -> Future[None]:
        """Make a seat idle until its next input, unless it had one that lately."""

        def rest(seat: Seat) -> None:
            if not (unless_input_ms and 0 <= self._game().now - seat.input_ms < unless_input_ms):
                self._change(seat, idle=True)

        return self._apply(seat_id, rest)

    def rest_the_idle(self, game: GameState) -> None:
        if self.paused or -MAX_COUNTDOWN_MS <= game.now - self._excused_ms < game.rules.idle_ms:
            return
        unchecked = self._unchecked = self._unchecked or deque(self._seats)
        active_since = game.now - game.rules.idle_ms
        for _ in range(min(len(unchecked), IDLE_CHECKS_AT_ONCE)):
            seat = self._seats.get(unchecked.popleft())
            if seat is None or seat.input_ms >= active_since or seat.person.idle:
                continue
            if seat.held in (UP, DOWN) and not seat.target:  # A key that stays down is input too.
                self._note_input(seat)
            else:
                self.rest(seat.person.id)

    def ask_to_switch(self, seat_id: str, wanted: bool) -> Future[None]:
        """Ask to change sides, or take that back. The balancer chooses the moment."""
        seat = self._require(seat_id)
        if wanted and self.side is not None:
            raise Refusal("OneSide", "Everyone in this room plays on one side.")
        if wanted:
            self._check_room(1 - seat.person.team)

        def ask(seat: Seat) -> None:
            self._note_input(seat)
            self._change(seat, switching=wanted)
            if wanted:
                self.switching[seat_id] = seat
            else:
                self.switching.pop(seat_id, None)

        return self._apply(seat_id, ask)

    def change_sides(self, seat_id: str) -> Future[None]:
        """One who asked for it becomes the game's oldest seat, which balancing moves last."""

        def move(seat: Seat) -> None:
            old, new = self.teams[seat.person.team], self.teams[1 - seat.person.team]
            self._check_room(new.team)
            if seat in old.presses and not old.presses[seat].vote:
                new.presses[seat] = old.take_press(seat)
            old.remove(seat)
            seat.person = seat.person._replace(team=new.team, switching=False)
            new.add(seat)
            self.on_change(seat_id)
            if self.switching.pop(seat_id, None):
                joined = [membership.joined for _, membership in self._roster.present]
                seat.joined_ms = max(min([seat.joined_ms, *joined]) - 1, 0)
                new.seats.move_to_end(seat_id, last=False)

        return self._apply(seat_id, move)

    def follow_step(self, by_ms: int) -> None:
        """Shared time has stepped. A countdown, and each seat's time without input, keep their lengths."""
        self.opens_ms = self.opens_ms and self.opens_ms + by_ms
        self._excused_ms += by_ms
        for seat in self._seats.values():
            seat.input_ms += by_ms
            seat.joined_ms = max(seat.joined_ms + by_ms, 0)

    def excuse_idleness(self, until_ms: int) -> None:
        """Nobody goes idle for having waited for the host."""
        self._excused_ms = until_ms

    def pause(self, *, announced: bool = False) -> None:
        """Stop signing votes for this node's seats. Other nodes play on, and are told if `announced`."""
        self.paused = True
        for team in self.teams:
            team.set_stopped(announced)

    def resume(self, countdown_ms: int = 0) -> Future[None]:
        def run() -> None:
            self.paused, self.opens_ms = False, self._game().now + countdown_ms
            self.excuse_idleness(self.opens_ms)
            for team in self.teams:
                team.set_stopped(False)

        return self._queue.submit(Action(run))

    def _apply(self, seat_id: str, change: Callable[[Seat], None]) -> Future[None]:
        return self._queue.submit(
            Action(lambda: change(self._seats[seat_id]) if seat_id in self._seats else None)
        )

    def _seat(self, person: Person) -> Seat:
        if person.kind is not SeatKind.FILLER:
            if self.side is not None:
                person = person._replace(team=self.side)
            self._check_room(person.team)
        agent, now = self._roster.agent, self._game().now
        name = person.name or f"Player {agent.hex()[:4]}"
        person = person._replace(name=name, agent=agent, switching=False)
        self.sitting_out.pop(person.id, None)
        seat = self._seats[person.id] = Seat(person, now, now)
        self.teams[person.team].add(seat)
        self.on_change(person.id)
        self._emit(Join(person.side, person.kind.value, person.name))
        return seat

    def _unseat(self, seat: Seat) -> None:
        person = seat.person
        self.teams[person.team].remove(seat)
        del self._seats[person.id]
        self.switching.pop(person.id, None)
        self.on_change(person.id)
        self._emit(Leave(person.side, person.kind.value, person.name))

    def _change(self, seat: Seat, **changes: Any) -> None:
        self.teams[seat.person.team].change(seat, seat.person._replace(**changes))
        self.on_change(seat.person.id)

    def _hold(self, seat_id: str, move: int | GoTo | None) -> None:
        seat = self._require(seat_id)
        if move is not None:
            self._note_input(seat)
        self.teams[seat.person.team].hold(seat, move)

    def _note_input(self, seat: Seat) -> None:
        seat.input_ms = self._moment.now
        if seat.person.idle:
            self._change(seat, idle=False)
        if seat.person.id == OWNER:
            self.on_owner_input()

    def _check_room(self, team: int) -> None:
        if self.teams[team].counts.people >= (most := self._game().rules.max_seats):
            raise Refusal("Full", f"This node's {most} seats on the team are taken.")

    def _require(self, seat_id: str) -> Seat:
        if (seat := self._seats.get(seat_id)) is None:
            raise Refusal("NotRegistered", "Take a seat first: register, or join the game.")
        return seat
