"""The same bytes get the same verdict on every machine, so simulated machines share the work on an entry."""

from dataclasses import dataclass
from time import perf_counter

from crdt.entry import Entry, check_signature, parse
from zomes.api.schema import Lookup, Waiting
from zomes.registry import validate

MAX_REMEMBERED = 16_384


@dataclass(slots=True)
class _Known:
    entry: Entry
    parsing_s: float
    checking_s: float | None = None
    validating_s: float = 0.0
    named: list[bytes] | None = None
    """What its validation looked up, once that has passed."""


class SharedChecks:
    """Only successes are remembered."""

    def __init__(self) -> None:
        self._known: dict[bytes, _Known] = {}
        self.spared_s = 0.0
        """What real machines would have spent on the work that these share."""

    def parse(self, raw: bytes) -> Entry:
        if known := self._known.get(raw):
            self.spared_s += known.parsing_s
            return known.entry
        return self._learn(raw).entry

    def check_signature(self, entry: Entry) -> None:
        known = self._known.get(entry.raw) or self._learn(entry.raw)
        if known.checking_s is None:
            started = perf_counter()
            check_signature(entry)
            known.checking_s = perf_counter() - started
        else:
            self.spared_s += known.checking_s

    def validate(self, entry: Entry, lookup: Lookup) -> None:
        """Each machine must still hold whatever the entry names."""
        known = self._known.get(entry.raw) or self._learn(entry.raw)
        if known.named is None:
            started = perf_counter()
            known.named = _validate_noting(known.entry, lookup)
            known.validating_s = perf_counter() - started
        else:
            for named in known.named:
                if lookup(named) is None:
                    raise Waiting(named)
            self.spared_s += known.validating_s
        entry.content = known.entry.content

    def _learn(self, raw: bytes) -> _Known:
        if len(self._known) >= MAX_REMEMBERED:
            self._known.clear()
        started = perf_counter()
        known = self._known[raw] = _Known(parse(raw), perf_counter() - started)
        return known


def _validate_noting(entry: Entry, lookup: Lookup) -> list[bytes]:
    named = []

    def noting(wanted: bytes) -> Entry | None:
        named.append(wanted)
        return lookup(wanted)

    validate(entry, noting)
    return named
