"""The recent tree of rallies, drawn from the marks that nodes have attested."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Container
from functools import lru_cache
from typing import Any, Self

from crdt.entry import parse
from crdt.pong.marks import Mark
from crdt.pong.rules import Rules
from node.runner.game_state import GameState
from node.storage.positions import horizon
from node.storage.store import Store
from zomes.api.keys import anchor_key
from zomes.voting.attestation import ATTESTATION, marks_anchor

MAX_RALLIES = 24
MAX_LINE_MARKS = 400
MARKS_AT_ONCE = 16
MAX_ATTESTATIONS = 600


@lru_cache(maxsize=2 * MAX_ATTESTATIONS)
def _attested(raw: bytes, rules: Rules) -> tuple[bytes, Mark]:
    """Remembered, because a page that is open asks about nearly the same ones every second."""
    entry = parse(raw)
    return entry.author, ATTESTATION.read(entry, rules, lambda _: None).mark


class Tree:
    def __init__(self, store: Store, game: GameState, present: Container[bytes]) -> None:
        """A node that has gone stands nowhere, though what it attested is still drawn."""
        self._game = game
        rows = store.rows(anchor_key(marks_anchor(game.id)), 0, horizon(game.now), MAX_ATTESTATIONS)
        newest = {agent: standing.mark for agent, standing in game.forks.stances.items()}
        self._standings = {agent: mark for agent, mark in newest.items() if agent in present}
        self._attestations = [*(_attested(raw, game.rules) for *_, raw in rows), *newest.items()]
        position = game.position()
        self._tip = position.mark
        self._known = {leg.mark.id: leg.mark for leg in position.legs}
        self._known |= {mark.id: mark for _, mark in self._attestations} | {game.root.id: game.root}
        self._line: dict[bytes, Mark] = {}
        """The marks that lead to the present, newest first."""

    async def traced(self) -> Self:
        """Call this first. In a game of many nodes, the marks lie far apart in the store."""
        line, rallies = self._line, set[bytes]()
        mark: Mark | None = self._tip
        while mark and len(line) < MAX_LINE_MARKS and len(rallies | {mark.rally_id}) <= MAX_RALLIES:
            line[mark.id] = mark
            rallies.add(mark.rally_id)
            if not mark.depth:
                break
            mark = self._known.get(mark.ancestors[0]) or self._game.marks.mark(mark.ancestors[0])
            if len(line) % MARKS_AT_ONCE == 0:
                await asyncio.sleep(0)
        return self

    def standing(self, agent: bytes) -> str | None:
        """Where a node's newest attestation lies; None if it has none, or none that is recent."""
        mark = self._standings.get(agent)
        if mark is None or mark.depth < min(known.depth for known in self._line.values()):
            return None
        if mark.id in self._line:
            return "same"
        return "ahead" if self._tip.id in mark.ancestors else "fork"

    def rallies(self) -> list[dict[str, Any]]:
        """Oldest first."""
        marks: dict[bytes, dict[bytes, Mark]] = defaultdict(dict)
        attesters: dict[bytes, set[bytes]] = defaultdict(set)
        for mark in self._line.values():
            marks[mark.rally_id][mark.id] = mark
        states = dict.fromkeys(marks, "kept") | {self._tip.rally_id: "current"}
        oldest = min(mark.rally.start for mark in self._line.values())
        for agent, mark in self._attestations:
            if mark.rally.start >= oldest:
                marks[mark.rally_id][mark.id] = mark
                attesters[mark.rally_id].add(agent)
        standing = Counter(mark.rally_id for mark in self._standings.values())
        described = []
        for rally_id, own in sorted(
            marks.items(), key=lambda item: max(m.rally.start for m in item[1].values())
        ):
            rally = next(iter(own.values())).rally
            match, left, right = rally.score_in_play(self._game.rules)
            beyond = states.get(rally.parent) in ("current", "ahead")
            states.setdefault(rally_id, "ahead" if beyond else "abandoned")
            counted = [mark for mark in own.values() if mark.id in self._line] or list(own.values())
            described.append(
                {
                    "id": rally_id.hex(),
                    "parent": None if rally.parent == self._game.id else rally.parent.hex(),
                    "state": states[rally_id],
                    "match": match,
                    "scoreL": left,
                    "scoreR": right,
                    "returns": max(mark.court.returns for mark in counted),
                    "forks": len(own) - len({mark.depth for mark in own.values()}),
                    "attesters": len(attesters[rally_id]),
                    "standing": standing[rally_id],
                }
            )
        return described
