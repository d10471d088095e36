"""Addresses, and the contacts that nodes pass to each other.

A host is a name, or an IPv4 or IPv6 address as the system spells it, so that equal addresses compare equal.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import ip_address
from socket import AF_INET, AF_INET6, inet_ntop, inet_pton
from typing import NamedTuple

from crdt.codec import Invalid
from crdt.entry import KEY_BYTES

Address = tuple[str, int]
BOOT_BYTES = 8
PEER_BYTES = KEY_BYTES + BOOT_BYTES
MAX_ADDRESSES = 6
IPV4_BYTES, IPV6_BYTES = 6, 18
"""Packed, with the port."""
MAPPED = "::ffff:"
MAX_HOST_BYTES = 253
_HOST_NAME = re.compile(r"([\w-]{1,63}\.)*(?![\d.]+$)[\w-]{1,63}\.?")
_LOCAL_NAME = re.compile(r"[^.]*\.?|.*\.(local|localhost|lan|home|home\.arpa|internal|fritz\.box)\.?", re.I)


@lru_cache(maxsize=1024)
def is_literal(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return "%" not in host  # A zone names an interface of one machine.


def is_ipv6(host: str) -> bool:
    return ":" in host


def plain_host(host: str) -> str:
    """A host as a socket that serves both families gives it, but with IPv4 spelled as IPv4."""
    return host.removeprefix(MAPPED) if "." in host else host


@lru_cache(maxsize=1024)
def is_loopback(address: Address) -> bool:
    host = address[0]
    return (host.startswith("127.") and host[-1].isdigit()) or host in ("localhost", "::1")


def is_callable(address: Address) -> bool:
    """Whether one node could be there: not at port 0, a multicast address or a malformed name."""
    host, port = address
    if is_literal(host):
        return port > 0 and _is_unicast(pack_address(address)[:-2])
    return port > 0 and bool(_HOST_NAME.fullmatch(host)) and len(host.encode()) <= MAX_HOST_BYTES


def _is_unicast(host: bytes) -> bool:
    if len(host) == 4:
        return 0 < host[0] < 224
    # Global, unique local, or loopback. A link-local address is useless without its interface.
    return host[0] >> 5 == 1 or host[0] >> 1 == 0x7E or int.from_bytes(host) == 1


@lru_cache(maxsize=1024)
def is_public(address: Address) -> bool:
    """Whether an address or a host name means the same anywhere on the internet."""
    host = address[0]
    return ip_address(host).is_global if is_literal(host) else not _LOCAL_NAME.fullmatch(host)


def callable_at(hosts: Iterable[str], port: int) -> list[Address]:
    """Of the hosts that a name leads to, a few of each family."""
    found = [(host, port) for host in hosts if is_callable((host, port))]
    ipv6 = [address for address in found if is_ipv6(address[0])]
    return [address for address in found if address not in ipv6][: MAX_ADDRESSES // 2] + ipv6[
        : MAX_ADDRESSES // 2
    ]


def same_site(first: str, second: str) -> bool:
    """Of two IPv6 addresses: whether they share the 56 bits that a provider usually gives one home."""
    return inet_pton(AF_INET6, first)[:7] == inet_pton(AF_INET6, second)[:7]


def spelled(address: Address) -> str:
    host, port = address
    return f"[{host}]:{port}" if is_ipv6(host) else f"{host}:{port}"


def pack_address(address: Address) -> bytes:
    host, port = address
    return inet_pton(AF_INET6 if is_ipv6(host) else AF_INET, host) + port.to_bytes(2)


def unpack_address(data: bytes) -> Address:
    if len(data) not in (IPV4_BYTES, IPV6_BYTES):
        raise Invalid("bad address")
    return inet_ntop(AF_INET if len(data) == IPV4_BYTES else AF_INET6, data[:-2]), int.from_bytes(data[-2:])


def pack_addresses(addresses: Iterable[Address]) -> bytes:
    """Nothing, or a byte whose bits say which of them are IPv6, and then each."""
    packed = [pack_address(address) for address in addresses]
    families = sum(1 << index for index, one in enumerate(packed) if len(one) == IPV6_BYTES)
    return bytes([families]) + b"".join(packed) if packed else b""


def unpack_addresses(data: object) -> tuple[Address, ...]:
    """Leaves out what no single node can have."""
    if type(data) is not bytes:
        raise Invalid("bad address")
    found, at = [], 1
    for index in range(MAX_ADDRESSES):
        if at >= len(data):
            break
        start, at = at, at + (IPV6_BYTES if data[0] >> index & 1 else IPV4_BYTES)
        if at <= len(data) and any(data[at - 2 : at]) and _is_unicast(data[start : at - 2]):
            found.append(unpack_address(data[start:at]))
    if data and at != len(data):
        raise Invalid("bad address")
    return tuple(found)


class Contact(NamedTuple):
    peer: bytes
    """The agent's key, then a nonce drawn at its start: one identity running twice is two peers."""
    addresses: tuple[Address, ...]

    @property
    def agent(self) -> bytes:
        return self.peer[:KEY_BYTES]

    def pack(self) -> bytes:
        return self.peer + pack_addresses(self.addresses)

    @staticmethod
    def unpack(data: object) -> "Contact":
        if type(data) is not bytes or len(data) < PEER_BYTES:
            raise Invalid("bad contact")
        return Contact(data[:PEER_BYTES], unpack_addresses(data[PEER_BYTES:]))
