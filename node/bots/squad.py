"""The bots that one node runs in one game. They send the same commands as people."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random
from typing import TYPE_CHECKING, Any

from crdt.court import LEFT, RIGHT
from node.bots.builtin import human
from node.bots.sight import Sight, look
from zomes.arguments import MAX_NAME_CHARS
from zomes.bench import Seat
from zomes.errors import Refusal
from zomes.membership import Kind
from zomes.table import Table
from zomes.teams import filler_id

if TYPE_CHECKING:
    from node.room import Room

MAX_BOTS = 200

Mover = Callable[[Sight], int | None]
"""A brain, or a script's stand-in for one, which gives None while it has nothing to say."""


@dataclass
class Bot:
    name: str
    brain: Mover
    memory: dict[str, Any] = field(default_factory=dict)
    team: int | None = None


class Squad:
    def __init__(self, room: "Room") -> None:
        self._room = room
        self._random = Random(room.node.world.random.getrandbits(64))
        self.bots: dict[str, Bot] = {}
        """By seat id."""
        self._fillers = {filler_id(team): Bot("", human) for team in (LEFT, RIGHT)}
        self._added = 0
        self._turn = -1

    def add(self, brain: Mover, name: str, team: int | None = None) -> str:
        """The bot takes its seat once the node has caught up. Returns the seat's id."""
        self._added += 1
        seat_id = f"bot:{self._added}"
        self.bots[seat_id] = Bot(name, brain, team=team)
        self._room.wake()
        return seat_id

    def hire(self, name: str, team: int | None = None) -> str:
        """Add a built-in bot or a script's by its name, and seat it now if that can be. Raises Refusal."""
        if len(self.bots) >= MAX_BOTS:
            raise Refusal("Full", f"This node runs {MAX_BOTS} bots in the game already; remove some first.")
        seat_id = self.add(self._room.node.scripts.bot(name), name[:MAX_NAME_CHARS], team)
        if (table := self._room.table) and table.seats.caught_up:
            try:
                table.seats.join(seat_id, self.bots[seat_id].name, Kind.BOT, team)
            except Refusal:
                self.remove(seat_id)
                raise
        return seat_id

    def __bool__(self) -> bool:
        """Whether this node has any bot to run."""
        table = self._room.table
        return bool(self.bots or (table and any(map(table.seats.get, self._fillers))))

    def move_to(self, other: "Squad") -> None:
        for seat_id, bot in list(self.bots.items()):
            self.remove(seat_id)
            other.add(bot.brain, bot.name, bot.team)

    def remove(self, seat_id: str) -> None:
        table = self._room.table
        if self.bots.pop(seat_id, None) and table and (seat := table.seats.get(seat_id)):
            table.seats.unseat(seat)

    def play(self, table: Table) -> None:
        game, seats = table.game, table.seats
        if game.turn == self._turn:
            return
        self._turn = game.turn
        court, now = game.position().court, self._room.node.now()
        for seat_id, bot in [*self.bots.items(), *self._fillers.items()]:
            # A full team, a pause or an unfinished press: the bot tries again in the next turn.
            with suppress(Refusal):
                if (seat := seats.get(seat_id)) is None:
                    if seat_id in self.bots:
                        seats.join(seat_id, bot.name, Kind.BOT, bot.team)
                elif seat.kind is Kind.FILLER and not table.person_playing:
                    if seat.held is not None:
                        seats.hold(seat_id, None)
                else:
                    sight = look(game.rules, court, seat.team, now, self._random, bot.memory)
                    self._send(table, seat, bot.brain(sight))

    def _look_again(self, _: object) -> None:
        self._turn = -1

    def _send(self, table: Table, seat: Seat, move: int | None) -> None:
        if move is None:
            if not seat.idle:
                table.seats.rest(seat)
        elif not table.game.rules.live:
            # A press ends after its turn's look, so without another look every other turn would be missed.
            table.seats.press(seat.id, move).add_done_callback(self._look_again)
        elif move != seat.held:
            table.seats.hold(seat.id, move)
        else:
            table.seats.touch(seat)
