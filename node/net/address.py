"""IPv4 addresses, and the contacts that nodes pass to each other."""

from collections.abc import Iterable
from ipaddress import IPv4Address
from socket import inet_aton, inet_ntoa
from typing import NamedTuple

from crdt.codec import Invalid
from crdt.entry import KEY_BYTES

Address = tuple[str, int]
BOOT_BYTES = 8
PEER_BYTES = KEY_BYTES + BOOT_BYTES
MAX_ADDRESSES = 4


def is_literal(host: str) -> bool:
    try:
        IPv4Address(host)
    except ValueError:
        return False
    return True


def is_loopback(address: Address) -> bool:
    return address[0].startswith("127.")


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
