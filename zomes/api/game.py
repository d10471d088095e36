"""The game that a zome function is called in, and the people who play it."""

from asyncio import Future
from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import NamedTuple, Protocol

from crdt.pong.court import TEAMS
from crdt.pong.rules import Rules
from crdt.pong.sight import GoTo as GoTo
from zomes.api.state import StateJson

OWNER = "owner"
"""The id of the agent's own seat."""


class SeatKind(StrEnum):
    OWNER = "owner"
    GUEST = "guest"
    BOT = "bot"
    FILLER = "filler"
    """The bot that stands in on an empty side. It is not counted among the people."""


class Person(NamedTuple):
    """Whoever has a seat, on this node or another, at one moment."""

    id: str
    """Tells apart the seats of one node."""
    name: str
    kind: SeatKind
    team: int
    idle: bool = False
    agent: bytes = b""
    switching: bool = False
    """Whether they are waiting to change sides. Only their own node knows."""

    @property
    def side(self) -> str:
        return TEAMS[self.team]


class SeatCommands(Protocol):
    """Each is queued. It raises Refusal, at once or through its future; node/runner/seats.py has more."""

    sitting_out: dict[str, None]
    on_change: Callable[[str], None]
    """Gets a seat's id whenever `person` would give something new for it."""
    side: int | None
    """The team on which everyone at this node plays, if there is one."""

    def person(self, seat_id: str) -> Person | None: ...
    def people(self, *, unnamed: bool = True) -> Iterator[Person]: ...
    def join(self, seat_id: str, name: str, kind: SeatKind, wish: int | None = None) -> Future[str]: ...
    def place(self, person: Person) -> Future[None]: ...
    def leave(self, seat_id: str) -> Future[bool]: ...
    def remove(self, seat_id: str) -> Future[None]: ...
    def rename(self, seat_id: str, name: str) -> Future[None]: ...
    def rest(self, seat_id: str, unless_input_ms: int = 0) -> Future[None]: ...
    def ask_to_switch(self, seat_id: str, wanted: bool) -> Future[None]: ...
    def hold(self, seat_id: str, move: int | GoTo | None) -> Future[None]: ...
    def press(self, seat_id: str, move: int, hold: int = 1) -> Future[str]: ...


class OpenGame(Protocol):
    """Whatever needs the game's founding entry raises Refusal until a peer has sent that."""

    id: bytes

    @property
    def seats(self) -> SeatCommands: ...
    @property
    def rules(self) -> Rules: ...
    def state(self) -> StateJson: ...
