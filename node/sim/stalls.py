"""Says where a script is when it keeps the simulator waiting, since an endless loop would go unnoticed."""

import sys
import threading
import time
import traceback
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FrameType

from node.scripting.helpers import OWN_PACKAGES, lies_in

TELL_AFTER_S = 5.0
LOOKS = 20
NOT_SCRIPTS = {*OWN_PACKAGES, "__main__", "__mp_main__"}


@cache
def tell_of_stalls(folder: Path) -> None:
    """For as long as this process lasts."""
    threading.Thread(target=_watch, args=(folder,), name="stall watcher", daemon=True).start()


def _watch(folder: Path) -> None:
    looks: dict[FrameType, int] = {}
    told: set[CodeType] = set()  # Once for each function, since a bot may be this slow in every turn.
    while True:
        time.sleep(TELL_AFTER_S / LOOKS)
        places = dict(_calls(folder))
        looks = {call: looks.get(call, 0) + 1 for call in places}
        for call, place in places.items():
            if looks[call] > LOOKS and call.f_code not in told:
                told.add(call.f_code)
                waiting = "The simulator waits for as long as it takes; Ctrl-C stops it."
                print(f"{place}: still running after {TELL_AFTER_S:g} s. {waiting}", file=sys.stderr)


def _calls(folder: Path) -> Iterator[tuple[FrameType, str]]:
    """For each thread that is in a script: the call that took it there, and the line that it has reached."""
    for innermost in sys._current_frames().values():
        stack = [
            (frame, f"{frame.f_code.co_filename}:{line}")
            for frame, line in traceback.walk_stack(innermost)
            if frame.f_globals.get("__name__", "").partition(".")[0] not in NOT_SCRIPTS
            and lies_in(folder, frame.f_code.co_filename)
        ]
        if stack:
            yield stack[-1][0], stack[0][1]
