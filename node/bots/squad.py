"""The bots that one node runs in one game. They send the same commands as people."""

from contextlib import suppress
from dataclasses import dataclass, field
from random import Random
from typing import TYPE_CHECKING, Any

from crdt.court import LEFT, RIGHT
from node.bots.builtin import human
from node.bots.sight import Brain, look
from zomes.bench import Seat
from zomes.errors import Refusal
from zomes.membership import Kind
from zomes.table import Table
from zomes.teams import filler_id

if TYPE_CHECKING:
    from node.room import Room


@dataclass
class Bot:
    name: str
    brain: Brain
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

    def add(self, brain: Brain, name: str, team: int | None = None) -> str:
        """The bot takes its seat once the node has caught up. Returns the seat's id."""
        self._added += 1
        seat_id = f"bot:{self._added}"
        self.bots[seat_id] = Bot(name, brain, team=team)
        self._room.wake()
        return seat_id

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
                    self._send(
                        table,
                        seat,
                        bot.brain(look(game.rules, court, seat.team, now, self._random, bot.memory)),
                    )

    def _send(self, table: Table, seat: Seat, move: int) -> None:
        if not table.game.rules.live:
            table.seats.press(seat.id, move)
        elif move != seat.held:
            table.seats.hold(seat.id, move)
        else:
            table.seats.touch(seat)
