"""Where the commands that pages may send are listed, and where scripts add their own."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ui.web.stream.channel import Channel
from ui.web.stream.clients import Client, Viewer
from ui.web.stream.frames import Json


class Command(NamedTuple):
    run: Callable[[Channel, Client, Json], object]
    """Raises Refusal to say no. It must not wait: queue an action for anything slow."""
    locks: bool = True
    spectators: bool = False


@dataclass
class Hooks:
    commands: dict[str, Command] = field(default_factory=dict)
    """By event name, such as "pong/vote"."""
    chat_commands: dict[str, Callable[[Channel, Client, str], object]] = field(default_factory=dict)
    """By name: "/roll 6" calls the one named "roll" with "6", and is not shown as chat."""
    reconnect: Callable[[Channel, Viewer, Json], Awaitable[Json | None]] | None = None
    """Gets the data of `pong/resume`, and gives fields to add, or None to turn the client away."""
    moderate: Callable[[Literal["name", "line"], str], Awaitable[None]] | None = None
    """Gets what a guest typed, before anyone sees it. Raises Refusal to say no."""
