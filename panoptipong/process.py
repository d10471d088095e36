"""A node in a child process, which ends when this one does. It needs no event loop."""

import json
import logging
import subprocess
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from threading import Lock, Thread
from typing import IO, Any

import crdt
from panoptipong.errors import NodeError

CHILD = (sys.executable, "-P", str(Path(crdt.__file__).parent.with_name("ui") / "child.py"))
"""By its path, since the caller's project may have a `ui` of its own."""
STOP_PATIENCE_S = 10
LAST_LINES = 20

log = logging.getLogger("panoptipong")


class ChildNode:
    def __init__(
        self,
        arguments: Sequence[str],
        *,
        program: Sequence[str] = CHILD,
        cwd: Path | None = None,
        log_file: IO[bytes] | None = None,
    ) -> None:
        """`arguments` are a command line with `--json`. Without `log_file`, the node's log joins ours."""
        self.ready: Future[dict[str, Any]] = Future()
        """Ends with the node's line of JSON, or with NodeError."""
        self.ready.set_running_or_notify_cancel()
        self._last_lines: deque[str] = deque(maxlen=LAST_LINES)
        self._lock = Lock()
        self.process = subprocess.Popen(
            [*program, *arguments],
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log_file or subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for this process to handle.
        )
        self._log_reader = Thread(target=self._read_log, name="node's log", daemon=True)
        self._log_reader.start()
        Thread(target=self._read_output, name="node's output", daemon=True).start()

    def failure(self) -> NodeError | None:
        """Why the node has ended, if it has."""
        if (status := self.process.poll()) is None:
            return None
        return NodeError(" ".join([f"The node ended with status {status}.", *list(self._last_lines)[-1:]]))

    def stop(self) -> int:
        """Ask the node to end, and give its exit status."""
        assert self.process.stdin
        with suppress(OSError, ValueError), self.process.stdin as lifeline:
            lifeline.write(b"\n")  # Closing is not enough, since a fork of this process has the pipe too.
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(STOP_PATIENCE_S)
        return self.kill()

    def kill(self) -> int:
        self.process.kill()
        status = self.process.wait()
        assert self.process.stdin
        self.process.stdin.close()
        self._log_reader.join(1)
        return status

    def _read_output(self) -> None:
        for line in _lines(self.process.stdout):
            if self.ready.done() or not line.startswith('{"url": '):
                self._note(line)
                continue
            with self._lock:
                while self._last_lines:
                    log.warning(self._last_lines.popleft())
                self.ready.set_result(json.loads(line))
        if not self.ready.done():
            self._log_reader.join()
            reason = "\n".join(self._last_lines) or f"The node ended with status {self.process.wait()}."
            self.ready.set_exception(NodeError(reason))

    def _read_log(self) -> None:
        for line in _lines(self.process.stderr):
            self._note(line)

    def _note(self, line: str) -> None:
        """What a node says while it starts is kept back, since it may be the reason why it did not."""
        with self._lock:
            self._last_lines.append(line)
            if self.ready.done():
                log.warning(line)


def _lines(pipe: IO[bytes] | None) -> Iterator[str]:
    if pipe:
        with pipe:
            yield from (line.decode(errors="replace").rstrip() for line in pipe)
