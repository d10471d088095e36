"""Real node processes, for tests, the swarm and benchmarks. They bind loopback unless told otherwise."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

T = TypeVar("T")
ROOT = Path(__file__).resolve().parent.parent
PANOPTIPONG = (sys.executable, "-m", "ui")


class Refused(Exception):
    """A zome function's 4xx; the arguments are its code and message."""


class NodeProcess:
    def __init__(
        self,
        folder: Path,
        *arguments: str,
        command: str = "node",
        program: Sequence[str] = PANOPTIPONG,
        cwd: Path = ROOT,
    ) -> None:
        """Returns once the node is ready. Later arguments override the loopback defaults."""
        self.folder = folder
        self.log = folder.with_name(f"{folder.name}.log")
        defaults = ["--data-dir", str(folder), "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*program, command, *defaults, "--json", "--no-browser", *arguments],
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        assert self.process.stdout
        with self.process.stdout as output:
            line = output.readline()
        if not line:
            raise RuntimeError(f"The node ended with status {self.process.wait()}: {self.log.read_text()}")
        ready = json.loads(line)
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

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def stop(self) -> int:
        """Ask the node to end, and give its exit status."""
        self.process.terminate()
        try:
            return self.process.wait(10)
        finally:
            self.kill()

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
