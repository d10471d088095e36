"""What a game's results add up to. They are a grow-only set, so there is nothing to choose."""

from collections.abc import Sequence
from statistics import median_low

from crdt.pong.court import LEFT
from crdt.pong.rules import Rules
from zomes.api.results import FinishedMatch, StandingJson
from zomes.api.slices import in_slices
from zomes.voting.result import Signature

MATCHES_AT_ONCE = 250


def finished_match(game: bytes, rules: Rules, signatures: list[Signature]) -> FinishedMatch:
    """From all the signatures of one mark, in any order."""
    mark = signatures[0].mark
    winner = mark.rally.winner(rules)
    assert winner is not None
    # A key gains nothing by signing again, and loses nothing by what others pass on in its name.
    best_first = sorted(
        (signature for signature in signatures if signature.own),
        key=lambda s: (not s.passed_on, (s.side == winner) == s.passed_on, s.side is not None, s.own),
    )
    playing = {signature.agent: signature for signature in best_first}
    seen = sorted(lineup for signature in signatures for lineup in signature.others)
    return FinishedMatch(
        game,
        mark,
        winner,
        median_low(signature.started for signature in signatures),
        min(signature.started for signature in signatures),
        mark.turn * rules.turn_ms,
        frozenset(signature.agent for signature in signatures),
        sorted((lineup for s in playing.values() for lineup in s.own), key=lambda p: (p.team, p.agent)),
        {agent: signature.side for agent, signature in playing.items()},
        list({lineup.agent: lineup for lineup in seen if lineup.agent not in playing}.values()),
        frozenset(agent for agent, signature in playing.items() if _had_an_opponent(signature, best_first)),
    )


def _had_an_opponent(ours: Signature, signatures: list[Signature]) -> bool:
    """Anyone can sign anything, so a match counts for a key only if it and an opponent each saw the other."""
    return any(
        theirs.side not in (None, ours.side)
        and theirs.agent != ours.agent
        and ours.saw(theirs.agent)
        and theirs.saw(ours.agent)
        for theirs in signatures
    )


async def standings(newest_first: Sequence[FinishedMatch]) -> list[StandingJson]:
    """Best first. Each key has the name under which it last played."""
    rows: dict[bytes, StandingJson] = {}

    def row(agent: bytes, name: str) -> StandingJson:
        if agent not in rows:
            rows[agent] = {"agentHash": agent.hex(), "name": "", "played": 0, "won": 0, "lost": 0, "left": 0}
        rows[agent]["name"] = rows[agent]["name"] or name
        return rows[agent]

    def count(match: FinishedMatch) -> None:
        for agent, team, _, name in match.players:
            side = match.sides[agent]
            if agent in match.ranked and team == (LEFT if side is None else side):
                (line := row(agent, name))["played"] += 1
                line["won"] += side == match.winner
                line["lost"] += side == 1 - match.winner
        for lineup in match.left:
            row(lineup.agent, lineup.name)["left"] += 1

    async for matches in in_slices(newest_first, MATCHES_AT_ONCE):
        for match in matches:
            count(match)
    return sorted(rows.values(), key=lambda line: (-line["won"], line["lost"], line["agentHash"]))
