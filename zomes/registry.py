"""Every zome by name, and the validation that all entries pass, this node's own included."""

from importlib import import_module

from crdt.entry import NO_GAME, Entry
from crdt.pong.rules import LIVE
from zomes.api.network import NETWORK
from zomes.api.schema import EntryType, Lookup, Zome
from zomes.lobby.founding import FOUNDING, rules_for
from zomes.network.member import MEMBER

# A new zome is a module of this package with a ZOME, and its name here.
NAMES = ("anchors", "voting", "lobby", "chat", "cues", "network")

ZOMES: dict[str, Zome] = {name: import_module(f"zomes.{name}").ZOME for name in NAMES}
UNKNOWN = EntryType("", lambda *_: None, lambda _: {})
"""Any type from a zome that this node lacks. Its entries are kept and passed on, with no content."""


class _EntryTypes(dict[str, EntryType]):
    def __missing__(self, name: str) -> EntryType:
        return UNKNOWN


ENTRY_TYPES = _EntryTypes({kind.name: kind for zome in ZOMES.values() for kind in zome.entry_types})


def validate(entry: Entry, lookup: Lookup) -> None:
    """Fill in the entry's content, or raise Invalid or Waiting. The signature is the caller's to check."""
    entry_type = ENTRY_TYPES[entry.type]
    if entry_type is UNKNOWN and entry.anchor.game in (NO_GAME, NETWORK):
        return
    # These belong to no game, and ignore the rules that they are given.
    rules = LIVE if entry_type in (FOUNDING, MEMBER) else rules_for(entry, lookup)
    entry.content = entry_type.read(entry, rules, lookup)
