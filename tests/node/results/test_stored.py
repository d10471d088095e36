"""Reading thousands of results costs little, and holds nothing up."""

import asyncio

from node.sim.cluster import Cluster
from node.storage.replica import Replica
from scripts.bench.visitors import RULES, visits
from tests.conftest import virtually
from tests.node.results.helpers import HOUR_MS
from tests.node.sim.helpers import call
from zomes.lobby.founding import found
from zomes.voting.standings import MATCHES_AT_ONCE


def add_matches(machine, game, count):
    machine.node.replica.receive(visits(game, count, machine.node.clock.now() - HOUR_MS))


@virtually
async def test_each_result_is_read_once_however_many_games_there_are(monkeypatch):
    host = Cluster().found(RULES)
    for _ in range(80):
        add_matches(host, found(host.node.host, RULES).id, 3)
        await asyncio.sleep(1)
    assert len(await call(host, "getMatches", all=True, limit=1000)) == 240
    add_matches(host, found(host.node.host, RULES).id, 2)
    loaded, load = [], Replica.load
    monkeypatch.setattr(Replica, "load", lambda *args: loaded.append(entry := load(*args)) or entry)
    assert len(await call(host, "getMatches", all=True, limit=1000)) == 242
    assert sum(entry.type == "result" for entry in loaded) == 2


@virtually
async def test_the_standings_of_many_matches_leave_room_for_play():
    host = Cluster().found(RULES)
    add_matches(host, host.runner.id, 5 * MATCHES_AT_ONCE)
    await call(host, "getMatches")
    adding_up, pauses = asyncio.create_task(host.game.call("voting", "getStandings", {})), 0
    while not adding_up.done():
        await asyncio.sleep(0)
        pauses += 1
    assert pauses >= 5
