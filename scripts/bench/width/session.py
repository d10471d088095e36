"""What a group of features is timed with: nodes whose stalls are known, a browser, and a stopwatch."""

import asyncio
import os
import shutil
import sys
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median
from time import monotonic
from typing import NamedTuple

import aiohttp
from playwright.async_api import Page

import panoptipong
from scripts.bench.width.heartbeat import SHORTEST_NOTED_S, longest_stall_ms
from scripts.nodes import PANOPTIPONG, ROOT, NodeProcess

CALLS = 7
ENOUGH_S = 0.5
"""A call is not repeated once it has taken this long altogether."""
PATIENCE_S = 120

Work = Callable[[], Awaitable[object]]


class Timing(NamedTuple):
    first_ms: float
    again_ms: float | None
    """The median of the later calls."""
    stall_ms: float | None


class Watched:
    """A node, and ways to use it. Each gives work to be timed."""

    def __init__(self, node: NodeProcess, library: panoptipong.Client, http: aiohttp.ClientSession) -> None:
        self.process, self.library, self.http = node, library, http

    def get(self, path: str) -> Work:
        return lambda: self._request("GET", path, None)

    def post(self, path: str, **body: object) -> Work:
        return lambda: self._request("POST", path, body)

    def function(self, name: str, /, **arguments: object) -> Work:
        return self.post(f"/fn/{name}", **arguments)

    def command(self, *words: str) -> Work:
        return command(*words, "--data-dir", str(self.process.folder))

    def url(self, path: str) -> str:
        return self.process.url.rstrip("/") + path.format(game=f"/game/{self.library.game}")

    async def _request(self, method: str, path: str, body: object) -> None:
        async with self.http.request(method, self.url(path), json=body) as response:
            if (await response.read(), response.status)[1] >= 400:
                raise RuntimeError(f"{path} answered {await response.text()}")


def command(*words: str) -> Work:
    async def run() -> None:
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *PANOPTIPONG, *words, cwd=ROOT, stdout=pipe, stderr=pipe
        )
        _, complaint = await process.communicate()
        if process.returncode:
            raise RuntimeError(f"{words[0]} failed: {complaint.decode()}")

    return run


async def until(condition: Work) -> None:
    while not await condition():
        await asyncio.sleep(0.05)


class Session:
    def __init__(self, scratch: Path, stack: AsyncExitStack, page: Page | None) -> None:
        """Without a browser's page, the pages are left out."""
        self.scratch, self.stack, self._page = scratch, stack, page
        self.timings: dict[str, list[Timing]] = {}
        self._stall_files: dict[Path, float] = {}
        """Each node's, and when it was ready."""

    async def node(self, *arguments: str, like: Path | None = None, bots: int = 2) -> Watched:
        """Seated, with bots that keep play going. It starts on a copy of the folder that it is `like`."""
        folder = self.scratch / f"node{len(self._stall_files)}"
        if like:
            shutil.copytree(like, folder)
            os.sync()  # Or the node's first write would wait for the copy's.
        stalls = folder.with_suffix(".stalls")
        program = sys.executable, "-m", "scripts.bench.width.heartbeat", str(stalls)
        node = self.stack.enter_context(NodeProcess(folder, *arguments, program=program))
        self._stall_files[stalls] = monotonic()
        library = await self.stack.enter_async_context(panoptipong.connect(node.url))
        watched = Watched(node, library, await self.http())
        await library.join("Host")
        for _ in range(bots):
            await library.add_bot()
        return watched

    async def http(self) -> aiohttp.ClientSession:
        jar = aiohttp.CookieJar(unsafe=True)
        return await self.stack.enter_async_context(aiohttp.ClientSession(cookie_jar=jar))

    async def time(self, row: str, *works: Work, calls: int = CALLS) -> None:
        """Several calls can share a row, which then shows the worst of each figure."""
        for work in works:
            began, spans = monotonic(), list[float]()
            while len(spans) < calls and (len(spans) < 2 or monotonic() - began < ENOUGH_S):
                started = monotonic()
                await asyncio.wait_for(work(), PATIENCE_S)
                spans.append(1000 * (monotonic() - started))
            await asyncio.sleep(2 * SHORTEST_NOTED_S)  # For the beat that ends a stall.
            timing = Timing(spans[0], median(spans[1:]) if spans[1:] else None, self.stall_ms(began))
            self.timings.setdefault(row, []).append(timing)

    def stall_ms(self, since: float = 0) -> float | None:
        """The longest of any node."""
        stalls = (longest_stall_ms(file, max(since, ready)) for file, ready in self._stall_files.items())
        return max(stalls, default=None)

    async def time_page(self, row: str, url: str, shown: str, click: str = "") -> None:
        """From asking for a page until it has drawn the element `shown`."""
        if (page := self._page) is None:
            return

        async def load() -> None:
            await page.goto(url)
            if click:
                await page.dispatch_event(click, "click")
            await page.wait_for_function("shown => document.querySelector(shown)", arg=shown)
            await page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

        await self.time(row, load, calls=2)
        await page.goto("about:blank")
