"""The game and the player that a script is handed. They give out copies, and act as any player could."""

from asyncio import Future
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Protocol

from node.api.game import GameApi
from node.runner.action_queue import Action
from node.scripting.worker import on_node
from zomes.api.arguments import MAX_NAME_CHARS
from zomes.api.game import OWNER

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


class Owner(Protocol):
    """The script that a game is handed to."""

    name: str
    queued: dict[Future[Any], Callable[[], None]]

    def notify(self, function: Callable[..., Any], *args: Any) -> None: ...


class Game:
    def __init__(self, game: GameApi, owner: Owner) -> None:
        self.id = game.id.hex()
        self._game = game
        self._owner = owner

    def state(self) -> dict[str, Any]:
        """What `getState` gives."""
        return dict(on_node(self._game.state))

    def say(self, text: str) -> None:
        """Chat to everyone in the game, under the script's name."""
        on_node(lambda: self._game.say("", self._owner.name[:MAX_NAME_CHARS], text))

    def after(self, seconds: float, action: Callable[[], object]) -> Pending:
        """Queue an action that belongs to no player."""
        return self._queue(object(), action, seconds, cancellable=False)

    def _queue(
        self, seat: Hashable, action: Callable[[], object], delay: float, cancellable: bool
    ) -> Pending:
        if not callable(action):
            raise TypeError("an action is a function, such as lambda: game.say('Hi')")
        if not 0 <= delay <= MAX_DELAY_S:
            raise ValueError(f"a delay is from 0 to {MAX_DELAY_S} seconds")
        slot, actions = self._owner, self._game.queue

        def submit() -> Pending:
            if len(slot.queued) >= MAX_QUEUED:
                raise RuntimeError(f"this script has {MAX_QUEUED} actions waiting already")
            # Never at once, because the script is still in the middle of this call.
            delay_ms = max(round(delay * 1000), 1)
            queued = Action(lambda: slot.notify(action), seat, cancellable=cancellable, delay_ms=delay_ms)
            outcome = actions.submit(queued)
            withdraw = slot.queued[outcome] = lambda: actions.withdraw(seat, outcome)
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
        person = on_node(lambda: self.game._game.seats.person(self.id))
        return person.side if person else None

    def tell(self, text: str) -> None:
        """Show a line in this player's chat, and nobody else's."""
        on_node(lambda: self._send("pong/tell", {"name": self.game._owner.name, "text": str(text)}))

    def send(self, name: str, data: dict[str, Any]) -> None:
        """Send this player's pages the frame `script/NAME`."""
        on_node(lambda: self._send(f"script/{name}", data))

    def vote(self, move: int, turns: int = 1) -> None:
        """Vote from this player's seat, for up to a second's worth of turns."""
        on_node(lambda: self.game._game.seats.press(self.id, move, turns))

    def queue(self, action: Callable[[], object], *, delay: float = 0, cancellable: bool = True) -> Pending:
        """Queue an action in this player's one place in the node's queue, to run after `delay` seconds.

        Their next command replaces it if it is cancellable, and is refused as Busy if it is not.
        """
        return self.game._queue(self.id, action, delay, cancellable)
