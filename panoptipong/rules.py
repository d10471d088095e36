"""The ways in which a program can name a game's rules."""

import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from crdt.pong.rules import PRESETS, Rules, RulesError, rules_from_settings

RulesChoice = str | PathLike[str] | Mapping[str, object]
"""The name of some rules, the path of a rules file, or the keys of one."""


def chosen_rules(choice: RulesChoice) -> Rules:
    """Raises ValueError."""
    if not isinstance(choice, Mapping):
        if preset := PRESETS.get(str(choice).lower()):
            return preset
        if not (path := Path(str(choice)).expanduser()).is_file():
            raise ValueError(f"No rules called {choice!r}; use live, classic, a TOML file's path or a dict.")
        choice = tomllib.loads(path.read_text("utf-8-sig"))
    try:
        return rules_from_settings(choice)
    except RulesError as error:
        raise ValueError(f"In the rules, {error}.") from None
