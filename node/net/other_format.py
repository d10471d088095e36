"""Says who has to upgrade when a peer speaks another wire format."""

import asyncio
import logging

from node.net.seal import WIRE_FORMAT

log = logging.getLogger(__name__)

REMEMBER_S = 45.0
"""Longer than any node waits before it knocks again."""
OLDER = "A peer runs an older Panoptipong; ask its owner to upgrade, so that you can play together."
NEWER = "A peer runs a newer Panoptipong; upgrade this one, so that you can play together."


class OtherFormat:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._heard_at: dict[str, float] = {}

    def heard(self, wire_format: int) -> None:
        advice = NEWER if wire_format > WIRE_FORMAT else OLDER
        if advice not in self._heard_at:
            log.warning(f"{advice} It speaks wire format {wire_format}, and this node {WIRE_FORMAT}.")
        self._heard_at[advice] = self._loop.time()

    @property
    def advice(self) -> str:
        """Empty once such peers have upgraded or gone."""
        since = self._loop.time() - REMEMBER_S
        return next((advice for advice in (NEWER, OLDER) if self._heard_at.get(advice, since) > since), "")
