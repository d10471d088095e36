"""One member cannot spoil it for the rest, and a newer one does no harm."""

import asyncio
from contextlib import suppress

import pytest

from crdt.entry import Anchor, sign
from node.sim.cluster import Cluster, until
from tests.conftest import virtually
from tests.node.admission.helpers import network, refused, remove, settle
from tests.node.sim.helpers import call, gather, in_step
from zomes.api.errors import Refusal
from zomes.api.keys import anchor_key, game_key
from zomes.api.network import NETWORK
from zomes.chat import chat_anchor
from zomes.voting.result import results_anchor


async def say(machine, text):
    return await machine.game.call("chat", "say", {"text": text})


async def texts(machine):
    return [line["text"] for line in await machine.game.call("chat", "getMessages", {})]


async def lobby(machine):
    return [game["game"] for game in await machine.game.call("lobby", "listGames", {})]


async def found(machine, count):
    games = []
    for _ in range(count):
        games.append(await machine.game.call("lobby", "createGame", {}))
        await asyncio.sleep(0.002)
    return games


@virtually
async def test_a_flood_of_chat_is_refused_and_hides_nobody_elses_lines():
    ann, troll = await gather(Cluster(1, 10), 2)
    refusals = set()
    for n in range(500):
        if n % 50 == 0:
            await say(ann, f"mine {n}")
        try:
            await say(troll, "spam")
        except Refusal as refusal:
            refusals.add(refusal.code)
        await asyncio.sleep(0.02)
    assert refusals == {"RateLimited"}
    assert ann.store.count(anchor_key(chat_anchor(ann.runner.id))) <= 110
    mine = [f"mine {n}" for n in range(0, 500, 50)]
    assert [text for text in await texts(ann) if text != "spam"] == mine
    assert [line.text for line in ann.game.recent_chat() if line.text != "spam"] == mine
    await asyncio.sleep(10)
    await say(troll, "Sorry")


@pytest.mark.parametrize(
    ("zome", "function", "arguments", "most"),
    [
        ("lobby", "createGame", lambda n: {}, 199),  # It has founded one already.
        ("anchors", "anchor", lambda n: {"anchorType": f"type {n % 3}", "anchorText": str(n)}, 2500),
    ],
)
@virtually
async def test_a_loop_is_stopped_and_a_restart_does_not_start_it_again(zome, function, arguments, most):
    cluster = Cluster(2, 10)
    (troll,) = await gather(cluster, 1)
    for n in range(most):
        await troll.game.call(zome, function, arguments(n))
        await asyncio.sleep(0.002)
    troll.crash()
    troll.start()
    assert await refused(troll.game.call(zome, function, arguments(most))) == "RateLimited"
    cluster.skipped_ms += 3_600_000
    await asyncio.sleep(10)
    await troll.game.call(zome, function, arguments(most))


@virtually
async def test_honest_nodes_keep_the_same_few_from_a_node_that_ignores_the_rate():
    cluster = Cluster(3, 10, loss=0.1)
    ann, ben, troll = await gather(cluster, 3)
    troll.node.replica._check_own_rate = lambda entry, lane: None
    start = troll.node.clock.now() // 10_000 * 10_000
    for n in range(300):
        troll.node.signer.eras[ann.runner.id] = 1 + n % 3  # A new era is no way round it.
        troll.node.signer.commit(chat_anchor(ann.runner.id), "chat", ["Troll", None, "spam"], start + 20 * n)
    await asyncio.sleep(12)
    troll.quit()
    await until(lambda: in_step([ann, ben]))
    assert ann.store.count(anchor_key(chat_anchor(ann.runner.id))) == 50


@virtually
async def test_empty_games_do_not_push_the_game_in_play_out_of_the_lobby():
    cluster = Cluster(4, 10)
    ann, troll = await gather(cluster, 2)
    quiet = (await found(ann, 1))[0]
    await found(troll, 40)
    onlooker = cluster.add().start(ann, game=bytes.fromhex(quiet))
    await settle()
    assert {ann.runner.id.hex(), quiet} <= set(await lobby(onlooker))
    await found(ann, 30)
    assert ann.runner.id.hex() in (listed := await lobby(onlooker))
    assert len(listed) == 24


@virtually
async def test_a_removal_takes_away_seats_chat_and_empty_games_but_no_game_that_others_played():
    cluster = Cluster(5, 10)
    ann, ben, troll = await gather(cluster, 3)
    game = ann.runner.id.hex()
    await say(ann, "Hello")
    await call(troll, "register", name="Ann")
    for n in range(100):
        with suppress(Refusal):
            await say(troll, f"spam {n}")
        await asyncio.sleep(0.2)
    *_, played = await found(troll, 5)
    await settle()
    await ben.api.open(bytes.fromhex(played)).call("voting", "register", {})
    await settle()
    assert len(await call(ben, "getPlayers")) == 1
    await remove(ann, troll)
    await asyncio.sleep(0.5)
    for machine in (ann, ben):
        assert await call(machine, "getPlayers") == []
        assert await texts(machine) == [line.text for line in machine.game.recent_chat()] == ["Hello"]
        assert await lobby(machine) == [played, game]


@virtually
async def test_entries_of_unknown_types_are_kept_and_passed_on_and_change_nothing():
    cluster = Cluster(6, 10)
    ann, newer = await gather(cluster, 2)
    game, now = ann.runner.id, newer.node.clock.now()
    anchors = Anchor(game, "polls"), chat_anchor(game), results_anchor(game), Anchor(NETWORK, "members")
    entries = [newer.node.signer.commit(anchors[n % 4], "poll", {"question": n}, now + n) for n in range(32)]
    forged = bytes(64) + sign(newer.key, anchors[0], now, "poll", "forged")[64:]
    await until(lambda: in_step([ann, newer]))
    ann.node.replica.receive([forged])
    await settle()
    newer.quit()
    ben = cluster.join(ann)
    await until(lambda: all(ben.store.has(entry.id) for entry in entries))
    assert dict(ann.node.replica.rejected) == {"bad signature": 1}
    assert ben.store.count(game_key(game)) == 25
    assert await texts(ben) == ben.game.recent_chat() == await call(ben, "getMatches") == []
    assert len(await network(ben, "getMembers")) == 3
    links = await ben.game.call("anchors", "getLinks", {"anchorType": "polls"})
    assert [link["type"] for link in links] == ["poll"] * 8
    assert len((await ben.api.inspect_anchor(game, "polls", ""))["newestEntries"]) == 8
