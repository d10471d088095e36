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
from zomes.api.keys import game_key
from zomes.api.schema import Call, Zome
from zomes.api.values import Hash, RulesInput
from zomes.lobby.founding import FOUNDING, GAMES, found
from zomes.voting.attestation import marks_anchor
from zomes.voting.membership import members_anchor

MAX_GAMES_LISTED = 24
FOUNDINGS_READ = 1000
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


def _worthiest_first(host: Host, foundings: set[Entry], nodes: dict[bytes, int]) -> list[Entry]:
    """Games that have company, and then each founder's best in turn, so that nobody can fill the list."""

    def worth(founding: Entry) -> tuple[int, bool, int, bytes]:
        return min(nodes.get(founding.id, 0), 2), _is_used(host, founding), founding.time, founding.id

    by_worth, turns = sorted(foundings, key=worth, reverse=True), {}
    founded: Counter[bytes] = Counter()
    for founding in by_worth:
        founded[founding.author] += 1
        turns[founding] = -min(nodes.get(founding.id, 0), 2), founded[founding.author]
    return sorted(by_worth, key=turns.__getitem__)


def _is_used(host: Host, founding: Entry) -> bool:
    return host.count(game_key(founding.id)) > 1


async def _is_orphaned(host: Host, founding: Entry) -> bool:
    """Whether its founder was removed, and nobody who is still in has had a seat there."""
    if not host.is_removed(founding.author):
        return False
    teams = (_newest(host, members_anchor(founding.id, team), MEMBERSHIPS_READ) for team in (LEFT, RIGHT))
    return not any(await gather(*teams))


async def list_games(call: Call) -> list[GameJson]:
    """The network's games, newest first. If there are many, those in play are never left out."""
    host = call.host
    foundings = set(await _newest(host, GAMES, FOUNDINGS_READ))
    nodes = {call.game.id: 1} | host.games_in_use()
    foundings |= {found for found in map(host.get, nodes) if found and found.type == FOUNDING.name}
    foundings = {game for game in foundings if not host.is_removed(game.author) or _is_used(host, game)}
    chosen = _worthiest_first(host, foundings, nodes)[: 2 * MAX_GAMES_LISTED]
    orphaned = await gather(*(_is_orphaned(host, founding) for founding in chosen))
    listed = [founding for founding, gone in zip(chosen, orphaned, strict=True) if not gone][
        :MAX_GAMES_LISTED
    ]
    listed.sort(key=lambda founding: (founding.time, founding.id), reverse=True)
    return await gather(*(_summary(host, founding) for founding in listed))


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
