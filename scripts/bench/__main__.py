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
    storage,
    visitors,
)
from scripts.bench.figures import Figure, show
from scripts.bench.width.table import print_table

PARTS: dict[str, Callable[[], Iterator[Figure]]] = {
    "alone": growth.measure_alone,
    "between": between.measure,
    "crowd": crowd.measure,
    "result": result_screen.measure,
    "churn": crowd.measure_churn,
    "page": page.measure,
    "growth": growth.measure,
    "visitors": visitors.measure,
    "storage": storage.measure,
    "files": archive.measure,
    "simulated": simulated.measure,
    "agents": agents.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    names = [*PARTS, "width"]
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(names)}; by default all")
    parts = parser.parse_args().parts or names
    if unknown := [part for part in parts if part not in names]:
        parser.error(f"there is no part called {unknown[0]}; choose from {', '.join(names)}")
    print(f"Python {platform.python_version()} on {platform.machine()}, {len(os.sched_getaffinity(0))} cores")
    for part in parts:
        print(part)
        if part == "width":
            print_table()
        else:
            for figure in PARTS[part]():
                show(figure)


if __name__ == "__main__":
    main()
