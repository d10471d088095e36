"""Old history in a network too large for any node to hold it all."""

import asyncio

from node.archive.fetch import gaps
from node.dht.routing import K
from node.sim.cluster import Cluster, until
from tests.conftest import virtually
from tests.node.archive.helpers import SHORT_MATCHES
from tests.node.results.helpers import finish
from zomes.api.keys import game_key

DAY_MS = 86_400_000


async def first_match(machine):
    replays = machine.api.replays(machine.game)
    outline = await replays.outline(0)
    return outline, [await replays.leg(0, number) for number in range(len(outline["bounds"]) - 1)]


@virtually
async def test_a_newcomer_replays_last_weeks_match_with_its_players_and_some_holders_gone():
    cluster = Cluster(3, latency_ms=30)
    ann = cluster.found(SHORT_MATCHES)
    holders = [cluster.add().start(ann) for _ in range(2 * K + 4)]
    players, game = (ann, cluster.join(ann)), ann.runner.id
    for player in players:
        await until(lambda player=player: player.game.ready)
        player.add_bot("human")
    await finish(ann)
    played = await first_match(ann)
    await asyncio.sleep(5)
    for machine in (*players, *holders[:4]):
        machine.quit()
    everything = ann.store.count(game_key(game))
    assert max(holder.store.count(game_key(game)) for holder in holders) < everything

    cluster.skipped_ms += 7 * DAY_MS
    await asyncio.sleep(10)
    newcomer = cluster.add().start(holders[-1], game=game)
    await until(lambda: newcomer.game.ready)
    assert played[0]["whole"] and await first_match(newcomer) == played
    assert gaps(newcomer.store, game, newcomer.node.clock.now) == []
