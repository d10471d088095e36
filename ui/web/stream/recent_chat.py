"""A game's newest chat lines, as its pages have been told them."""

from collections.abc import Callable
from time import monotonic

from node.api.game import GameApi
from zomes.api.events import ChatLine
from zomes.chat import RECENT_LINES

READ_EVERY_S = 2


class RecentChat:
    """Lines said while the node was away arrive with no event, so the store is read now and then."""

    def __init__(self, game: GameApi, on_surprise: Callable[[], None]) -> None:
        self._game = game
        self._on_surprise = on_surprise
        self._read: list[ChatLine] | None = None
        self._told: list[ChatLine] = []
        self._due = 0.0

    def lines(self) -> list[ChatLine]:
        if self._told:
            self._due = 0
        self.keep_up()
        return self._read or []

    def keep_up(self) -> None:
        if monotonic() < self._due or not self._game.found:
            return
        before, told = self._read, self._told
        self._read, self._told, self._due = self._game.recent_chat(), [], monotonic() + READ_EVERY_S
        if before is not None and (len(self._read) < len(before) or set(self._read) - {*before, *told}):
            self._on_surprise()

    def told(self, line: ChatLine) -> None:
        self._told = [*self._told[-RECENT_LINES:], line]

    def forget(self) -> None:
        self._read, self._due = None, 0
