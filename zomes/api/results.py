"""Finished matches, and how `getMatches` and `getStandings` give them. docs/api.md describes each field."""

from typing import NamedTuple, TypedDict

from crdt.pong.court import TEAMS
from crdt.pong.marks import Mark
from zomes.api.values import AgentHash, Hash, Team


class LineupJson(TypedDict):
    agentHash: AgentHash
    name: str
    teamID: Team
    seats: int


class MatchJson(TypedDict):
    id: Hash
    game: Hash
    match: int
    started: int
    ended: int
    scoreL: int
    scoreR: int
    winner: Team
    ranked: bool
    players: list[LineupJson]
    left: list[LineupJson]


class StandingJson(TypedDict):
    agentHash: AgentHash
    name: str
    played: int
    won: int
    lost: int
    left: int


class Lineup(NamedTuple):
    """One node's seats on one team."""

    agent: bytes
    team: int
    seats: int
    name: str


class FinishedMatch(NamedTuple):
    game: bytes
    mark: Mark
    winner: int
    started: int
    earliest_start: int
    """That any signer gives. Nothing signed later can raise it, and so cut the replay short."""
    ended: int
    signers: frozenset[bytes]
    players: list[Lineup]
    sides: dict[bytes, int | None]
    """For each of the players."""
    left: list[Lineup]
    """Those who were seen playing, and did not sign as players."""
    ranked: frozenset[bytes]
    """The players for whom it counts."""

    def to_json(self) -> MatchJson:
        rally = self.mark.rally
        return {
            "id": self.mark.id.hex(),
            "game": self.game.hex(),
            "match": rally.match,
            "started": self.started,
            "ended": self.ended,
            "scoreL": rally.score_left,
            "scoreR": rally.score_right,
            "winner": TEAMS[self.winner],
            "ranked": bool(self.ranked),
            "players": list(map(_lineup_json, self.players)),
            "left": list(map(_lineup_json, self.left)),
        }


def _lineup_json(lineup: Lineup) -> LineupJson:
    agent, team, seats, name = lineup
    return {"agentHash": agent.hex(), "name": name, "teamID": TEAMS[team], "seats": seats}
