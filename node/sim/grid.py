"""An experiment: a scenario run for every combination of some values, and for each of some seeds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from node.sim.figures import FIGURES
from node.sim.scenario import Scenario
from node.sim.sweep import summarise

SETTINGS = {
    "nodes": "nodes",
    "loss": "share of datagrams lost",
    "latency": "latency, ms",
    "seconds": "seconds",
}


class Cell(NamedTuple):
    """One combination."""

    settings: dict[str, float]
    runs: Sequence[dict[str, Any]]
    summary: dict[str, Any]


class Grid:
    def __init__(self, scenarios: Sequence[Scenario], runs: Sequence[dict[str, Any]]) -> None:
        """`runs` are the figures of the first scenario's seeds, then of the second's, and so on."""
        seeds = len(runs) // len(scenarios)
        self.cells: list[Cell] = []
        for index, scenario in enumerate(scenarios):
            own = runs[index * seeds : (index + 1) * seeds]
            settings = {key: getattr(scenario, key) for key in SETTINGS}
            self.cells.append(Cell(settings, own, summarise(scenario, own)))
        self.varied = [key for key in SETTINGS if len({cell.settings[key] for cell in self.cells}) > 1]

    def label(self, cell: Cell, but: str = "") -> str:
        return ", ".join(f"{key} {cell.settings[key]:g}" for key in self.varied if key != but)

    def rows(self) -> list[dict[str, object]]:
        """One for each run, with nothing nested."""
        return [
            {
                **{key: f"{value:.15g}" for key, value in cell.settings.items()},
                "seed": run["seed"],
                **{name: run[name] for name in FIGURES if name in run},
                "converged": int(run["converged"]),
                "broken": "; ".join(run["broken"]),
            }
            for cell in self.cells
            for run in cell.runs
        ]

    def summary(self) -> dict[str, Any]:
        def gathered(key: str) -> list[str]:
            return [f"{self.label(cell)}, {line}" for cell in self.cells for line in cell.summary[key]]

        return {
            "converged": all(cell.summary["converged"] for cell in self.cells),
            "broken": gathered("broken"),
            "waived": gathered("waived"),
            "runs": [cell.settings | run for cell in self.cells for run in cell.runs],
        }
