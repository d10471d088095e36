"""Firefox and WebKit as a system installs them, which Playwright cannot drive.

Both take WebDriver's commands: WebKit over HTTP, and Firefox over its own Marionette socket.
"""

import asyncio
import json
import os
import re
import socket
import subprocess
from contextlib import suppress

import aiohttp
import psutil

from tests.ui.browser import find_program
from tests.ui.harness import LOOPBACK, PATIENCE_S, until

FIREFOX_PREFERENCES = {
    "marionette.port": 0,
    "devtools.console.stdout.content": True,
    # Marionette switches most background traffic off. These see to the rest.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "dom.ipc.processPrelaunch.enabled": False,
}
COLLECT_ERRORS = """
if (!window.pageErrors) {
  window.pageErrors = [];
  for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"])
    addEventListener(kind, (e) => pageErrors.push(`${e.message ?? e.reason ?? e.blockedURI}`));
}
"""
UP_KEY, ENTER_KEY = "\ue013", "\ue007"


class Driver:
    """One browser. Commands go to the window that was opened or switched to last."""

    def __init__(self, venue):
        self.venue = venue
        self.home = venue.folder / type(self).__name__
        self.home.mkdir()
        self.log = self.home / "log"

    def spawn(self, *command, **environment):
        with self.log.open("a") as log:
            environment = {"PATH": os.environ["PATH"], "HOME": str(self.home), **environment}
            process = psutil.Popen(command, env=environment, stdout=log, stderr=subprocess.STDOUT)
        self.venue.stack.callback(_end, process)

    async def open(self, url, size=None):
        """In a window of that size, or else in a tab in front of the current one."""
        handle = (await self.call("NewWindow", type="window" if size else "tab"))["handle"]
        await self.switch_to(handle)
        if size:
            await self.call("SetWindowRect", width=size[0], height=size[1])
        await self.call("Navigate", url=url)
        return handle

    async def switch_to(self, handle):
        await self.call("SwitchToWindow", handle=handle)

    async def evaluate(self, expression):
        return await self.call("ExecuteScript", script=f"return {expression}", args=[])

    async def wait_for(self, expression):
        async with asyncio.timeout(PATIENCE_S):
            while not (value := await self.evaluate(expression)):
                await asyncio.sleep(0.05)
        return value

    async def shows(self, selector, text):
        await self.wait_for(f"document.querySelector({selector!r})?.textContent.includes({text!r})")

    async def box(self, selector):
        return await self.wait_for(f"document.querySelector({selector!r})?.getBoundingClientRect().toJSON()")

    async def type(self, text):
        await self._act(
            "key", *({"type": f"key{way}", "value": key} for key in text for way in ("Down", "Up"))
        )

    async def hold_key(self, key):
        await self._act("key", {"type": "keyDown", "value": key})

    async def press(self, selector):
        box = await self.box(selector)
        middle = {"x": round(box["x"] + box["width"] / 2), "y": round(box["y"] + box["height"] / 2)}
        await self._act("pointer", {"type": "pointerMove", **middle}, {"type": "pointerDown", "button": 0})

    async def release(self):
        await self._act("pointer", {"type": "pointerUp", "button": 0})

    async def _act(self, device, *actions):
        source = {"parameters": {"pointerType": "mouse"}} if device == "pointer" else {}
        await self.call(
            "PerformActions", actions=[{"id": device, "type": device, "actions": actions, **source}]
        )


class Firefox(Driver):
    @property
    def errors(self):
        lines = self.log.read_text(errors="replace").splitlines()
        return [line for line in lines if line.startswith(f"JavaScript error: http://{LOOPBACK}")]

    async def start(self):
        program = find_program("firefox-esr", "firefox")
        lines = (f"user_pref({json.dumps(key)}, {json.dumps(v)});" for key, v in FIREFOX_PREFERENCES.items())
        (self.home / "user.js").write_text("\n".join(lines))
        arguments = "--headless", "--marionette", "--no-remote", "--profile", str(self.home)
        self.spawn(program, *arguments, MOZ_DISABLE_NONLOCAL_CONNECTIONS="1", MOZ_CRASHREPORTER_DISABLE="1")
        port_file = self.home / "MarionetteActivePort"
        port = await until(lambda: port_file.exists() and port_file.read_text())
        self.reader, self.writer = await asyncio.open_connection(LOOPBACK, int(port))
        self.venue.stack.callback(self.writer.close)
        await self._receive()
        await self.call("NewSession")
        return self

    async def call(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters])
        self.writer.write(f"{len(message)}:{message}".encode())
        _, _, error, result = await self._receive()
        assert not error, error
        return result.get("value", result)

    async def _receive(self):
        length = await self.reader.readuntil(b":")
        return json.loads(await self.reader.readexactly(int(length[:-1])))


class WebKit(Driver):
    """WebKitGTK has no background traffic to switch off."""

    PATHS = {  # noqa: RUF012
        "NewWindow": "window/new",
        "SwitchToWindow": "window",
        "SetWindowRect": "window/rect",
        "Navigate": "url",
        "ExecuteScript": "execute/sync",
        "PerformActions": "actions",
    }

    async def start(self):
        driver, screen = find_program("WebKitWebDriver"), find_program("Xvfb")
        self.spawn(screen, "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1920x1080x24")
        display = await until(lambda: re.search(r"^(\d+)\n", self.log.read_text(), re.MULTILINE))
        with socket.create_server((LOOPBACK, 0)) as free:
            port = free.getsockname()[1]
        plain = {
            "WEBKIT_DISABLE_COMPOSITING_MODE": "1",
            "NO_AT_BRIDGE": "1",
            "GIO_USE_PROXY_RESOLVER": "dummy",
        }
        self.spawn(driver, f"--host={LOOPBACK}", f"--port={port}", DISPLAY=f":{display[1]}", **plain)
        self.http, self.url = await self.venue.session(), f"http://{LOOPBACK}:{port}/session"
        self.errors, wanted = [], {"capabilities": {}}
        async with asyncio.timeout(PATIENCE_S):
            while True:
                with suppress(aiohttp.ClientConnectorError):
                    self.url += f"/{(await self._post(self.url, wanted))['sessionId']}"
                    return self
                await asyncio.sleep(0.05)

    async def evaluate(self, expression):
        """Under automation it logs no errors, so each page collects its own from when it is first asked."""
        script = f"{COLLECT_ERRORS} return [{expression}, pageErrors.splice(0)]"
        value, errors = await self.call("ExecuteScript", script=script, args=[])
        self.errors += errors
        return value

    async def call(self, command, **parameters):
        return await self._post(f"{self.url}/{self.PATHS[command]}", parameters)

    async def _post(self, url, body):
        async with self.http.post(url, json=body) as response:
            assert response.ok, await response.text()
            return (await response.json(content_type=None))["value"]


def _end(process):
    family = [process, *process.children(recursive=True)]
    for each in family:
        with suppress(psutil.NoSuchProcess):
            each.terminate()
    process.wait(PATIENCE_S)
