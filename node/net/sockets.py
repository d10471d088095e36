"""Binds this machine's sockets, and hides from the rest of the node how one socket serves IPv4 and IPv6."""

import asyncio
import errno
import socket
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from node.errors import Problem
from node.net.address import MAPPED, Address, is_ipv6, is_loopback, plain_host, spelled
from node.net.interfaces import EVERY_INTERFACE, EVERY_IPV4_INTERFACE, ipv6_host, local_hosts

DEFAULT_UDP_PORT = 47470
DEFAULT_UDP = EVERY_INTERFACE, DEFAULT_UDP_PORT
UDP_BUFFER_BYTES = 4 * 2**20


def bind(kind: socket.SocketKind, address: Address | None, default: Address, option: str) -> socket.socket:
    """A bound socket. Only a default port gives way to a free one."""
    host, port = address or default
    try:
        return _bound(kind, host, port)
    except (OSError, UnicodeError) as error:
        if address is None and port:
            return bind(kind, None, (host, 0), option)
        in_use = getattr(error, "errno", None) == errno.EADDRINUSE
        cause = "the port is in use" if in_use else getattr(error, "strerror", None) or "that is no host name"
        raise Problem(
            f"Cannot listen on {spelled((host, port))}: {cause}. "
            f"Give {option} another address; port 0 is any free one."
        ) from error


def _bound(kind: socket.SocketKind, host: str, port: int) -> socket.socket:
    if host == EVERY_INTERFACE and not socket.has_dualstack_ipv6():
        host = EVERY_IPV4_INTERFACE
    sock = socket.socket(socket.AF_INET6 if is_ipv6(host) else socket.AF_INET, kind)
    try:
        if host == EVERY_INTERFACE:
            sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        if kind == socket.SOCK_DGRAM:
            with suppress(OSError):  # The system may cap it; catching up is then a little slower.
                sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, UDP_BUFFER_BYTES)
        elif not hasattr(socket, "SO_EXCLUSIVEADDRUSE"):  # On Windows this would share the port.
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        sock.bind((host, port))
        if kind == socket.SOCK_STREAM:
            sock.listen(socket.SOMAXCONN)
        sock.setblocking(False)
    except BaseException:
        sock.close()
        raise
    return sock


def ipv6_twin(sock: socket.socket) -> socket.socket | None:
    """The same port on IPv6's loopback, where `localhost` may lead; None if the machine cannot give it."""
    with suppress(OSError):
        return _bound(sock.type, "::1", sock.getsockname()[1])
    return None


def only_host(sock: socket.socket) -> str | None:
    """The one address that a socket listens at; None if it listens on every interface."""
    host: str = sock.getsockname()[0]
    return None if host in (EVERY_INTERFACE, EVERY_IPV4_INTERFACE) else host


def local_addresses(sock: socket.socket) -> list[Address]:
    """Where a socket can be found on this machine's own networks, likeliest first."""
    host, port = only_host(sock), sock.getsockname()[1]
    if host:
        return [(host, port)]
    *ipv4, loopback = local_hosts()
    ipv6 = ipv6_host() if sock.family == socket.AF_INET6 else None
    return [(found, port) for found in (*ipv4, ipv6, loopback) if found]


def narrowest_host(addresses: Collection[Address]) -> str:
    """Where to listen in order to call these: on loopback if that will do, which no firewall asks about."""
    families = {is_ipv6(host) for host, _ in addresses}
    if len(families) > 1 or not all(map(is_loopback, addresses)):
        return EVERY_INTERFACE
    return "::1" if any(families) else "127.0.0.1"


async def attach(protocol: asyncio.DatagramProtocol, sock: socket.socket) -> None:
    """Give a protocol a UDP socket of either family. Its addresses are then always a host and a port."""
    adapter = _PlainAddresses(protocol, sock.family == socket.AF_INET6)
    await asyncio.get_running_loop().create_datagram_endpoint(lambda: adapter, sock=sock)


class _PlainAddresses(asyncio.DatagramProtocol, asyncio.DatagramTransport):
    """Stands between a protocol and its transport. An IPv6 socket spells 192.0.2.1 as ::ffff:192.0.2.1."""

    __slots__ = ("_ipv6", "_protocol", "_transport")

    def __init__(self, protocol: asyncio.DatagramProtocol, ipv6: bool) -> None:
        self._protocol = protocol
        self._ipv6 = ipv6

    def connection_made(self, transport: Any) -> None:
        self._transport: asyncio.DatagramTransport = transport
        self._protocol.connection_made(self)

    def datagram_received(self, data: bytes, addr: Any) -> None:
        self._protocol.datagram_received(data, (plain_host(addr[0]), addr[1]) if self._ipv6 else addr)

    def error_received(self, exc: Exception) -> None:
        self._protocol.error_received(exc)

    def pause_writing(self) -> None:
        self._protocol.pause_writing()

    def resume_writing(self) -> None:
        self._protocol.resume_writing()

    def sendto(self, data: Any, addr: Any = None) -> None:
        if is_ipv6(addr[0]) == self._ipv6:
            self._transport.sendto(data, addr)
        elif self._ipv6:
            self._transport.sendto(data, (MAPPED + addr[0], addr[1]))

    def close(self) -> None:
        self._transport.close()
