"""What a node shows in every hello, and what a peer makes of it.

A ticket proves that a key knows a password without giving it away. It is of no use to any other key, since a
link proves who is at its end.
"""

from enum import IntEnum
from hashlib import blake2b
from typing import NamedTuple

from crdt.codec import array, blob, integer
from crdt.entry import KEY_BYTES
from node.net.seal import CREDENTIALS_BYTES
from zomes.network.authority import DIGEST_BYTES
from zomes.network.records import password_hash

HINT_BYTES = 4
"""A ticket starts with this much of its password's hash, which tells a withdrawn one from an unknown one."""
TICKET_BYTES = (CREDENTIALS_BYTES - DIGEST_BYTES) // 2
NO_TICKET = bytes(TICKET_BYTES)


class Admission(IntEnum):
    ADMITTED = 0
    UNKNOWN = 1
    """The peer's password may be newer than any that this node has heard of."""
    WITHDRAWN = 2
    REMOVED = 3


REFUSALS = {
    Admission.UNKNOWN: "A node answers, but does not know this invite. If that lasts, ask for a fresh one.",
    Admission.WITHDRAWN: "That invite was withdrawn. Ask a member for the new one; your history is kept.",
    Admission.REMOVED: "A steward has removed this node from the network. Its peers send it nothing more.",
}


def ticket(password: bytes, agent: bytes) -> bytes:
    proof = blake2b(agent, key=password, person=b"ticket", digest_size=TICKET_BYTES - HINT_BYTES)
    return password_hash(password)[:HINT_BYTES] + proof.digest()


class Credentials(NamedTuple):
    tickets: tuple[bytes, ...]
    """At most two: for the password in force, and for that of an invite which no record confirms yet."""
    records: bytes = bytes(DIGEST_BYTES)
    """The digest of the stewards' records that it holds."""

    def pack(self) -> bytes:
        return b"".join(self.tickets).ljust(2 * TICKET_BYTES, b"\0") + self.records

    @staticmethod
    def unpack(packed: bytes) -> "Credentials":
        both = packed[:TICKET_BYTES], packed[TICKET_BYTES:-DIGEST_BYTES]
        return Credentials(tuple(one for one in both if one != NO_TICKET), packed[-DIGEST_BYTES:])


class Introduction(NamedTuple):
    """What two nodes tell each other when their hellos do not settle it."""

    credentials: bytes
    admission: Admission
    """The sender's verdict on the receiver."""
    founder: bytes | None

    @staticmethod
    def read(value: object) -> "Introduction":
        credentials, admission, founder = array(value, "introduction", 3)
        return Introduction(
            blob(credentials, "introduction", CREDENTIALS_BYTES),
            Admission(integer(admission, "introduction", 0, max(Admission))),
            None if founder is None else blob(founder, "introduction", KEY_BYTES),
        )
