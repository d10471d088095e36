"""The one way in which nodes make up for lost entries, whether as players or as holders in the DHT.

A node pulls a span of a key from a peer. If it holds little there, it lists what it has and gets the
rest, a page at a time, newest first. If it holds much, it splits the span, compares fingerprints, and
goes on only with the parts that differ. Two nodes that agree exchange one comparison and fall silent.
"""

import asyncio
import struct
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from cachetools import FIFOCache

from crdt.codec import HASH_BYTES, Invalid, array, blob, encode, integer
from node.net.link import MAX_MESSAGE_BYTES, Link, Message
from node.net.rpc import Rpc
from node.storage.lists import Fingerprint
from node.storage.positions import END
from node.storage.replica import Replica
from node.tasks import Tasks

MAX_HAVE = 120
PAGE_ENTRIES = 128
PARTS = 8  # Each bound may open two blocks of the store, and one comparison must not stall play.
IDS_PER_MESSAGE = 48
PAGE_TRIES = 3
MAX_FRUITLESS_STEPS = 64
"""A pull that gains nothing for this long is being led on."""
MAX_CHASES = 64
CHASE_AGAIN_S = 0.3
NEXT_PAGE_S = 0.3
_ENVELOPE_BYTES = 8


def entry_message(raws: list[bytes]) -> bytes:
    return encode([int(Message.ENTRIES), 0, raws])


def entry_messages(raws: Iterable[bytes]) -> Iterable[bytes]:
    """Entries packed into as few messages as will hold them."""
    batch: list[bytes] = []
    size = _ENVELOPE_BYTES
    for raw in raws:
        if batch and size + len(raw) + 3 > MAX_MESSAGE_BYTES:
            yield entry_message(batch)
            batch, size = [], _ENVELOPE_BYTES
        batch.append(raw)
        size += len(raw) + 3
    if batch:
        yield entry_message(batch)


def read_spans(bounds: object, fingerprints: object) -> list[tuple[int, int, Fingerprint]]:
    edges = [integer(bound, "span", 0, END) for bound in array(bounds, "span", 2, PARTS + 2)]
    if edges != sorted(edges):
        raise Invalid("bad span")
    pairs = (array(pair, "fingerprint", 2) for pair in array(fingerprints, "fingerprint", len(edges) - 1))
    theirs = (Fingerprint(integer(n, "fingerprint"), integer(total, "fingerprint")) for n, total in pairs)
    return [
        (low, high, fingerprint) for (low, high), fingerprint in zip(pairwise(edges), theirs, strict=True)
    ]


def _read_ids(value: object) -> list[bytes]:
    return [blob(entry_id, "id") for entry_id in array(value, "ids", 0, IDS_PER_MESSAGE)]


def _read_page(value: object) -> tuple[int, int]:
    sent, reached = array(value, "page", 2)
    return integer(sent, "page", 0, PAGE_ENTRIES), integer(reached, "page", 0, END)


def _read_heads(value: object) -> tuple[list[bytes], int | None]:
    ids, lane = array(value, "heads", 2)
    return _read_ids(ids), None if lane is None else integer(lane, "heads")


class Repair:
    def __init__(self, rpc: Rpc, replica: Replica, tasks: Tasks) -> None:
        self._rpc = rpc
        self._replica = replica
        self._store = replica.store
        self._tasks = tasks
        self._loop = asyncio.get_running_loop()
        self._chases: dict[asyncio.Task[bool], Link] = {}
        self._chased: FIFOCache[bytes, float] = FIFOCache(1024)
        self._paged: FIFOCache[Link, tuple[int, float]] = FIFOCache(64)
        self._gathered: dict[Link, list[bytes]] = {}
        self.pulls = 0
        rpc.handlers |= {
            Message.ENTRIES: self._on_entries,
            Message.GET: self._on_get,
            Message.HEADS: self._on_heads,
            Message.COMPARE: self._on_compare,
            Message.FETCH: self._on_fetch,
        }

    def fingerprints(self, key: int, bounds: Sequence[int]) -> list[list[int]]:
        """As they are sent."""
        return [[*self._store.fingerprint(key, low, high)] for low, high in pairwise(bounds)]

    def feeding(self, link: Link) -> bool:
        """Whether a peer is in the middle of a pull of many pages."""
        return link in self._paged and self._loop.time() - self._paged[link][1] < NEXT_PAGE_S

    async def pull(self, link: Link, key: int, low: int = 0, high: int = END, newest: int = -1) -> bool:
        """Get what a peer has in a span, or only enough for the `newest` few. True if all of it came."""
        self.pulls += 1
        store, spans, whole, fruitless = self._store, [(low, high, 1)], True, 0
        while spans and fruitless < MAX_FRUITLESS_STEPS:
            low, high, attempt = spans.pop()
            if 0 <= newest <= store.fingerprint(key, high).entries:
                return whole
            fruitless += 1
            held = store.links(key, low, high, MAX_HAVE + 1)
            if len(held) > MAX_HAVE:
                differing = await self._compare(link, key, low, high, held[0][0])
                if differing is None:
                    return False
                spans += [(*span, attempt) for span in differing]
                continue
            have = struct.pack(f">{len(held)}Q", *(short for _, short in held))
            size = PAGE_ENTRIES if newest < 0 else min(newest, PAGE_ENTRIES)
            page = await self._rpc.ask(link, _read_page, Message.FETCH, key, low, high, have, size)
            if page is None:
                return False
            sent, reached = page
            await self._chases_over(link)
            if low < reached < high:
                spans.append((low, reached, 1))
            gained = store.fingerprint(key, reached, high).entries - sum(pos >= reached for pos, _ in held)
            if gained > 0:
                fruitless = 0
            if gained < sent:
                if attempt < PAGE_TRIES or gained > 0:
                    spans.append((max(reached, low), high, attempt + 1))
                else:
                    whole = False
        return whole and not spans

    async def get(self, link: Link, ids: Sequence[bytes], *, with_named: bool = True) -> bool:
        """Get entries by id, and what they name in turn. True if the node then holds them all."""
        for _ in range(PAGE_TRIES):
            missing = [entry_id for entry_id in ids if not self._store.has(entry_id)]
            if not missing:
                return True
            if not await self._rpc.ask(link, lambda sent: integer(sent, "count"), Message.GET, missing):
                return False
            if with_named:
                await self._chases_over(link)
        return all(map(self._store.has, ids))

    async def pull_heads(self, link: Link, game: bytes, before: int) -> bool:
        """Get the entry that leads each of a game's lanes, which is all the history a newcomer needs."""
        lane: int | None = -1
        whole, empty_pages = True, 0
        while lane is not None and empty_pages < MAX_FRUITLESS_STEPS:
            page = await self._rpc.ask(link, _read_heads, Message.HEADS, game, before, lane)
            if page is None:
                return False
            ids, lane = page
            empty_pages += all(map(self._store.has, ids))
            if not await self.get(link, ids):
                whole, empty_pages = False, empty_pages + 1
        return whole

    async def _compare(
        self, link: Link, key: int, low: int, high: int, last: int
    ) -> list[tuple[int, int]] | None:
        first = self._store.first(key, low) or low
        if high - low == 1:
            return []
        inner = (first + (last + 1 - first) * part // PARTS for part in range(PARTS))
        bounds = sorted({low, *inner, high} if first < last else {low, first, first + 1, high})
        spans = list(pairwise(bounds))

        def read(value: object) -> list[tuple[int, int]]:
            return [spans[integer(i, "span", 0, len(spans) - 1)] for i in array(value, "span", 0, len(spans))]

        return await self._rpc.ask(link, read, Message.COMPARE, key, bounds, self.fingerprints(key, bounds))

    async def _chases_over(self, link: Link) -> None:
        for _ in range(3):  # A vote names a membership, which names a game.
            if chases := [task for task, source in self._chases.items() if source is link]:
                await asyncio.wait(chases)

    def _on_entries(self, link: Link, args: list[Any]) -> None:
        raws = array(array(args, "entries", 1)[0], "entries", 1, 16)
        for raw in raws:
            if type(raw) is not bytes:
                raise Invalid("bad entries")
        if len(raws) == 1:  # Most likely a push, which must not wait.
            self._take_in(link, raws)
        elif link in self._gathered:
            self._gathered[link] += raws
        else:
            self._gathered[link] = raws
            self._tasks.spawn(self._take_in_gathered(link))

    async def _take_in_gathered(self, link: Link) -> None:
        """Runs once the datagrams in hand are read, and so before any pull hears that its page has ended."""
        self._take_in(link, self._gathered.pop(link))

    def _take_in(self, link: Link, raws: list[bytes]) -> None:
        if (missing := self._replica.receive(raws)) and len(self._chases) < MAX_CHASES:
            now = self._loop.time()
            due = [
                m
                for m in dict.fromkeys(missing)
                if m not in self._chased or now - self._chased[m] > CHASE_AGAIN_S
            ]
            if due := due[:IDS_PER_MESSAGE]:
                for entry_id in due:
                    self._chased[entry_id] = now
                chase = self._tasks.spawn(self.get(link, due, with_named=False))
                self._chases[chase] = link
                chase.add_done_callback(self._chases.pop)

    def _send(self, link: Link, raws: list[bytes]) -> int:
        link.work.charge(len(raws))
        for message in entry_messages(raws):
            self._rpc.wire.send(link, message)
        return len(raws)

    def _on_get(self, link: Link, args: list[Any]) -> int:
        found = map(self._store.raw, _read_ids(array(args, "get", 1)[0]))
        return self._send(link, [raw for raw in found if raw])

    def _on_heads(self, link: Link, args: list[Any]) -> list[Any]:
        game, before, lane = array(args, "heads", 3)
        game, before = blob(game, "game", HASH_BYTES), integer(before, "span", 0, END)
        heads = self._store.heads(game, before, integer(lane, "heads", -1), IDS_PER_MESSAGE)
        link.work.charge(len(heads))
        return [[head for _, head in heads if head], heads[-1][0] if len(heads) == IDS_PER_MESSAGE else None]

    def _on_compare(self, link: Link, args: list[Any]) -> list[int]:
        key, bounds, fingerprints = array(args, "compare", 3)
        spans = read_spans(bounds, fingerprints)
        link.work.charge(len(spans))
        ours = (self._store.fingerprint(integer(key, "key"), low, high) for low, high, _ in spans)
        return [index for index, mine in enumerate(ours) if mine.entries and mine != spans[index][2]]

    def _on_fetch(self, link: Link, args: list[Any]) -> list[int]:
        """Sends the newest that the peer lacks, and replies with how many and how far back they reach."""
        key, low, high, have, size = array(args, "fetch", 5)
        if type(have) is not bytes or len(have) % 8:
            raise Invalid("bad fetch")
        held = set(struct.unpack(f">{len(have) // 8}Q", have))
        span = integer(low, "span", 0, END), integer(high, "span", 0, END)
        limit = integer(size, "page", 1, PAGE_ENTRIES) + len(held) + 1
        lacking = [row for row in self._store.rows(integer(key, "key"), *span, limit) if row[1] not in held]
        reached = lacking[size][0] + 1 if len(lacking) > size else low
        if len(lacking) > PAGE_ENTRIES:
            self._paged[link] = (key, self._loop.time())
        elif link in self._paged and self._paged[link][0] == key and not have:
            del self._paged[link]
        return [self._send(link, [raw for _, _, raw in lacking[:size]]), reached]
