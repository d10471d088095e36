"""Asks the home router to forward a UDP port to this node. Import it late: the library is large."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from random import randrange
from urllib.parse import urlsplit

from async_upnp_client.aiohttp import AiohttpRequester
from async_upnp_client.client import UpnpService
from async_upnp_client.client_factory import UpnpFactory
from async_upnp_client.const import HttpRequest, HttpResponse
from async_upnp_client.exceptions import UpnpActionError, UpnpError
from async_upnp_client.search import SsdpSearchListener
from async_upnp_client.utils import CaseInsensitiveDict, get_local_ip

from node.net.address import Address, is_literal, is_public
from node.net.own_addresses import OwnAddresses, RouterState
from node.tasks import Tasks, wait_for_event

GATEWAY = "urn:schemas-upnp-org:device:InternetGatewayDevice:1"  # Later versions answer to it too.
SEARCH_WAITS_S = (0.5, 1.0)
REQUEST_TIMEOUT_S = 3
LEASE_S = 600
"""How long a mapping outlives a node that was killed."""
RENEW_EVERY_S = 30.0
"""Far more often than the lease needs, so that a router's restart or new address is soon noticed."""
SEARCH_AGAIN_S = 120.0
PORTS_TO_TRY = 4
ONLY_PERMANENT_LEASES = 725
# The library lets the built-in ones through when a description lacks a part or has a nonsensical one.
_FAILURES = UpnpError, OSError, ValueError, LookupError, TypeError


class _OneHost(AiohttpRequester):
    """Any device on the network can answer a search, and must not send this node to fetch from others."""

    def __init__(self, host: str) -> None:
        super().__init__(REQUEST_TIMEOUT_S)
        self._host = host

    async def async_http_request(self, http_request: HttpRequest) -> HttpResponse:
        if urlsplit(http_request.url).hostname != self._host:
            raise UpnpError("The router named another host.")
        return await super().async_http_request(http_request)


async def find_routers(source: str) -> list[tuple[str, str]]:
    """The host and description URL of each router that answers promptly."""
    found: dict[str, str] = {}
    answered = asyncio.Event()

    def on_answer(headers: CaseInsensitiveDict) -> None:
        if "InternetGatewayDevice" in headers.get("st", "") and len(found) < 4:
            found[headers["_host"]] = headers.get("location", "")
            answered.set()

    listener = SsdpSearchListener(callback=on_answer, source=(source, 0), timeout=1, search_target=GATEWAY)
    with suppress(*_FAILURES):  # No network at all.
        await listener.async_start()
        try:
            for wait in SEARCH_WAITS_S:
                listener.async_search()
                if await wait_for_event(answered, wait):
                    break
        finally:
            listener.async_stop()
    return list(found.items())


class Mapping:
    """One forwarded port on one router."""

    def __init__(self, service: UpnpService, port: int) -> None:
        self._service = service
        self._port = port
        self._outside_port: int | None = None
        self._lease_s = LEASE_S

    async def outside_host(self) -> str:
        reply = await self._service.action("GetExternalIPAddress").async_call()
        return str(reply["NewExternalIPAddress"])

    async def renew(self, host: str) -> int:
        """The outside port: the same as before, or else as inside, unless another machine has that."""
        port = self._outside_port or self._port
        for _ in range(PORTS_TO_TRY):
            self._outside_port = port  # Before asking, so that an exit meanwhile still removes it.
            try:
                await self._service.action("AddPortMapping").async_call(
                    NewRemoteHost="",
                    NewExternalPort=port,
                    NewProtocol="UDP",
                    NewInternalPort=self._port,
                    NewInternalClient=host,
                    NewEnabled=True,
                    NewPortMappingDescription="Panoptipong",
                    NewLeaseDuration=self._lease_s,
                )
                return port
            except UpnpActionError as error:
                self._outside_port = None
                if error.error_code == ONLY_PERMANENT_LEASES:
                    self._lease_s = 0
                else:
                    port = randrange(49152, 65536)
        raise UpnpError("The router refused every port.")

    async def remove(self) -> None:
        if self._outside_port:
            with suppress(*_FAILURES):  # The lease then runs out by itself.
                await self._service.action("DeletePortMapping").async_call(
                    NewRemoteHost="", NewExternalPort=self._outside_port, NewProtocol="UDP"
                )
            self._outside_port = None


class Forwarder:
    def __init__(self, own: OwnAddresses) -> None:
        self._own = own
        self._mapping: Mapping | None = None
        self._router_host = ""
        self._moved = asyncio.Event()
        self.asked = asyncio.Event()
        """Set once the first attempt has ended, either way."""
        own.router = RouterState.ASKING
        own.on_moved.append(self._moved.set)

    async def run(self) -> None:
        while True:
            self._moved.clear()
            await self.ask()
            self.asked.set()
            await wait_for_event(self._moved, RENEW_EVERY_S if self._router_host else SEARCH_AGAIN_S)
            await asyncio.sleep(0.5)  # Peers can claim that this node keeps moving.

    async def ask(self) -> None:
        own = self._own
        if self._mapping:
            with suppress(*_FAILURES):
                own.router, own.forwarded = await self._forward(self._mapping)
                return
        # A router that has restarted often serves at another URL.
        routers = await find_routers(own.local[0][0] if own.bound_to_one else "0.0.0.0")
        outcome: tuple[RouterState, Address | None] = (
            RouterState.REFUSED if routers else RouterState.SILENT,
            None,
        )
        for self._router_host, url in routers:
            for service in await self._services(url):
                with suppress(*_FAILURES):
                    self._mapping = Mapping(service, own.local[0][1])
                    outcome = await self._forward(self._mapping)
                if outcome[1]:
                    own.router, own.forwarded = outcome
                    return
        own.router, own.forwarded = outcome

    async def close(self) -> None:
        if self._mapping:
            await self._mapping.remove()

    async def _services(self, url: str) -> list[UpnpService]:
        try:
            device = await UpnpFactory(_OneHost(self._router_host), non_strict=True).async_create_device(url)
        except _FAILURES:
            return []
        return [service for service in device.all_services if service.has_action("AddPortMapping")]

    async def _forward(self, mapping: Mapping) -> tuple[RouterState, Address | None]:
        outside = await mapping.outside_host()
        # Some routers withhold an outside address that is a private one.
        if not (is_literal(outside) and is_public((outside, 0))):
            await mapping.remove()
            return RouterState.BEHIND_ANOTHER, None
        own = self._own
        host = own.local[0][0] if own.bound_to_one else get_local_ip(f"http://{self._router_host}")
        return RouterState.FORWARDS, (outside, await mapping.renew(host))


@asynccontextmanager
async def port_forwarded(own: OwnAddresses) -> AsyncIterator[asyncio.Event]:
    """Keeps a port forwarded, in the background. The event says that the router has had its chance."""
    forwarder, tasks = Forwarder(own), Tasks()
    tasks.spawn(forwarder.run())
    try:
        yield forwarder.asked
    finally:
        tasks.cancel()
        await forwarder.close()
