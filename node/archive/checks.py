"""The work of verifying, in pieces that separate processes can do. Each piece is a run of blocks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from crdt.codec import Invalid
from crdt.entry import MAX_TIME, Entry, check_signature, entry_id, parse
from node.archive.file import BadFile
from node.archive.index import IndexRow, Step
from node.archive.legs import Replayer
from node.archive.recording import Recording
from node.results.format_1 import OldAttestation
from zomes.api.keys import lane_key, tag_key
from zomes.api.schema import Waiting
from zomes.registry import ENTRY_TYPES, UNKNOWN, validate
from zomes.voting.attestation import ATTESTATION
from zomes.voting.result import RESULT, Signature
from zomes.voting.votes import VOTE

Voter = tuple[bytes, int, bool]
"""An agent, a team, and whether the votes are those of the bot that fills an empty side."""


@dataclass
class Records:
    rows: list[IndexRow] = field(default_factory=list)
    marks: set[Step] = field(default_factory=set)
    heads: dict[int, tuple[tuple[int, int, int], bytes]] = field(default_factory=dict)
    """The rank and bytes of the entry that leads each lane."""
    waiting: list[bytes] = field(default_factory=list)
    """Records that name another, and so must be read again once the rest are indexed."""
    signatures: list[Signature] = field(default_factory=list)
    old_attestations: list[OldAttestation] = field(default_factory=list)
    unknown: Counter[str] = field(default_factory=Counter)
    """By type."""

    def add(self, entry: Entry, recording: Recording) -> None:
        kind, game = ENTRY_TYPES[entry.type], entry.anchor.game
        lane = lane_key(game, entry.type, entry.author, kind.lane(entry.anchor), entry.era)
        tag = tag_key(game, kind.tag(entry)) if kind.tag else None
        self.rows.append(IndexRow(entry.id, entry.time, lane, tag, entry.raw))
        if kind is UNKNOWN:
            self.unknown[entry.type] += 1
        elif kind is RESULT:
            self.signatures.append(entry.content)
        elif kind is ATTESTATION and not entry.era:
            self.old_attestations.append(OldAttestation.of(entry, recording.game.rules))
        if entry.time < recording.layout.horizon:
            if kind is ATTESTATION and (mark := entry.content.mark).depth:
                self.marks.add((mark.turn, mark.id, mark.ancestors[0]))
            if kind.keeps_heads:
                head = kind.rank(entry), entry.raw
                self.heads[lane] = max(head, self.heads.get(lane, head))


@dataclass
class CheckedVotes:
    entries: int
    counts: Counter[Voter]
    latest: dict[Voter, bytes]
    confirmed: list[tuple[bytes, bytes]]
    """Each attested mark that a replay from its parent arrives at, and that parent."""


def rejected(raw: bytes, error: Invalid | Waiting) -> BadFile:
    reason = error if isinstance(error, Invalid) else f"it names {error.entry_id.hex()}, which is not there"
    return BadFile(f"holds the invalid entry {entry_id(raw).hex()}: {reason}. Do not trust this file.")


def check_records(recording: Recording, blocks: range) -> Records:
    found, founding = Records(), {recording.founding.id: recording.founding}
    for _, entries in _signed(recording, recording.layout.record_offsets, blocks, votes=False):
        for entry in entries:
            try:
                validate(entry, founding.get)
            except Waiting:
                found.waiting.append(entry.raw)
            except Invalid as error:
                raise rejected(entry.raw, error) from None
            else:
                found.add(entry, recording)
    return found


def check_votes(recording: Recording, blocks: range) -> CheckedVotes:
    layout, lookup = recording.layout, recording.get
    voters: list[Voter] = []
    raws = []
    total = 0
    for number, entries in _signed(recording, layout.vote_offsets, blocks, votes=True):
        total += len(entries)
        for entry in entries:
            try:
                validate(entry, lookup)
            except (Invalid, Waiting) as error:
                raise rejected(entry.raw, error) from None
            if entry.time < layout.horizon:
                voters.append((entry.author, entry.content.vote.team, entry.content.by_filler))
                raws.append(entry.raw)
        recording.blocks[number] = entries
    try:
        confirmed = _confirm_marks(recording, blocks)
    except (Invalid, Waiting):  # A neighbour's vote is bad, and the piece that holds it will say which.
        confirmed = []
    return CheckedVotes(total, Counter(voters), dict(zip(voters, raws, strict=True)), confirmed)


def _signed(
    recording: Recording, offsets: Sequence[int], blocks: range, *, votes: bool
) -> list[tuple[int, list[Entry]]]:
    """Each block's entries, well formed, signed, of this game, and in an order that rules out repeats."""
    game, found = recording.founding.id, []
    before = -1, b""
    raw = b""
    try:
        if blocks.start:
            last = parse(raw := recording.reader.entries_at(offsets[blocks.start - 1])[-1])
            before = last.time, last.id
        for number in blocks:
            entries = []
            for raw in recording.reader.entries_at(offsets[number]):
                entries.append(entry := parse(raw))
                if entry.anchor.game != game:
                    raise Invalid("of another game")
                if before >= (before := (entry.time, entry.id)) or (entry.type == VOTE.name) != votes:
                    raise Invalid("repeated or out of place")
            found.append((number, entries))
        for _, entries in found:
            for entry in entries:
                raw = entry.raw
                check_signature(entry)
    except Invalid as error:
        raise rejected(raw, error) from None
    return found


def _confirm_marks(recording: Recording, blocks: range) -> list[tuple[bytes, bytes]]:
    """Replay the legs that end among these votes. Which of them are the game's is decided later."""
    game, times = recording.game, recording.layout.vote_times
    until = times[blocks.stop] if blocks.stop < len(times) else MAX_TIME
    replayer, confirmed = Replayer(game), []
    turns = times[blocks.start] // game.rules.turn_ms, until // game.rules.turn_ms
    # A leg from far back is rare, and left for later, so that false marks cannot each cost a long replay.
    earliest = times[max(blocks.start - len(blocks), 0)] // game.rules.turn_ms - game.rules.mark_turns
    for turn, mark_id, parent_id in recording.index.marks(*turns):
        parent = game.marks.mark(parent_id)
        child = replayer.leg(parent, turn).child if parent and parent.next_turn >= earliest else None
        if child and child.id == mark_id:
            game.marks.remember(child)  # It is the next leg's parent, and need not be read.
            confirmed.append((mark_id, parent_id))
    return confirmed
