"""One game's finished matches, put together from their signatures."""

from collections.abc import Iterable

from crdt.pong.rules import Rules
from zomes.api.results import FinishedMatch
from zomes.voting.result import Signature
from zomes.voting.standings import finished_match


class ResultBook:
    def __init__(self, game: bytes, rules: Rules) -> None:
        self._game, self._rules = game, rules
        self._signatures: dict[bytes, list[Signature]] = {}
        self._matches: dict[bytes, FinishedMatch] = {}

    def add(self, signatures: Iterable[Signature]) -> None:
        changed = set()
        for signature in signatures:
            self._signatures.setdefault(signature.mark.id, []).append(signature)
            changed.add(signature.mark.id)
        for mark_id in changed:
            self._matches[mark_id] = finished_match(self._game, self._rules, self._signatures[mark_id])

    def matches(self) -> list[FinishedMatch]:
        """Newest first."""
        return sorted(self._matches.values(), key=lambda match: (match.ended, match.mark.id), reverse=True)
