"""Remembers over a restart who pressed Leave, so that their pages do not seat them again."""

from node.api.game import GameApi
from node.api.node import NodeApi


class SavedSittingOut:
    def __init__(self, node: NodeApi, game: GameApi) -> None:
        self._node, self._seats, self._key = node, game.seats, f"web/sitting out/{game.id.hex()}"
        self._saved = dict.fromkeys(node.setting(self._key, []))
        self._seats.sitting_out |= {seat: None for seat in self._saved if not self._seats.person(seat)}

    def save(self) -> None:
        if self._seats.sitting_out != self._saved:
            self._node.save_setting(self._key, list(self._seats.sitting_out))
            self._saved = dict(self._seats.sitting_out)
