"""Faults that other peer-to-peer and CRDT systems have suffered, each with its right outcome."""

import asyncio

import pytest
from nacl.signing import SigningKey

from crdt.pong.policies import strong
from crdt.pong.rules import CLASSIC
from crdt.pong.tallies import DOWN, UP
from node.dht.replication import REPUBLISH_EVERY_S
from node.runner.game_state import GameState
from node.sim.cluster import Cluster, until
from node.sim.faults.cheats import Cheater
from node.storage.store import Store
from tests.conftest import virtually
from tests.node.sim.helpers import (
    add_bots,
    call,
    cut_off,
    gather,
    holds,
    in_step,
    link_many,
    seated,
    stop_play,
)
from zomes.api.game import OWNER, Person, SeatKind
from zomes.api.keys import anchor_key, game_key


def reconnect(cluster):
    cut_off(cluster)


async def vote_links(machine):
    rally = machine.game.state()["rally"]
    anchors = ({"anchorType": "votes", "anchorText": f"{team}:{rally}"} for team in "LR")
    return [{link["hash"] for link in await machine.game.call("anchors", "getLinks", a)} for a in anchors]


def entries(machine):
    return machine.runner.moment.query(game_key(machine.runner.id))


def replayed(machine):
    fresh = GameState(machine.runner.moment, machine.node.replica.get(machine.runner.id))
    for entry in entries(machine):
        fresh.add(entry)
    return fresh.digest()


@virtually
async def test_a_holder_that_was_cut_off_gets_the_links_it_missed():
    cluster = Cluster(latency_ms=10)
    author = cluster.found()
    holders = [cluster.add().start(author) for _ in range(3)]
    key = anchor_key(link_many(author, 3)[0].anchor)
    await until(lambda: all(holder.store.count(key) == 3 for holder in holders))
    cut_off(cluster, holders[0])
    link_many(author, 5)
    await asyncio.sleep(10)
    assert [holder.store.count(key) for holder in holders] == [3, 8, 8]
    author.crash()
    reconnect(cluster)
    await asyncio.sleep(2 * REPUBLISH_EVERY_S)
    assert [holder.store.count(key) for holder in holders] == [8, 8, 8]


@virtually
async def test_two_nodes_link_under_one_anchor_at_once_and_both_read_both():
    machines = await gather(Cluster(latency_ms=50), 2)
    for machine in machines:
        await machine.runner.seats.place(Person(OWNER, "", SeatKind.OWNER, 0))
    hashes = set(await asyncio.gather(*(call(machine, "vote", move=UP) for machine in machines)))
    assert len(hashes) == 2
    for machine in machines:
        assert hashes <= (await vote_links(machine))[0]


@virtually
async def test_restarts_leave_one_contact_for_each_live_node_at_its_address():
    cluster = Cluster(latency_ms=10)
    *others, restless = await gather(cluster, 3)
    for change in ("", "", "key", "", "port"):
        restless.crash()
        if change == "key":
            restless.key = SigningKey(bytes(32))
        elif change == "port":
            restless.address = restless.address[0], 5000
        restless.start()
        await asyncio.sleep(10)
        for machine in others:
            contacts = [(peer.contact.peer, peer.link.route) for peer in machine.node.dht.router.peers()]
            live = [(m.node.wire.peer, m.address) for m in cluster.running if m is not machine]
            assert sorted(contacts) == sorted(live), change


@virtually
async def test_a_node_that_cannot_be_reached_plays_through_its_neighbour():
    cluster = Cluster(latency_ms=20)
    a = cluster.found()
    b, c = cluster.add(), cluster.add()
    cluster.network.blocked = lambda source, target, _: {source, target} == {b.address, c.address}
    for machine in (b, c):
        machine.start(a, game=a.runner.id)
    assert await until(lambda: all(m.game.ready and len(m.runner.peers.alive()) == 2 for m in (b, c))) < 3
    for voter, other in ((b, c), (c, b)):
        await call(voter, "register")
        vote = await call(voter, "vote", move=UP)
        assert await until(lambda: holds(other, vote)) < 0.1  # noqa: B023
    assert sorted(link.direct for link in b.runner.peers.alive()) == [False, True]


@virtually
async def test_a_joiner_waits_for_its_seed_and_comes_back_after_an_outage():
    cluster = Cluster(latency_ms=20)
    seed = cluster.found()
    game = seed.runner.id
    seed.quit()
    joiner = cluster.add().start(seed, game=game)
    await asyncio.sleep(10)
    assert joiner.game.status()["link"] == "alone" and "Still trying" in joiner.game.status()["notice"]
    seed.start()
    await until(lambda: joiner.game.status()["link"] == "live", 3)
    cut_off(cluster, joiner)
    await asyncio.sleep(60)
    assert joiner.game.status()["link"] == "alone"
    reconnect(cluster)
    await until(lambda: joiner.game.status()["link"] == seed.game.status()["link"] == "live", 3)


@virtually
async def test_a_receive_error_after_a_peer_dies_does_not_stop_a_node():
    first, second, third = await seated(Cluster(latency_ms=10), 3)
    await call(third, "vote", move=UP, hold=20)
    third.crash()
    second.node.wire.error_received(ConnectionResetError(10054, "closed by the remote host"))
    vote = await call(first, "vote", move=DOWN)
    await until(lambda: holds(second, vote) and in_step([first, second]), 1)


@virtually
async def test_a_vote_that_comes_before_all_it_names_waits_and_then_counts_once():
    cluster = Cluster()
    (author,) = await seated(cluster, 1, CLASSIC)
    await call(author, "vote", move=DOWN)
    founding, *named, vote = (entry.raw for entry in entries(author))
    reader = cluster.add().start(game=author.runner.id)
    replica = reader.node.replica
    replica.receive([vote, vote, *named])
    assert replica.waiting == 1 + len(named) and not reader.game.found
    replica.receive([founding, vote])
    state = reader.game.state()
    assert replica.waiting == 0 and state["voteCount"] == 1 and state["paddleL"] == pytest.approx(51.3)
    assert in_step([author, reader])


@virtually
async def test_one_key_voting_both_ways_counts_once_in_either_order():
    cluster = Cluster()
    (original,) = await seated(cluster, 1, CLASSIC)
    copy = cluster.add()
    copy.key, copy.store = original.key, original.backup()
    copy.start()
    await until(lambda: copy.game.ready)
    await asyncio.sleep((CLASSIC.turn_ms - original.node.clock.now() % CLASSIC.turn_ms) / 1000 + 0.1)
    await asyncio.gather(call(original, "vote", move=UP), call(copy, "vote", move=DOWN))
    raws = [entry.raw for machine in (original, copy) for entry in entries(machine)]
    readers = [cluster.add().start(game=original.runner.id) for _ in range(2)]
    for reader, order in zip(readers, (raws, raws[::-1]), strict=True):
        reader.node.replica.receive(order)
        state = reader.game.state()
        assert state["voteCount"] == 2 and abs(state["paddleL"] - 50) == pytest.approx(1.3)
    assert in_step(readers)


@virtually
async def test_repair_delivers_a_last_vote_whose_every_push_was_dropped():
    cluster = Cluster(latency_ms=20)
    machines = await seated(cluster, 3, CLASSIC)
    machines[0].runner.peers.push = lambda entry: None
    vote = await call(machines[0], "vote", move=UP)
    assert not any(holds(machine, vote) for machine in machines[1:])
    await until(lambda: in_step(machines), 3)


@virtually
async def test_a_wiped_node_gets_everything_again_and_repair_then_stops():
    a, b = machines = await gather(Cluster(latency_ms=20), 2)
    add_bots(machines)
    await asyncio.sleep(10)
    await stop_play(machines)
    b.crash()
    b.store = Store()
    b.start(a, game=a.runner.id)
    await until(lambda: in_step(machines))
    assert len(entries(b)) > 40
    await asyncio.sleep(15)
    pulls, sent = [m.node.repair.pulls for m in machines], b.node.wire.traffic["bytes out"]
    await asyncio.sleep(60)
    assert [m.node.repair.pulls for m in machines] == pulls
    assert b.node.wire.traffic["bytes out"] - sent < 60 * 1000


@pytest.mark.parametrize("plays", [True, False])
@virtually
async def test_a_late_joiner_pages_through_2000_links_in_small_datagrams(plays):
    cluster = Cluster(latency_ms=20, loss=0.02)
    cluster.network.blocked = lambda source, target, datagram: len(datagram) > 1280
    author = cluster.found()
    links = link_many(author, 2000)
    joiner = cluster.join(author) if plays else cluster.add().start(author)
    await until(joiner.node.bootstrap.peers)
    assert {entry.id async for entry in joiner.node.host.get_links(links[0].anchor)} == {e.id for e in links}
    if plays:
        await until(lambda: in_step([author, joiner]))


@virtually
async def test_a_rematch_is_untouched_by_what_the_last_game_has_in_flight():
    machines = await gather(Cluster(latency_ms=300), 2)
    add_bots(machines)
    await asyncio.sleep(4)
    old = [machine.game for machine in machines]
    rematch = machines[0].node.found(old[0].rules)
    machines[1].node.open(rematch.id, make_current=True)
    untouched = rematch.game().digest()
    await until(lambda: machines[1].game.ready)
    await asyncio.sleep(3)
    assert old[1].state()["voteCount"] or old[1].scene()["serve"]["inMs"]
    for machine in machines:
        assert machine.state.digest() == untouched and len(entries(machine)) == 1


@virtually
async def test_a_dead_nodes_last_vote_spreads_from_the_one_node_that_got_it():
    cluster = Cluster(latency_ms=20)
    a, b, c = await seated(cluster, 3)
    cluster.network.blocked = lambda source, target, _: (source, target) == (c.address, b.address)
    vote = await call(c, "vote", move=UP)
    c.crash()
    assert not holds(b, vote)
    await until(lambda: holds(b, vote) and in_step([a, b]), 3)


@pytest.mark.parametrize("settled", [False, True])
@virtually
async def test_votes_around_a_return_leave_the_state_of_a_fresh_replay(settled):
    machines = await gather(Cluster(latency_ms=5), 3)
    for machine in machines:
        machine.runner.bots.add(strong, "bot")
    game = machines[0].state
    await until(lambda: game.position().mark.court.returns)
    turn = game.position().mark.turn
    if settled:
        await until(lambda: all(m.state.timeline.settled.turn >= turn for m in machines))
    late = Cheater(None, machines[2])
    for machine in machines:
        machine.runner.seats.pause()
    for offset, move in ((1, UP), (0, DOWN), (-1, UP)):
        vote = late.vote(move, turn + offset)
        for machine in machines:
            machine.node.replica.receive([vote])
            assert machine.state.digest() == replayed(machine)
    await until(lambda: in_step(machines), 5)


@virtually
async def test_a_bad_link_raises_no_alarm_and_an_altered_state_does():
    machines = await gather(Cluster(latency_ms=300, loss=0.1), 3)
    add_bots(machines)
    await asyncio.sleep(20)
    assert not any(machine.state.timeline.desyncs for machine in machines)

    def nudge_the_ball():
        for leg in machines[0].state.position().legs[-1:]:
            leg.courts[:] = [court._replace(x=court.x | 1, y=court.y | 1) for court in leg.courts]

    machines[0].runner.on_tick.append(nudge_the_ball)
    await until(
        lambda: any("different result" in machine.game.status()["notice"] for machine in machines), 20
    )


@virtually
async def test_many_voters_at_once_lose_no_vote():
    cluster = Cluster(latency_ms=30, loss=0.05)
    machines = await gather(cluster, 8)
    holder = cluster.add().start(machines[0])
    await asyncio.gather(*(call(machine, "register") for machine in machines))

    async def vote_often(machine):
        return [await call(machine, "vote", move=(UP, DOWN)[n % 2]) for n in range(40)]

    votes = [vote for cast in await asyncio.gather(*map(vote_often, machines)) for vote in cast]
    assert len(set(votes)) == 320
    await until(lambda: all(holds(machine, vote) for machine in [*machines, holder] for vote in votes), 10)


@virtually
async def test_a_line_said_at_once_after_a_restart_is_stamped_by_the_networks_clock():
    a, b = await gather(Cluster(latency_ms=50), 2)
    b.quit()
    b.world.skew_ms = 3_600_000
    await b.start().game.call("chat", "say", {"text": "back"})
    (line,) = await a.game.call("chat", "getMessages", {})
    assert abs(line["time"] - a.node.clock.now()) < 2000
