"""Data folders with long pasts. Each is made once, and kept in build/."""

import asyncio
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import wraps
from pathlib import Path
from random import Random

from nacl.signing import SigningKey

from crdt.entry import Anchor, sign
from crdt.pong.rules import rules_from_settings
from node.admission.credentials import ticket
from node.storage.folder import DataFolder
from node.storage.replica import Replica
from node.storage.store import Store
from scripts.bench.history import write_history
from scripts.nodes import ROOT
from zomes.anchors import DIRECTORY, LISTING
from zomes.api.game import OWNER
from zomes.chat import LINE, chat_anchor
from zomes.network.member import MEMBER, MEMBERS

SUDDEN_DEATH = rules_from_settings({"points": 1, "v_ball": 6, "paddle_height": 2})
VOTES_IN_SUDDEN_DEATH = 11
"""About how many a match of eight takes."""
MINUTE_MS = 60_000
WORDS = "up", "down", "now", "wait", "nice", "oh no", "come on", "what a save", "¡vamos!", "加油", "🏓"


def _kept(write: Callable[[Path, int], object]) -> Callable[[int], Path]:
    @wraps(write)
    def folder(size: int) -> Path:
        path = ROOT / "build" / f"{write.__name__}-{size}"
        if not path.exists():
            shutil.rmtree(draft := path.with_suffix(".draft"), ignore_errors=True)
            write(draft, size)
            draft.rename(path)
        return path

    return folder


def add_entries(folder: Path, raws: Iterable[bytes]) -> None:
    async def receive() -> None:  # A replica sets its commit timer on the running loop.
        with closing(Store(DataFolder(folder).last_store())) as store:
            replica = Replica(store, int, lambda entry: None)  # Signed just now.
            for number, raw in enumerate(raws):
                replica.receive([raw])
                if number % 2000 == 0:
                    replica.commit()
            replica.commit(store.pack_all)
            if replica.rejected:
                raise RuntimeError(f"Some entries were not stored: {dict(replica.rejected)}")

    asyncio.run(receive())


def _lately(count: int, spacing_ms: int) -> range:
    now = time.time_ns() // 10**6
    return range(now - count * spacing_ms, now, spacing_ms)


@_kept
def history(folder: Path, votes: int) -> None:
    write_history(folder, votes)


@_kept
def matches(folder: Path, count: int) -> None:
    """About so many, among eight nodes that each sign every result."""
    write_history(
        folder, count * VOTES_IN_SUDDEN_DEATH, rules=SUDDEN_DEATH, start_ms=_lately(count, 10_000)[0]
    )


@_kept
def games(folder: Path, count: int) -> None:
    """Each with a few matches."""
    for start_ms in _lately(count, 10 * MINUTE_MS):
        write_history(folder, 30, rules=SUDDEN_DEATH, authors=4, start_ms=start_ms)


@_kept
def members(folder: Path, count: int) -> None:
    secret, random = write_history(folder, 1000).secret, Random(0)

    def signed_in(time_ms: int) -> bytes:
        key = SigningKey(random.randbytes(32))
        body = [ticket(secret, bytes(key.verify_key)), " ".join(random.sample(WORDS, 2))]
        return sign(key, MEMBERS, time_ms, MEMBER.name, body)

    add_entries(folder, map(signed_in, _lately(count, MINUTE_MS)))


@_kept
def chat(folder: Path, lines: int) -> None:
    """With an anchor of the type "tags" for every ten lines."""
    game, random = write_history(folder, 1000).game, Random(0)
    keys = [SigningKey(random.randbytes(32)) for _ in range(20)]

    def entries() -> Iterator[bytes]:
        for number, time_ms in enumerate(_lately(lines, 700)):
            key, words = random.choice(keys), random.choices(WORDS, k=random.randint(1, 20))
            yield sign(key, chat_anchor(game), time_ms, LINE.name, [words[0], None, " ".join(words), OWNER])
            if number % 10 == 0:
                yield sign(key, Anchor(game, DIRECTORY, "tags"), time_ms, LISTING.name, f"tag {number}")

    add_entries(folder, entries())
