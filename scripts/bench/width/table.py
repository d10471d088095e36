"""Runs groups of features at both their sizes, and prints a row of Markdown for each."""

import shutil
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from playwright.async_api import Page, async_playwright

from scripts.bench.page import QUIET
from scripts.bench.width import live, stored
from scripts.bench.width.heartbeat import SHORTEST_NOTED_S
from scripts.bench.width.session import Session, Timing
from scripts.run import BROWSERS
from ui.commands.common import run_async

HEADING = """\
| Milliseconds | First call | Again | Longest stall | At ten times: first | Again | Stall |
|---|--:|--:|--:|--:|--:|--:|"""


class Group(NamedTuple):
    run: Callable[[Session, int], Awaitable[None]]
    usual: int
    unit: str


GROUPS = {
    "votes": Group(stored.votes, 100_000, "votes"),
    "matches": Group(stored.matches, 500, "finished matches"),
    "games": Group(stored.games, 50, "games"),
    "members": Group(stored.members, 100, "members"),
    "chat": Group(stored.chat, 5000, "lines of chat"),
    "seats": Group(live.seats, 1200, "phones playing"),
    "scripts": Group(live.scripts, 3, "scripts, with five bots each"),
    "commands": Group(live.commands, 10, "simulated seconds"),
}


def print_table(names: Iterable[str] = GROUPS, *, each: bool = False) -> None:
    run_async(_print_table([GROUPS[name] for name in names], each))


async def _print_table(groups: Iterable[Group], each: bool) -> None:
    print(HEADING)
    async with _page() as page:
        for group in groups:
            sizes = group.usual, 10 * group.usual
            (usual, stall), (tenfold, its_stall) = [await _run(group, size, page) for size in sizes]
            title = f"**{sizes[0]:,} and {sizes[1]:,} {group.unit}**, from start to end"
            print(f"| {title} | | | {_shown(stall)} | | | {_shown(its_stall)} |")
            for row, small in usual.items():
                pairs = [([a], [b]) for a, b in zip(small, tenfold[row], strict=True)]
                for left, right in pairs if each else [(small, tenfold[row])]:
                    print(f"| {row} | {_cells(left)} | {_cells(right)} |", flush=True)


@asynccontextmanager
async def _page() -> AsyncIterator[Page | None]:
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    async with async_playwright() as playwright:
        yield (
            await (await playwright.chromium.launch(executable_path=path, args=QUIET)).new_page()
            if path
            else None
        )


async def _run(group: Group, size: int, page: Page | None) -> tuple[dict[str, list[Timing]], float | None]:
    async with AsyncExitStack() as stack:
        session = Session(Path(stack.enter_context(TemporaryDirectory())), stack, page)
        await group.run(session, size)
        return session.timings, session.stall_ms()


def _cells(timings: list[Timing]) -> str:
    columns = zip(*timings, strict=True)
    return " | ".join(
        _shown(max((ms for ms in column if ms is not None), default=None)) for column in columns
    )


def _shown(ms: float | None) -> str:
    if ms is None:
        return ""
    return f"<{1000 * SHORTEST_NOTED_S:.0f}" if ms == 0 else f"{ms:.1f}" if ms < 10 else f"{ms:,.0f}"
