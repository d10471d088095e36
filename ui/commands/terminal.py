"""Output that never holds up a running node. A terminal blocks after Ctrl-S, and a pipe when nobody reads."""

import io
import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout, suppress
from queue import SimpleQueue
from typing import TextIO

MAX_WAITING_WRITES = 10_000  # Beyond these, output is dropped.
CLOSE_PATIENCE_S = 0.5


class BackgroundWriter(io.StringIO):
    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self._waiting: SimpleQueue[str] = SimpleQueue()
        self._thread = threading.Thread(target=self._drain, args=(stream,), name="terminal", daemon=True)
        self._thread.start()

    def write(self, text: str) -> int:
        if text and self._waiting.qsize() < MAX_WAITING_WRITES:
            self._waiting.put(text)
        return len(text)

    def close(self) -> None:
        self._waiting.put("")
        self._thread.join(CLOSE_PATIENCE_S)

    def _drain(self, stream: TextIO) -> None:
        # Unbuffered, since Python cannot exit while a blocked thread holds a buffer's lock.
        with suppress(OSError), open(stream.fileno(), "wb", buffering=0, closefd=False) as raw:
            while text := self._waiting.get():
                raw.write(text.encode(stream.encoding, "backslashreplace"))


@contextmanager
def background_output() -> Iterator[None]:
    with (
        closing(BackgroundWriter(sys.stdout)) as out,
        closing(BackgroundWriter(sys.stderr)) as err,
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        logging.basicConfig(format="%(message)s", force=True)
        try:
            yield
        finally:
            logging.basicConfig(format="%(message)s", force=True, stream=sys.__stderr__)
