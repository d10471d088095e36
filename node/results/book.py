"""One game's finished matches, put together from their signatures."""

from collections.abc import Iterable
from operator import attrgetter

from crdt.pong.rules import Rules
from zomes.api.results import FinishedMatch
from zomes.voting.result import Signature
from zomes.voting.standings import finished_match


class ResultBook:
    """It keeps no signatures: with those of thousands of matches, a garbage collection would stall play."""

    def __init__(self, game: bytes, rules: Rules) -> None:
        self._game, self._rules = game, rules
        self._matches: dict[bytes, FinishedMatch] = {}
        self._newest_first: list[FinishedMatch] | None = None

    def __contains__(self, mark_id: bytes) -> bool:
        return mark_id in self._matches

    def enter(self, signatures: Iterable[Signature]) -> None:
        """Takes all the signatures of some matches, and replaces what it had of those."""
        by_mark: dict[bytes, list[Signature]] = {}
        for signature in signatures:
            by_mark.setdefault(signature.mark.id, []).append(signature)
        for mark_id, of_mark in by_mark.items():
            self._matches[mark_id] = finished_match(self._game, self._rules, of_mark)
            self._newest_first = None

    def matches(self) -> list[FinishedMatch]:
        """Newest first."""
        if self._newest_first is None:
            self._newest_first = sorted(
                self._matches.values(), key=attrgetter("ended", "mark.id"), reverse=True
            )
        return self._newest_first
