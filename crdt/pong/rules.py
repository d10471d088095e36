"""A game's fixed rules. Lengths and speeds are integers, in billionths of a board unit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from math import isqrt
from typing import Any

from crdt.codec import Invalid, array, integer
from crdt.pong import look
from crdt.typed_text import quoted

RULES_FORMAT = 2
UNIT = 10**9
RECENT_MS = 3000
"""How long a seat counts as a player after its vote, and a node as still playing."""
MAX_HOLD_MS = 1000
SERVE_PAUSE_MS = 1500
MATCH_PAUSE_MS = 4000  # Long enough to read who won.
MARK_EVERY_MS = 4000
"""A rally with no return still leaves a mark this often, which bounds every replay."""

# What a rules file may set: (lowest, highest, scale).
SETTINGS = {
    "turn_ms": (1, 60_000, 1),
    "width": (UNIT, 100_000 * UNIT, UNIT),
    "height": (UNIT, 100_000 * UNIT, UNIT),
    "paddle_height": (1, 100_000 * UNIT, UNIT),
    "v_ball": (1, 100_000 * UNIT, UNIT),
    "v_paddle": (1, 100_000 * UNIT, UNIT),
    "points": (1, 1_000_000, 1),
    "max_seats": (1, 1_000_000, 1),
}
MINUTE_MS = 60_000
MAX_LIMIT_MS = 24 * 60 * MINUTE_MS
PAIRS = {"team_names": look.names_from_setting, "team_colours": look.colours_from_setting}


class RulesError(ValueError):
    """Rules that a person wrote wrongly; the message says how to mend them."""


@dataclass(frozen=True)
class Rules:
    base: str
    turn_ms: int
    width: int
    height: int
    paddle_height: int
    v_ball: int
    v_paddle: int
    points: int = 10
    max_seats: int = 10_000
    limit_ms: int = 0
    """A match's time limit, or 0 for none."""
    team_names: look.Pair = look.TEAM_NAMES
    team_colours: look.Pair = look.TEAM_COLOURS

    @cached_property
    def live(self) -> bool:
        return self.base == "live"

    @cached_property
    def serve_speed(self) -> int:
        """Along the board, for each turn: v_ball times the root of two."""
        return isqrt(2 * self.v_ball**2)

    @cached_property
    def max_hold(self) -> int:
        return self.turns(MAX_HOLD_MS)

    @cached_property
    def recent_turns(self) -> int:
        return self.turns(RECENT_MS)

    @cached_property
    def mark_turns(self) -> int:
        return max(16, self.turns(MARK_EVERY_MS))

    @cached_property
    def in_units(self) -> tuple[float, ...]:
        """The turn in seconds, then the width, height, paddle height and paddle speed in board units."""
        lengths = self.width, self.height, self.paddle_height, self.v_paddle
        return self.turn_ms / 1000, *(length / UNIT for length in lengths)

    @property
    def idle_ms(self) -> int:
        """How long a seat goes without input before it stops diluting its team."""
        return 20_000 if self.live else 180_000

    def turns(self, duration_ms: int) -> int:
        return -(-duration_ms // self.turn_ms)

    def to_wire(self) -> list[Any]:
        """In format 1 where that can say it all, so that the same rules have one encoding."""
        fields = [self.base, *(getattr(self, key) for key in SETTINGS)]
        if not self._show_settings():
            return [1, *fields]
        return [RULES_FORMAT, *fields, self.limit_ms, [*self.team_names], [*self.team_colours]]

    def settings(self) -> dict[str, Any]:
        """The rules as a rules file would give them."""
        numbers = {key: _unscaled(getattr(self, key), scale) for key, (_, _, scale) in SETTINGS.items()}
        return {"base": self.base} | numbers | self._show_settings()

    def _show_settings(self) -> dict[str, Any]:
        """Those of the time limit and the teams' look that were chosen."""
        chosen = {key: [*pair] for key in PAIRS if (pair := getattr(self, key)) != getattr(Rules, key)}
        return ({"minutes": _unscaled(self.limit_ms, MINUTE_MS)} if self.limit_ms else {}) | chosen


def _unscaled(value: int, scale: int) -> float:
    return value / scale if value % scale else value // scale


CLASSIC = Rules("classic", 600, 300 * UNIT, 100 * UNIT, 30 * UNIT, 23 * UNIT // 10, 13 * UNIT // 10)
# Speeds and paddle are tuned against modelled players, with scripts/tune.py.
LIVE = Rules("live", 33, 180 * UNIT, 100 * UNIT, 22 * UNIT, 135 * UNIT // 100, 19 * UNIT // 10)
PRESETS = {rules.base: rules for rules in (LIVE, CLASSIC)}


def rules_from_wire(value: object) -> Rules:
    fields = array(value, "rules", 1, 64)
    if (version := integer(fields[0], "rules", 1)) > RULES_FORMAT:
        raise Invalid("newer format")
    count = 2 + len(SETTINGS)
    _, base, *numbers = array(fields, "rules", count + 3 * (version > 1))[:count]
    if type(base) is not str or base not in PRESETS:
        raise Invalid("bad rules")
    checked: list[Any] = [
        integer(n, "rules", *SETTINGS[key][:2]) for n, key in zip(numbers, SETTINGS, strict=True)
    ]
    rules = Rules(base, *checked)
    if rules.paddle_height > rules.height:
        raise Invalid("bad rules")
    if version == 1:
        return rules
    limit_ms, names, colours = fields[count:]
    return replace(
        rules,
        limit_ms=integer(limit_ms, "rules", 0, MAX_LIMIT_MS),
        team_names=look.names_from_wire(names),
        team_colours=look.colours_from_wire(colours),
    )


def rules_from_settings(settings: Mapping[str, object]) -> Rules:
    """Rules from what a person typed: `base`, `minutes`, PAIRS, and any of SETTINGS in board units."""
    base = settings.get("base", LIVE.base)
    if not isinstance(base, str) or base.strip().lower() not in PRESETS:
        raise RulesError(f'base is {quoted(base)}; use "live" or "classic"')
    changes = dict(_setting(key, value) for key, value in settings.items() if key != "base")
    rules = replace(PRESETS[base.strip().lower()], **changes)
    if rules.paddle_height > rules.height:
        raise RulesError(
            f"paddle_height ({rules.paddle_height / UNIT:g}) is more than height ({rules.height / UNIT:g}); "
            "make the paddle shorter or the board taller"
        )
    return rules


def _setting(key: str, value: object) -> tuple[str, Any]:
    """The field of Rules that a key sets, and its value."""
    if key == "minutes":
        return "limit_ms", 0 if value == 0 and value is not False else _number(
            key, value, 1, MAX_LIMIT_MS, MINUTE_MS
        )
    if key in PAIRS:
        try:
            return key, PAIRS[key](value)
        except ValueError as advice:
            raise RulesError(f"{key} is {quoted(value)}; use {advice}") from None
    if key not in SETTINGS:
        known = ["base", *SETTINGS, "minutes", *PAIRS]
        close = get_close_matches(key.lower(), known, 1)
        hint = f"perhaps you meant {close[0]}" if close else f"the keys are {', '.join(known)}"
        raise RulesError(f"unknown key {quoted(key)}; {hint}")
    return key, _number(key, value, *SETTINGS[key])


def _number(key: str, value: object, low: int, high: int, scale: int) -> int:
    if isinstance(value, int | float) and not isinstance(value, bool):
        scaled = value * scale
        if low <= scaled <= high and (scale > 1 or scaled == round(scaled)):
            return round(scaled)
    kind = "a number" if scale > 1 else "a whole number"
    least = "above 0 and up" if low < scale else f"from {low // scale}"
    quotes = ", without quotes" if isinstance(value, str) else ""
    raise RulesError(f"{key} is {quoted(value)}; use {kind} {least} to {high // scale}{quotes}")
