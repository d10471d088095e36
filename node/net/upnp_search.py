"""Finds the home router and the services that it offers. Import it late: the library is large."""

import asyncio
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace
from ipaddress import ip_address, ip_network
from typing import NamedTuple
from urllib.parse import urlsplit

from async_upnp_client.aiohttp import AiohttpRequester
from async_upnp_client.client import UpnpService
from async_upnp_client.client_factory import UpnpFactory
from async_upnp_client.const import HttpRequest, HttpResponse
from async_upnp_client.exceptions import UpnpError
from async_upnp_client.search import SsdpSearchListener
from async_upnp_client.utils import CaseInsensitiveDict

from node.net.address import is_ipv6
from node.net.interfaces import adapter_index
from node.tasks import wait_for_event

GATEWAY = "urn:schemas-upnp-org:device:InternetGatewayDevice:1"  # Later versions answer to it too.
SEARCH_WAITS_S = (0.5, 1.0)
REQUEST_TIMEOUT_S = 3
MAX_ROUTERS = 4
# The library lets the built-in ones through when a description lacks a part or has a nonsensical one.
FAILURES = UpnpError, OSError, ValueError, LookupError, TypeError


class FoundRouter(NamedTuple):
    source: str
    """The address of this machine from which it was found."""
    url: str

    async def services(self, action: str) -> list[UpnpService]:
        """Those that offer an action."""
        factory = UpnpFactory(_OneHost(self.url), non_strict=True, on_post_receive_service_spec=_skip_missing)
        try:
            device = await factory.async_create_device(self.url)
        except FAILURES:
            return []
        return [service for service in device.all_services if service.has_action(action)]


class _OneHost(AiohttpRequester):
    """Any device on the network can answer a search, and must not send this node to fetch from others."""

    def __init__(self, url: str) -> None:
        super().__init__(REQUEST_TIMEOUT_S)
        self._host = urlsplit(url).hostname

    async def async_http_request(self, http_request: HttpRequest) -> HttpResponse:
        if urlsplit(http_request.url).hostname != self._host:
            raise UpnpError("The router named another host.")
        return await super().async_http_request(http_request)


def _skip_missing(response: HttpResponse) -> HttpResponse:
    """Routers list services that they cannot describe. The library would give up on the whole router."""
    return response if response.status_code == 200 else replace(response, status_code=200, body="<scpd/>")


def names_itself(url: str, sender: str, source: str) -> bool:
    """Whether an answer leads to its sender, who over IPv6 may have other addresses on the same link."""
    try:
        host = ip_address(urlsplit(url).hostname or "")
    except ValueError:
        return False
    return host == ip_address(sender) or (is_ipv6(source) and host in ip_network((source, 64), strict=False))


async def find_routers(sources: Iterable[str]) -> list[FoundRouter]:
    """Those that answer promptly. A search leaves by one interface only, so there is one for each source."""
    found: dict[str, FoundRouter] = {}
    answered = asyncio.Event()

    async def listen(source: str) -> SsdpSearchListener:
        def on_answer(headers: CaseInsensitiveDict) -> None:
            sender, url = headers["_host"], headers.get("location", "")
            is_router = "InternetGatewayDevice" in headers.get("st", "")
            if is_router and len(found) < MAX_ROUTERS and names_itself(url, sender, source):
                found[sender] = FoundRouter(source, url)
                answered.set()

        at = ("::", 0, 0, await asyncio.to_thread(adapter_index, source)) if is_ipv6(source) else (source, 0)
        listener = SsdpSearchListener(callback=on_answer, source=at, timeout=1, search_target=GATEWAY)
        await listener.async_start()
        return listener

    with ExitStack() as stack:
        listeners = []
        for source in sources:
            with suppress(*FAILURES):  # Its interface has just gone.
                listeners.append(await listen(source))
                stack.callback(listeners[-1].async_stop)
        for wait in SEARCH_WAITS_S if listeners else ():
            for listener in listeners:
                listener.async_search()
            if await wait_for_event(answered, wait):
                break
    return list(found.values())
