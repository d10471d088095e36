"""A real node, with a timer that writes down whenever its event loop was held up.

python -m scripts.bench.width.heartbeat FILE ARGUMENT...
"""

import asyncio
import sys
from collections.abc import Coroutine
from pathlib import Path
from time import monotonic
from typing import Any, TextIO
from unittest.mock import patch

from ui import cli
from ui.commands.common import run_async

BEAT_S = 0.002
SHORTEST_NOTED_S = 0.005


def longest_stall_ms(file: Path, since: float) -> float:
    """The longest time between two beats. All processes share the monotonic clock."""
    gaps = (map(float, line.split()) for line in file.read_text().splitlines())
    return 1000 * max((end - start for start, end in gaps if start > since - SHORTEST_NOTED_S), default=0)


async def _beating(main: Coroutine[Any, Any, None], gaps: TextIO) -> None:
    def beat(last: float) -> None:
        if (now := monotonic()) - last > SHORTEST_NOTED_S:
            gaps.write(f"{last} {now}\n")
        asyncio.get_running_loop().call_later(BEAT_S, beat, now)

    beat(monotonic())
    await main


if __name__ == "__main__":
    with (
        Path(sys.argv[1]).open("w", buffering=1) as gaps,
        patch("ui.commands.serve.run_async", lambda main: run_async(_beating(main, gaps))),
    ):
        sys.exit(cli.main(sys.argv[2:]))
