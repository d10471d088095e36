"""The voting zome: teams, votes and the state that they reduce to."""

from typing import Any

from crdt.court import TEAMS
from zomes.arguments import hash_from, only
from zomes.attestation import ATTESTATION
from zomes.bench import Seat
from zomes.errors import Refusal, bad_request
from zomes.membership import MEMBERSHIP, Kind
from zomes.roster import Player
from zomes.schema import Call, Zome
from zomes.seats import OWNER
from zomes.votes import VOTE

LAST_VOTES = 10
MAX_VOTES_LISTED = 100_000


def _registration(player: Player) -> dict[str, Any]:
    return {"teamID": TEAMS[player.team], "agentHash": player.agent.hex(), "name": player.name}


def _own_seat(call: Call) -> Seat | None:
    return call.open_table.seats.get(OWNER) if call.open_table else None


async def register(call: Call) -> Any:
    only(call.args, "name", "team")
    name, team = call.args.get("name"), call.args.get("team")
    if team is not None and team not in TEAMS:
        raise bad_request('team must be "L" or "R".')
    wish = None if team is None else TEAMS.index(team)
    return await call.table.seats.join(OWNER, "" if name is None else name, Kind.OWNER, wish)


async def unregister(call: Call) -> Any:
    return await call.table.seats.leave(OWNER)


async def get_team(call: Call) -> str:
    seat = _own_seat(call)
    return TEAMS[seat.team] if seat else "NotRegistered"


async def get_registration(call: Call) -> Any:
    seat = _own_seat(call)
    if seat is None:
        return "NotRegistered"
    return _registration(Player(seat.team, call.host.agent, seat.kind, seat.name, seat.idle))


async def get_players(call: Call) -> list[dict[str, Any]]:
    players = call.open_table.players() if call.open_table else ()
    return [_registration(p) | {"kind": p.kind.value, "idle": p.idle} for p in players]


async def vote(call: Call) -> Any:
    only(call.args, "move", "hold")
    if "move" not in call.args:
        raise bad_request("A vote needs a move: -1 up, 0 stay, 1 down or -2 to abstain.")
    return await call.table.seats.press(OWNER, call.args["move"], call.args.get("hold", 1))


async def get_votes_after_vote(call: Call) -> list[dict[str, Any]]:
    only(call.args, "vote")
    if call.open_table is None:
        return []
    game = call.table.game.id
    after, limit = None, LAST_VOTES
    if call.args.get("vote") not in (None, ""):
        after, limit = hash_from(call.args["vote"], "vote"), MAX_VOTES_LISTED
        known = call.host.get(after)
        if known is None or known.type != VOTE.name or known.anchor.game != game:
            raise Refusal("NotFound", "This node holds no vote with that hash in this game.")
    return [VOTE.to_json(entry) for entry in call.host.arrivals(game, VOTE.name, after, limit)]


async def get_state(call: Call) -> dict[str, Any]:
    return call.table.game.state() | {"caughtUp": call.table.seats.caught_up}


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
