"""Usage: python -m scripts.fuzz [READER ...] [--runs N] [--seed K]. Needs `pip install atheris`."""

import argparse
import gc
import logging
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec

import psutil

READERS = "datagram", "message", "reply", "entry", "invite", "game-file"
MAX_INPUT_BYTES = 1400
MAX_SECONDS_AN_INPUT = 20
MAX_GROWTH_OBJECTS = 50_000
MAX_GROWTH_MB = 40
"""Over the second half of a run. Caches may still be filling, and valid entries are rightly stored."""


def _size() -> tuple[int, float]:
    gc.collect()
    return len(gc.get_objects()), psutil.Process().memory_info().rss / 1e6


def fuzz(reader: str, runs: int, seed: int) -> None:
    """Never returns: libFuzzer owns the process."""
    import atheris

    with atheris.instrument_imports(include=["crdt", "zomes", "node"]):
        from scripts.fuzz.damage import Dice
        from scripts.fuzz.rig import Rig
        from scripts.fuzz.targets import TARGETS
    logging.disable()
    rig, target, started = Rig(), TARGETS[reader], time.monotonic()
    done, halfway = 0, _size()

    def one(data: bytes) -> None:
        nonlocal done, halfway
        target(rig, Dice(data))
        done += 1
        if done == runs // 2:
            halfway = _size()
        elif done == runs:
            objects, megabytes = (now - before for now, before in zip(_size(), halfway, strict=True))
            rig.run(rig.victim_works())
            print(
                f"{reader}: {runs:,} inputs in {time.monotonic() - started:.0f} s; the second half added "
                f"{objects:,} objects and {megabytes:.1f} MB",
                flush=True,
            )
            os._exit(objects > MAX_GROWTH_OBJECTS or megabytes > MAX_GROWTH_MB)

    options = {
        "seed": seed,
        "max_len": MAX_INPUT_BYTES,
        "len_control": 0,
        "timeout": MAX_SECONDS_AN_INPUT,
        "artifact_prefix": os.path.join(tempfile.gettempdir(), f"panoptipong-{reader}-"),
    }
    atheris.Setup([sys.argv[0], *(f"-{name}={value}" for name, value in options.items())], one)
    atheris.Fuzz()


def main() -> int:
    parser = argparse.ArgumentParser("python -m scripts.fuzz")
    parser.add_argument("readers", nargs="*", metavar="READER", help=f"default: {', '.join(READERS)}")
    parser.add_argument("--runs", type=int, default=20_000, help="inputs for each reader (default: 20,000)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--here", action="store_true", help="one reader in this process, with all its output")
    arguments = parser.parse_args()
    readers = arguments.readers or READERS
    if not set(readers) <= set(READERS) or arguments.runs < 2:
        parser.error(f"the readers are {', '.join(READERS)}, and --runs is at least 2")
    if not find_spec("atheris"):
        parser.error(f"the fuzzer needs atheris: {sys.executable} -m pip install atheris")
    if arguments.here:
        fuzz(readers[0], arguments.runs, arguments.seed)
    failed = False
    for reader in readers:
        options = [reader, "--here", "--runs", str(arguments.runs), "--seed", str(arguments.seed)]
        ended = subprocess.run(
            [sys.executable, "-m", "scripts.fuzz", *options], capture_output=True, text=True
        )
        if ended.returncode:
            failed = True
            print(
                f"{ended.stderr[-1500:]}\nFAILED. Repeat it with: python -m scripts.fuzz {' '.join(options)}"
            )
        print(ended.stdout, end="", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
