"""Where the commands that pages may send are listed, and where scripts add their own."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import orjson

from ui.web.stream.channel import Channel
from ui.web.stream.clients import Client, Viewer
from ui.web.stream.frames import Json
from zomes.api.errors import Refusal

MAX_RESUME_BYTES = 3900  # With the frame around it, still within a guest's 4 kB.

log = logging.getLogger(__name__)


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
    reconnect: Callable[[Channel, Viewer, Json], Json | Literal[False] | None] | None = None
    """Gets the data of `pong/resume`. Returns fields to add to it, or False to turn the client away."""
    moderate: Callable[[Literal["name", "line"], str], None] = lambda kind, text: None
    """Gets what a guest typed, before anyone sees it. Raises Refusal to say no."""

    def on_reconnect(self, channel: Channel, viewer: Viewer, resume: Json) -> Json:
        if self.reconnect is None:
            return resume
        try:
            added = self.reconnect(channel, viewer, dict(resume))
            extended = (added if isinstance(added, dict) else {}) | resume
            if len(orjson.dumps(extended)) > MAX_RESUME_BYTES:
                raise ValueError(f"pong/resume must fit in {MAX_RESUME_BYTES} bytes")
        except Exception:
            log.exception("The reconnect callback failed, so the client was let in without it")
            return resume
        if added is False:
            raise Refusal("TurnedAway", "The host's script turned this connection away.")
        return extended
