"""Finds out what this machine can reach and what can reach it, and says so in plain words.

It calls an invite's addresses under a throwaway identity, and joins no game.
"""

import asyncio
import socket
from collections.abc import Callable
from typing import NamedTuple

from nacl.signing import SigningKey

from node.admission.gate import Gate
from node.admission.stewardship import Stewardship
from node.clock import Clock
from node.dht.directory import OUTSIDE, Directory
from node.invite import SECRET_BYTES, Invite
from node.net.address import Address, callable_at, is_ipv6, is_literal, is_loopback, is_public, spelled
from node.net.interfaces import EVERY_INTERFACE
from node.net.invite_addresses import next_step
from node.net.link import Link, Message
from node.net.own_addresses import RouterState
from node.net.paths import Paths
from node.net.rpc import Rpc
from node.net.seal import Sealer
from node.net.sockets import DEFAULT_UDP_PORT, attach, bind, local_addresses, narrowest_host, only_host
from node.net.wire import Wire
from node.storage.store import Store
from node.tasks import Tasks
from node.world import World

PINGS = 20
FIRST_PING_TRIES = 5
MAX_OTHERS_CALLED = 4
LAGGY_MS = 250
LOSSY_PINGS = 3
SWAP_INVITES = (
    "\nYou both have IPv6, so this gets through two firewalls: start your node with this invite and leave it "
    "running, and have the sender start again with the invite that yours prints."
)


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
        key = SigningKey(world.random.randbytes(32))
        self.wire = Wire(Sealer(key, secret, world.random))
        self._rpc = Rpc(self.wire)
        self._store = Store()
        stewardship = Stewardship(bytes(key.verify_key), secret, self._store)
        self._gate = Gate(self._rpc, stewardship, self._tasks)
        if invite:
            stewardship.accept(invite)
        self._paths = Paths(self._rpc, Clock(world.wall_ms), world.random, self._tasks)
        self._directory = Directory(self._rpc, lambda game: OUTSIDE, lambda game, link, part: None)

    def close(self) -> None:
        for link in list(self.wire.links.values()):
            self._rpc.tell(link, Message.BYE)
        self._tasks.cancel()
        self._store.close()
        if self.wire.transport:
            self.wire.transport.close()

    async def check_machine(self, upnp: bool) -> None:
        own, say = self.wire.own, self._say
        if is_loopback(own.local[0]):
            cause = "Only loopback was tried" if own.bound_to_one else "This machine is on no network"
            say(f"{cause}, so only players on this machine can join a game here.")
            return
        has_ipv4 = not is_ipv6(own.local[0][0])
        if upnp and not (has_ipv4 and is_public(own.local[0])):
            from node.net.upnp import try_router

            await try_router(own)
        if has_ipv4:
            say(self._about_ipv4())
        if not (has_ipv4 and own.bound_to_one):
            say(self._about_ipv6())
        own.pinhole = own.forwarded = None

    def _about_ipv4(self) -> str:
        own = self.wire.own
        host = own.local[0][0]
        if is_public(own.local[0]):
            return (
                f"This machine has the public address {host}. Anyone can join a game here, unless a "
                f"firewall blocks its UDP port, {DEFAULT_UDP_PORT} by default."
            )
        if forwarded := own.forwarded:
            rest = f"The router forwards ports on request, at {forwarded[0]}. Friends anywhere can join too."
        elif own.router is RouterState.NOT_ASKED:
            rest = "The router was not asked whether it would let in friends from elsewhere."
        else:
            advice = next_step(own.router, (host, DEFAULT_UDP_PORT))
            rest = f"Nothing lets in calls over IPv4, unless you have set that up. {advice}"
        near = f"This machine is {host} on its local network. Friends on that network can join a game here."
        return f"{near}\n{rest}"

    def _about_ipv6(self) -> str:
        if not (ipv6 := self.wire.own.ipv6):
            return "There is no public IPv6 address to listen on."
        return f"This machine has the IPv6 address {ipv6[0]}. Friends who have IPv6 can join there" + (
            ": the router opens its firewall on request."
            if self.wire.own.pinhole
            else f", unless a firewall blocks UDP port {DEFAULT_UDP_PORT}, as many home routers do."
        )

    async def check_invite(self) -> bool:
        """True if it leads to a node."""
        assert self._invite
        say, addresses = self._say, self._invite.addresses
        knocks = await asyncio.gather(*map(self._knock, addresses))
        say("The invite's addresses:" if addresses else "The invite names no address.")
        for address, knock in zip(addresses, knocks, strict=True):
            say(f"  {spelled(address)} {knock.words}")
        links = [knock.link for knock in knocks if knock.link and knock.link.usable]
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
        routes = callable_at(hosts, port)
        if not routes:
            return Knock(None, "cannot be looked up; check the name, and this machine's connection.")
        if self.wire.loopback_only and not any(map(is_loopback, routes)):
            return Knock(None, "cannot be tried from loopback; leave out --listen.")
        if not any(map(self._has_family_of, routes)):
            return Knock(None, f"cannot be tried without IPv{6 if is_ipv6(routes[0][0]) else 4}.")
        if link := await self.wire.dial(routes) or await self.wire.dial(routes):
            # The founder's link is in use at once, and its refusal of the invite comes only afterwards.
            await self._paths.ping(link, tries=FIRST_PING_TRIES)
            if link.usable:
                return Knock(link, "answers.")
        if any(link.route in routes for link in self.wire.kept_out.values()):
            return Knock(None, "answers, but does not accept the invite.")
        where = "machine" if is_loopback(address) else "local network"
        return Knock(
            None, "does not answer." + (not is_public(address)) * f" It is for the sender's {where}."
        )

    def _has_family_of(self, address: Address) -> bool:
        own = self.wire.own
        if is_loopback(address):
            return True
        if is_ipv6(address[0]):
            return bool(own.ipv6) if is_public(address) else any(is_ipv6(host) for host, _ in own.local)
        return any(not is_ipv6(found[0]) and not is_loopback(found) for found in own.local)

    def _why_not(self, addresses: tuple[Address, ...]) -> str:
        if advice := self._gate.notice or self.wire.other_format.advice:
            return advice
        public = [address for address in addresses if is_public(address)]
        if public and all(is_ipv6(host) for host, _ in public) and not self.wire.own.ipv6:
            return (
                "You cannot join from here: the invite needs IPv6, which this machine lacks. Found a game "
                "and invite the sender, or meet on an always-on node."
            )
        if public:
            both_have_ipv6 = self.wire.own.ipv6 and any(is_ipv6(host) for host, _ in public)
            return (
                "You cannot join yet. Ask the sender for a fresh invite, and to check that the node is "
                f"running and that UDP port {public[0][1]} gets through their router and firewall. If your "
                "own network blocks UDP, try another."
            ) + (SWAP_INVITES if both_have_ipv6 else "")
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
    host = narrowest_host(invite.addresses) if invite else EVERY_INTERFACE
    with bind(socket.SOCK_DGRAM, listen, (host, 0), "--listen") as sock:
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
