"""The game and the player that a script is handed. They give out copies, and act as any player could."""

from asyncio import Future
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from crdt.court import TEAMS
from node.scripting.worker import on_node
from zomes import chat
from zomes.arguments import MAX_NAME_CHARS
from zomes.errors import Refusal
from zomes.host import Action
from zomes.seats import OWNER
from zomes.table import Table

if TYPE_CHECKING:
    from node.room import Room
    from node.scripting.slot import Slot

MAX_DELAY_S = 24 * 3600
MAX_QUEUED = 10_000


@dataclass(frozen=True)
class Pending:
    """An action in the node's queue."""

    _outcome: Future[Any]
    _withdraw: Callable[[], None]

    @property
    def waiting(self) -> bool:
        """False once it has run, or been cancelled or replaced."""
        return not self._outcome.done()

    def cancel(self) -> None:
        on_node(self._withdraw)


class Game:
    def __init__(self, room: "Room", slot: "Slot") -> None:
        self.id = room.id.hex()
        self._room = room
        self._slot = slot

    def state(self) -> dict[str, Any]:
        """What `getState` gives."""
        return on_node(lambda: self._table().game.state())

    def say(self, text: str) -> None:
        """Chat to everyone in the game, under the script's name."""
        name, node = self._slot.name[:MAX_NAME_CHARS], self._room.node
        if node.clock.trusted:
            on_node(lambda: chat.say(node, self._table().game, name, None, text))
        else:  # What it signed now might not show for hours.
            self._queue(object(), lambda: self.say(text), 0, False, ready=lambda: node.clock.trusted)

    def after(self, seconds: float, action: Callable[[], object]) -> Pending:
        """Queue an action that belongs to no player."""
        return self._queue(object(), action, seconds, cancellable=False)

    def _table(self) -> Table:
        if self._room.table is None:
            raise Refusal("NotReady", "This node has not found the game yet. Try again in a moment.")
        return self._room.table

    def _queue(
        self,
        key: Hashable,
        action: Callable[[], object],
        delay: float,
        cancellable: bool,
        ready: Callable[[], bool] = lambda: True,
    ) -> Pending:
        if not callable(action):
            raise TypeError("an action is a function, such as lambda: game.say('Hi')")
        if not 0 <= delay <= MAX_DELAY_S:
            raise ValueError(f"a delay is from 0 to {MAX_DELAY_S} seconds")
        slot, actions = self._slot, self._room.node.actions

        def submit() -> Pending:
            if len(slot.queued) >= MAX_QUEUED:
                raise RuntimeError(f"this script has {MAX_QUEUED} actions waiting already")
            # Never at once, because the script is still in the middle of this call.
            delay_ms = max(round(delay * 1000), 1)
            queued = Action(lambda: slot.notify(action), cancellable, delay_ms=delay_ms, ready=ready)
            outcome = actions.submit(key, queued)
            withdraw = slot.queued[outcome] = lambda: actions.withdraw(key, outcome)
            outcome.add_done_callback(slot.queued.pop)
            return Pending(outcome, withdraw)

        return on_node(submit)


@dataclass(frozen=True)
class Player:
    """The owner or a guest of this node, seated or not."""

    game: Game = field(repr=False)
    id: str
    """The same after a reload or a reconnection."""
    name: str
    _send: Callable[[str, object], None] = field(repr=False)

    @property
    def is_owner(self) -> bool:
        return self.id == OWNER

    @property
    def team(self) -> str | None:
        """L or R; None for a spectator."""
        seat = on_node(lambda: self.game._table().seats.get(self.id))
        return TEAMS[seat.team] if seat else None

    def tell(self, text: str) -> None:
        """Show a line in this player's chat, and nobody else's."""
        on_node(lambda: self._send("pong/tell", {"name": self.game._slot.name, "text": str(text)}))

    def send(self, name: str, data: dict[str, Any]) -> None:
        """Send this player's pages the frame `script/NAME`."""
        on_node(lambda: self._send(f"script/{name}", data))

    def vote(self, move: int, turns: int = 1) -> None:
        """Vote from this player's seat, for up to a second's worth of turns."""
        on_node(lambda: self.game._table().seats.press(self.id, move, turns))

    def queue(self, action: Callable[[], object], *, delay: float = 0, cancellable: bool = True) -> Pending:
        """Queue an action in this player's one place in the node's queue, to run after `delay` seconds.

        Their next command replaces it if it is cancellable, and is refused as Busy if it is not.
        """
        return self.game._queue((self.game._room.id, self.id), action, delay, cancellable)
