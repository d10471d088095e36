"""An invite: a network's secret, a game, and a few addresses at which to knock."""

import re
from base64 import b32decode, b32encode
from dataclasses import dataclass
from socket import inet_ntoa

from crdt.codec import Invalid, array, blob, decode, digest, encode, integer, text
from node.errors import Problem
from node.net.address import MAX_HOST_BYTES, Address, is_callable, is_literal, pack_address

INVITE_FORMAT = 1
SECRET_BYTES = 16
MAX_ADDRESSES = 8
MAX_PASTED_CHARS = 8192
CHECK_BYTES = 4
PREFIX = "pong"


@dataclass(frozen=True)
class Invite:
    secret: bytes
    game: bytes
    addresses: tuple[Address, ...]
    """The hosts may be names."""

    def __str__(self) -> str:
        """Letters and digits only, so that it survives shells, chats and a double click."""
        addresses = [pack_address(a) if is_literal(a[0]) else a for a in self.addresses[:MAX_ADDRESSES]]
        payload = encode([self.secret, self.game, addresses])
        letters = b32encode(payload + digest(payload)[:CHECK_BYTES]).decode().rstrip("=").lower()
        return f"{PREFIX}{INVITE_FORMAT}{letters}"

    @staticmethod
    def parse(pasted: str) -> "Invite":
        """Read an invite, whatever spaces, line breaks, quotes or command were pasted with it."""
        compact = re.sub(r"[\W_]+", "", pasted[:MAX_PASTED_CHARS].lower())
        found = re.search(rf"{PREFIX}(\d)([a-z0-9]{{8,}})", compact)
        if not found:
            raise Problem(
                f'That is not an invite, which starts with "{PREFIX}{INVITE_FORMAT}"; copy it again.'
            )
        if int(found[1]) > INVITE_FORMAT:
            raise Problem("That invite comes from a newer Panoptipong; upgrade to use it.")
        try:
            data = b32decode(found[2] + "=" * (-len(found[2]) % 8), casefold=True)
            payload, check = data[:-CHECK_BYTES], data[-CHECK_BYTES:]
            if digest(payload)[:CHECK_BYTES] != check:
                raise Invalid("bad checksum")
            secret, game, addresses = array(decode(payload), "invite", 3)
            return Invite(
                blob(secret, "invite", SECRET_BYTES),
                blob(game, "invite"),
                tuple(map(_address, array(addresses, "invite", 0, MAX_ADDRESSES))),
            )
        except (Invalid, ValueError) as error:
            raise Problem("That invite is cut short or mistyped; copy all of it again.") from error


def _address(value: object) -> Address:
    if isinstance(value, bytes):
        value = [inet_ntoa(blob(value, "address", 6)[:4]), int.from_bytes(value[4:])]
    host, port = array(value, "address", 2)
    address = text(host, "address", MAX_HOST_BYTES), integer(port, "address", 1, 65535)
    if not is_callable(address):
        raise Invalid("bad address")
    return address
