"""The one door into the store: every entry, this node's own too, is checked here."""

import asyncio
import logging
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

from crdt.codec import Invalid
from crdt.entry import Entry, parse
from node.errors import DamagedStore, Problem
from node.rate_limit import RateLimit
from node.storage import deletion
from node.storage.filing import filing_of, lane_filing, out_of_repair, tagged
from node.storage.positions import END, position, short_id
from node.storage.quota import Quota
from node.storage.store import Store, store_problem
from zomes.api.errors import Refusal
from zomes.api.keys import game_key
from zomes.api.network import NETWORK
from zomes.api.schema import Lookup, Rate, Waiting
from zomes.registry import ENTRY_TYPES, validate

log = logging.getLogger(__name__)

MAX_WAITING = 4096
MAX_NAMED = 4096
RECOVERED_AFTER_S = 1.0
BULK = 16  # Fewer signatures than this are not worth waking another thread.
UNPACKED_PER_S = 2
"""To push out an old entry, its whole block is written again. Repair brings back what must wait for that."""
COMMIT_AFTER_S = 0.25  # What a crash loses of others' entries, repair brings back.


class Replica:
    def __init__(
        self, store: Store, now: Callable[[], int], check_signature: Callable[[Entry], None]
    ) -> None:
        self.store = store
        self._now = now
        self._check_signature = check_signature
        self.parse: Callable[[bytes], Entry] = parse
        self.validate: Callable[[Entry, Lookup], None] = validate
        self.on_entry: Callable[[Entry], None] = lambda entry: None
        self.well_signed: Callable[[list[Entry]], set[bytes]] = lambda entries: set()
        """Checks many signatures at once. Any that it does not vouch for are checked singly."""
        self.is_removed: Callable[[bytes], bool] = lambda author: False
        self.is_steward: Callable[[bytes], bool] = lambda author: False
        self.rejected: Counter[str] = Counter()
        self._named: dict[bytes, Entry] = {}
        self._waiting: dict[bytes, dict[bytes, Entry]] = {}
        self._waiting_count = 0
        self._commit_timer: asyncio.TimerHandle | None = None
        self._unpacking = RateLimit(UNPACKED_PER_S, UNPACKED_PER_S)
        self._deleting = asyncio.Lock()
        self._failed_at: float | None = None  # Until a write succeeds again.
        self._quota = Quota(store.games(), store.count(game_key(NETWORK)))
        store.on_failure = self._lose_uncommitted

    @property
    def waiting(self) -> int:
        return self._waiting_count

    @property
    def disk_failing(self) -> bool:
        return self._failed_at is not None

    def counts(self, entry: Entry) -> bool:
        """A removed key's entries are void, but kept: replays need them, and repair must fall silent."""
        return not self.is_removed(entry.author) or ENTRY_TYPES[entry.type].outlasts_author

    def get(self, wanted: bytes) -> Entry | None:
        if (entry := self._named.get(wanted)) is None and (raw := self.store.raw(wanted)):
            if len(self._named) >= MAX_NAMED:
                self._named.clear()
            entry = self._named[wanted] = self.load(raw)
        return entry

    def load(self, raw: bytes) -> Entry:
        """An entry from the store, with its content."""
        entry = self.parse(raw)
        self.validate(entry, self.get)
        return entry

    def query(self, key: int, low: int = 0, high: int = END, newest: int = -1) -> list[Entry]:
        """Oldest first, without those of unknown types."""
        found = [self.load(raw) for _, _, raw in reversed(self.store.rows(key, low, high, newest))]
        return [entry for entry in found if entry.content is not None]

    def add_own(self, raw: bytes) -> Entry:
        """Store an entry signed here, safe from a crash by the time this returns."""
        try:
            entry = self.load(raw)
            filing, rate = lane_filing(entry)
            if not self.store.vacant(filing.lane, *rate.span_of(entry.time)) and self.store.holds(entry):
                return entry
            self._check_own_rate(entry, filing.lane)
            self.store.add(entry, tagged(filing, entry))
            self.store.save()
        except (Invalid, Waiting) as error:
            raise Refusal("BadRequest", f"The entry would not be valid: {error}.") from error
        except sqlite3.Error as error:
            raise Refusal("StorageFailed", self._lose_uncommitted(error)) from error
        self._commit_soon()
        self._note_written()
        self._quota.charge(entry.game, len(raw))
        return entry

    def receive(self, raws: Iterable[bytes]) -> list[bytes]:
        """Take in others' entries. Returns the ids of those that they name and this node lacks."""
        missing: list[bytes] = []
        entries = []
        for raw in raws:
            try:
                entries.append(self.parse(raw))
            except Invalid as reason:
                self._reject(reason)
        try:
            signed = self.well_signed([*filter(self._is_new, entries)]) if len(entries) >= BULK else ()
            for entry in entries:
                self._try_to_admit(entry, missing, signed=entry.raw in signed)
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

    async def sweep(self) -> None:
        """Pack what has lain loose since the last sweep, and drop the held games that no longer fit."""
        self.commit(self.store.pack_idle)
        with suppress(Problem):
            await self.delete(self._quota.sweep(self.store.games(), self._now()))

    async def delete(self, games: Collection[bytes]) -> None:
        """They are gone at once. Their space is then freed in steps, with play in between. Raises Problem."""
        try:
            for game in games:
                self.store.delete(game)
                self._named.clear()
                self._quota.forget(game)
            async with self._deleting:
                await deletion.free_space(self.store)
        except sqlite3.Error as error:
            raise Problem(self._lose_uncommitted(error)) from error

    def commit(self, pack: Callable[[], None] = lambda: None) -> None:
        if self._commit_timer:
            self._commit_timer.cancel()
            self._commit_timer = None
        try:
            pack()
            if self.store.commit():
                self._note_written()
        except sqlite3.Error as error:
            self._lose_uncommitted(error)

    def abandon(self) -> None:
        """Stop as a crash would."""
        if self._commit_timer:
            self._commit_timer.cancel()
        self.store.rollback()

    def _check_own_rate(self, entry: Entry, lane: int) -> None:
        if rate := ENTRY_TYPES[entry.type].rate:
            start, end = rate.span_of(entry.time)
            if self.store.fingerprint(lane, position(start), position(end)).entries >= rate.most:
                seconds = -((entry.time - end) // 1000)
                wait = f"{seconds} s" if seconds < 120 else f"{-(-seconds // 60)} minutes"
                raise Refusal(
                    "RateLimited", f"A node may sign {rate.most:,} {rate.what}. Try again in {wait}."
                )

    def _is_new(self, entry: Entry) -> bool:
        filing, rate = lane_filing(entry)
        return self.store.vacant(filing.lane, *rate.span_of(entry.time))

    def _try_to_admit(self, entry: Entry, missing: list[bytes], *, signed: bool) -> None:
        try:
            self._admit(entry, missing, signed=signed)
        except Invalid as reason:
            self._reject(reason)

    def _admit(self, entry: Entry, missing: list[bytes], *, signed: bool) -> None:
        """`signed` if its signature has been checked already. Raises Invalid."""
        store, (filing, rate) = self.store, lane_filing(entry)
        since_ms, until_ms = rate.span_of(entry.time)
        alone = store.vacant(filing.lane, since_ms, until_ms)
        if not alone and store.holds(entry):
            return
        if not signed:
            self._check_signature(entry)
        self._quota.check(entry.game, self._now())
        crowded = not alone and self._crowds_out(entry, filing.lane, rate)
        try:
            self.validate(entry, self.get)
        except Waiting as waiting:
            self._wait(entry, waiting.entry_id)
            missing.append(waiting.entry_id)
            return
        store.add(entry, tagged(filing, entry))
        self._quota.charge(entry.game, len(entry.raw))
        if crowded:
            self._thin_out(entry, filing.lane, rate)
        self._commit_soon()
        self.on_entry(entry)
        if released := self._waiting.pop(entry.id, None):
            self._waiting_count -= len(released)
            for waiter in released.values():
                self._try_to_admit(waiter, missing, signed=True)

    def _crowds_out(self, entry: Entry, lane: int, rate: Rate) -> bool:
        """True if the entry will push another out of its cell. Raises Invalid if it is the one too many."""
        most, (low, high) = rate.most, map(position, rate.span_of(entry.time))
        if self.store.fingerprint(lane, low, high).entries < most:
            return False
        last_kept = sorted(short for _, short in self.store.links(lane, low, high))[most - 1]
        if short_id(entry.id) > last_kept and not (
            entry.id in self._waiting and ENTRY_TYPES[entry.type].named
        ):
            raise Invalid("flood")
        if self.store.is_packed(lane, low, high) and not self._unpacking.take(
            asyncio.get_running_loop().time()
        ):
            raise Invalid("flood")
        return True

    def _thin_out(self, entry: Entry, lane: int, rate: Rate) -> None:
        self.rejected["flood"] += 1
        cell = sorted(self.store.rows(lane, *map(position, rate.span_of(entry.time))), key=lambda row: row[1])
        for _, _, raw in cell[rate.most :]:
            excess = self.load(raw)
            self.store.remove(excess)
            if ENTRY_TYPES[excess.type].named:  # A flood must not erase what its author once attested.
                self.store.add(excess, out_of_repair(filing_of(excess)))

    def _commit_soon(self) -> None:
        if self._commit_timer is None:
            self._commit_timer = asyncio.get_running_loop().call_later(COMMIT_AFTER_S, self.commit)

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

    def _note_written(self) -> None:
        """A small write may fit where the next does not, so one success is not yet a recovery."""
        if self._failed_at and asyncio.get_running_loop().time() - self._failed_at > RECOVERED_AFTER_S:
            self._failed_at = None

    def _lose_uncommitted(self, error: sqlite3.Error) -> str:
        self.store.rollback()
        self._named.clear()
        message = str(problem := store_problem(self.store.path, error))
        if isinstance(problem, DamagedStore):
            asyncio.get_running_loop().call_exception_handler({"message": message, "exception": problem})
        elif not self.disk_failing:
            log.error(message)
        self._failed_at = asyncio.get_running_loop().time()
        return message
