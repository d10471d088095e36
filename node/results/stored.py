"""Keeps the finished matches that were asked for in memory, and reads only what is new when asked again."""

import asyncio
import sys
from contextlib import suppress

from crdt.pong.rules import Rules
from node.errors import Problem
from node.results.book import ResultBook
from node.results.format_1 import sign_results
from node.runner.signing import Signer
from node.storage.replica import Replica
from zomes.api.errors import Refusal
from zomes.api.keys import tag_key
from zomes.api.results import FinishedMatch
from zomes.lobby.founding import Founding
from zomes.voting.result import RESULT, Signature, result_tag


class _GameResults:
    def __init__(self, replica: Replica, game: bytes, rules: Rules) -> None:
        self._replica, self._game = replica, game
        self._book = ResultBook(game, rules)
        self._read_seq = 0
        self._one_at_a_time = asyncio.Lock()

    async def matches(self) -> list[FinishedMatch]:
        replica, store = self._replica, self._replica.store
        async with self._one_at_a_time:
            last_seq = store.last_seq
            for page in store.arrived_after(self._game, RESULT.name, self._read_seq, sys.maxsize):
                replica.commit()  # What has been listed must survive a crash.
                self._enter([replica.load(raw).content for raw in page])
                await asyncio.sleep(0)
            self._read_seq = last_seq
        return self._book.matches()

    def _enter(self, signatures: list[Signature]) -> None:
        """A match that is in the book already has other signatures, which are read again."""
        again = {s.mark.id: result_tag(s.mark) for s in signatures if s.mark.id in self._book}
        signatures = [signature for signature in signatures if signature.mark.id not in again]
        for tag in again.values():
            signatures += [entry.content for entry in self._replica.query(tag_key(self._game, tag))]
        self._book.enter(signatures)


class StoredResults:
    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._games: dict[bytes, _GameResults] = {}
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
            self._games.pop(game, None)
            return []
        if game not in self._games:
            self._games[game] = _GameResults(self._replica, game, founding.content.rules)
        removed = self._replica.is_removed
        return [match for match in await self._games[game].matches() if not all(map(removed, match.signers))]
