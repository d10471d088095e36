"""The cue entry, by which a host runs the show on every node. Whose cues are obeyed is decided on reading."""

from typing import Any

from crdt.codec import Invalid, array, blob, integer
from crdt.entry import Anchor, Entry
from crdt.pong.cues import MAX_COUNTDOWN_MS, Cue, CueKind
from crdt.pong.rules import Rules
from zomes.api.schema import EntryType, Lookup, Rate, Zome, require_anchor

MAX_AHEAD_MS = 1000
CUES_TAG, RENEWALS_TAG = b"cues", b"renewals"


def cues_anchor(game: bytes, kind: CueKind) -> Anchor:
    """Renewals are many and soon worthless, so they are kept apart."""
    return Anchor(game, "cues", "renewals" if kind is CueKind.RENEW else "")


def cue_body(kind: CueKind, ahead: int, countdown: int = 0, game: bytes | None = None) -> list[Any]:
    """The cue takes effect `ahead` turns after that of the entry's time."""
    return [int(kind), ahead, countdown, game]


def _read(entry: Entry, rules: Rules, _: Lookup) -> Cue:
    number, ahead, countdown, game = array(entry.body, "cue", 4)
    kind = CueKind(integer(number, "cue", 0, max(CueKind)))
    require_anchor(entry, cues_anchor(entry.anchor.game, kind))
    if (game is not None) != (kind is CueKind.MOVE) or game == entry.anchor.game:
        raise Invalid("bad cue")
    return Cue(
        entry.time // rules.turn_ms + integer(ahead, "cue", 0, rules.turns(MAX_AHEAD_MS)),
        entry.time,
        entry.id,
        entry.author,
        kind,
        integer(countdown, "cue", 0, rules.turns(MAX_COUNTDOWN_MS)),
        None if game is None else blob(game, "cue"),
    )


def _describe(entry: Entry) -> dict[str, Any]:
    cue: Cue = entry.content
    return {"cue": cue.kind.name.lower(), "turn": cue.turn, "movedTo": cue.game and cue.game.hex()}


CUE = EntryType(
    "cue",
    _read,
    _describe,
    cell_ms=20,
    lane=lambda anchor: anchor.text,
    tag=lambda entry: RENEWALS_TAG if entry.content.kind is CueKind.RENEW else CUES_TAG,
    keeps_heads=True,
    rate=Rate(120, 60_000, "cues in a minute"),
)

ZOME = Zome((CUE,))
