"""An invite: a network's secret, founder and password, a game, and a few addresses at which to knock."""

import re
from base64 import b32decode, b32encode
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from crdt.codec import Invalid, array, blob, decode, digest, encode, integer, text
from crdt.entry import KEY_BYTES
from node.errors import Problem
from node.net.address import MAX_HOST_BYTES, Address, is_callable, is_literal, pack_address, unpack_address

INVITE_FORMAT = 2
SECRET_BYTES = 16
MAX_ADDRESSES = 8
MAX_PASTED_CHARS = 2**18
MAX_CANDIDATES = 8
CHECK_BYTES = 4
PREFIX = "pong"
NEWER = "That invite comes from a newer Panoptipong; upgrade to use it."
# The "q" is how base32 starts a short CBOR array. Where an invite ends, only its checksum can tell.
_CANDIDATE = re.compile(rf"{PREFIX}([1-9])(?=(q[a-z2-7]{{64,4000}}))")


@dataclass(frozen=True)
class Invite:
    secret: bytes
    """Names the network and seals its links. It never changes."""
    game: bytes
    addresses: tuple[Address, ...]
    """The hosts may be names."""
    founder: bytes | None = None
    password: bytes | None = None
    """What admits its holder, once the invite has been renewed. Until then the secret does."""

    def __str__(self) -> str:
        """Letters and digits only, so that it survives shells, chats and a double click."""
        addresses = [pack_address(a) if is_literal(a[0]) else a for a in self.addresses[:MAX_ADDRESSES]]
        payload = encode([self.secret, self.game, addresses, self.founder, self.password])
        letters = b32encode(payload + digest(payload)[:CHECK_BYTES]).decode().rstrip("=").lower()
        return f"{PREFIX}{INVITE_FORMAT}{letters}"

    @staticmethod
    def parse(pasted: str) -> "Invite":
        """Find an invite in whatever words, spaces, line breaks or quotes were pasted with it."""
        pasted = pasted[:MAX_PASTED_CHARS].lower()
        for found in islice(_CANDIDATE.finditer(re.sub(r"[\W_]+", "", pasted)), MAX_CANDIDATES):
            if payload := _checked_payload(found[2]):
                if int(found[1]) > INVITE_FORMAT:
                    raise Problem(NEWER)
                with suppress(Invalid):
                    return _from_payload(payload)
        if re.search(rf"{PREFIX}[{INVITE_FORMAT + 1}-9][a-z0-9]{{24}}", pasted):
            raise Problem(NEWER)
        if re.search(rf"{PREFIX}[1-{INVITE_FORMAT}][a-z0-9]{{8}}", pasted):
            raise Problem("That invite is cut short or mistyped; copy all of it again.")
        raise Problem(f'That is not an invite, which starts with "{PREFIX}{INVITE_FORMAT}"; copy it again.')


def _checked_payload(letters: str) -> bytes | None:
    """The first bytes that are followed by their own checksum."""
    data = b32decode(letters + "a" * (-len(letters) % 8), casefold=True)[: len(letters) * 5 // 8]
    ends = range(len(data) - CHECK_BYTES + 1)
    return next((data[:end] for end in ends if data.startswith(digest(data[:end])[:CHECK_BYTES], end)), None)


def _from_payload(payload: bytes) -> Invite:
    fields = array(decode(payload), "invite", 3, 5)
    secret, game, addresses, founder, password = [*fields, None, None][:5]  # Format 1 has only three.
    return Invite(
        blob(secret, "invite", SECRET_BYTES),
        blob(game, "invite"),
        tuple(map(_address, array(addresses, "invite", 0, MAX_ADDRESSES))),
        None if founder is None else blob(founder, "invite", KEY_BYTES),
        None if password is None else blob(password, "invite", SECRET_BYTES),
    )


def _address(value: object) -> Address:
    if isinstance(value, bytes):
        value = list(unpack_address(value))
    host, port = array(value, "address", 2)
    address = text(host, "address", MAX_HOST_BYTES), integer(port, "address", 1, 65535)
    if not is_callable(address):
        raise Invalid("bad address")
    return address
