"""Every zome by name, and the validation that all entries pass, this node's own included."""

from importlib import import_module

from crdt.codec import Invalid
from crdt.entry import Entry
from crdt.pong.rules import LIVE
from zomes.api.schema import Lookup, Zome
from zomes.lobby.founding import FOUNDING, rules_for
from zomes.network.member import MEMBER

# A new zome is a module of this package with a ZOME, and its name here.
NAMES = ("anchors", "voting", "lobby", "chat", "cues", "network")

ZOMES: dict[str, Zome] = {name: import_module(f"zomes.{name}").ZOME for name in NAMES}
ENTRY_TYPES = {entry_type.name: entry_type for zome in ZOMES.values() for entry_type in zome.entry_types}


def validate(entry: Entry, lookup: Lookup) -> None:
    """Fill in the entry's content, or raise Invalid or Waiting. The signature is the caller's to check."""
    entry_type = ENTRY_TYPES.get(entry.type)
    if entry_type is None:
        raise Invalid("unknown type")
    # These belong to no game, and ignore the rules that they are given.
    rules = LIVE if entry_type in (FOUNDING, MEMBER) else rules_for(entry, lookup)
    entry.content = entry_type.read(entry, rules, lookup)
