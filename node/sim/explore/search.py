"""Runs one drawn scenario, and shrinks it if a promise breaks."""

import time
from typing import NamedTuple

from node.sim.explore.draw import Settings, draw
from node.sim.explore.shrink import shrink
from node.sim.scenario_file import scenario_from_settings
from node.sim.simulate import simulate

SEEDS_TRIED = 3
"""Any change reshuffles a run's chance events, so a smaller scenario gets a few seeds to fail with."""


class Finding(NamedTuple):
    seed: int
    evenings: int
    broken: list[str]
    waived: list[str]
    """The promises that did not apply."""
    settings: Settings
    """Shrunk, if a promise broke."""
    cpu_s: float
    """For the drawn scenario alone."""


def outcome(settings: Settings) -> tuple[list[str], list[str]]:
    """What broke, and what was waived. An exception in a node is a failure like any other."""
    scenario = scenario_from_settings(settings)
    try:
        figures = simulate(scenario, scenario.seed).figures
    except Exception as error:
        return [f"{type(error).__name__}: {error}"], []
    return figures["broken"], figures["waived"]


def _names(lines: list[str]) -> list[str]:
    return [line.partition(":")[0] for line in lines]


def explore(seed: int) -> Finding:
    settings, started = draw(seed), time.process_time()
    broken, waived = outcome(settings)
    cpu_s, evenings = time.process_time() - started, len(settings.get("evenings", ()))

    def failing(candidate: Settings) -> Settings | None:
        for step in range(SEEDS_TRIED):
            seeded = candidate | {"seed": candidate["seed"] + step}
            if _names(broken)[0] in _names(outcome(seeded)[0]):
                return seeded
        return None

    if broken:
        settings = shrink(settings, failing) | {
            "about": f"Shrunk from seed {seed}, which broke {_names(broken)[0]}."
        }
    return Finding(seed, evenings, broken, _names(waived), settings, cpu_s)
