"""The entry in which a node says how many seats it has on a team."""

from typing import Any, NamedTuple

from crdt.codec import Invalid, array, integer, text
from crdt.entry import MAX_TIME, Anchor, Entry
from crdt.pong.court import LEFT, RIGHT, TEAMS
from crdt.pong.rules import Rules
from zomes.api.arguments import MAX_NAME_BYTES
from zomes.api.game import SeatKind
from zomes.api.schema import EntryType, Lookup, require_anchor

MAX_NAMED_SEATS = 24
NAMES_BUDGET_BYTES = 700  # What an entry has room for.


KINDS = tuple(SeatKind)


class Membership(NamedTuple):
    team: int
    people: int = 0
    active: int = 0
    """Those of the people who are not idle."""
    fillers: int = 0
    joined: int = 0
    """When the newest of these seats was taken."""
    fills: bool = False
    """Whether this node offers to run the filler."""
    named: tuple[tuple[SeatKind, str], ...] = ()
    """As many of the seats as fit."""
    fixed: bool = False
    """Whether these seats stay on their team however uneven that is."""

    @property
    def seats(self) -> int:
        return self.people + self.fillers

    @property
    def name_in_results(self) -> str:
        """Its owner's, or else its first bot's.

        Never a guest's: a result is for good, and removing the guest could not take the name off it.
        """
        people = [seat for seat in self.named if seat[0] in (SeatKind.OWNER, SeatKind.BOT)]
        return min(people, key=lambda seat: seat[0] is not SeatKind.OWNER)[1] if people else ""

    def to_wire(self) -> list[Any]:
        named = [[KINDS.index(kind), name] for kind, name in self.named]
        return [*self[:5], int(self.fills), named, *([1] if self.fixed else [])]


def members_anchor(game: bytes, team: int) -> Anchor:
    return Anchor(game, "members", TEAMS[team])


def _read(entry: Entry, rules: Rules, _: Lookup) -> Membership:
    team, people, active, fillers, joined, fills, named, *fixed = array(entry.body, "membership", 7, 8)
    require_anchor(entry, members_anchor(entry.anchor.game, integer(team, "team", LEFT, RIGHT)))
    membership = Membership(
        team,
        integer(people, "count", 0, rules.max_seats),
        integer(active, "count", 0, people),
        integer(fillers, "count", 0, 1),
        integer(joined, "time", 0, MAX_TIME),
        bool(integer(fills, "membership", 0, 1)),
        tuple(
            (KINDS[integer(kind, "membership", 0, len(KINDS) - 1)], text(name, "name", MAX_NAME_BYTES))
            for kind, name in (array(seat, "name", 2) for seat in array(named, "name", 0, MAX_NAMED_SEATS))
        ),
        any(integer(flag, "membership", 1, 1) for flag in fixed),
    )
    if len(membership.named) > membership.seats:
        raise Invalid("bad count")
    return membership


def _describe(entry: Entry) -> dict[str, Any]:
    membership: Membership = entry.content
    names = [name for _, name in membership.named]
    return {"teamID": TEAMS[membership.team], "seats": membership.seats, "names": names}


MEMBERSHIP = EntryType(
    "membership",
    _read,
    _describe,
    cell_ms=20,
    lane=lambda anchor: anchor.text,
    keeps_heads=True,
    named=True,
)
