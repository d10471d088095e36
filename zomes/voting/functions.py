"""The voting zome: teams, votes and the state that they reduce to."""

from typing import Any

from zomes.api.arguments import hash_from, only, optional_team
from zomes.api.errors import Refusal, bad_request
from zomes.api.game import OWNER, Person, SeatKind
from zomes.api.schema import Call, Zome
from zomes.voting.attestation import ATTESTATION
from zomes.voting.membership import MEMBERSHIP
from zomes.voting.votes import VOTE

LAST_VOTES = 10
MAX_VOTES_LISTED = 100_000


def _registration(person: Person) -> dict[str, Any]:
    return {"teamID": person.side, "agentHash": person.agent.hex(), "name": person.name}


async def register(call: Call) -> Any:
    only(call.args, "name", "team")
    name, wish = call.args.get("name"), optional_team(call.args.get("team"))
    return await call.game.seats.join(OWNER, "" if name is None else name, SeatKind.OWNER, wish)


async def unregister(call: Call) -> Any:
    return await call.game.seats.leave(OWNER)


async def get_team(call: Call) -> str:
    owner = call.game.seats.person(OWNER)
    return owner.side if owner else "NotRegistered"


async def get_registration(call: Call) -> Any:
    owner = call.game.seats.person(OWNER)
    return _registration(owner) if owner else "NotRegistered"


async def get_players(call: Call) -> list[dict[str, Any]]:
    return [_registration(p) | {"kind": p.kind.value, "idle": p.idle} for p in call.game.seats.people()]


async def vote(call: Call) -> Any:
    only(call.args, "move", "hold")
    if "move" not in call.args:
        raise bad_request("A vote needs a move: -1 up, 0 stay, 1 down or -2 to abstain.")
    return await call.game.seats.press(OWNER, call.args["move"], call.args.get("hold", 1))


async def get_votes_after_vote(call: Call) -> list[dict[str, Any]]:
    only(call.args, "vote")
    game, after, limit = call.game.id, None, LAST_VOTES
    if call.args.get("vote") not in (None, ""):
        after, limit = hash_from(call.args["vote"], "vote"), MAX_VOTES_LISTED
        known = call.host.get(after)
        if known is None or known.type != VOTE.name or known.anchor.game != game:
            raise Refusal("NotFound", "This node holds no vote with that hash in this game.")
    return [VOTE.to_json(entry) async for entry in call.host.arrivals(game, VOTE.name, after, limit)]


async def get_state(call: Call) -> dict[str, Any]:
    return call.game.state()


ZOME = Zome(
    (MEMBERSHIP, ATTESTATION, VOTE),
    {
        "register": register,
        "unRegister": unregister,
        "getTeam": get_team,
        "getRegistration": get_registration,
        "getPlayers": get_players,
        "vote": vote,
        "getVotesAfterVote": get_votes_after_vote,
        "getState": get_state,
    },
)
