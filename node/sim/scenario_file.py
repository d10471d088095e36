"""Reads a scenario from TOML, and says how to mend one that is written wrongly."""

import math
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from crdt.pong.rules import RulesError, rules_from_settings
from node.errors import Problem
from node.sim.faults.registry import FAULTS
from node.sim.faults.scripted import scripted_faults
from node.sim.faults.settings import read_fault
from node.sim.figures import FIGURES
from node.sim.scenario import Evening, Mistake, Scenario
from node.sim.values import NUMBERS, node_numbers, number, table
from node.toml_files import find_file, read_toml

SHIPPED = Path(__file__).with_name("scenarios")
MAX_TABLES = {"faults": 200, "evenings": 60}
MAX_GAP_HOURS = 366 * 24
OTHER_KEYS = ("about", "rules", "brains", "cpu", "evenings", "faults", "at_most", "at_least")


def shipped() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def read_scenario(name_or_file: str, scripts: Path | None = None) -> Scenario:
    """It may name the faults that a folder of scripts defines."""
    name = name_or_file.lower()
    if not (path := SHIPPED / f"{name}.toml" if name in shipped() else find_file(name_or_file)):
        close = get_close_matches(name_or_file, shipped(), 1)
        hint = f"did you mean {close[0]}?" if close else "give a TOML file, or a name that --list shows."
        raise Problem(f"No scenario called {name_or_file!r}; {hint}")
    try:
        return scenario_from_settings(read_toml(path, "scenario"), scripts)
    except (Mistake, RulesError) as error:
        raise Problem(f"In {path}, {error}{'' if str(error).endswith('?') else '.'}") from error


def scenario_from_settings(settings: object, scripts: Path | None = None) -> Scenario:
    values = table(settings, [*NUMBERS, *OTHER_KEYS], "a scenario")
    if not values:
        raise Mistake("nothing is set; start with a line such as nodes = 6")
    for key, value in values.items():
        if key in NUMBERS:
            values[key] = number(key, value)
        elif key == "rules":
            values[key] = rules_from_settings(value if isinstance(value, dict) else {"base": value})
        elif key == "brains":
            values[key] = tuple(map(str, value if isinstance(value, list) and value else [value]))
        elif key in MAX_TABLES:
            if not isinstance(value, list) or len(value) > MAX_TABLES[key]:
                raise Mistake(f"{key} must be at most {MAX_TABLES[key]} tables, each headed [[{key}]]")
            read = (
                partial(read_fault, kinds=FAULTS | scripted_faults(scripts)) if key == "faults" else _evening
            )
            values[key] = tuple(map(read, value))
        elif key in ("at_most", "at_least"):
            limits = table(value, FIGURES, key).items()
            values[key] = {name: number(name, limit, (float, 0, math.inf)) for name, limit in limits}
        elif not isinstance(value, bool if key == "cpu" else str):
            raise Mistake(f"{key} must be {'true or false' if key == 'cpu' else 'text in quotes'}")
    if values.get("evenings"):
        values.setdefault(
            "seconds", number("seconds", sum(evening.seconds for evening in values["evenings"]))
        )
    scenario = Scenario(**values, scripts=scripts)
    scenario.check()
    return scenario


def _evening(settings: object) -> Evening:
    values = table(settings, Evening._fields, "an evening")
    if "nodes" not in values or "seconds" not in values:
        raise Mistake("each evening needs nodes and seconds, such as nodes = [0, 2] and seconds = 20")
    evening = Evening(node_numbers(values["nodes"]), number("seconds", values["seconds"]))
    gap_hours = values.get("gap_hours", evening.gap_hours)
    return evening._replace(gap_hours=number("gap_hours", gap_hours, (float, 0, MAX_GAP_HOURS)))
