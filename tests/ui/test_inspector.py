"""The inspector's figures, on simulated networks whose faults are known."""

import asyncio

from crdt.pong.court import LEFT
from crdt.pong.rules import rules_from_settings
from node.inspector import anchors, rallies
from node.net.link import Message
from node.sim.cluster import Cluster, until
from tests.conftest import virtually
from zomes.voting.membership import members_anchor

BRISK = rules_from_settings({"v_ball": 5, "paddle_height": 12})


async def playing(count, **network):
    cluster = Cluster(1, **network)
    host = cluster.found(BRISK)
    machines = [host, *(cluster.join(host) for _ in range(count - 1))]
    for machine in machines:
        await until(lambda machine=machine: machine.game.ready)
        machine.add_bot("human")
    await asyncio.sleep(10)
    return cluster, machines


def report(machine, anchors_before=None):
    """At one instant, so that a condition can ask for it: nothing else runs in its pauses."""
    inspecting = machine.api.inspect(machine.game, anchors_before)
    try:
        while True:
            inspecting.send(None)
    except StopIteration as done:
        return done.value


def peer_of(machine, other):
    return next(peer for peer in report(machine)["peers"] if peer["agent"] == other.node.agent.hex())


@virtually
async def test_peers_show_their_delay_loss_and_relay():
    cluster, (a, b, c) = await playing(3, latency_ms=40)
    cluster.network.blocked = lambda source, target, _: {source, target} == {a.address, c.address}
    await until(lambda: not peer_of(a, c)["direct"])
    assert peer_of(a, c)["via"] == b.node.agent.hex()
    await until(lambda: peer_of(a, b)["loss"] == 0, 0.2)  # A datagram that was overtaken seems lost at first.
    direct = peer_of(a, b)
    assert direct["address"] == "{}:{}".format(*b.address)
    assert 70 < direct["roundTripMs"] < 90
    assert abs(direct["clockOffsetMs"]) < 10
    cluster.network.loss = 0.3
    await until(lambda: peer_of(a, b)["loss"] > 0.1)


@virtually
async def test_a_partition_shows_as_disagreement_then_as_a_branch_and_a_rollback():
    cluster, machines = await playing(5, latency_ms=20)
    major, minor, cut_off = machines[0], machines[4], {m.address for m in machines[3:]}
    await until(lambda: report(major)["agreement"]["verdict"] == "agree")
    cluster.network.blocked = lambda source, target, _: (source in cut_off) != (target in cut_off)
    await asyncio.sleep(20)
    left_behind = report(minor)["rallies"][-2]["id"]
    cluster.network.blocked = lambda *_: False
    await until(lambda: report(major)["agreement"]["verdict"] == "differ")
    await until(lambda: any(rally["id"] == left_behind for rally in report(major)["rallies"]))
    await until(lambda: report(minor)["rollbacks"]["settled"])
    await until(lambda: report(major)["agreement"]["agreeing"] == 4)
    for machine in (major, minor):
        tree = {rally["id"]: rally for rally in report(machine)["rallies"]}
        assert tree[left_behind]["state"] == "abandoned"
        assert [key for key in tree if tree[key]["state"] == "current"] == [machine.game.state()["rally"]]
    assert report(major)["rollbacks"]["settled"] == 0


@virtually
async def test_a_peer_is_named_after_its_owner_and_never_its_bot():
    _, (a, b) = await playing(2)
    assert peer_of(a, b)["name"] is None
    await b.game.call("voting", "register", {"name": "Bob"})
    await until(lambda: peer_of(a, b)["name"] == "Bob")


@virtually
async def test_a_killed_peer_agrees_with_nothing_and_stands_nowhere():
    _, (a, _, c) = await playing(3)
    await until(lambda: peer_of(a, c)["standing"] == "same" and peer_of(a, c)["sameEntries"])
    c.crash()
    await asyncio.sleep(10)
    assert (peer_of(a, c)["standing"], peer_of(a, c)["sameEntries"]) == (None, None)
    assert sum(rally["standing"] for rally in report(a)["rallies"]) == 2


@virtually
async def test_a_watcher_whom_no_entries_reach_differs():
    cluster, (a,) = await playing(1)
    watcher = cluster.join(a)
    await until(lambda: report(a)["agreement"]["verdict"] == "agree")
    watcher.node.rpc.handlers[Message.ENTRIES] = lambda link, entries: None
    await until(lambda: report(a)["agreement"]["verdict"] == "differ", 5)


@virtually
async def test_holders_are_compared_and_a_dead_one_is_named():
    _, (a, b, c) = await playing(3)
    c.crash()
    detail = await anchors.detail(a.node, members_anchor(a.runner.id, LEFT))
    assert detail["copies"] == {b.node.agent.hex(): "same", c.node.agent.hex(): "silent"}
    assert len(detail["newestEntries"]) == detail["entries"] > 0


@virtually
async def test_a_long_history_is_paged_and_cut_short():
    _, (a,) = await playing(1)
    await asyncio.sleep(120)
    assert len(report(a)["rallies"]) == rallies.MAX_RALLIES
    seen, before = set(), None
    while True:
        page = report(a, before)
        assert len(page["anchors"]) <= anchors.PAGE_ANCHORS + 4
        seen |= {anchor["id"] for anchor in page["anchors"] if anchor["entries"]}
        if (before := page["olderAnchors"]) is None:
            break
    assert seen == {anchor.id.hex() for _, anchor in a.store.anchors()}


@virtually
async def test_each_contact_is_under_its_buckets_prefix():
    cluster = Cluster(1)
    host = cluster.found()
    for _ in range(40):
        cluster.add().start(host)
    await until(lambda: len(report(host)["routing"]["buckets"]) > 2)
    routing = report(host)["routing"]
    for bucket in routing["buckets"]:
        ids = [contact["id"] for contact in bucket["contacts"]] + [routing["id"]] * bucket["own"]
        assert all(f"{int(id, 16):0{4 * len(id)}b}".startswith(bucket["prefix"]) for id in ids)
    assert sum(2 ** -len(bucket["prefix"]) for bucket in routing["buckets"]) == 1


@virtually
async def test_a_node_that_has_not_found_its_game_can_be_inspected():
    figures = report(Cluster().add().start(game=bytes(20)))
    assert (figures["agreement"]["verdict"], figures["rallies"], figures["peers"]) == ("alone", [], [])
