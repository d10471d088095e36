"""Turns a fuzzer's bytes into damage to a good value, which gets far deeper than noise does."""

from typing import Any, TypeVar

T = TypeVar("T")

_EDGES = [
    sign * 2**bits + step for bits in (0, 7, 16, 31, 32, 42, 62, 63) for step in (-1, 0) for sign in (1, -1)
]
_ODDITIES: list[Any] = [
    None,
    True,
    False,
    1.0,
    float("nan"),
    2**64,
    "",
    "\x1b[2J",
    "é" * 200,
    b"",
    [],
    [[]],
    {},
    {1: 2},
]


class Dice:
    """Choices read from bytes. Once those run out, every choice is the first."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0

    def take(self, size: int) -> bytes:
        self._at += size
        return self._data[self._at - size : self._at]

    def rest(self) -> bytes:
        return self.take(len(self._data))

    def below(self, limit: int) -> int:
        return int.from_bytes(self.take(1 if limit <= 256 else 3)) % limit

    def pick(self, options: list[T]) -> T:
        return options[self.below(len(options))]


def damage_bytes(data: bytes, dice: Dice) -> bytes:
    at = dice.below(len(data) + 1)
    match dice.below(4):
        case 0:
            patch = dice.take(1 + dice.below(8))
            return data[:at] + patch + data[at + len(patch) :]
        case 1:
            return data[:at]
        case 2:
            return data[:at] + dice.take(dice.below(32)) + data[at:]
        case _:
            return dice.take(dice.below(256))


def damage(value: Any, dice: Dice) -> Any:
    """A copy with one to three parts changed."""
    for _ in range(1 + dice.below(3)):
        value = _damage_once(value, dice)
    return value


def _damage_once(value: Any, dice: Dice) -> Any:
    kind = dice.below(16)
    if kind == 15:
        return dice.pick(_ODDITIES)
    if isinstance(value, list) and value:
        at = dice.below(len(value))
        if kind < 13:
            return [*value[:at], _damage_once(value[at], dice), *value[at + 1 :]]
        return value[:at] + value[at + 1 :] if kind == 13 else value + [value[at]] * (1 + dice.below(20))
    if type(value) is int and kind < 8:
        return value + (dice.below(33) - 16) * dice.pick([1, 100, 10_000, 2**20, 2**32])
    if isinstance(value, bytes) and kind < 13:
        return damage_bytes(value, dice)
    if isinstance(value, str) and kind < 13:
        return damage_bytes(value.encode(), dice).decode(errors="replace")
    return dice.pick(_EDGES)
