"""IPv4 addresses, and the contacts that nodes pass to each other."""

import re
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address
from socket import inet_aton, inet_ntoa
from typing import NamedTuple

from crdt.codec import Invalid
from crdt.entry import KEY_BYTES

Address = tuple[str, int]
BOOT_BYTES = 8
PEER_BYTES = KEY_BYTES + BOOT_BYTES
MAX_ADDRESSES = 4
MAX_HOST_BYTES = 253
_HOST_NAME = re.compile(r"([\w-]{1,63}\.)*(?![\d.]+$)[\w-]{1,63}\.?")
_LOCAL_NAME = re.compile(r"[^.]*\.?|.*\.(local|localhost|lan|home|home\.arpa|internal|fritz\.box)\.?", re.I)


@lru_cache(maxsize=1024)
def is_literal(host: str) -> bool:
    try:
        IPv4Address(host)
    except ValueError:
        return False
    return True


def is_loopback(address: Address) -> bool:
    host = address[0]
    return (host.startswith("127.") and host[-1].isdigit()) or host == "localhost"


def is_callable(address: Address) -> bool:
    """Whether one node could be there: not at port 0, 0.x.x.x, a multicast address or a malformed name."""
    host, port = address
    if is_literal(host):
        return port > 0 and 0 < inet_aton(host)[0] < 224
    return port > 0 and bool(_HOST_NAME.fullmatch(host)) and len(host.encode()) <= MAX_HOST_BYTES


@lru_cache(maxsize=1024)
def is_public(address: Address) -> bool:
    """Whether an address or a host name means the same anywhere on the internet."""
    host = address[0]
    return IPv4Address(host).is_global if is_literal(host) else not _LOCAL_NAME.fullmatch(host)


def spelled(address: Address) -> str:
    return f"{address[0]}:{address[1]}"


def pack_address(address: Address) -> bytes:
    return inet_aton(address[0]) + address[1].to_bytes(2)


def pack_addresses(addresses: Iterable[Address]) -> bytes:
    return b"".join(map(pack_address, addresses))


def unpack_addresses(data: object) -> tuple[Address, ...]:
    """Leaves out what no single node can have: port 0, 0.x.x.x, multicast and broadcast."""
    if type(data) is not bytes or len(data) % 6 or len(data) > 6 * MAX_ADDRESSES:
        raise Invalid("bad address")
    packed = ((data[at : at + 4], int.from_bytes(data[at + 4 : at + 6])) for at in range(0, len(data), 6))
    return tuple((inet_ntoa(host), port) for host, port in packed if port and 0 < host[0] < 224)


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
