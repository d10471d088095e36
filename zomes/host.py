"""All that a zome may ask of the node it runs on."""

from asyncio import Future
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from crdt.entry import MAX_TIME, Anchor, Entry


@dataclass(slots=True)
class Action:
    """One command for one seat, as it waits in the node's queue."""

    run: Callable[[], Any]
    """If this returns a future, the seat stays busy until that is done."""
    cancellable: bool = False
    priority: int = 0
    delay_ms: int = 0
    cooldown_ms: int = 0
    """How long the seat's next action must wait after this one."""
    ready: Callable[[], bool] = lambda: True


class Want(NamedTuple):
    """Entries that the state depends on, and the anchor whose holders have them."""

    anchor: Anchor
    key: int
    since: int = 0


class Host(Protocol):
    @property
    def agent(self) -> bytes: ...

    def now(self) -> int:
        """The network's clock, in milliseconds."""

    def salt(self) -> int: ...

    def commit(self, anchor: Anchor, type: str, body: object, time: int | None = None) -> Entry:
        """Sign, validate, store and send an entry. Raises Refusal if it cannot be stored."""

    def get(self, entry_id: bytes) -> Entry | None: ...

    def query(self, key: int, since: int = 0, until: int = MAX_TIME, newest: int = -1) -> list[Entry]:
        """The held entries of a key that are in effect, oldest first; only the `newest` few if given."""

    def count(self, key: int) -> int: ...

    def heads(self, game: bytes) -> list[Entry]:
        """The entry that leads each lane of the types that keep heads."""

    def arrivals(self, game: bytes, type: str, after: bytes | None, limit: int) -> list[Entry]:
        """Entries in the order in which they reached this node: those after one, or else the last."""

    def anchor_texts(self, game: bytes, anchor_type: str) -> list[str]:
        """The texts of the anchors under which this node holds anything."""

    async def get_links(self, anchor: Anchor, newest: int = -1) -> list[Entry]:
        """As `query`, after merging in what the anchor's holders in the DHT have."""

    async def agents_in(self, game: bytes) -> set[bytes]:
        """Whose nodes have the game open, according to the DHT."""

    def online(self, game: bytes, agent: bytes) -> bool: ...

    def submit(self, seat: Hashable, action: Action) -> Future[Any]:
        """Queue an action, or raise Refusal. One that gets replaced ends with None."""
