"""What the commands for game files share: a progress bar, and figures as people read them."""

import signal
import warnings
from datetime import datetime
from typing import NoReturn

from tqdm import tqdm

from ui.commands.common import stop_signals

BAR_AFTER_S = 0.7


class ProgressBar:
    """A bar on a terminal's standard error, for work that lasts. It leaves nothing behind."""

    def __init__(self) -> None:
        self._bar: tqdm[NoReturn] | None = None
        self._task = ""

    def show(self, task: str, done: int, total: int | None) -> None:
        if self._bar is None or task != self._task:
            self.close()
            self._task = task
            self._bar = tqdm(
                desc=task,
                total=total,
                unit=" entries",
                unit_scale=True,
                delay=BAR_AFTER_S,
                leave=False,
                disable=None,
            )
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def tidy_up_when_terminated() -> None:
    """Ctrl-C or a request to end unwinds at once, even mid-task, and so removes drafts and scratch files."""

    def interrupt(*_: object) -> NoReturn:
        warnings.filterwarnings("ignore", "coroutine .* was never awaited")  # One may be about to start.
        raise KeyboardInterrupt

    for number in stop_signals():
        signal.signal(number, interrupt)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 10**6 else f"{-(-count // 1000)} kB"


def date(time_ms: int) -> str:
    return datetime.fromtimestamp(time_ms / 1000).strftime("%Y-%m-%d %H:%M")
