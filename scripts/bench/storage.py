"""The store: its size, deleting a long game while the node plays, and migrating one of format 1."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from node.archive.stored_games import stored_games
from node.storage.folder import DataFolder
from scripts.bench.figures import Figure
from scripts.bench.folders import history
from scripts.bench.history import write_history
from scripts.bench.release import RELEASE, unpacked_release
from scripts.bench.width.session import Session, Timing
from scripts.nodes import ROOT, NodeProcess
from ui.commands.common import run_async

PLAYERS = 2, 8, 50
VOTES, MANY_VOTES = 100_000, 1_000_000
HOUR_MS = 3_600_000


def _store_bytes(folder: Path) -> int:
    return sum(store.stat().st_size for store in DataFolder(folder).stores())


def _size(folder: Path, players: int) -> Figure:
    played = write_history(folder, VOTES, authors=players, start_ms=0)
    size = _store_bytes(folder)
    value = f"{size / played.entries:.0f} bytes, {size / played.ended_ms * HOUR_MS / 1e6:.1f} MB"
    return Figure(f"{players} players: disk for each entry, and for an hour", value)


async def _deleting(scratch: Path) -> Timing:
    async with AsyncExitStack() as stack:
        session = Session(scratch, stack, None)
        (long_game,) = stored_games(DataFolder(history(MANY_VOTES)))
        node = await session.node("--rules", "classic", like=history(MANY_VOTES))  # That founds another game.
        os.sync()  # Or the copy's writing would be charged to the deletion.
        await session.time("delete", node.command("delete", long_game.stored.id.hex()), calls=1)
        return session.timings["delete"][0]


def _written_by_release() -> Path | None:
    folder = ROOT / "build" / f"history-{MANY_VOTES}-{RELEASE}"
    with unpacked_release() as release:
        if release and not DataFolder(folder).last_store():
            shutil.rmtree(folder, ignore_errors=True)
            command = sys.executable, "-m", "scripts.bench.history", str(folder), str(MANY_VOTES)
            subprocess.run(command, cwd=release, check=True, stdout=subprocess.DEVNULL)
        return release and folder


def _migrating(folder: Path) -> str:
    os.sync()
    before, started = _store_bytes(folder), monotonic()
    with NodeProcess(folder) as node:
        node.call("register")
        playing_s = monotonic() - started
        node.call("getMatches")
        listed_s = monotonic() - started
    sizes = f"{before / 1e6:.0f} MB to {_store_bytes(folder) / 1e6:.0f} MB"
    return f"{playing_s:.0f} s to a seat, {listed_s:.0f} s to its results; {sizes}"


def measure() -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        for players in PLAYERS:
            yield _size(Path(scratch, str(players)), players)
        took_ms, _, stall_ms = run_async(_deleting(Path(scratch)))
        what = f"`delete` of {MANY_VOTES:,} votes while bots play, and the longest stall"
        yield Figure(what, f"{took_ms / 1000:.2f} s, {stall_ms:.0f} ms")
        old = _written_by_release()
        value = _migrating(shutil.copytree(old, Path(scratch, "old"))) if old else "not run: it needs git"
        yield Figure(f"The first start on {MANY_VOTES:,} votes that {RELEASE} stored", value)
