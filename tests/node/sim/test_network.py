"""The simulated faults do what they say. A fault that did nothing would make every scenario pass."""

import asyncio
from random import Random

import pytest

from node.sim.cluster import Cluster
from node.sim.network import MAPPING_LIFE_S, Network, SimSocket
from tests.conftest import virtually
from tests.node.sim.helpers import add_bots, gather


class End(asyncio.DatagramProtocol):
    def __init__(self, network, host):
        self.address, self.got = (host, 1), []
        self.send = SimSocket(network, self.address, self).sendto

    def datagram_received(self, data, address):
        self.got.append((data, address))


@virtually
async def test_datagrams_are_lost_repeated_and_reordered_at_their_rates():
    network = Network(Random(1), latency_ms=10, loss=0.3)
    network.jitter_ms, network.duplicate, network.reorder = 0, 0.2, 0.1
    a, b = End(network, "10.0.0.1"), End(network, "10.0.0.2")
    for number in range(2000):
        a.send(number, b.address)
    await asyncio.sleep(0.0099)
    assert not b.got
    await asyncio.sleep(0.00011)
    assert len(b.got) == pytest.approx(2000 * 0.7 * 0.9, rel=0.05)
    await asyncio.sleep(1)
    assert len(set(b.got)) == pytest.approx(2000 * 0.7, rel=0.05)
    assert len(b.got) == pytest.approx(2000 * 0.7 * 1.2, rel=0.05)


@pytest.mark.parametrize("strict", [False, True])
@virtually
async def test_a_router_lets_in_only_recent_answers(strict):
    network = Network(Random(1))
    home, first, second = (End(network, f"10.0.0.{number}") for number in (1, 2, 3))
    network.behind[home.address] = network.add_router(strict=strict)
    home.send(b"out", first.address)
    await asyncio.sleep(1)
    outside = first.got[0][1]
    first.send(b"answer", outside)
    first.send(b"to the inside address", home.address)
    second.send(b"unasked", outside)
    await asyncio.sleep(1)
    home.send(b"out", second.address)
    await asyncio.sleep(MAPPING_LIFE_S + 1)
    first.send(b"too late", outside)
    await asyncio.sleep(1)
    assert [data for data, _ in home.got] == [b"answer"]
    assert (second.got[0][1] != outside) == strict


@virtually
async def test_a_sleeping_machine_does_nothing_until_it_wakes():
    machines = await gather(Cluster(latency_ms=10), 2)
    add_bots(machines)
    await asyncio.sleep(2)
    sleeper, ticks = machines[1], []
    sleeper.runner.on_tick.append(lambda: ticks.append(None))
    sleeper.sleep()
    traffic = sleeper.node.wire.traffic.copy()
    await asyncio.sleep(10)
    assert not ticks and sleeper.node.wire.traffic == traffic
    sleeper.wake()
    await asyncio.sleep(2)
    assert ticks and sleeper.game.status()["link"] == "live"
