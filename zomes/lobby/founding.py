"""The entry that founds a game. Its id is the game's id."""

from typing import NamedTuple

from crdt.codec import Invalid, array, integer, text
from crdt.entry import NO_GAME, Anchor, Entry
from crdt.pong.rules import Rules, rules_from_wire
from zomes.api.arguments import MAX_NAME_BYTES
from zomes.api.host import Host
from zomes.api.schema import HOUR_MS, EntryType, Lookup, Rate, Waiting, require_anchor

GAMES = Anchor(NO_GAME, "games")


class Founding(NamedTuple):
    rules: Rules
    name: str


def _read(entry: Entry, _: Rules, __: Lookup) -> Founding:
    require_anchor(entry, GAMES)
    rules, name, salt = array(entry.body, "game", 3)
    integer(salt, "game")
    return Founding(rules_from_wire(rules), text(name, "name", MAX_NAME_BYTES))


FOUNDING = EntryType(
    "game",
    _read,
    lambda entry: {"name": entry.content.name, "rules": entry.content.rules.settings()},
    named=True,
    outlasts_author=True,
    rate=Rate(200, HOUR_MS, "new games in an hour"),
)


def found(host: Host, rules: Rules, name: str = "") -> Entry:
    return host.commit(GAMES, FOUNDING.name, [rules.to_wire(), name, host.salt()])


def rules_for(entry: Entry, lookup: Lookup) -> Rules:
    """The rules of the game that an entry belongs to."""
    if entry.anchor.game == NO_GAME:
        raise Invalid("bad anchor")
    founding = lookup(entry.anchor.game)
    if founding is None:
        raise Waiting(entry.anchor.game)
    if not isinstance(founding.content, Founding):
        raise Invalid("bad anchor")
    return founding.content.rules
