"""Reads what people and programs pass to zome functions."""

import unicodedata

from crdt.codec import HASH_BYTES, is_printable
from crdt.pong.court import TEAMS
from crdt.pong.rules import UNIT, Rules
from crdt.typed_text import is_blank
from zomes.api.errors import bad_request

MAX_NAME_CHARS = 32
MAX_NAME_BYTES = 4 * MAX_NAME_CHARS


def tidy_text(value: object, what: str, max_chars: int, max_bytes: int) -> str:
    """One line of text in any script, without control characters. Empty if nothing in it can be seen."""
    if not isinstance(value, str):
        raise bad_request(f"The {what} must be text.")
    too_long = bad_request(f"The {what} is too long; keep it to {max_chars} characters.")
    if len(value) > 8 * max_chars:
        raise too_long
    tidy = unicodedata.normalize("NFC", "".join(filter(is_printable, " ".join(value.split())))).strip()
    if len(tidy) > max_chars or len(tidy.encode()) > max_bytes:
        raise too_long
    return "" if is_blank(tidy) else tidy


def tidy_name(value: object) -> str:
    return tidy_text(value, "name", MAX_NAME_CHARS, MAX_NAME_BYTES)


def whole_number(value: object, what: str, low: int, high: int) -> int:
    if type(value) is not int or not low <= value <= high:
        raise bad_request(f"{what} must be a whole number from {low} to {high}.")
    return value


def court_y(value: object, rules: Rules) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value * UNIT <= rules.height:
        raise bad_request(f"y must be a number from 0 to {rules.height / UNIT:g}.")
    return value


def optional_team(value: object) -> int | None:
    if value is not None and value not in TEAMS:
        raise bad_request('team must be "L" or "R".')
    return TEAMS.index(value) if value else None


def hash_from(value: object, what: str) -> bytes:
    try:
        if isinstance(value, str) and len(found := bytes.fromhex(value)) == HASH_BYTES:
            return found
    except ValueError:
        pass
    raise bad_request(f"{what} must be a hash: {2 * HASH_BYTES} hexadecimal digits.")
