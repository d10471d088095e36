"""All that a zome may ask of the node it runs on."""

from collections.abc import AsyncIterator
from typing import Protocol

from crdt.entry import Anchor, Entry
from zomes.api.network import Members
from zomes.api.results import FinishedMatch


class Host(Protocol):
    @property
    def agent(self) -> bytes: ...

    @property
    def members(self) -> Members: ...

    def is_steward(self, agent: bytes) -> bool:
        """As far as this node knows now. The answer can change, so validation must not ask."""

    def is_removed(self, agent: bytes) -> bool: ...

    def invite(self, game: bytes) -> str: ...

    def salt(self) -> int: ...

    def commit(self, anchor: Anchor, type: str, body: object) -> Entry:
        """Sign, validate, store and send an entry. Raises Refusal if it cannot be stored."""

    def get(self, entry_id: bytes) -> Entry | None:
        """Any entry but an old vote: those are too many to index."""

    def count(self, key: int) -> int: ...

    def anchor_texts(self, game: bytes, anchor_type: str) -> list[str]:
        """The texts of the anchors under which this node holds anything."""

    def arrivals(self, game: bytes, type: str, after: bytes | None, limit: int) -> AsyncIterator[Entry]:
        """Entries in the order in which they reached this node: those after one, or else the last.

        Raises Refusal if the node holds no such entry as `after`.
        """

    async def fetch_links(self, anchor: Anchor, newest: int = -1) -> None:
        """Merge in what an anchor's holders in the DHT have."""

    def get_links(self, anchor: Anchor, newest: int = -1, *, unknown: bool = False) -> AsyncIterator[Entry]:
        """An anchor's entries, oldest first, after fetching them.

        Those of removed keys are left out, unless they outlast it, and so are those of `unknown` types.
        """

    async def finished_matches(self, game: bytes) -> list[FinishedMatch]:
        """Those whose results this node holds, newest first."""

    def games_in_use(self) -> dict[bytes, int]:
        """How many nodes have each game open, as far as this node knows without asking."""

    async def agents_in(self, game: bytes) -> set[bytes]:
        """Whose nodes have the game open, according to the DHT."""
