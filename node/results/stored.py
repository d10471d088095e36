"""Keeps the finished matches of a few games in memory, and reads only what is new when asked again."""

import asyncio
from contextlib import suppress

from cachetools import LRUCache

from crdt.pong.rules import Rules
from node.errors import Problem
from node.results.book import ResultBook
from node.results.format_1 import sign_results
from node.runner.signing import Signer
from node.storage.lists import PAGE_ROWS, Fingerprint
from node.storage.replica import Replica
from zomes.api.errors import Refusal
from zomes.api.keys import anchor_key
from zomes.api.results import FinishedMatch
from zomes.lobby.founding import Founding
from zomes.voting.result import results_anchor

GAMES_KEPT = 64


class _ReadSoFar:
    def __init__(self, game: bytes, rules: Rules) -> None:
        self.book = ResultBook(game, rules)
        self.links: set[tuple[int, int]] = set()
        self.fingerprint = Fingerprint(0, 0)


class StoredResults:
    def __init__(self, replica: Replica) -> None:
        self._replica, self._store = replica, replica.store
        self._read: LRUCache[bytes, _ReadSoFar] = LRUCache(GAMES_KEPT)
        self._complete = asyncio.Event()

    async def complete(self, signer: Signer) -> None:
        """Give the matches that format 1 left their results. Until then, nothing is listed."""
        with suppress(
            Problem, Refusal
        ):  # The replica reports a failing disk, and the next start tries again.
            await sign_results(self._replica, signer)
        self._complete.set()

    async def finished(self, game: bytes) -> list[FinishedMatch]:
        """Newest first."""
        await self._complete.wait()
        founding = self._replica.get(game)
        if founding is None or not isinstance(founding.content, Founding):
            return []
        read = self._read.setdefault(game, _ReadSoFar(game, founding.content.rules))
        key = anchor_key(results_anchor(game))
        if (fingerprint := self._store.fingerprint(key)) != read.fingerprint:
            self._replica.commit()  # What has been listed must survive a crash.
            unread = [link for link in self._store.links(key) if link not in read.links]
            for start in range(0, len(unread), PAGE_ROWS):
                page = [link for link in unread[start : start + PAGE_ROWS] if link not in read.links]
                entries = {e for pos, _ in page for e in self._replica.query(key, pos, pos + 1)}
                read.book.add(entry.content for entry in entries)
                read.links.update(page)
                await asyncio.sleep(0)
            read.fingerprint = fingerprint
        removed = self._replica.is_removed
        return [match for match in read.book.matches() if not all(map(removed, match.signers))]
