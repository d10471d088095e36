"""The one door into the store: every entry, this node's own too, is checked here."""

import asyncio
import logging
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable

from crdt.codec import Invalid
from crdt.entry import Entry, entry_id, parse
from node.quota import Quota
from node.recent import Recent
from node.store import END, TIME_SHIFT, Store, game_of, short_id, store_problem
from zomes.errors import Refusal
from zomes.founding import CLOCK_SLACK_MS
from zomes.keys import anchor_key, game_key, lane_key, tag_key
from zomes.registry import ENTRY_TYPES, validate
from zomes.schema import Waiting

log = logging.getLogger(__name__)

MAX_WAITING = 4096
MAX_PER_CELL = 4
"""One cell of a lane keeps only so many entries: those with the lowest ids. That bounds a flood, and honest
nodes end with the same few whatever the order, so repair falls silent. Only the lowest has any effect."""
MAX_LANES = 16_384
"""In one game, where a node fills three to five. It bounds what free keys can put in players' memory."""
COMMIT_AFTER_S = 0.25  # For others' entries only: what a crash loses of those, repair brings back.


def lane_of(entry: Entry) -> int:
    return lane_key(entry.anchor.game, entry.type, entry.author, ENTRY_TYPES[entry.type].lane(entry))


def _cell_of(entry: Entry) -> tuple[int, int]:
    cell_ms = ENTRY_TYPES[entry.type].cell_ms
    start = entry.time - entry.time % cell_ms
    return start << TIME_SHIFT, (start + cell_ms) << TIME_SHIFT


def _keys_of(entry: Entry, lane: int) -> list[int]:
    game, tag = game_of(entry), ENTRY_TYPES[entry.type].tag
    keys = [game_key(game), anchor_key(entry.anchor), lane]
    return [*keys, tag_key(game, tag(entry))] if tag else keys


class Replica:
    def __init__(
        self, store: Store, now: Callable[[], int], check_signature: Callable[[Entry], None]
    ) -> None:
        self.store = store
        self._now = now
        self._check_signature = check_signature
        self.on_entry: Callable[[Entry], None] = lambda entry: None
        self.rejected: Counter[str] = Counter()
        self._seen: Recent[bytes, None] = Recent(4096)
        self._named: Recent[bytes, Entry] = Recent(2048)
        self._waiting: dict[bytes, dict[bytes, Entry]] = {}
        self._waiting_count = 0
        self._commit_timer: asyncio.TimerHandle | None = None
        self._disk_failing = False
        self._quota = Quota(store.games())

    @property
    def waiting(self) -> int:
        return self._waiting_count

    def get(self, wanted: bytes) -> Entry | None:
        if (entry := self._named.get(wanted)) is None and (raw := self.store.raw(wanted)):
            entry = self._named.put(wanted, self.load(raw))
        return entry

    def load(self, raw: bytes) -> Entry:
        """An entry from the store, with its content."""
        entry = parse(raw)
        validate(entry, self.get)
        return entry

    def query(self, key: int, low: int = 0, high: int = END, newest: int = -1) -> list[Entry]:
        return [self.load(raw) for _, _, raw in reversed(self.store.rows(key, low, high, newest).fetchall())]

    def add_own(self, raw: bytes) -> Entry:
        """Store an entry signed here, safe from a crash by the time this returns."""
        try:
            entry = self.load(raw)
            if self.store.has(entry.id):
                return entry
            self._store(entry, lane_of(entry))
            self.store.commit()
        except (Invalid, Waiting) as error:
            raise Refusal("BadRequest", f"The entry would not be valid: {error}.") from error
        except sqlite3.Error as error:
            raise Refusal("StorageFailed", self._lose_uncommitted(error)) from error
        self._disk_failing = False
        return entry

    def receive(self, raws: Iterable[bytes]) -> list[bytes]:
        """Take in others' entries. Returns the ids of those that they name and this node lacks."""
        missing: list[bytes] = []
        try:
            for raw in raws:
                if (found := entry_id(raw)) in self._seen or self.store.has(found):
                    continue
                try:
                    entry = parse(raw)
                    self._check_signature(entry)
                except Invalid as reason:
                    self._reject(reason)
                else:
                    self._admit(entry, missing)
        except sqlite3.Error as error:
            self._lose_uncommitted(error)
        return missing

    def keep(self, game: bytes) -> None:
        """Exempt a game from the quota and the expiry."""
        if game not in self._quota.own:
            self._quota.own.add(game)
            try:
                self.store.keep(game)
                self.store.commit()
            except sqlite3.Error as error:
                self._lose_uncommitted(error)

    def sweep(self) -> None:
        """Drop the games held for others that the quota no longer covers."""
        self.commit()
        if doomed := self._quota.sweep(self.store.games(), self._now()):
            try:
                self.store.delete(doomed)
            except sqlite3.Error as error:
                self._lose_uncommitted(error)
            self._seen.clear()
            self._named.clear()

    def commit(self) -> None:
        if self._commit_timer:
            self._commit_timer.cancel()
            self._commit_timer = None
        try:
            self.store.commit()
        except sqlite3.Error as error:
            self._lose_uncommitted(error)

    def abandon(self) -> None:
        """Stop as a crash would."""
        if self._commit_timer:
            self._commit_timer.cancel()
        self.store.rollback()

    def _admit(self, entry: Entry, missing: list[bytes]) -> None:
        try:
            if entry.type not in ENTRY_TYPES:
                raise Invalid("unknown type")
            lane = lane_of(entry)
            crowded = self._check_room(entry, lane)
            validate(entry, self.get)
        except Invalid as reason:
            self._reject(reason)
            return
        except Waiting as waiting:
            self._wait(entry, waiting.entry_id)
            missing.append(waiting.entry_id)
            return
        self._store(entry, lane)
        if crowded:
            self._thin_out(entry, lane)
        if self._commit_timer is None:
            self._commit_timer = asyncio.get_running_loop().call_later(COMMIT_AFTER_S, self.commit)
        self.on_entry(entry)
        if released := self._waiting.pop(entry.id, None):
            self._waiting_count -= len(released)
            for waiter in released.values():
                if not self.store.has(waiter.id):
                    self._admit(waiter, missing)

    def _check_room(self, entry: Entry, lane: int) -> bool:
        """Raises Invalid if the entry may not be stored. True if it will push another out of its cell."""
        now, game, entry_type = self._now(), game_of(entry), ENTRY_TYPES[entry.type]
        if entry.time > now + CLOCK_SLACK_MS:
            raise Invalid("too far in the future")
        self._quota.check(game, now)
        if entry_type.keeps_heads and self.store.lanes_besides(game, lane) >= MAX_LANES:
            raise Invalid("too many players")
        cell = self.store.links(lane, *_cell_of(entry))
        if len(cell) < MAX_PER_CELL:
            return False
        last_kept = sorted(short for _, short in cell)[MAX_PER_CELL - 1]
        if short_id(entry.id) > last_kept and not (entry.id in self._waiting and entry_type.named):
            raise Invalid("flood")
        return True

    def _thin_out(self, entry: Entry, lane: int) -> None:
        self.rejected["flood"] += 1
        for _, _, raw in sorted(self.store.rows(lane, *_cell_of(entry)), key=lambda row: row[1])[
            MAX_PER_CELL:
        ]:
            excess = self.load(raw)
            keys, named = _keys_of(excess, lane), ENTRY_TYPES[excess.type].named
            # It leaves what repair compares, but a flood must not erase what its author once attested.
            self.store.unlink(excess, keys[:2] if named else keys, delete=not named)

    def _store(self, entry: Entry, lane: int) -> None:
        entry_type = ENTRY_TYPES[entry.type]
        head_lane = (lane, entry_type.cell_ms) if entry_type.keeps_heads else None
        self.store.add(entry, _keys_of(entry, lane), head_lane)
        self._seen.put(entry.id, None)
        self._quota.charge(game_of(entry), len(entry.raw), self._now())

    def _wait(self, entry: Entry, named: bytes) -> None:
        waiters = self._waiting.setdefault(named, {})
        self._waiting_count += entry.id not in waiters
        waiters[entry.id] = entry
        while self._waiting_count > MAX_WAITING:
            dropped = len(self._waiting.pop(next(iter(self._waiting))))
            self._waiting_count -= dropped
            self.rejected["waited too long"] += dropped

    def _reject(self, reason: Invalid) -> None:
        self.rejected[str(reason)] += 1
        if str(reason) == "newer format" and self.rejected["newer format"] == 1:
            log.warning("A peer sent an entry of a newer format; upgrade Panoptipong to play with it.")

    def _lose_uncommitted(self, error: sqlite3.Error) -> str:
        self.store.rollback()
        self._seen.clear()
        self._named.clear()
        message = str(store_problem(self.store.path, error))
        if not self._disk_failing:
            self._disk_failing = True
            log.error(message)
        return message
