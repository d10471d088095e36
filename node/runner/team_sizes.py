"""What makes two teams even.

Idle seats are often people who have gone, so a newcomer does not count them. They may equally be phones that
are locked for a moment, so they are no reason to move anyone, unless a side has nobody else.
"""

from crdt.pong.court import LEFT, RIGHT
from node.runner.roster import Counts

Sizes = tuple[Counts, Counts]


def newcomers_team(sizes: Sizes, wish: int | None) -> int:
    if wish is not None:
        wished, other = sizes[wish], sizes[1 - wish]
        if wished.active <= other.active or wished.people <= other.people:
            return wish
    return min(LEFT, RIGHT, key=lambda team: (sizes[team].active, sizes[team].people))


def surplus(ours: Counts, theirs: Counts) -> int:
    """How many should cross because a team has both more seats and more who play."""
    return max(min(ours.people - theirs.people, ours.active - theirs.active) // 2, 0)


def unopposed(ours: Counts, theirs: Counts) -> int:
    """How many should cross because nobody plays on the other side."""
    return 0 if theirs.active else ours.active // 2


def can_spare_one(ours: Counts, theirs: Counts) -> bool:
    """Whether a player can cross without anyone having to cross back."""
    ours, theirs = ours.plus(Counts(-1, -1)), theirs.plus(Counts(1, 1))
    return not (surplus(theirs, ours) or unopposed(theirs, ours))
