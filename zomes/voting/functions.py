"""The voting zome: teams, votes and the state that they reduce to."""

from collections.abc import AsyncIterator
from typing import Annotated, Literal, TypedDict

from msgspec import Meta

from crdt.pong.sight import GoTo
from zomes.api.arguments import court_y, hash_from, optional_team
from zomes.api.game import OWNER, Person, SeatKind
from zomes.api.schema import Call, Zome
from zomes.api.slices import in_slices
from zomes.api.state import StateJson
from zomes.api.values import HASH_DIGITS, AgentHash, Done, EntryJson, Hash, Move, Team
from zomes.voting.attestation import ATTESTATION
from zomes.voting.history import get_matches, get_standings
from zomes.voting.membership import MEMBERSHIP
from zomes.voting.result import RESULT
from zomes.voting.votes import VOTE

LAST_VOTES = 10
SEATS_AT_ONCE = 2000
MAX_VOTES_LISTED = 100_000

Joined = Annotated[str, Meta(description='"L", "R" or "AlreadyRegistered"')]
TeamOrNone = Annotated[str, Meta(description='"L", "R" or "NotRegistered"')]
HashOrEmpty = Annotated[
    str,
    Meta(
        pattern=f"^([0-9a-fA-F]{{{HASH_DIGITS}}})?$", description=f"a hash: {HASH_DIGITS} hexadecimal digits"
    ),
]
Turns = Annotated[int, Meta(ge=1, description="a whole number of turns, from 1 to about a second's worth")]


class RegistrationJson(TypedDict):
    teamID: Team
    agentHash: AgentHash
    name: str


class PlayerJson(RegistrationJson):
    kind: SeatKind
    idle: bool


class TeamCountsJson(TypedDict):
    playerCount: int
    voteCount: int


class VoteJson(EntryJson):
    move: int
    teamID: Team
    teamL: TeamCountsJson
    teamR: TeamCountsJson
    randomSalt: str
    turn: int
    hold: int
    tally: dict[str, int]


def _registration(person: Person) -> RegistrationJson:
    return {"teamID": person.side, "agentHash": person.agent.hex(), "name": person.name}


async def register(call: Call, name: str | None = None, team: Team | None = None) -> Joined:
    """Take a seat. A wish for a team is honoured if the teams stay within one."""
    return await call.game.seats.join(OWNER, name or "", SeatKind.OWNER, optional_team(team))


async def unregister(call: Call) -> bool:
    """Give up the seat."""
    return await call.game.seats.leave(OWNER)


async def get_team(call: Call) -> TeamOrNone:
    """The owner's team."""
    owner = call.game.seats.person(OWNER)
    return owner.side if owner else "NotRegistered"


async def get_registration(call: Call) -> RegistrationJson | Literal["NotRegistered"]:
    """The owner's seat."""
    owner = call.game.seats.person(OWNER)
    return _registration(owner) if owner else "NotRegistered"


async def get_players(call: Call) -> AsyncIterator[PlayerJson]:
    """Every seat. Guests and bots have their node's key."""
    slices = in_slices(list(call.game.seats.people()), SEATS_AT_ONCE)
    return ({**_registration(p), "kind": p.kind, "idle": p.idle} async for some in slices for p in some)


async def vote(call: Call, move: Move, hold: Turns = 1) -> Hash:
    """Cast a vote, and give its hash once it is stored and shows in the state."""
    return await call.game.seats.press(OWNER, move, hold)


async def go_to(call: Call, y: float) -> Done:
    """Vote to take the paddle to y and keep it there, until the seat's next vote or until it goes idle."""
    await call.game.seats.hold(OWNER, GoTo(court_y(y, call.game.rules)))
    return True


async def get_votes_after_vote(call: Call, vote: HashOrEmpty | None = None) -> AsyncIterator[VoteJson]:
    """The votes that arrived after one, or else the last ten."""
    after, limit = (hash_from(vote, "vote"), MAX_VOTES_LISTED) if vote else (None, LAST_VOTES)
    return (VOTE.to_json(entry) async for entry in call.host.arrivals(call.game.id, VOTE.name, after, limit))


async def get_state(call: Call) -> StateJson:
    """The court and the score. Until `caughtUp`, it is what the node held before."""
    return call.game.state()


ZOME = Zome(
    (MEMBERSHIP, ATTESTATION, VOTE, RESULT),
    {
        "register": register,
        "unRegister": unregister,
        "getTeam": get_team,
        "getRegistration": get_registration,
        "getPlayers": get_players,
        "vote": vote,
        "goTo": go_to,
        "getVotesAfterVote": get_votes_after_vote,
        "getState": get_state,
        "getMatches": get_matches,
        "getStandings": get_standings,
    },
)
