"""The entry with which a node signs in, so that stewards know of it even while it is offline."""

from typing import NamedTuple

from crdt.codec import array, blob, text
from crdt.entry import Anchor, Entry
from crdt.pong.rules import Rules
from zomes.api.arguments import MAX_NAME_BYTES
from zomes.api.network import NETWORK
from zomes.api.schema import HOUR_MS, EntryType, Lookup, Rate, require_anchor

MEMBERS = Anchor(NETWORK, "members")
TICKET_BYTES = 20


class SignIn(NamedTuple):
    ticket: bytes
    """Shows which invite its author had. A date could be forged; this cannot."""
    name: str


def _read(entry: Entry, _: Rules, __: Lookup) -> SignIn:
    require_anchor(entry, MEMBERS)
    ticket, name = array(entry.body, "member", 2)
    return SignIn(blob(ticket, "member", TICKET_BYTES), text(name, "name", MAX_NAME_BYTES))


MEMBER = EntryType(
    "member", _read, lambda entry: {"name": entry.content.name}, rate=Rate(16, HOUR_MS, "names in an hour")
)
