"""The lobby zome: the network's games, and founding another."""

from asyncio import gather
from collections import Counter
from typing import Any, TypedDict

from crdt.entry import Anchor, Entry
from crdt.pong.court import LEFT, RIGHT
from crdt.pong.rules import RulesError, rules_from_settings
from zomes.api.arguments import tidy_name
from zomes.api.errors import bad_request
from zomes.api.host import Host
from zomes.api.schema import Call, Zome
from zomes.api.values import Hash, RulesInput
from zomes.lobby.founding import FOUNDING, GAMES, found
from zomes.voting.attestation import marks_anchor
from zomes.voting.membership import members_anchor

MAX_GAMES_LISTED = 24
MEMBERSHIPS_READ = 256
ATTESTATIONS_READ = 16


class GameJson(TypedDict):
    game: Hash
    founded: int
    name: str
    rules: dict[str, Any]
    nodes: int
    players: int
    match: int
    scoreL: int
    scoreR: int


async def _newest(host: Host, anchor: Anchor, count: int) -> list[Entry]:
    return [entry async for entry in host.get_links(anchor, count)]


async def _summary(host: Host, founding: Entry) -> GameJson:
    """A glance from outside. Only a node in the game reduces it, so the score may lag by a point."""
    game, rules = founding.id, founding.content.rules
    agents, attestations, left, right = await gather(
        host.agents_in(game),
        _newest(host, marks_anchor(game), ATTESTATIONS_READ),
        _newest(host, members_anchor(game, LEFT), MEMBERSHIPS_READ),
        _newest(host, members_anchor(game, RIGHT), MEMBERSHIPS_READ),
    )
    newest = {(entry.author, entry.content.team): entry.content for entry in left + right}
    standing = {entry.author: entry.content.mark.rally for entry in attestations}
    scores = Counter(rally.score_in_play(rules) for rally in standing.values())
    match, score_left, score_right = max(scores, key=lambda s: (scores[s], s), default=(0, 0, 0))
    return {
        "game": game.hex(),
        "founded": founding.time,
        "name": founding.content.name,
        "rules": rules.settings(),
        "nodes": len(agents),
        "players": sum(membership.people for (agent, _), membership in newest.items() if agent in agents),
        "match": match,
        "scoreL": score_left,
        "scoreR": score_right,
    }


async def list_games(call: Call) -> list[GameJson]:
    """The network's games, newest first."""
    foundings = await _newest(call.host, GAMES, MAX_GAMES_LISTED)
    return await gather(*(_summary(call.host, founding) for founding in reversed(foundings)))


async def create_game(call: Call, name: str = "", rules: RulesInput = "live") -> Hash:
    """Found a game, and give its id."""
    try:
        chosen = rules_from_settings({"base": rules} if isinstance(rules, str) else rules)
    except RulesError as error:
        raise bad_request(f"In the rules, {error}.") from error
    return found(call.host, chosen, tidy_name(name)).id.hex()


ZOME = Zome(
    (FOUNDING,),
    {"listGames": list_games, "createGame": create_game},
    needs_game=False,
    writes=("createGame",),
)
