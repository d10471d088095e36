"""Runs the product and its peers side by side, on loopback, and prints the figures and ratios. Linux only."""

import argparse
import os
import platform
from collections.abc import Callable, Iterator

from scripts.bench import (
    agents,
    archive,
    between,
    crowd,
    growth,
    page,
    result_screen,
    simulated,
    visitors,
    width,
)
from scripts.bench.figures import Figure, show

PARTS: dict[str, Callable[[], Iterator[Figure]]] = {
    "alone": growth.measure_alone,
    "between": between.measure,
    "crowd": crowd.measure,
    "result": result_screen.measure,
    "churn": crowd.measure_churn,
    "page": page.measure,
    "growth": growth.measure,
    "visitors": visitors.measure,
    "files": archive.measure,
    "simulated": simulated.measure,
    "agents": agents.measure,
    "width": width.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    parts = parser.parse_args().parts or list(PARTS)
    if unknown := [part for part in parts if part not in PARTS]:
        parser.error(f"there is no part called {unknown[0]}; choose from {', '.join(PARTS)}")
    print(f"Python {platform.python_version()} on {platform.machine()}, {len(os.sched_getaffinity(0))} cores")
    for part in parts:
        print(part)
        for figure in PARTS[part]():
            show(figure)


if __name__ == "__main__":
    main()
