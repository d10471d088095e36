"""Chromium, with pages that record their console errors."""

import os
import shutil

import pytest
from playwright.async_api import async_playwright

from scripts.run import BROWSERS
from tests.ui.harness import LOOPBACK, PATIENCE_S

INSECURE_NAME = "party.test"
"""A name for loopback that Chromium, unlike with localhost, does not treat as a secure context."""
FLAGS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-first-run", "--no-proxy-server"),
    f"--host-resolver-rules=MAP {INSECURE_NAME} {LOOPBACK}",
]
PHONE = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}
LAPTOP = {"viewport": {"width": 1280, "height": 720}}


def find_program(*names):
    """The first that is installed. Without any the test is skipped, but in CI it fails."""
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    give_up = pytest.fail if os.environ.get("PANOPTIPONG_REQUIRE_BROWSERS") else pytest.skip
    give_up(f"{names[0]} is not installed")


class Browser:
    def __init__(self, chromium):
        self.chromium = chromium
        self.errors = []

    @classmethod
    async def start(cls, venue):
        playwright = await venue.stack.enter_async_context(async_playwright())
        path = find_program(*BROWSERS, playwright.chromium.executable_path)
        chromium = await playwright.chromium.launch(executable_path=path, args=FLAGS)
        venue.stack.push_async_callback(chromium.close)
        return cls(chromium)

    async def page(self, device=LAPTOP, **options):
        page = await self.chromium.new_page(**device, **options)
        page.set_default_timeout(PATIENCE_S * 1000)
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        return page


async def sit_down(page, url, name):
    await page.goto(url)
    await page.fill("[name=name]", name)
    await page.keyboard.press("Enter")
    await seated(page)
    return page


async def seated(page):
    await page.wait_for_selector("#up:enabled")
    return await page.get_attribute("body", "data-team")


async def shows(page, selector, text):
    await page.locator(selector).filter(has_text=text).first.wait_for(state="attached")


class Tap:
    """Sits between a page and its WebSockets, to watch, delay or lose what passes."""

    def __init__(self):
        self.sent = []
        self.sockets = []
        self.losing_up = self.losing_down = False
        self.held_back = None

    async def attach(self, page):
        await page.route_web_socket("**/ws*", self._route)
        return self

    def _route(self, page_side):
        node_side = page_side.connect_to_server()
        self.sockets.append((page_side, node_side))

        def up(message):
            self.sent.append(message)
            if not self.losing_up:
                node_side.send(message)

        def down(message):
            if self.held_back is not None:
                self.held_back.append(message)
            elif not self.losing_down:
                page_side.send(message)

        page_side.on_message(up)
        node_side.on_message(down)

    def let_through(self):
        messages, self.held_back = self.held_back, None
        for message in messages:
            self.sockets[-1][0].send(message)

    async def cut(self):
        self.losing_up = self.losing_down = False
        for side in self.sockets[-1]:
            await side.close()
