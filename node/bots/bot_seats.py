"""The bots that one node runs in one game. They send the same commands as people."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from random import Random
from typing import Any

from crdt.pong.policies import human
from crdt.pong.sight import GoTo, Sight, look
from node.runner.balancing import FILLER_IDS
from node.runner.game_state import GameState
from node.runner.seats import Seats
from zomes.api.arguments import MAX_NAME_CHARS
from zomes.api.errors import Refusal
from zomes.api.game import Person, SeatKind

MAX_BOTS = 200
REPEAT_MS = 1000  # A bot says again what it holds this often, so that its seat does not go idle.

Mover = Callable[[Sight], int | GoTo | None]
"""A policy, or a script's stand-in for one, which gives None while it has nothing to say."""


@dataclass
class Bot:
    name: str
    brain: Mover
    team: int | None = None
    memory: dict[str, Any] = field(default_factory=dict)


class BotSeats:
    def __init__(self, seats: Seats, random: Random, fills: bool) -> None:
        self._seats = seats
        self._random = Random(random.getrandbits(64))
        self.bots: dict[str, Bot] = {}
        """By seat id."""
        self._fillers = {seat_id: Bot("", human) for seat_id in FILLER_IDS if fills}
        self._numbers = count(1)
        self._turn = -1

    def __bool__(self) -> bool:
        """Whether this node has any bot to run."""
        return bool(self.bots) or any(map(self._seats.person, self._fillers))

    def add(self, brain: Mover, name: str, team: int | None = None) -> str:
        """Gives the seat's id. The bot takes it once the node has caught up. Raises Refusal."""
        if len(self.bots) >= MAX_BOTS:
            raise Refusal("Full", f"This node runs {MAX_BOTS} bots in the game already; remove some first.")
        seat_id, bot = f"bot:{next(self._numbers)}", Bot(name[:MAX_NAME_CHARS], brain, team)
        if self._seats.ready:
            self._seats.join(seat_id, bot.name, SeatKind.BOT, team)
        self.bots[seat_id] = bot
        return seat_id

    def remove(self, seat_id: str) -> Bot:
        if seat_id not in self.bots:
            raise Refusal("NotFound", "No bot in this game has that id. GET /bots lists them.")
        self._seats.remove(seat_id)
        return self.bots.pop(seat_id)

    def play(self, game: GameState) -> None:
        if (turn := game.turn) == self._turn:
            return
        self._turn, court, now = turn, game.position().court, game.now
        for seat_id, bot in (self.bots | self._fillers).items():
            try:
                if (person := self._seats.person(seat_id)) is None:
                    if seat_id in self.bots:
                        self._seats.join(seat_id, bot.name, SeatKind.BOT, bot.team)
                elif person.kind is SeatKind.FILLER and not game.person_playing:
                    self._hold(game, person, None)
                else:
                    sight = look(game.rules, court, person.team, now, self._random, bot.memory)
                    self._send(game, person, bot.brain(sight))
            except Refusal:  # A full team, a pause or an unfinished press: it tries again in the next turn.
                continue

    def _send(self, game: GameState, person: Person, move: int | GoTo | None) -> None:
        if move is None:
            if not person.idle:
                self._seats.rest(person.id)
        elif game.rules.live or isinstance(move, GoTo):
            self._hold(game, person, move)
        else:  # A press ends after its turn's look, so without another look every other turn would be missed.
            self._seats.press(person.id, move).add_done_callback(self._look_again)

    def _hold(self, game: GameState, person: Person, move: int | GoTo | None) -> None:
        seat = self._seats.teams[person.team].seats[person.id]
        held = seat.target or seat.held
        if move != held or (move is not None and (person.idle or game.now - seat.input_ms > REPEAT_MS)):
            self._seats.hold(person.id, move)

    def _look_again(self, _: object) -> None:
        self._turn = -1
