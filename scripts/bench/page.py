"""The pages in headless Chromium, with a crowd playing."""

import shutil
from collections.abc import Iterator
from itertools import pairwise

from playwright.async_api import Page, async_playwright

from scripts.bench.crowd import host
from scripts.bench.figures import Figure
from scripts.nodes import NodeProcess
from scripts.run import BROWSERS
from ui.commands.common import run_async
from ui.rehearsal.crowd import Crowd
from ui.rehearsal.guest import Entrance
from ui.web.server.capacity import make_room

PLAYERS = 5000
FRAMES = 600
PRESSES = 20
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

FRAME_TIMES = f"""async () => {{
  const times = [];
  while (times.length < {FRAMES}) times.push(await new Promise(requestAnimationFrame));
  return times;
}}"""
SHOWN_NEXT_FRAME = """async (type) => {
  dispatchEvent(new KeyboardEvent(type, { code: "ArrowUp" }));
  await new Promise(requestAnimationFrame);
  return document.querySelector("#up").getAttribute("aria-pressed") === String(type === "keydown");
}"""


async def _frame_rate(page: Page) -> str:
    times: list[float] = await page.evaluate(FRAME_TIMES)
    late = sum(after - before > 25 for before, after in pairwise(times))
    return f"{1000 * (FRAMES - 1) / (times[-1] - times[0]):.1f} frames/s, {late} of {FRAMES} late"


async def _watch(node: NodeProcess, browser_path: str) -> list[Figure]:
    assert node.crowd_url
    async with Entrance.scan(node.crowd_url) as entrance:
        crowd = Crowd(entrance.seat)
        with crowd.playing():
            await crowd.gather(PLAYERS)
            return await _look(node, browser_path)


async def _look(node: NodeProcess, browser_path: str) -> list[Figure]:
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=browser_path, args=QUIET)
        page = await browser.new_page(viewport={"width": 1280, "height": 720})
        await page.goto(f"{node.url}/game/{node.game}/screen")
        projector = await _frame_rate(page)
        await page.goto(f"{node.url}/game/{node.game}")
        await page.fill("[name=name]", "Host")
        await page.keyboard.press("Enter")
        await page.wait_for_selector("#up:enabled")
        playing = await _frame_rate(page)
        shown = [
            await page.evaluate(SHOWN_NEXT_FRAME, kind) for kind in ["keydown", "keyup"] * (PRESSES // 2)
        ]
    return [
        Figure(f"Projector, {PLAYERS:,} players", projector),
        Figure(f"Play page, {PLAYERS:,} players", playing),
        Figure("Own key shown in the next frame", f"{sum(shown)} of {PRESSES}"),
    ]


def measure() -> Iterator[Figure]:
    if not (browser := next(filter(None, map(shutil.which, BROWSERS)), None)):
        yield Figure("Pages", "not run: Chromium is not on the PATH")
        return
    make_room()
    with host() as node:
        yield from run_async(_watch(node, browser))
