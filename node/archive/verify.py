"""Checks a game file offline, with the validation and the reducer that a node uses.

The file is read three times: for its checksums, for its records, and for its votes. The last pass also
replays each leg from the attested mark at its start. Legs do not depend on each other, so every core can
help; joined up from the present back to the first serve, they are the whole game reduced from nothing.
"""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from crdt.codec import Invalid
from crdt.entry import Entry, check_signature, parse
from crdt.pong.marks import Mark
from node.archive.checks import Records, Voter, check_records, check_votes, rejected
from node.archive.file import BadFile, BlockKind, Reader
from node.archive.legs import LONGEST_HOLE, Lineage, Replayer
from node.archive.recording import Layout, Recording
from node.archive.worker_pool import WorkerPool, usable_cores
from node.errors import Problem
from node.results.book import ResultBook
from node.results.format_1 import of_finished_matches, signatures_of
from node.storage.positions import EARLY_MS
from zomes.api.results import FinishedMatch
from zomes.api.schema import Waiting
from zomes.lobby.founding import FOUNDING
from zomes.registry import validate
from zomes.voting.result import Signature

Progress = Callable[[int, int], None]
"""Told how many entries are done, and how many there are."""


@dataclass
class MarkCounts:
    """The marks that lead to the present or to a result, by how they compare with a replay of the votes."""

    replayed: int = 0
    settled_differently: int = 0
    without_votes: int = 0


@dataclass
class Verified:
    recording: Recording
    entries: int
    cores: int = 1
    votes: Counter[Voter] = field(default_factory=Counter)
    """Those in effect."""
    unknown: Counter[str] = field(default_factory=Counter)
    """Entries from zomes that this release lacks, by type. Only their signatures are checked."""
    latest: dict[Voter, bytes] = field(default_factory=dict)
    marks: MarkCounts = field(default_factory=MarkCounts)
    matches: list[FinishedMatch] = field(default_factory=list)
    """Newest first."""


@contextmanager
def verified(path: Path, progress: Progress = lambda done, total: None, cores: int = 0) -> Iterator[Verified]:
    """Raises Problem unless the file is sound. The recording can be read until the block ends."""
    with ExitStack() as stack:
        try:
            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="panoptipong-")))
            layout, entries = _survey(path, scratch / "records.sqlite")
            result = Verified(stack.enter_context(closing(Recording(layout))), entries)
            with closing(sqlite3.connect("")) as confirmed:  # The empty name is a temporary file.
                with closing(WorkerPool(result.recording, cores or usable_cores())) as pool:
                    result.cores = pool.size
                    records = Records()
                    done = _index_records(result, records, pool, progress)
                    _count_votes(result, pool, confirmed, lambda votes: progress(done + votes, entries))
                result.matches = _finished_matches(result.recording, records)
                _walk_back(result, confirmed)
        except BadFile as problem:
            raise Problem(f"{path} {problem}") from problem
        except OSError as error:
            raise Problem(f"Cannot read {path}: {error.strerror or 'it is not a plain file'}.") from error
        except sqlite3.Error as error:
            raise Problem(f"Cannot write to {gettempdir()} ({error}); free some space there.") from error
        except BrokenExecutor as error:
            raise Problem("A checking process was killed, perhaps for lack of memory; try again.") from error
        yield result


def _survey(path: Path, index: Path) -> tuple[Layout, int]:
    """Checks every checksum before any slow work begins, and notes where the blocks are."""
    with path.open("rb") as source:
        reader = Reader(source)
        layout, entries = Layout(path, index, reader.header.moment + EARLY_MS), 1
        raw = reader.header.founding
        try:
            _check_founding(parse(raw))
            for offset, kind, raws in reader.blocks():
                entries += len(raws)
                if kind == BlockKind.RECORDS:
                    layout.record_offsets.append(offset)
                else:
                    layout.vote_offsets.append(offset)
                    layout.vote_times.append(parse(raw := raws[0]).time)
        except Invalid as error:
            raise rejected(raw, error) from error
    return layout, entries


def _check_founding(entry: Entry) -> None:
    if entry.type != FOUNDING.name:
        raise Invalid("not a founding entry")
    check_signature(entry)
    validate(entry, lambda _: None)


def _index_records(result: Verified, rest: Records, pool: WorkerPool, progress: Progress) -> int:
    recording, done = result.recording, 1
    recording.index.create()
    for piece in pool.run(check_records, len(recording.layout.record_offsets)):
        recording.index.add(piece.rows, piece.marks)
        result.unknown += piece.unknown
        rest.waiting += piece.waiting
        rest.signatures += piece.signatures
        rest.old_attestations += piece.old_attestations
        for lane, head in piece.heads.items():
            rest.heads[lane] = max(head, rest.heads.get(lane, head))
        progress(done := done + len(piece.rows) + len(piece.waiting), result.entries)
    recording.index.finish()
    for raw in rest.waiting:
        try:
            rest.add(recording.load(raw), recording)
        except (Invalid, Waiting) as error:
            raise rejected(raw, error) from error
        recording.index.add([rest.rows.pop()], ())
    for _, raw in rest.heads.values():
        recording.apply(raw)
    return done


def _count_votes(
    result: Verified, pool: WorkerPool, confirmed: sqlite3.Connection, progress: Callable[[int], None]
) -> None:
    recording, done = result.recording, 0
    confirmed.execute("CREATE TABLE legs (mark BLOB PRIMARY KEY, parent BLOB) WITHOUT ROWID")
    for piece in pool.run(check_votes, len(recording.layout.vote_offsets)):
        result.votes += piece.counts
        result.latest |= piece.latest
        confirmed.executemany("INSERT OR IGNORE INTO legs VALUES (?, ?)", piece.confirmed)
        progress(done := done + piece.entries)
    for raw in result.latest.values():
        recording.apply(raw)


def _finished_matches(recording: Recording, records: Records) -> list[FinishedMatch]:
    game = recording.game
    signatures = list(records.signatures)
    for ids in of_finished_matches(records.old_attestations):
        signatures += signatures_of(map(recording.get, ids), game, recording)
    signed = {signature.mark.id for signature in signatures}
    # The export may have come between a match's last point and its result.
    unsigned = (end for end in Lineage(game).match_ends() if end.id not in signed)
    book = ResultBook(game.id, game.rules)
    book.enter(signatures + [Signature(end, game.started_ms(end), b"") for end in unsigned])
    return [match for match in book.matches() if not (match.signers and match.signers <= recording.removed)]


def _walk_back(result: Verified, confirmed: sqlite3.Connection) -> None:
    game, counts = result.recording.game, result.marks
    lineage, replayer, seen = Lineage(game), Replayer(game), {game.root.id}
    for end in (lineage.tip, *(match.mark for match in result.matches)):
        mark, mark_id = end, end.id
        while mark_id not in seen:
            seen.add(mark_id)
            if row := confirmed.execute("SELECT parent FROM legs WHERE mark = ?", (mark_id,)).fetchone():
                (mark_id,) = row
                counts.replayed += 1
                continue
            mark = lineage.mark(mark_id) or mark
            earlier = lineage.before(mark)
            if end is not lineage.tip and mark.depth - earlier.depth > LONGEST_HOLE:
                counts.without_votes += 1  # Anyone can sign a result, and each must not cost a whole replay.
                break
            if earlier.turn <= mark.turn:  # Otherwise a clock went back, and play was resumed.
                seen.update(_compare(replayer, earlier, mark, counts))
            mark, mark_id = earlier, earlier.id


def _compare(replayer: Replayer, start: Mark, goal: Mark, counts: MarkCounts) -> list[bytes]:
    """Gives the marks between the two, which nobody attested."""
    between = list(replayer.between(start, goal))
    parent = between[-1] if between else start
    counts.replayed += len(between)
    leg = replayer.leg(parent, goal.turn)
    if leg.child and leg.child.id == goal.id:
        counts.replayed += 1
    elif parent.depth + 1 == goal.depth and (leg.child or leg.moved_in(goal.turn)):
        counts.settled_differently += 1
    else:
        counts.without_votes += goal.depth - parent.depth
    return [mark.id for mark in between]
