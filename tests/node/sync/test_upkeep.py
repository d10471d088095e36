"""Summaries and pings are few while nothing is wrong, and frequent as soon as something is."""

import asyncio
from collections import Counter

from node.net.link import Message
from node.sim.cluster import Cluster, until
from tests.conftest import virtually
from tests.node.sim.helpers import add_bots, gather
from zomes.voting.votes import VOTE


async def playing(cluster):
    add_bots(machines := await gather(cluster, 6))
    await asyncio.sleep(15)
    return machines


async def heard_each_second(machine, seconds=20):
    handlers, heard = machine.node.rpc.handlers, Counter()
    before = dict(handlers)
    for kind in (Message.PING, Message.SUMMARY):
        handlers[kind] = lambda *args, kind=kind: heard.update([kind]) or before[kind](*args)
    await asyncio.sleep(seconds)
    handlers |= before
    return heard[Message.PING] / seconds, heard[Message.SUMMARY] / seconds


@virtually
async def test_upkeep_follows_the_loss():
    machine, *_ = await playing(cluster := Cluster(latency_ms=20))
    pings, summaries = await heard_each_second(machine)
    assert 0.4 < pings < 1 and 0.5 < summaries < 1.5
    cluster.network.loss = 0.05
    await asyncio.sleep(10)
    pings, summaries = await heard_each_second(machine)
    assert pings > 1.8 and summaries > 3


@virtually
async def test_a_vote_that_goes_missing_unseen_in_calm_play_soon_reaches_everyone():
    author, *others = await playing(Cluster(latency_ms=20))
    peers, lost = author.runner.peers, []
    push = peers.push
    peers.push = lambda entry: push(entry) if lost or entry.type != VOTE.name else lost.append(entry)
    await until(lambda: lost)
    await until(lambda: all(machine.store.holds(lost[0]) for machine in others), 3)


@virtually
async def test_slower_links_are_noticed_in_calm_play():
    machine, *_ = await playing(cluster := Cluster(latency_ms=20))
    cluster.network.latency_ms = 120
    await until(lambda: machine.runner.peers.delay_ms > 100, 30)
