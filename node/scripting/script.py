"""What one version of a script offers: its bot, commands, listeners and reconnect callback."""

import inspect
import re
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple, TypeVar, get_args

from crdt.pong.sight import Policy
from node.scripting.faults import FaultHandler
from node.scripting.handles import Game, Player

Data = dict[str, Any]
EventName = Literal["join", "leave", "hit", "point", "chat", "hint", "rollback"]
Listener = Callable[[Game, Data], object]
CommandHandler = Callable[[Player, Data], object]
ChatHandler = Callable[[Player, str], object]
Reconnect = Callable[[Player, Data], Data | Literal[False] | None]
Moderator = Callable[[str, str], object]
F = TypeVar("F", bound=Callable[..., Any])


class Surroundings(NamedTuple):
    """What a file's script is given as it loads."""

    state: Data
    find_function: Callable[[str], Callable[..., Any]]


loading: ContextVar[Surroundings | None] = ContextVar("loading", default=None)


class Script:
    """Make one at the top of the file, and decorate functions with its methods."""

    def __init__(self) -> None:
        self._around = loading.get()
        self.state: Data = self._around.state if self._around else {}
        """Kept across reloads, until the node stops."""
        self.brain: Policy | None = None
        self.commands: dict[str, CommandHandler] = {}
        self.chat_commands: dict[str, ChatHandler] = {}
        self.listeners: dict[str, list[Listener]] = {}
        self.on_reconnect: Reconnect | None = None
        self.on_moderate: Moderator | None = None
        self.faults: dict[str, FaultHandler] = {}

    def bot(self, brain: Policy) -> Policy:
        """Be a bot, named after the file. Each turn `brain(sight)` returns a move, or GoTo(y)."""
        if self.brain:
            raise ValueError("a script is one bot; put the second in a file of its own")
        self.brain = _taking(brain, "sight")
        return brain

    def command(self, name: str) -> Callable[[CommandHandler], CommandHandler]:
        """Handle the client's frame `script/NAME` with `handler(player, data)`."""
        return _entered_in(self.commands, name, "data")

    def chat(self, name: str) -> Callable[[ChatHandler], ChatHandler]:
        """Handle the chat line `/NAME text` with `handler(player, text)`."""
        return _entered_in(self.chat_commands, name, "text")

    def on(self, event: EventName) -> Callable[[Listener], Listener]:
        """Call `listener(game, data)` after each such event, in every game that the node is in."""
        if event not in get_args(EventName):
            raise ValueError(f"script.on takes one of these, in quotes: {', '.join(get_args(EventName))}")

        def listen(listener: Listener) -> Listener:
            self.listeners.setdefault(event, []).append(_taking(listener, "game", "data"))
            return listener

        return listen

    def reconnect(self, callback: Reconnect) -> Reconnect:
        """`callback(player, resume)` returns fields to add to `pong/resume`, or False to turn them away."""
        self.on_reconnect = _taking(callback, "player", "resume")
        return callback

    def fault(self, name: str) -> Callable[[FaultHandler], FaultHandler]:
        """Let a scenario say `do = NAME`, which runs `async def handler(fault)` in the simulator."""
        if not isinstance(name, str) or not re.fullmatch(r"[a-z\d_-]{1,32}", name):
            raise ValueError(
                'a fault needs a name of up to 32 small letters, digits, - or _, such as ("flap")'
            )

        def enter(handler: FaultHandler) -> FaultHandler:
            if not inspect.iscoroutinefunction(handler) or len(inspect.signature(handler).parameters) != 1:
                raise TypeError("a fault is an async def that takes (fault)")
            self.faults[name] = handler
            return handler

        return enter

    def moderate(self, check: Moderator) -> Moderator:
        """`check(kind, text)` sees each guest's "name" and "line", and returns False to refuse it."""
        self.on_moderate = _taking(check, "kind", "text")
        return check

    def call(self, name: str, /, *args: Any, **keywords: Any) -> Any:
        """Call the newest version of another script: "file.function", or just "file" for its bot."""
        if self._around is None or loading.get():
            raise RuntimeError("script.call works inside a running script's functions, not while it loads")
        return self._around.find_function(name)(*args, **keywords)


def _entered_in(handlers: dict[str, F], name: str, argument: str) -> Callable[[F], F]:
    if not isinstance(name, str) or not re.fullmatch(r"[\w-]{1,32}", name):
        raise ValueError('a command needs a name of up to 32 letters, digits, - or _, such as ("roll")')

    def enter(handler: F) -> F:
        handlers[name] = _taking(handler, "player", argument)
        return handler

    return enter


def _taking(function: F, *parameters: str) -> F:
    """A wrong signature is caught on loading, while the last good version can still be kept."""
    if inspect.iscoroutinefunction(function):
        raise TypeError("write a plain def, not async def; game.after and player.queue do the waiting")
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError:
        raise TypeError(f"this function must take ({', '.join(parameters)})") from None
    return function
