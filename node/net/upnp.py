"""Keeps the home router letting calls in to this node. Import it late: the library is large."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from async_upnp_client.client import UpnpService

from node.net.address import Address, is_ipv6, is_literal, is_loopback, is_public
from node.net.own_addresses import OwnAddresses, RouterState
from node.net.upnp_leases import Pinhole, PortMapping, outside_host
from node.net.upnp_search import FAILURES, find_routers
from node.tasks import Tasks, wait_for_event

RENEW_EVERY_S = 30.0
"""Far more often than the lease needs, so that a router's restart or new address is soon noticed."""
SEARCH_AGAIN_S = 120.0


class Opening(ABC):
    """A way in through the router, for one family of addresses."""

    action: str
    lease: PortMapping | Pinhole

    def __init__(self, own: OwnAddresses) -> None:
        self._own = own
        self._known: tuple[UpnpService, str] | None = None
        """The service that last answered, and the address of this machine that it is near."""
        self._moved = asyncio.Event()
        self.asked = asyncio.Event()
        """Set once the first attempt has ended, either way."""
        own.on_moved.append(self._moved.set)

    async def run(self) -> None:
        while True:
            self._moved.clear()
            await self.ask()
            self.asked.set()
            await wait_for_event(self._moved, RENEW_EVERY_S if self._known else SEARCH_AGAIN_S)
            await asyncio.sleep(0.5)  # Peers can claim that this node keeps moving.

    async def ask(self) -> None:
        insides = {address[0]: address for address in self._insides()}
        if self._known and (inside := insides.get(self._known[1])):
            with suppress(*FAILURES):
                if await self._open(self._known[0], inside):
                    return
        # A router that has restarted often serves at another URL.
        routers, answered = await find_routers(insides), False
        for router in routers:
            for service in await router.services(self.action):
                self._known = service, router.source
                with suppress(*FAILURES):
                    if await self._open(service, insides[router.source]):
                        return
                    answered = True
        if not answered:
            self._shut(RouterState.REFUSED if routers else RouterState.SILENT)

    @abstractmethod
    def _insides(self) -> list[Address]:
        """The node's addresses that a router could lead to."""

    @abstractmethod
    async def _open(self, service: UpnpService, inside: Address) -> bool:
        """False if this router is willing, but of no use."""

    @abstractmethod
    def _shut(self, why: RouterState) -> None: ...


class Ipv4Opening(Opening):
    action = "AddPortMapping"
    lease: PortMapping

    def __init__(self, own: OwnAddresses) -> None:
        super().__init__(own)
        self.lease, own.router = PortMapping(), RouterState.ASKING

    def _insides(self) -> list[Address]:
        return [address for address in self._own.local if not (is_ipv6(address[0]) or is_loopback(address))]

    async def _open(self, service: UpnpService, inside: Address) -> bool:
        outside = await outside_host(service)
        # Some routers withhold an outside address that is a private one.
        if not (is_literal(outside) and is_public((outside, 0))):
            self._shut(RouterState.BEHIND_ANOTHER)
            await self.lease.remove()
            return False
        self._own.forwarded = outside, await self.lease.renew(service, inside)
        self._own.router = RouterState.FORWARDS
        return True

    def _shut(self, why: RouterState) -> None:
        self._own.router, self._own.forwarded = why, None


class Ipv6Opening(Opening):
    action = "AddPinhole"
    lease: Pinhole

    def __init__(self, own: OwnAddresses) -> None:
        super().__init__(own)
        self.lease = Pinhole()

    def _insides(self) -> list[Address]:
        return [self._own.ipv6] if self._own.ipv6 else []

    async def _open(self, service: UpnpService, inside: Address) -> bool:
        await self.lease.renew(service, inside)
        self._own.pinhole = inside
        return True

    def _shut(self, why: RouterState) -> None:
        self._own.pinhole = None


async def try_router(own: OwnAddresses) -> None:
    """Note in `own` what the router is willing to open, and leave nothing open."""
    openings = Ipv4Opening(own), Ipv6Opening(own)
    try:
        await asyncio.gather(*(opening.ask() for opening in openings))
    finally:
        await asyncio.gather(*(opening.lease.remove() for opening in openings))


@asynccontextmanager
async def port_forwarded(own: OwnAddresses) -> AsyncIterator[asyncio.Event]:
    """Keeps the ways in open, in the background. The event says that the router has had its chance."""
    openings, tasks, asked = (Ipv4Opening(own), Ipv6Opening(own)), Tasks(), asyncio.Event()

    async def await_answers() -> None:
        await openings[0].asked.wait()
        if not own.forwarded:  # Many routers never answer over IPv6, and a forwarded port is enough.
            await openings[1].asked.wait()
        asked.set()

    for work in (*(opening.run for opening in openings), await_answers):
        tasks.spawn(work())
    try:
        yield asked
    finally:
        tasks.cancel()
        await asyncio.gather(*(opening.lease.remove() for opening in openings))
