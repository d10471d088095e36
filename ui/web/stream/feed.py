"""What a game's viewers are sent, encoded once however many they are.

A client remembers only two numbers: the blocks' version and the event that it last sent. Clients that are
equally far behind share the same bytes, and one that was skipped simply gets a larger diff later.
"""

from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

import orjson

from ui.web.stream import compact
from ui.web.stream.frames import Json, frame
from ui.web.stream.websocket import BINARY, wire

MAX_EVENTS = 256


class StateBlocks:
    """The state blocks that one audience sees."""

    def __init__(self) -> None:
        self.version = 0
        self._values: Json = {}
        self._encoded: dict[str, tuple[int, bytes]] = {}
        self._since: dict[int, bytes] = {}
        self.motion = b""
        """The compact frame; empty until the game is found."""
        self._beyond_motion: dict[str, int] = {}  # When each block last changed in a way that it cannot tell.
        self._rest_since: dict[int, bytes] = {}
        self._compact_since: dict[int, bytes] = {}

    def publish(self, blocks: Mapping[str, object]) -> None:
        changed = [name for name in blocks if name not in self._values or self._values[name] != blocks[name]]
        if not changed:
            return
        self.version += 1
        self._since.clear()
        self._rest_since.clear()
        self._compact_since = {self.version: b""}
        for name in changed:
            if not compact.carries(name, self._values.get(name), blocks[name]):
                self._beyond_motion[name] = self.version
            self._values[name] = blocks[name]
            self._encoded[name] = self.version, orjson.dumps({name: blocks[name]})[1:-1]
        self.motion = compact.pack(self._values) if self._values.get("ball") else b""

    def changed_since(self, version: int) -> bytes:
        """The members of a JSON object, without its braces, so that a viewer's own block can be added."""
        members = self._since.get(version)
        if members is None:
            members = b",".join([text for changed, text in self._encoded.values() if changed > version])
            self._since[version] = members
        return members

    def rest_since(self, version: int) -> bytes:
        """As `changed_since`, without what `motion` tells."""
        members = self._rest_since.get(version)
        if members is None:
            names = [name for name, changed in self._beyond_motion.items() if changed > version]
            members = self._rest_since[version] = b",".join([self._encoded[name][1] for name in names])
        return members

    def compact_since(self, version: int) -> bytes:
        """A binary frame, as on the wire; empty if nothing has changed."""
        data = self._compact_since.get(version)
        if data is None:
            data = self.compact_answer(version, 0) if self.rest_since(version) else wire(self.motion, BINARY)
            self._compact_since[version] = data
        return data

    def compact_answer(self, version: int, aid: int) -> bytes:
        return wire(self.motion + compact.AID.pack(aid) + self.rest_since(version), BINARY)


class LoggedEvent(NamedTuple):
    only_team: str | None
    frame: bytes
    safe_frame: bytes
    """Without anything that a guest typed. An empty frame is not sent."""
    typed: bool


class EventLog:
    """The newest events, numbered without gaps."""

    def __init__(self, seq: int) -> None:
        self.seq = seq
        self.rally_seq = seq
        """The last event before the current rally."""
        self._log: deque[LoggedEvent] = deque(maxlen=MAX_EVENTS)
        self._after: dict[tuple[int, str | None, bool], tuple[bytes, ...]] = {}

    def add(self, event: str, data: object) -> None:
        """For one that holds nothing that a guest typed."""
        self._append(LoggedEvent(None, whole := frame(event, data, seq=self.seq + 1), whole, typed=False))

    def add_typed(self, event: str, data: object, safe_data: object, only_team: str | None = None) -> None:
        """A safe screen gets `safe_data` in its place or, if that is None, nothing."""
        safe = b"" if safe_data is None else frame(event, safe_data, seq=self.seq + 1)
        self._append(LoggedEvent(only_team, frame(event, data, seq=self.seq + 1), safe, typed=True))

    def after(self, seq: int, team: str | None, safe: bool) -> tuple[bytes, ...]:
        """What a viewer on `team` may see of the events after `seq`."""
        count = max(min(self.seq - seq, len(self._log)), 0)
        frames = self._after.get((count, team, safe))
        if frames is None:
            newest = (self._log[-back] for back in range(count, 0, -1))
            visible = (e.safe_frame if safe else e.frame for e in newest if e.only_team in (None, team))
            frames = self._after[count, team, safe] = tuple(filter(None, visible))
        return frames

    def forget_typed(self) -> None:
        """What the host wants off the pages must not come back with a phone that reconnects."""
        gone = LoggedEvent(None, b"", b"", typed=False)
        self._log = deque((gone if event.typed else event for event in self._log), MAX_EVENTS)
        self._after.clear()

    def _append(self, event: LoggedEvent) -> None:
        self.seq += 1
        self._after.clear()
        self._log.append(event)
