"""Finds out what this machine can reach and what can reach it, and says so in plain words.

It calls an invite's addresses under a throwaway identity, and joins no game.
"""

import asyncio
import socket
from collections.abc import Callable
from typing import NamedTuple

from nacl.signing import SigningKey

from node.clock import Clock
from node.dht.directory import OUTSIDE, Directory
from node.invite import SECRET_BYTES, Invite
from node.net.address import MAX_ADDRESSES, Address, is_callable, is_literal, is_loopback, is_public, spelled
from node.net.interfaces import EVERY_INTERFACE
from node.net.invite_addresses import next_step
from node.net.link import Link, Message
from node.net.own_addresses import RouterState
from node.net.paths import Paths
from node.net.rpc import Rpc
from node.net.seal import Sealer
from node.net.sockets import DEFAULT_UDP_PORT, attach, bind, local_addresses, only_host
from node.net.wire import Wire
from node.tasks import Tasks
from node.world import World

PINGS = 20
MAX_OTHERS_CALLED = 4
LAGGY_MS = 250
LOSSY_PINGS = 3


class Knock(NamedTuple):
    link: Link | None
    words: str


class Doctor:
    def __init__(self, invite: Invite | None, world: World, say: Callable[[str], None]) -> None:
        """Give `wire` a socket, and `wire.own` its addresses, before anything else."""
        self._invite = invite
        self._world = world
        self._say = say
        self._tasks = Tasks()
        secret = invite.secret if invite else world.random.randbytes(SECRET_BYTES)
        self.wire = Wire(Sealer(SigningKey(world.random.randbytes(32)), secret, world.random))
        self._rpc = Rpc(self.wire)
        self._paths = Paths(self._rpc, Clock(world.wall_ms), world.random, self._tasks)
        self._directory = Directory(self._rpc, lambda game: OUTSIDE, lambda game, link, part: None)

    def close(self) -> None:
        for link in list(self.wire.links.values()):
            self._rpc.tell(link, Message.BYE)
        self._tasks.cancel()
        if self.wire.transport:
            self.wire.transport.close()

    async def check_machine(self, upnp: bool) -> None:
        own, say = self.wire.own, self._say
        if is_loopback(own.local[0]):
            cause = "Only loopback was tried" if own.bound_to_one else "This machine is on no network"
            say(f"{cause}, so only players on this machine can join a game here.")
            return
        host = own.local[0][0]
        if is_public(own.local[0]):
            say(
                f"This machine has the public address {host}. Anyone can join a game here, unless a "
                f"firewall blocks its UDP port, {DEFAULT_UDP_PORT} by default."
            )
            return
        say(f"This machine is {host} on its local network. Friends on that network can join a game here.")
        if upnp:
            from node.net.upnp import Forwarder

            forwarder = Forwarder(own)
            try:
                await forwarder.ask()
            finally:
                await forwarder.close()
        if own.forwarded:
            say(
                f"The router forwards ports on request, at {own.forwarded[0]}. Friends anywhere can join too."
            )
            own.forwarded = None
        elif own.router is RouterState.NOT_ASKED:
            say("The router was not asked whether it would let in friends from elsewhere.")
        else:
            advice = next_step(own.router, (host, DEFAULT_UDP_PORT))
            say(f"Nothing lets in calls from the internet, unless you have set that up. {advice}")

    async def check_invite(self) -> bool:
        """True if it leads to a node."""
        assert self._invite
        say, addresses = self._say, self._invite.addresses
        knocks = await asyncio.gather(*map(self._knock, addresses))
        say("The invite's addresses:" if addresses else "The invite names no address.")
        for address, knock in zip(addresses, knocks, strict=True):
            say(f"  {spelled(address)} {knock.words}")
        links = [knock.link for knock in knocks if knock.link]
        if not links:
            say(self._why_not(addresses))
            return False
        await self._check_link(links[0])
        await asyncio.gather(*map(self._paths.ping, links[1:]))
        await self._check_game(links[0], self._invite.game)
        own = self.wire.own
        if own.ports_vary:
            say(
                "Your router gives each peer a different port, so play with others who are behind routers "
                "goes through a relay. It works, with a little more delay."
            )
        elif own.outside and own.outside not in own.local:
            say(f"Peers see this machine at {own.outside[0]}, through a router.")
        say("You can join with this invite.")
        return True

    async def _knock(self, address: Address) -> Knock:
        host, port = address
        hosts = [host] if is_literal(host) else await self._world.resolve(host)
        routes = [(found, port) for found in hosts[:MAX_ADDRESSES] if is_callable((found, port))]
        if not routes:
            return Knock(None, "cannot be looked up; check the name, and this machine's connection.")
        if self.wire.loopback_only and not any(map(is_loopback, routes)):
            return Knock(None, "cannot be tried from loopback; leave out --listen.")
        if link := await self.wire.dial(routes) or await self.wire.dial(routes):
            return Knock(link, "answers.")
        where = "machine" if is_loopback(address) else "local network"
        return Knock(
            None, "does not answer." + (not is_public(address)) * f" It is for the sender's {where}."
        )

    def _why_not(self, addresses: tuple[Address, ...]) -> str:
        if advice := self.wire.other_format.advice:
            return advice
        if public := next(filter(is_public, addresses), None):
            return (
                "You cannot join yet. Ask the sender for a fresh invite, and to check that the node is "
                f"running and that UDP port {public[1]} gets through their router and firewall. If your own "
                "network blocks UDP, try another."
            )
        return (
            "You cannot join from here: the invite works only on the sender's own network. If you are on it, "
            "check that the node is running and that no firewall or guest Wi-Fi keeps you apart. If not, ask "
            "the sender to run `panoptipong doctor`, or found a game and invite them."
        )

    async def _check_link(self, link: Link) -> None:
        lost = PINGS - sum(await asyncio.gather(*(self._paths.ping(link) for _ in range(PINGS))))
        round_trip_ms = link.round_trip * 1000
        poor = round_trip_ms > LAGGY_MS or lost >= LOSSY_PINGS
        verdict = (
            "Play will stutter; a cable or a nearer node would help." if poor else "That is good enough."
        )
        self._say(f"A round trip takes {round_trip_ms:.0f} ms, and {lost} of {PINGS} were lost. {verdict}")

    async def _check_game(self, link: Link, game: bytes) -> None:
        if (listing := await self._directory.ask(link, game)) is None:
            return
        nodes = len(listing.contacts) + (listing.part != OUTSIDE)
        self._say(f"The game has {nodes} node{'s' * (nodes != 1)} in it.")

        async def hear_from(other: Link | None) -> None:  # A second witness shows how the router behaves.
            if other:
                await self._paths.ping(other, tries=2)

        called = (self.wire.dial(c.addresses, c.agent) for c in listing.contacts[:MAX_OTHERS_CALLED])
        await asyncio.gather(*map(hear_from, await asyncio.gather(*called)))


async def examine(
    invite: Invite | None, listen: Address | None, upnp: bool, say: Callable[[str], None]
) -> bool:
    """False if the invite leads nowhere."""
    if listen is None and invite and all(map(is_loopback, invite.addresses)):
        listen = "127.0.0.1", 0
    with bind(socket.SOCK_DGRAM, listen, (EVERY_INTERFACE, 0), "--listen") as sock:
        doctor = Doctor(invite, World(), say)
        own = doctor.wire.own
        own.local, own.bound_to_one = local_addresses(sock), only_host(sock) is not None
        doctor.wire.loopback_only = own.loopback_only
        await attach(doctor.wire, sock)
        try:
            await doctor.check_machine(upnp)
            return invite is None or await doctor.check_invite()
        finally:
            doctor.close()
            await asyncio.sleep(0)
