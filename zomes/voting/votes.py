"""The vote entry. Its time is the start of the turn in which it first counts."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from msgspec import Struct

from crdt.codec import Invalid, array, blob, integer
from crdt.entry import Anchor, Entry
from crdt.pong.court import LEFT, RIGHT, TEAMS
from crdt.pong.marks import Mark
from crdt.pong.rules import Rules
from crdt.pong.tallies import ABSTAIN, DOWN, SINGLE, Tally, Vote
from zomes.api.keys import anchor_key
from zomes.api.schema import EntryType, Lookup, own_earlier, require_anchor
from zomes.voting.attestation import ATTESTATION
from zomes.voting.membership import MEMBERSHIP, Membership

MAX_PLAYERS = 10**8


class CastVote(Struct, gc=False):
    vote: Vote
    votes_seen: tuple[int, int]
    salt: int
    membership: Membership
    by_filler: bool


@lru_cache(maxsize=256)
def votes_anchor(game: bytes, team: int, rally: bytes) -> Anchor:
    return Anchor(game, "votes", f"{TEAMS[team]}:{rally.hex()}")


def vote_counts(count: Callable[[int], int], game: bytes, rally: bytes) -> tuple[int, int]:
    """Each team's votes in a rally. `count` gives the entries held under a key."""
    return count(anchor_key(votes_anchor(game, LEFT, rally))), count(
        anchor_key(votes_anchor(game, RIGHT, rally))
    )


def vote_body(
    team: int,
    tally: Tally,
    hold: int,
    players: tuple[int, int],
    votes_seen: tuple[int, int],
    salt: int,
    membership: bytes,
    attestation: bytes,
) -> list[Any]:
    move = tally.move if sum(tally) == 1 else [*tally]
    return [team, move, hold, *players, *votes_seen, salt, membership, attestation]


@lru_cache(maxsize=1024, typed=True)
def _declared(
    max_hold: int, team: object, hold: object, left: object, right: object, *moves: object
) -> tuple[Tally, int, tuple[int, int]]:
    """The tally, its seats and the teams' sizes. Checked once, since most votes declare what others did."""
    integer(hold, "hold", 1, max_hold)
    if len(moves) == 1:
        tally = SINGLE[integer(moves[0], "move", ABSTAIN, DOWN)]
    else:
        tally = Tally(*(integer(seats, "move", 0, MAX_PLAYERS) for seats in moves))
    players = integer(left, "count", 0, MAX_PLAYERS), integer(right, "count", 0, MAX_PLAYERS)
    if not 1 <= sum(tally) <= players[integer(team, "team", LEFT, RIGHT)]:
        raise Invalid("bad count")
    return tally, sum(tally), players


def _read(entry: Entry, rules: Rules, lookup: Lookup) -> CastVote:
    team, move, hold, left, right, seen_left, seen_right, salt, member, attested = array(
        entry.body, "vote", 10
    )
    moves = array(move, "move", 4) if type(move) is list else (move,)
    try:
        tally, seats, players = _declared(rules.max_hold, team, hold, left, right, *moves)
    except TypeError as error:  # A list where a number belongs cannot even be looked up.
        raise Invalid("bad vote") from error
    seen = integer(seen_left, "count"), integer(seen_right, "count")
    membership: Membership = own_earlier(entry, blob(member, "membership"), MEMBERSHIP, lookup).content
    if membership.team != team or seats > membership.seats:
        raise Invalid("bad membership")
    # Naming an attestation means that no node sees a voter play before it sees where the voter stands.
    mark: Mark = own_earlier(entry, blob(attested, "attestation"), ATTESTATION, lookup).content.mark
    require_anchor(entry, votes_anchor(entry.anchor.game, team, mark.rally_id))
    turn, offset = divmod(entry.time, rules.turn_ms)
    if offset or turn < mark.rally.start:
        raise Invalid("bad time")
    vote = Vote(entry.id, entry.author, team, mark.rally_id, turn, hold, tally, players, mark.match(rules))
    return CastVote(vote, seen, integer(salt, "salt", 0, 2**32 - 1), membership, membership.fillers > 0)


def _describe(entry: Entry) -> dict[str, Any]:
    vote, seen, salt = entry.content.vote, entry.content.votes_seen, entry.content.salt
    return {
        "move": vote.tally.move,
        "teamID": TEAMS[vote.team],
        "teamL": {"playerCount": vote.players[LEFT], "voteCount": seen[LEFT]},
        "teamR": {"playerCount": vote.players[RIGHT], "voteCount": seen[RIGHT]},
        "randomSalt": str(salt),
        "turn": vote.turn,
        "hold": vote.hold,
        "tally": vote.tally._asdict(),
    }


VOTE = EntryType("vote", _read, _describe, lane=lambda anchor: anchor.text[:1], keeps_heads=True)
