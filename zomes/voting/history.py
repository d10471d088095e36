"""The voting zome's functions for finished matches."""

from asyncio import gather
from typing import Annotated

from msgspec import Meta

from zomes.api.errors import Refusal
from zomes.api.results import FinishedMatch, MatchJson, StandingJson
from zomes.api.schema import Call
from zomes.api.values import Hash
from zomes.lobby.founding import GAMES
from zomes.voting.result import results_anchor
from zomes.voting.standings import standings

GAMES_FETCHED = 24
"""The newest games' results are asked of their holders. For older ones, what this node holds must do."""

PageSize = Annotated[int, Meta(ge=1, le=1000, description="a whole number from 1 to 1000")]


async def _finished(call: Call, every_game: bool) -> list[FinishedMatch]:
    host = call.host
    if not every_game:
        return await host.finished_matches(call.game.id)
    games = [founding.id async for founding in host.get_links(GAMES)]
    await gather(*(host.fetch_links(results_anchor(game)) for game in games[-GAMES_FETCHED:]))
    matches = [match for game in games for match in await host.finished_matches(game)]
    return sorted(matches, key=lambda match: match.ended, reverse=True)


async def get_matches(
    call: Call, before: Hash | None = None, limit: PageSize = 100, all: bool = False
) -> list[MatchJson]:
    """Finished matches, newest first. For the next page, give the last one's id as `before`."""
    matches, start = await _finished(call, all), 0
    if before:
        wanted = bytes.fromhex(before)
        start = next((n for n, match in enumerate(matches, 1) if match.mark.id == wanted), 0)
        if not start:
            raise Refusal("NotFound", "This node holds no finished match with that id.")
    return [match.to_json() for match in matches[start : start + limit]]


async def get_standings(call: Call, all: bool = False) -> list[StandingJson]:
    """Each key's wins and losses, best first; with `all`, over the network's games."""
    rows = await standings(await _finished(call, all))
    return [row for row in rows if not call.host.is_removed(bytes.fromhex(row["agentHash"]))]
