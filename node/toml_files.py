"""Reads the TOML files that people write: rules, and the simulator's scenarios."""

import os
import re
import tomllib
from pathlib import Path
from textwrap import shorten

from crdt.pong.rules import PRESETS, Rules, RulesError, rules_from_settings
from node.errors import Problem

MAX_TOML_BYTES = 64 * 1024
MAX_DEPTH = 8
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
# Looked for before parsing, because tomllib needs memory by the square of a dotted key's length.
_DEEP_KEY = re.compile(
    rf"(?:^|[\[{{,])[ \t]*+(?:{_KEY_PART}[ \t]*+\.[ \t]*+){{{4 * MAX_DEPTH}}}", re.MULTILINE
)
_TOO_DEEP = f"it nests more than {MAX_DEPTH} levels deep"
_TOO_LONG = "it has a number that is too large"


def find_file(typed: str) -> Path | None:
    """None if there is no such file, or could be none."""
    path = os.path.expanduser(typed)
    return Path(path) if os.path.exists(path) else None


def read_toml(path: Path, what: str) -> dict[str, object]:
    """Settings that are small and shallow enough for any reader to work on."""
    text = _read_text(path, what)
    try:
        fault = _TOO_DEEP if _DEEP_KEY.search(text) else _excess(settings := tomllib.loads(text), MAX_DEPTH)
    except tomllib.TOMLDecodeError as error:
        cause = shorten(str(error), 160)
        raise Problem(f"{path} is not valid TOML: {cause}. Write each line as key = value.") from error
    except RecursionError:
        fault = _TOO_DEEP
    except ValueError:
        fault = _TOO_LONG
    if fault:
        raise Problem(f"{path} is not valid TOML for a {what} file: {fault}.")
    return settings


def _read_text(path: Path, what: str) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TOML_BYTES + 1)
        if len(data) > MAX_TOML_BYTES:
            raise Problem(f"{path} is over {MAX_TOML_BYTES // 1024} kB, too large for a {what} file.")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise Problem(f"Cannot read the {what} file {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise Problem(f"{path} is not UTF-8 text; save it as UTF-8.") from error


def _excess(value: object, levels: int) -> str | None:
    if not isinstance(value, dict | list):
        return _TOO_LONG if isinstance(value, int) and value.bit_length() > 63 else None
    if not levels:
        return _TOO_DEEP
    items = value.values() if isinstance(value, dict) else value
    return next(filter(None, (_excess(item, levels - 1) for item in items)), None)


def read_rules(name_or_file: str) -> Rules:
    if preset := PRESETS.get(name_or_file.lower()):
        return preset
    if not (path := find_file(name_or_file)):
        raise Problem(f"No rules called {name_or_file!r}; use live, classic or the path of a TOML file.")
    if not (settings := read_toml(path, "rules")):
        raise Problem(f'{path} is empty of rules. For the usual ones, write base = "live" in it.')
    try:
        return rules_from_settings(settings)
    except RulesError as error:
        raise Problem(f"In {path}, {error}.") from error
