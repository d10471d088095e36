"""Whether a start, a join and a turn cost more after thousands of visitors and matches."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from nacl.signing import SigningKey

from crdt.entry import sign
from crdt.pong.court import LEFT, RIGHT
from crdt.pong.marks import first_mark
from crdt.pong.rules import rules_from_settings
from scripts.bench.figures import Figure, cpu_seconds
from scripts.bench.folders import add_entries
from scripts.bench.history import write_history
from scripts.nodes import NodeProcess, wait_until
from zomes.api.game import SeatKind
from zomes.api.results import Lineup
from zomes.voting.attestation import ATTESTATION, marks_anchor
from zomes.voting.membership import MEMBERSHIP, Membership, members_anchor
from zomes.voting.result import RESULT, Signature, results_anchor

RULES = rules_from_settings({"points": 1, "paddle_height": 100})
"""Nobody can miss, so play goes on for as long as it is measured."""
SPACING_MS = 10_000
HOUR_MS = 3_600_000
VISITORS = (5, 5000)
REPEATS = 3
PLAY_S = 20


def visits(game: bytes, count: int, until_ms: int) -> Iterator[bytes]:
    """The entries of so many keys, each of which comes, wins a match of one point, and goes."""
    mark = first_mark(game, RULES)
    for number in range(count):
        key, now = SigningKey(number.to_bytes(32)), until_ms - (count - number) * SPACING_MS
        agent, mark = bytes(key.verify_key), mark.after_miss(RULES, now // RULES.turn_ms, RIGHT)
        name = f"Visitor {number}"
        seat = Membership(LEFT, 1, 1, 0, now, False, ((SeatKind.OWNER, name),))
        result = Signature(mark, now - SPACING_MS, agent, LEFT, (Lineup(agent, LEFT, 1, name),))
        yield sign(key, members_anchor(game, LEFT), now, MEMBERSHIP.name, seat.to_wire())
        yield sign(key, marks_anchor(game), now, ATTESTATION.name, [mark.to_wire(), 0])
        yield sign(key, results_anchor(game), now, RESULT.name, result.to_wire())


def _costs(scratch: Path, visitors: int) -> tuple[float, float, float, float]:
    folder, now = scratch / "host", time.time_ns() // 10**6
    game = write_history(folder, 0, rules=RULES, authors=1, start_ms=now - 24 * HOUR_MS).game
    add_entries(folder, visits(game, visitors, now - HOUR_MS))
    started = time.monotonic()
    with NodeProcess(folder) as host:
        host.call("register")
        restart_s, started = time.monotonic() - started, time.monotonic()
        with NodeProcess(scratch / "guest", host.invite) as guest:
            guest.call("register")
            join_s = time.monotonic() - started
            wait_until(lambda: guest.call("getMatches", limit=1))
            newest_s = time.monotonic() - started
        started, before = time.monotonic(), cpu_seconds(host.process.pid)
        while time.monotonic() - started < PLAY_S:
            host.call("vote", move=0, hold=RULES.max_hold)
            time.sleep(0.5)
        return restart_s, join_s, newest_s, (cpu_seconds(host.process.pid) - before) / PLAY_S


def measure() -> Iterator[Figure]:
    for visitors in VISITORS:
        runs = []
        for _ in range(REPEATS):
            with tempfile.TemporaryDirectory() as scratch:
                runs.append(_costs(Path(scratch), visitors))
        restart_s, join_s, newest_s, core = map(median, zip(*runs, strict=True))
        what = f"{visitors:,} visitors and matches: restart, join, first results, play"
        yield Figure(what, f"{restart_s:.2f} s, {join_s:.2f} s, {newest_s:.2f} s, {core:.1%} of a core")
