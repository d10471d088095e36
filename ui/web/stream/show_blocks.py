"""What pages are told of the show: its phase, and the figures of a result."""

import asyncio
import logging

from node.api.game import GameApi
from node.api.node import NodeApi
from node.archive.highlights import Highlights
from ui.web.stream.frames import Json

ASK_AGAIN_S = 10
NOT_FOUND = {"phase": "playing", "startsIn": 0, "roomOnly": False, "leads": False, "canStart": False}

log = logging.getLogger(__name__)


class ShowBlocks:
    def __init__(self, node: NodeApi, game: GameApi) -> None:
        self._node, self._game = node, game
        self._ending: bytes | None = None
        self._working: asyncio.Task[None] | None = None
        self.highlights: Highlights | None = None
        """Those of the result that is showing, once they have been worked out."""

    def party(self) -> Json:
        if not self._game.found:
            return NOT_FOUND
        show = self._game.show
        phase, starts_in_ms = show.stage()
        return {
            "phase": phase.value,
            "startsIn": -(-starts_in_ms // 1000),
            "roomOnly": show.room_only,
            "leads": show.leads,
            "canStart": show.can_start,
        }

    def result(self) -> Json | None:
        ending = self._game.show.ending if self._game.found else None
        if ending != self._ending:
            self.close()
            self._ending, self.highlights = ending, None
            self._working = asyncio.create_task(self._work_out()) if ending else None
        return self.highlights and self.highlights.figures

    def close(self) -> None:
        if self._working:
            self._working.cancel()

    async def _work_out(self) -> None:
        """A node that came late waits for a peer that has the match."""
        try:
            while not (highlights := await self._node.replays(self._game).highlights()):
                await asyncio.sleep(ASK_AGAIN_S)
            self.highlights = highlights
        except Exception:
            log.exception("A result's figures could not be worked out")
