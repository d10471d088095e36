"""What a router is asked to keep open: a forwarded port for IPv4, and a pinhole in its IPv6 firewall."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from random import randrange
from socket import IPPROTO_UDP
from typing import Any

from async_upnp_client.client import UpnpService
from async_upnp_client.exceptions import UpnpActionError, UpnpError

from node.net.address import Address
from node.net.upnp_search import FAILURES

LEASE_S = 600
"""How long an opening outlives a node that was killed."""
PORTS_TO_TRY = 4
RETRY_WAITS_S = (0.2, 0.5)
INVALID_ARGUMENTS, ACTION_FAILED, CONFLICT, ONLY_PERMANENT_LEASES = 402, 501, 718, 725


async def _call(service: UpnpService, action: str, **arguments: Any) -> Mapping[str, Any]:
    """Some routers fail now and then for no reason."""
    for wait in RETRY_WAITS_S:
        try:
            return await service.action(action).async_call(**arguments)
        except UpnpActionError as error:
            if error.error_code != ACTION_FAILED:
                raise
        await asyncio.sleep(wait)
    return await service.action(action).async_call(**arguments)


async def outside_host(service: UpnpService) -> str:
    return str((await _call(service, "GetExternalIPAddress"))["NewExternalIPAddress"])


class PortMapping:
    """One forwarded port. Invites name it, so it changes only when another machine has it."""

    def __init__(self) -> None:
        self._granted: int | None = None
        self._to_remove: tuple[UpnpService, int] | None = None
        self._lease_s = LEASE_S

    async def renew(self, service: UpnpService, inside: Address) -> int:
        """The outside port: the same as before, or else as inside, or else any."""
        port = self._granted or inside[1]
        for _ in range(PORTS_TO_TRY):
            # Before asking, so that an exit meanwhile still removes it.
            held, self._to_remove = self._to_remove, (service, port)
            try:
                await self._add(service, inside, port)
            except UpnpActionError as error:
                if port == self._granted and error.error_code != CONFLICT:
                    self._to_remove = held
                    raise
                self._to_remove, port = None, randrange(49152, 65536)
            else:
                self._granted = port
                return port
        raise UpnpError("The router refused every port.")

    async def remove(self) -> None:
        if self._to_remove:
            service, port = self._to_remove
            with suppress(*FAILURES):  # The lease then runs out by itself.
                await _call(service, "DeletePortMapping", **_named(port))
            self._to_remove = None

    async def _add(self, service: UpnpService, inside: Address, port: int) -> None:
        try:
            await self._request(service, inside, port)
        except UpnpActionError as error:
            if error.error_code in (INVALID_ARGUMENTS, ONLY_PERMANENT_LEASES) and self._lease_s:
                self._lease_s = 0
                await self._add(service, inside, port)
            elif error.error_code != CONFLICT or not await self._is_own(service, inside, port):
                raise
            elif self._lease_s:  # This router extends no lease, so the mapping is made anew.
                await _call(service, "DeletePortMapping", **_named(port))
                await self._request(service, inside, port)

    async def _request(self, service: UpnpService, inside: Address, port: int) -> None:
        await _call(
            service,
            "AddPortMapping",
            **_named(port),
            NewInternalClient=inside[0],
            NewInternalPort=inside[1],
            NewEnabled=True,
            NewPortMappingDescription="Panoptipong",
            NewLeaseDuration=self._lease_s,
        )

    async def _is_own(self, service: UpnpService, inside: Address, port: int) -> bool:
        try:
            entry = await _call(service, "GetSpecificPortMappingEntry", **_named(port))
            return (entry["NewInternalClient"], entry["NewInternalPort"]) == inside
        except FAILURES:
            return port == self._granted


def _named(port: int) -> dict[str, object]:
    return {"NewRemoteHost": "", "NewExternalPort": port, "NewProtocol": "UDP"}


class Pinhole:
    """IPv6 needs no forwarding, but a home router's firewall lets in only replies."""

    def __init__(self) -> None:
        self._granted: tuple[UpnpService, Address, int] | None = None

    async def renew(self, service: UpnpService, inside: Address) -> None:
        if self._granted and self._granted[:2] == (service, inside):
            with suppress(UpnpActionError):  # The router has restarted.
                await _call(service, "UpdatePinhole", UniqueID=self._granted[2], NewLeaseTime=LEASE_S)
                return
        reply = await _call(
            service,
            "AddPinhole",
            RemoteHost="",
            RemotePort=0,
            InternalClient=inside[0],
            InternalPort=inside[1],
            Protocol=IPPROTO_UDP,
            LeaseTime=LEASE_S,
        )
        self._granted = service, inside, reply["UniqueID"]

    async def remove(self) -> None:
        if self._granted:
            service, _, unique_id = self._granted
            with suppress(*FAILURES):
                await _call(service, "DeletePinhole", UniqueID=unique_id)
            self._granted = None
