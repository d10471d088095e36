"""Cost follows the present: it is the same after many visitors and matches as after five."""

import asyncio
from collections import Counter

from crdt.consensus.ancestry import Ancestry
from crdt.consensus.recent import LATEST
from node.sim.cluster import Cluster, until
from node.storage.replica import Replica
from node.sync.game_peers import GamePeers
from scripts.bench.visitors import RULES, visits
from tests.conftest import virtually
from tests.node.results.helpers import HOUR_MS, settled, settles, sit
from tests.node.sim.helpers import call, gather


def visit(machine, count):
    machine.node.replica.receive(visits(machine.runner.id, count, machine.node.clock.now() - HOUR_MS))


async def costs(visitors, calls):
    cluster = Cluster(latency_ms=20)
    cluster.checks.check_signature = lambda entry: None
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
