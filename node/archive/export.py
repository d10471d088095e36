"""Writes a stored game to a file. The store is only read, so its node may be running."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from heapq import merge
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple

from crdt.entry import entry_id
from node.admission.stewardship import STEWARDSHIP, Stewardship
from node.archive import file
from node.archive.fetch import Gap, fetch_history, gaps, known_addresses, visitor
from node.errors import Problem
from node.files import replacing
from node.storage.replica import COMMIT_AFTER_S
from node.storage.store import Store, opened
from node.world import World
from zomes.api.keys import game_key
from zomes.lobby.founding import FOUNDING
from zomes.voting.votes import VOTE

REPORT_EVERY_S = 0.2
REPORT_EVERY_ENTRIES = 4096

ExportProgress = Callable[[str, int, int | None], None]
"""Told what is being done, how many entries of it are, and of how many if that is known."""


class Exported(NamedTuple):
    entries: int
    fetched: int
    peers: int | None
    """How many gave all they have; None if there was nobody to ask."""
    gaps: list[Gap]


async def export(
    store_path: Path, game: bytes, out: Path, progress: ExportProgress, *, offline: bool = False
) -> Exported:
    running = store_path.with_name(f"{store_path.name}-wal").exists()
    with ExitStack() as stack:
        draft = stack.enter_context(replacing(out))
        store = stack.enter_context(opened(store_path))
        moment = World().wall_ms() + store.setting("clock offset", 0)
        if running:  # What the node showed a moment ago may not be committed yet.
            await asyncio.sleep(COMMIT_AFTER_S * 1.2)
        store.freeze()
        held, peers = store.count(game_key(game)), None
        if not offline and known_addresses(store):
            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="panoptipong-")))
            copy = stack.enter_context(closing(Store(scratch / "copy.sqlite")))
            if (peers := await _fetch(store, copy, game, progress)) or copy.count(game_key(game)):
                store = copy
        entries = write_game(store, game, moment, draft, progress)
        return Exported(entries, store.count(game_key(game)) - held, peers, gaps(store, game, lambda: moment))


def write_game(store: Store, game: bytes, moment: int, out: BinaryIO, progress: ExportProgress) -> int:
    """Gives the number of entries."""
    founding, total, done = store.raw(game), store.count(game_key(game)), 1
    if founding is None:
        raise Problem("No peer has sent this game yet. Export it once its node has been online with one.")

    def in_order(rows: Iterable[tuple[int, bytes]]) -> Iterator[bytes]:
        nonlocal done
        for _, same_time in groupby(rows, itemgetter(0)):
            raws = [raw for _, raw in same_time]
            for raw in sorted(raws, key=entry_id) if len(raws) > 1 else raws:
                if (done := done + 1) % REPORT_EVERY_ENTRIES == 0:
                    progress("Writing", done, total)
                yield raw

    others = sorted(store.types(game) - {FOUNDING.name, VOTE.name})
    records = merge(*(store.by_time(game, kind) for kind in others), key=itemgetter(0))
    file.write(
        out,
        file.Header(moment, founding, *_stewards_and_removed(store, game)),
        in_order(records),
        in_order(store.by_time(game, VOTE.name)),
    )
    return done


def _stewards_and_removed(store: Store, game: bytes) -> list[tuple[bytes, ...]]:
    if not (store.setting(STEWARDSHIP) and (secret := store.setting("secret"))):
        return []
    authority = Stewardship(b"", secret, store).authority
    removed = [key for key in authority.removed if store.heads_of(game, key)]
    return [tuple(sorted(keys)[: file.MAX_LISTED_KEYS]) for keys in (authority.stewards, removed)]


async def _fetch(store: Store, copy: Store, game: bytes, progress: ExportProgress) -> int:
    """If any peer answers, fill `copy` with the store's entries and the rest of the game's."""
    copy.set_setting(STEWARDSHIP, store.setting(STEWARDSHIP))  # The visitor needs the invite's password.
    async with visitor(store.setting("secret"), known_addresses(store), copy) as node:
        if not node.bootstrap.peers():
            return 0
        node.replica.commit()
        store.copy_to(copy)
        node.replica.keep(game)
        held, fetching = (
            copy.count(game_key(game)),
            node.tasks.spawn(fetch_history(node.network, node.replica, node.tasks, game)),
        )
        while not fetching.done():
            await asyncio.wait([fetching], timeout=REPORT_EVERY_S)
            progress("Fetching", copy.count(game_key(game)) - held, None)
        return fetching.result()
