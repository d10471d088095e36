"""What the two teams are called, and their colours. A rules file may choose both."""

import re
from collections.abc import Callable

from crdt.codec import Invalid, array, is_printable, text
from crdt.typed_text import is_blank

Pair = tuple[str, str]

TEAM_NAMES: Pair = "Blue", "Orange"
TEAM_COLOURS: Pair = "#3ec1ff", "#ffa03c"
MAX_NAME_CHARS = 24
NAMED_COLOURS = {
    "red": "#ff4d4d",
    "orange": TEAM_COLOURS[1],
    "yellow": "#ffe14d",
    "green": "#3ddc84",
    "blue": TEAM_COLOURS[0],
    "purple": "#b07cff",
    "pink": "#ff7ac8",
    "white": "#ffffff",
    "black": "#000000",
}


def names_from_setting(value: object) -> Pair:
    """Raises ValueError, saying what to use instead."""
    advice = f'two different names of 1 to {MAX_NAME_CHARS} characters, such as ["Sales", "Support"]'
    return _pair(value, _name, advice)


def colours_from_setting(value: object) -> Pair:
    """Raises ValueError, saying what to use instead."""
    advice = f'two different colours, such as ["#e63946", "#2a9d8f"] or any of {", ".join(NAMED_COLOURS)}'
    return _pair(value, _colour, advice)


def names_from_wire(value: object) -> Pair:
    # Looser than a setting: what counts as a space or a case differs between versions of Unicode.
    left, right = (text(name, "rules", 4 * MAX_NAME_CHARS) for name in array(value, "rules", 2))
    if not (left and right):
        raise Invalid("bad rules")
    return left, right


def colours_from_wire(value: object) -> Pair:
    left, right = (text(colour, "rules", 7) for colour in array(value, "rules", 2))
    if not all(re.fullmatch("#[0-9a-f]{6}", colour) for colour in (left, right)):
        raise Invalid("bad rules")
    return left, right


def _pair(value: object, tidy: Callable[[str], str | None], advice: str) -> Pair:
    if isinstance(value, list | tuple) and len(value) == 2 and all(isinstance(item, str) for item in value):
        left, right = map(tidy, value)
        if left and right and left.casefold() != right.casefold():
            return left, right
    raise ValueError(advice)


def _name(typed: str) -> str | None:
    name = " ".join(typed.split())
    fits = len(name) <= MAX_NAME_CHARS and all(map(is_printable, name))
    return name if fits and not is_blank(name) else None


def _colour(typed: str) -> str | None:
    colour = typed.strip().lower()
    if found := re.fullmatch("#?([0-9a-f]{6}|[0-9a-f]{3})", colour):
        return "#" + "".join(digit * (6 // len(found[1])) for digit in found[1])
    return NAMED_COLOURS.get(colour)
