"""Reads a game's cues from its entries, and leaves out those whose authors had no right to give them."""

from collections.abc import Iterator

from crdt.entry import MAX_TIME, Entry
from crdt.pong.cues import STARTERS, Cue, CueKind
from node.runner.attestations import EntrySource
from zomes.api.keys import lane_key, tag_key
from zomes.cues import CUES_TAG, MAX_AHEAD_MS, RENEWALS_TAG
from zomes.voting.attestation import ATTESTATION

LAPSE_MS = 15_000
"""This long after the last cue or renewal by a founder or a steward, any host's Start is obeyed."""
FIRST_PAGE = 4
OVERTAKEN_READ = 64


class CueReader:
    def __init__(self, entries: EntrySource, founding: Entry) -> None:
        self._entries = entries
        self._game, self._founder = founding.id, founding.author
        self._turn_ms: int = founding.content.rules.turn_ms
        self._cues, self._renewals = (tag_key(founding.id, tag) for tag in (CUES_TAG, RENEWALS_TAG))

    def leads(self, agent: bytes) -> bool:
        return agent == self._founder or self._entries.is_steward(agent)

    def may_matter(self, cue: Cue) -> bool:
        """Whether a new one could change what `load` gives. A renewal can overrule a stand-in."""
        return cue.kind in STARTERS or self.leads(cue.author)

    def lapsed(self, time: int) -> bool:
        """Whether nobody who leads the game had been heard from for a while."""
        return not any(
            self.leads(entry.author)
            for key in (self._renewals, self._cues)
            for entry in self._entries.query(key, max(time - LAPSE_MS, 0), time + 1)
        )

    def load(self, turn: int) -> list[Cue]:
        """What `Cues` asks for. However many came before, only the last few of those are read."""
        since = min(max((turn - 1) * self._turn_ms - MAX_AHEAD_MS, 0), MAX_TIME)
        count = FIRST_PAGE
        while True:
            earlier = list(self._obeyed(self._entries.query(self._cues, 0, since, count)))
            enough = sum(cue.kind is not CueKind.MOVE for cue in earlier) >= 2
            if enough or len(self._entries.held(self._cues, 0, since, count)) < count:
                return sorted([*earlier, *self._obeyed(self._entries.query(self._cues, since))])
            count *= 4

    def overtaken(self, now: int) -> Entry | None:
        """The leaders' last word on whether play runs, if the clock has gone back to before it."""
        later = self._entries.held(self._cues, now + MAX_AHEAD_MS, MAX_TIME, OVERTAKEN_READ)
        given = (e for e in reversed(later) if self.leads(e.author) and e.content.kind is not CueKind.MOVE)
        return next((entry for entry in given if not self._stamped_ahead(entry)), None)

    def _obeyed(self, entries: list[Entry]) -> Iterator[Cue]:
        for entry in entries:
            cue: Cue = entry.content
            if self._stamped_ahead(entry):
                continue
            if self.leads(cue.author):
                yield cue
            elif cue.kind in STARTERS and self.lapsed(cue.time):
                yield cue._replace(stand_in=True)

    def _stamped_ahead(self, entry: Entry) -> bool:
        """Whether its author's clock has gone back since, as a later era with an earlier time shows."""
        era = max(entry.era, 1) + 1
        lanes = (lane_key(self._game, kind, entry.author, era=era) for kind in (ATTESTATION.name, entry.type))
        return any(self._entries.query(lane, 0, entry.time, 1) for lane in lanes)
