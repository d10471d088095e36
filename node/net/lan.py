"""Finds games on the local network, and offers this node's, by mDNS. Import it late: zeroconf is large.

The offer is an invite, so anyone there can join until a steward renews it. A node that is still
looking says so, and of several that start together only the first by name founds a game.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace

from cachetools import FIFOCache
from zeroconf import BadTypeInNameException, InterfaceChoice, IPVersion, ServiceStateChange, Zeroconf
from zeroconf.asyncio import AsyncServiceBrowser, AsyncServiceInfo, AsyncZeroconf

from node.errors import Problem
from node.invite import Invite
from node.net.address import Address, is_callable, is_ipv6, is_loopback
from node.tasks import Tasks, wait_for_event

SERVICE = "_panoptipong._udp.local."
LOOK_S = 1.2
WAIT_FOR_FOUNDER_S = 4.0
MAX_SERVICES = 64
RESOLVE_MS = 1500


class Lan:
    def __init__(self, zeroconf: AsyncZeroconf, tasks: Tasks, every_interface: bool) -> None:
        self._zeroconf = zeroconf
        self._tasks = tasks
        self._every_interface = every_interface
        self._label = secrets.token_hex(6)
        self._offered: tuple[list[Address], Invite | None] | None = None
        self._others: FIFOCache[str, Invite | None] = FIFOCache(MAX_SERVICES)
        """None for a node that is still looking."""
        self._resolving: set[str] = set()
        self._found = asyncio.Event()
        self.on_found: Callable[[Invite], None] = lambda invite: None

    @property
    def games(self) -> list[Invite]:
        """In the same order for every node that looks."""
        return sorted(filter(None, self._others.values()), key=lambda found: (found.secret, found.game))

    async def look(self, local: list[Address]) -> list[Invite]:
        await self.offer(local, None)
        if not await wait_for_event(self._found, LOOK_S) and any(name < self._label for name in self._others):
            await wait_for_event(self._found, WAIT_FOR_FOUNDER_S)
        if self.games:
            await asyncio.sleep(0.15)  # Answers to one question are spread over 120 ms.
        return self.games

    async def offer(self, local: list[Address], invite: Invite | None) -> None:
        """Say where this node is and, once it has one, in which game."""
        before, self._offered = self._offered, (local, invite)
        if before == self._offered:
            return
        if before and before[0] != local and self._every_interface:
            await self._zeroconf.async_update_interfaces()
        service = AsyncServiceInfo(
            SERVICE,
            f"{self._label}.{SERVICE}",
            port=local[0][1],
            properties={"invite": str(replace(invite, addresses=()))} if invite else {"looking": ""},
            server=f"panoptipong-{self._label}.local.",
            parsed_addresses=[found[0] for found in local if not (is_loopback(found) or is_ipv6(found[0]))],
        )
        # The name is random, so the usual second of asking whether it is taken can be saved.
        await self._zeroconf.async_update_service(service)

    async def withdraw(self) -> None:
        await self._zeroconf.async_unregister_all_services()

    def on_change(
        self, zeroconf: Zeroconf, service_type: str, name: str, state_change: ServiceStateChange
    ) -> None:
        if state_change is ServiceStateChange.Removed:
            self._others.pop(name, None)
        elif not (
            name.startswith(self._label) or name in self._resolving or len(self._resolving) >= MAX_SERVICES
        ):
            self._resolving.add(name)
            self._tasks.spawn(self._resolve(name)).add_done_callback(lambda _: self._resolving.remove(name))

    async def _resolve(self, name: str) -> None:
        try:
            service = AsyncServiceInfo(SERVICE, name)
            if not await service.async_request(self._zeroconf.zeroconf, RESOLVE_MS):
                return
            if (text := service.decoded_properties.get("invite")) is None:
                self._others[name] = None
                return
            offered = Invite.parse(text)
        except (Problem, BadTypeInNameException):
            return
        addresses = ((host, service.port or 0) for host in service.parsed_addresses(IPVersion.V4Only)[:4])
        invite = replace(offered, addresses=tuple(filter(is_callable, addresses)))
        if invite.addresses:
            self._others[name] = invite
            self._found.set()
            self.on_found(invite)


@asynccontextmanager
async def join_lan(host: str | None) -> AsyncIterator[Lan]:
    """`host` is the one address to use; None is all of them."""
    if host and is_ipv6(host):
        raise Problem("--lan looks for games over IPv4; leave out --listen.")
    try:
        zeroconf = AsyncZeroconf([host] if host else InterfaceChoice.All, ip_version=IPVersion.V4Only)
    except OSError as error:
        raise Problem(
            f"Cannot look on the local network: {error.strerror}. Use an invite instead."
        ) from error
    tasks = Tasks()
    lan = Lan(zeroconf, tasks, every_interface=host is None)
    async with zeroconf, AsyncServiceBrowser(zeroconf.zeroconf, SERVICE, [lan.on_change]):
        try:
            yield lan
        finally:
            tasks.cancel()
