"""What a game's viewers are sent, encoded once however many they are.

A client remembers only two numbers: the blocks' version and the event that it last sent. Clients that are
equally far behind share the same bytes, and one that was skipped simply gets a larger diff later.
"""

from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

import orjson

from ui.web.stream.frames import Json, frame

MAX_EVENTS = 256


class StateBlocks:
    """The state blocks that one audience sees."""

    def __init__(self) -> None:
        self.version = 0
        self._values: Json = {}
        self._encoded: dict[str, tuple[int, bytes]] = {}
        self._since: dict[int, bytes] = {}

    def publish(self, blocks: Mapping[str, object]) -> None:
        changed = [name for name in blocks if name not in self._values or self._values[name] != blocks[name]]
        if not changed:
            return
        self.version += 1
        self._since.clear()
        for name in changed:
            self._values[name] = blocks[name]
            self._encoded[name] = self.version, orjson.dumps({name: blocks[name]})[1:-1]

    def changed_since(self, version: int) -> bytes:
        """The members of a JSON object, without its braces, so that a viewer's own block can be added."""
        members = self._since.get(version)
        if members is None:
            members = b",".join([text for changed, text in self._encoded.values() if changed > version])
            self._since[version] = members
        return members


class LoggedEvent(NamedTuple):
    seq: int
    only_team: str | None
    frame: bytes


class EventLog:
    """The newest events, numbered without gaps."""

    def __init__(self, seq: int) -> None:
        self.seq = seq
        self.rally_seq = seq
        """The last event before the current rally."""
        self._log: deque[LoggedEvent] = deque(maxlen=MAX_EVENTS)
        self._after: dict[tuple[int, str | None], tuple[bytes, ...]] = {}

    def add(self, event: str, data: object, only_team: str | None = None) -> None:
        self.seq += 1
        self._after.clear()
        self._log.append(LoggedEvent(self.seq, only_team, frame(event, data, seq=self.seq)))

    def after(self, seq: int, team: str | None) -> tuple[bytes, ...]:
        """What a viewer on `team` may see of the events after `seq`."""
        count = max(min(self.seq - seq, len(self._log)), 0)
        frames = self._after.get((count, team))
        if frames is None:
            newest = (self._log[-back] for back in range(count, 0, -1))
            frames = tuple(event.frame for event in newest if event.only_team in (None, team))
            self._after[count, team] = frames
        return frames

    def forget(self) -> None:
        self._log.clear()
        self._after.clear()
