"""Whole nodes behind simulated home routers. scripts/lab does the same with real ones."""

import asyncio
from itertools import combinations

import pytest

from crdt.pong.rules import LIVE
from node.invite import Invite
from node.net.link import MAX_DATAGRAM_BYTES, Message, Relayed
from node.sim.cluster import Cluster, until
from node.sim.network import MAPPING_LIFE_S, Nat
from node.storage.positions import END
from tests.conftest import virtually
from zomes.api.keys import game_key


class Internet(Cluster):
    def __init__(self, seed=0, loss=0.0):
        super().__init__(seed, latency_ms=20, loss=loss)
        self.server = self.public()
        self.server.start().found(LIVE)

    def public(self):
        machine = self.add()
        machine.address = f"11.0.0.{len(self.machines)}", 47470
        return machine

    def put_behind_router(self, machine, strict):
        # Not add_router, whose addresses are reserved ones and so would not count as public.
        router = Nat(f"11.1.0.{len(self.network._routers) + 1}", strict)
        self.network._routers[router.host] = router
        self.network.behind[machine.address] = router
        return router

    def at_home(self, strict=False, seed=None):
        machine = self.add()
        self.put_behind_router(machine, strict)
        machine.start(seed or self.server, game=self.server.runner.id)
        machine.node.wire.own.bound_to_one = False
        return machine

    def router_of(self, machine):
        return self.network.behind[machine.address]


def link(source, target):
    """The link, if it works."""
    found = source.node.wire.links.get(target.node.wire.peer)
    return found if found in source.runner.peers.alive() else None


def direct(a, b):
    return all(found and found.direct for found in (link(a, b), link(b, a)))


def relayed_by(relay, a, b):
    routes = [found and found.route for found in (link(a, b), link(b, a))]
    return all(isinstance(route, Relayed) and route.via.peer == relay.node.wire.peer for route in routes)


async def pushes_arrive(a, b):
    """Sooner than repair could bring them."""
    for sender, receiver in ((a, b), (b, a)):
        await until(lambda: sender.game.status()["link"] == "live")  # noqa: B023
        await sender.game.call("voting", "register", {})
        vote = bytes.fromhex(await sender.game.call("voting", "vote", {"move": 0}))
        await asyncio.sleep(0.05)
        assert receiver.node.replica.get(vote)


def hosts_in_invite(machine):
    return [host for host, _ in Invite.parse(machine.api.invites.to(machine.game.id)).addresses]


@pytest.mark.parametrize(("seed", "loss"), [(0, 0), (1, 0), (2, 0.2), (3, 0.2)])
@virtually
async def test_a_hole_is_punched_and_kept_open_with_no_server(seed, loss):
    world = Internet(seed, loss)
    ann, bob = world.at_home(), world.at_home()
    await until(lambda: direct(ann, bob), 20)
    world.server.crash()
    await asyncio.sleep(4 * MAPPING_LIFE_S)
    world.network.loss = 0
    await pushes_arrive(ann, bob)


@pytest.mark.parametrize("both_strict", [False, True])
@virtually
async def test_a_relay_carries_play_and_history_and_is_replaced_when_it_dies(both_strict):
    world = Internet()
    sizes = set()
    world.network.filters.append(lambda source, target, datagram: sizes.add(len(datagram)))
    ann, bob = world.at_home(strict=True), world.at_home(strict=both_strict)
    await until(lambda: relayed_by(world.server, ann, bob), 5)
    await pushes_arrive(ann, bob)
    for _ in range(60):
        await ann.game.call("voting", "vote", {"move": 0})
    key = game_key(ann.runner.id)
    assert await bob.node.rpc.ask(link(bob, ann), list, Message.FETCH, key, 0, END, b"", 128)
    assert 1000 < max(sizes) <= MAX_DATAGRAM_BYTES

    spare = world.public().start(world.server, game=ann.runner.id)
    await until(lambda: direct(spare, ann) and direct(spare, bob), 15)
    world.server.crash()
    await until(lambda: relayed_by(spare, ann, bob), 8)
    await pushes_arrive(ann, bob)


@virtually
async def test_a_dozen_homes_of_both_kinds_all_link_up_through_one_server():
    world = Internet()
    homes = [world.at_home(strict=number % 3 == 0) for number in range(12)]
    await until(lambda: all(len(home.runner.peers.alive()) == 12 for home in homes), 10)
    punchable = [home for number, home in enumerate(homes) if number % 3]
    await until(lambda: all(direct(a, b) for a, b in combinations(punchable, 2)), 10)


@pytest.mark.parametrize("strict", [False, True])
@virtually
async def test_play_and_the_invite_follow_a_change_of_address(strict):
    world = Internet()
    ann, bob = world.at_home(), world.at_home()
    await until(lambda: direct(ann, bob))
    await asyncio.sleep(100)
    old = world.router_of(ann).host
    assert old in hosts_in_invite(ann)
    ann.move()
    new = world.put_behind_router(ann, strict).host
    await asyncio.sleep(6)
    assert relayed_by(world.server, ann, bob) if strict else direct(ann, bob)
    await pushes_arrive(ann, bob)
    assert new in hosts_in_invite(ann) and old not in hosts_in_invite(ann)


@virtually
async def test_an_invite_from_behind_a_router_leads_with_a_peer_that_anyone_can_call():
    world = Internet()
    homes = [world.at_home() for _ in range(4)]
    await until(lambda: all(direct(a, b) for a, b in combinations(homes, 2)))
    await asyncio.sleep(5)
    ann = homes[0]
    assert hosts_in_invite(ann)[0] == world.server.address[0] and ann.api.invites.caveat() == ""
    world.server.quit()
    await until(lambda: "only on your local network" in ann.api.invites.caveat(), 5)


@virtually
async def test_a_host_name_is_looked_up_again_when_its_address_changes():
    world = Internet()
    server, ann = world.server, world.add()
    world.put_behind_router(ann, strict=True)

    async def resolve(host):
        return [server.address[0]] if host == "pong.example.org" else []

    ann.world.resolve = resolve
    ann.start(game=server.runner.id).node.bootstrap.add(
        [("pong.example.org", 47470), ("gone.example.org", 1)]
    )
    await until(lambda: direct(ann, server), 5)
    server.move()
    await asyncio.sleep(10)
    await pushes_arrive(ann, server)
    assert ann.node.bootstrap.names == [("pong.example.org", 47470)]
