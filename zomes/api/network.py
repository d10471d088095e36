"""The network that a zome runs in: who is in it, and what its stewards can do."""

from collections.abc import Set
from typing import NamedTuple, Protocol

NETWORK = b"\xff" * 20
"""Stands for a game's id in entries that belong to no game, and never expire."""


class Member(NamedTuple):
    agent: bytes
    name: str
    online: bool
    seats: int
    first_seen: int


class Members(Protocol):
    """Each command raises Refusal unless this node may give it."""

    @property
    def founder(self) -> bytes | None: ...
    async def listing(self) -> list[Member]: ...
    async def remove(self, agents: Set[bytes], *, undo: bool = False) -> None: ...
    async def renew(self) -> None: ...
    async def add_steward(self, agent: bytes) -> None: ...
    def set_founder(self, agent: bytes) -> None: ...
