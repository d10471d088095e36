"""Cost follows the present: it is the same after many visitors and matches as after five."""

import asyncio
from collections import Counter

from nacl.signing import SigningKey

from crdt.consensus.ancestry import Ancestry
from crdt.consensus.recent import LATEST
from crdt.entry import sign
from crdt.pong.court import LEFT
from crdt.pong.rules import rules_from_settings
from node.sim.cluster import Cluster, until
from node.storage.replica import Replica
from node.sync.game_peers import GamePeers
from tests.conftest import virtually
from tests.node.results.helpers import HOUR_MS, settled, settles, sit
from tests.node.sim.helpers import call, gather
from zomes.api.game import SeatKind
from zomes.api.results import Lineup
from zomes.voting.attestation import marks_anchor
from zomes.voting.membership import Membership, members_anchor
from zomes.voting.result import Signature, results_anchor

RULES = rules_from_settings({"points": 1, "paddle_height": 100})
SPACING_MS = 10_000


def visit(machine, count):
    """So many keys each come, win a match of one point, and go. The last left an hour ago."""
    game, mark = machine.runner.id, machine.state.root
    time = machine.node.clock.now() - HOUR_MS - count * SPACING_MS
    for number in range(count):
        key, time = SigningKey(number.to_bytes(32)), time + SPACING_MS
        agent, mark = bytes(key.verify_key), mark.after_miss(RULES, time // RULES.turn_ms, 1)
        seat = Membership(LEFT, 1, 1, 0, time, False, ((SeatKind.OWNER, f"Visitor {number}"),))
        result = Signature(mark, 0, agent, LEFT, (Lineup(agent, LEFT, 1, seat.name),))
        entries = (
            (members_anchor(game, LEFT), "membership", seat.to_wire()),
            (marks_anchor(game), "attestation", [mark.to_wire(), 0]),
            (results_anchor(game), "result", result.to_wire()),
        )
        machine.node.replica.receive([sign(key, anchor, time, *rest) for anchor, *rest in entries])


async def costs(visitors, calls):
    cluster = Cluster(latency_ms=20)
    cluster.check_signature = lambda entry: None
    host = cluster.found(RULES)
    visit(host, visitors)
    assert not host.node.replica.rejected
    host.quit()
    calls.clear()
    host.start()
    await until(lambda: host.game.ready)
    start = calls["load"]
    guest = cluster.join(host)
    join_s = await until(lambda: guest.game.ready)
    assert settled(guest).match(RULES) == visitors
    await sit(host, guest)
    await settles(host, guest)
    while len(await call(guest, "getMatches", limit=1000)) < visitors:
        await asyncio.sleep(1)
    await asyncio.sleep(5)
    calls.clear()
    await settles(host, guest, marks=6)
    for machine in cluster.running:
        machine.quit()
    return start, join_s, calls["descends"], len(host.runner.roster.heads)


@virtually
async def test_a_start_a_join_and_play_cost_no_more_after_many_visitors_and_matches(monkeypatch):
    calls = Counter()

    def count(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: calls.update([name]) or original(*args))

    count(Replica, "load")
    count(Ancestry, "descends")
    few, some, many = [await costs(visitors, calls) for visitors in (5, 2 * LATEST, 600)]
    assert many[0] <= some[0] + 10 and many[1] <= few[1] + 0.25 and many[2] <= 1.5 * few[2]
    assert many[3] <= LATEST + 2


@virtually
async def test_a_seat_taken_before_many_visitors_came_is_still_seen(monkeypatch):
    cluster = Cluster(latency_ms=10)
    host, early = await gather(cluster, 2, RULES)
    await call(early, "register", name="Early")
    for machine in cluster.running:
        machine.quit()
    cluster.skipped_ms += 3 * HOUR_MS
    visit(host.start(), 2 * LATEST)
    early.start()
    late = cluster.join(host)
    await asyncio.sleep(4)
    for machine in (host, early, late):
        assert [player["name"] for player in await call(machine, "getPlayers")] == ["Early"]
    asked = []
    monkeypatch.setattr(GamePeers, "_pull_heads", lambda *args: asked.append(args))
    await asyncio.sleep(10)
    assert not asked
