"""Reads the TOML files that people write: rules, and the simulator's scenarios."""

import tomllib
from pathlib import Path

from crdt.pong.rules import PRESETS, Rules, RulesError, rules_from_settings
from node.errors import Problem

MAX_TOML_BYTES = 64 * 1024


def read_toml(path: Path, what: str) -> dict[str, object]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TOML_BYTES + 1)
        if len(data) > MAX_TOML_BYTES:
            raise Problem(f"{path} is over {MAX_TOML_BYTES // 1024} kB, too large for a {what} file.")
        return tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise Problem(f"Cannot read the {what} file {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise Problem(f"{path} is not UTF-8 text; save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise Problem(f"{path} is not valid TOML: {error}. Write each line as key = value.") from error


def read_rules(name_or_file: str) -> Rules:
    if preset := PRESETS.get(name_or_file.lower()):
        return preset
    path = Path(name_or_file).expanduser()
    if not path.exists():
        raise Problem(f"No rules called {name_or_file!r}; use live, classic or the path of a TOML file.")
    try:
        return rules_from_settings(read_toml(path, "rules"))
    except RulesError as error:
        raise Problem(f"In {path}, {error}.") from error
