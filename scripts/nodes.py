"""The library's node process, for tests and benchmarks that have no event loop or that signal the process."""

import json
import sys
import time
from collections.abc import Callable, Sequence
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

from panoptipong import Refused as Refused
from panoptipong.process import CHILD, ChildNode

T = TypeVar("T")
ROOT = Path(__file__).resolve().parent.parent
PANOPTIPONG = (sys.executable, "-m", "ui")


class NodeProcess(ChildNode):
    def __init__(
        self, folder: Path, *arguments: str, command: str = "node", program: Sequence[str] = CHILD
    ) -> None:
        """Returns once the node is ready. Later arguments override the loopback defaults."""
        self.folder = folder
        self.log = folder.with_name(f"{folder.name}.log")
        defaults = ["--data-dir", str(folder), "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
        words = [command, *defaults, "--json", "--no-browser", *arguments]
        with self.log.open("ab") as log:
            super().__init__(words, program=program, cwd=ROOT, log_file=log)
        if error := self.ready.exception():
            raise RuntimeError(f"{str(error).rstrip('.')}: {self.log.read_text()}")
        ready = self.ready.result()
        self.url: str = ready["url"]
        self.invite: str = ready["invite"]
        self.agent: str = ready["agent"]
        self.game: str = ready["game"]
        self.crowd_url: str | None = ready["crowd_url"]
        self.token: str | None = ready.get("token")

    def call(self, function: str, **args: object) -> Any:
        """`function` is "zome/name", or just the name of one in the voting zome."""
        return self.post(f"/fn/{function}" if "/" in function else f"/fn/voting/{function}", **args)

    def post(self, path: str, /, **args: object) -> Any:
        return self._request("POST", path, json.dumps(args))

    def get(self, route: str) -> Any:
        """What the owner's page gets from a route of the game, such as "state"."""
        return self._request("GET", f"/game/{self.game}/{route}", None)

    @property
    def game_url(self) -> str:
        return f"{self.url.rstrip('/')}/game/{self.game}"

    def _request(self, method: str, path: str, body: str | None) -> Any:
        connection = HTTPConnection(urlsplit(self.url).netloc, timeout=30)
        try:
            connection.request(
                method, path, body, {"Authorization": f"Bearer {self.token}"} if self.token else {}
            )
            response = connection.getresponse()
            result = json.load(response)
        finally:
            connection.close()
        if response.status != 200:
            raise Refused(result["error"], result["message"])
        return result

    def stop(self) -> int:
        """With the signal that a service manager would send."""
        self.process.terminate()
        return super().stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def wait_until(condition: Callable[[], T], seconds: float = 30.0) -> T:
    """The condition's first true value. Raises TimeoutError."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still not so after {seconds:g} s.")
        time.sleep(0.02)
    return value
