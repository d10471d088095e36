"""What a peer can make a node keep is limited, and what is held for others has a quota and an expiry."""

import asyncio

import pytest

from crdt.entry import Anchor, entry_id, parse, sign
from crdt.pong.rules import LIVE
from node.dht import directory
from node.net.link import Message
from node.sim.cluster import Cluster, until
from node.storage import quota, replica
from node.storage.entries import StoredGame
from node.storage.filing import MAX_PER_CELL
from node.sync import game_peers
from tests.conftest import virtually
from tests.node.sim.helpers import gather, link_many
from tests.zomes.test_validation import Forger
from zomes.api.keys import anchor_key, game_key
from zomes.voting.attestation import marks_anchor

SWEEP_S = 310


def held(machine):
    machine.node.replica.commit()
    return {game.id: game.bytes for game in machine.store.games() if game.entries}


@virtually
async def test_the_quota_refuses_more_for_others_and_never_touches_own_games(monkeypatch):
    monkeypatch.setattr(quota, "HELD_QUOTA_BYTES", 20_000)
    cluster = Cluster(latency_ms=5)
    author = cluster.found()
    holder, player = cluster.add().start(author), cluster.join(author)
    link_many(author, 400)
    await asyncio.sleep(20)
    assert 15_000 <= sum(held(holder).values()) < 16_000 and holder.node.replica.rejected["over quota"]
    assert player.store.count(game_key(author.runner.id)) == 401


@virtually
async def test_a_full_quota_drops_the_oldest_game_to_take_a_new_one(monkeypatch):
    monkeypatch.setattr(quota, "HELD_QUOTA_BYTES", 20_000)
    cluster = Cluster(latency_ms=5)
    author = cluster.found()
    holder, old = cluster.add().start(author), author.runner.id
    link_many(author, 400)
    await asyncio.sleep(20)
    new = author.node.found(LIVE).id
    link_many(author, 20)
    await until(lambda: holder.store.count(game_key(new)) == 21)
    await asyncio.sleep(SWEEP_S)
    assert list(held(holder)) == [new]
    assert author.store.count(game_key(old)) == 401


@virtually
async def test_games_held_for_others_expire_and_own_games_do_not():
    cluster = Cluster(latency_ms=5)
    author, player = await gather(cluster, 2)
    holder, game = cluster.add().start(author), author.runner.id
    link_many(author, 10)
    await until(lambda: holder.store.count(game_key(game)) == 11)
    for machine in cluster.machines:
        machine.quit()
        machine.world.skew_ms += quota.HELD_EXPIRY_MS + 60_000
    for machine in cluster.machines:
        machine.start()
    await asyncio.sleep(30)  # Long enough for a hand-over, which must not bring it back.
    assert not held(holder) and not holder.store.count(game_key(game))
    assert player.store.count(game_key(game)) == 11


@virtually
async def test_entries_that_name_nothing_fill_only_the_waiting_queue(monkeypatch):
    monkeypatch.setattr(replica, "MAX_WAITING", 50)
    machine = Cluster().found()
    forger = Forger(machine)
    machine.node.replica.receive(forger.vote(membership=n.to_bytes(20)) for n in range(200))
    assert machine.node.replica.waiting == 50 and machine.node.replica.rejected["waited too long"] == 150
    assert forger.verdict(forger.vote()) == "stored"


@virtually
async def test_a_flood_in_the_worst_order_leaves_only_the_lowest_ids():
    machine = Cluster().found()
    forger = Forger(machine)
    flood = sorted((forger.vote(salt=salt) for salt in range(100)), key=entry_id, reverse=True)
    machine.node.replica.receive([forger.membership, forger.attestation, *flood])
    assert [raw for raw in flood if machine.store.has(entry_id(raw))] == flood[-MAX_PER_CELL:]
    machine.node.replica.commit()
    assert machine.store.games()[0].entries == 3 + MAX_PER_CELL


@virtually
async def test_a_flood_of_old_turns_rewrites_only_a_few_blocks_at_a_time_and_ends_the_same():
    machine = Cluster().found()
    forger, door = Forger(machine), machine.node.replica
    floods = [
        sorted((forger.vote(offset=-turn * LIVE.turn_ms, salt=salt) for salt in range(5)), key=entry_id)
        for turn in range(6)
    ]
    door.receive([forger.membership, forger.attestation])
    for flood in floods:
        door.receive(flood[1:])
        door.commit(machine.store.pack_all)
    for admitted in (2, 4, 6):
        door.receive(flood[0] for flood in floods)
        assert sum(machine.store.holds(parse(flood[0])) for flood in floods) == admitted
        await asyncio.sleep(1.01)
    kept = {raw for _, raw in machine.store.by_time(forger.game, "vote")}
    assert kept == {raw for flood in floods for raw in flood[:MAX_PER_CELL]}


@virtually
async def test_a_vote_outlives_the_flooding_of_the_membership_that_it_names():
    cluster = Cluster()
    machine = cluster.found()
    forger = Forger(machine)
    bodies = ([0, 2, 2, 0, joined, 0, []] for joined in range(20))
    flood = sorted(map(forger.member, bodies), key=entry_id, reverse=True)
    vote = forger.vote(membership=entry_id(flood[0]))
    machine.node.replica.receive([flood[0], forger.attestation, vote, *flood])
    machine.quit()
    joiner = cluster.join(machine.start())
    await until(lambda: joiner.game.ready and joiner.store.has(entry_id(vote)))
    assert joiner.state.digest() == machine.state.digest()


@pytest.mark.parametrize("days", [400, -400])
@virtually
async def test_an_entry_is_valid_whatever_the_clock_said(days):
    machine = Cluster().found()
    time = machine.node.clock.now() + days * 86_400_000
    raw = sign(Forger(machine).key, Anchor(machine.runner.id, "anchors", "x"), time, "anchor", "y")
    machine.node.replica.receive([raw])
    assert machine.store.has(entry_id(raw))


@virtually
async def test_a_peer_cannot_grow_the_directory_or_the_mesh_past_their_limits(monkeypatch):
    monkeypatch.setattr(directory, "MAX_GAMES", 8)
    monkeypatch.setattr(game_peers, "MAX_PEERS", 2)
    cluster = Cluster()
    host = cluster.found()
    guests = [cluster.join(host) for _ in range(4)]
    await asyncio.sleep(3)
    link = guests[0].node.wire.links[host.node.wire.peer]
    games = [number.to_bytes(20) for number in range(50)]
    for game in games:
        guests[0].node.rpc.tell(link, Message.PLAYERS, game, directory.READY, None)
    await asyncio.sleep(0.01)
    assert len(host.runner.peers.parts) == 2
    assert sum(bool(host.node.directory.players(game)) for game in games) == 8


@virtually
async def test_own_games_grow_only_so_much_in_an_hour(monkeypatch):
    monkeypatch.setattr(quota, "OWN_BYTES_PER_HOUR", 5000)
    forger = Forger(Cluster().found())
    votes = [forger.vote(offset=turn * LIVE.turn_ms) for turn in range(30)]
    assert list(dict.fromkeys(map(forger.verdict, votes))) == ["stored", "over quota"]
    await asyncio.sleep(3600)
    assert forger.verdict(votes[-1]) == "stored"


@virtually
async def test_a_flood_does_not_erase_what_its_author_attested():
    machine = Cluster().found()
    forger, game = Forger(machine), machine.state
    marks = [game.root.child(game.root.rally, turn, game.root.court) for turn in range(1, 40)]
    bodies = ([mark.to_wire(), 0] for mark in marks)
    flood = [sign(forger.key, marks_anchor(game.id), forger.now, "attestation", body) for body in bodies]
    machine.node.replica.receive(sorted(flood, key=entry_id, reverse=True))
    assert len(game.marks.attested_by(bytes(forger.key.verify_key), 0)) == len(marks)
    assert machine.store.count(anchor_key(marks_anchor(game.id))) == MAX_PER_CELL


def test_a_game_dated_years_ahead_crowds_out_no_other():
    size = quota.HELD_QUOTA_BYTES // 2
    games = [StoredGame(b"ahead", False, 1, size, 10**12), StoredGame(b"today", False, 1, size, 1000)]
    assert quota.Quota(games, 0).sweep(games, 1000) == [b"ahead"]
