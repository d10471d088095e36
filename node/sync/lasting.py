"""Keeps a game's results and chat in step with its peers, whatever their age."""

from crdt.codec import array, integer
from crdt.entry import Anchor, Entry
from node.net.link import Link
from node.sync.peer_services import PeerServices
from node.tasks import Tasks
from zomes.api.keys import anchor_key
from zomes.chat import chat_anchor
from zomes.voting.result import results_anchor


class LastingEntries:
    def __init__(self, game: bytes, network: PeerServices, tasks: Tasks) -> None:
        self._net, self._tasks = network, tasks
        self._anchors = results_anchor(game), chat_anchor(game)
        self._sums: dict[Anchor, int] = {}  # Remembered, since working one out reads the anchor's whole life.
        self._pulling: set[Anchor] = set()

    def stored(self, entry: Entry) -> None:
        self._sums.pop(entry.anchor, None)

    def sums(self) -> list[int]:
        return list(map(self._sum, self._anchors))

    def compare(self, link: Link, sums: object) -> None:
        for anchor, theirs in zip(self._anchors, array(sums, "summary", len(self._anchors)), strict=True):
            if integer(theirs, "summary") and theirs != self._sum(anchor):
                self._pull(anchor, link)

    def ask_holders(self) -> None:
        """For what was left with them by players who have gone."""
        for anchor in self._anchors if self._net.bootstrap.peers() else ():
            self._pull(anchor, None)

    def _sum(self, anchor: Anchor) -> int:
        if anchor not in self._sums:
            self._sums[anchor] = self._net.store.fingerprint(anchor_key(anchor)).sum
        return self._sums[anchor]

    def _pull(self, anchor: Anchor, link: Link | None) -> None:
        async def pull() -> None:
            net, key = self._net, anchor_key(anchor)
            try:
                await (net.repair.pull(link, key) if link else net.replication.read(anchor, key))
            finally:
                self._pulling.discard(anchor)
                self._sums.pop(anchor, None)  # A failing disk may have lost what it counted.

        if anchor not in self._pulling:
            self._pulling.add(anchor)
            self._tasks.spawn(pull())
