"""What a verified file says happened."""

from collections import Counter, defaultdict
from typing import Any

from crdt.pong.court import TEAMS
from node.archive.legs import finished_matches
from node.archive.recording import Recording
from node.archive.verify import Verified
from node.runner.balancing import FILLER_NAME
from zomes.api.game import SeatKind
from zomes.api.keys import lane_key
from zomes.voting.membership import MEMBERSHIP

MEMBERSHIPS_READ = 2000


def report(result: Verified) -> dict[str, Any]:
    game = result.recording.game
    view = game.view()
    return {
        "game": game.id.hex(),
        "name": game.name,
        "rules": game.rules.settings(),
        "teamNames": dict(zip(TEAMS, game.rules.team_names, strict=True)),
        "exported": result.recording.now,
        "entries": result.entries,
        "votes": result.votes.total(),
        "digest": game.digest(),
        "match": view.match,
        "scoreL": view.score[0],
        "scoreR": view.score[1],
        "matches": finished_matches(game),
        "marks": {
            "replayed": result.marks.replayed,
            "settledDifferently": result.marks.settled_differently,
            "withoutVotes": result.marks.without_votes,
        },
        "players": _players(result),
    }


def _players(result: Verified) -> list[dict[str, Any]]:
    """A host signs for all its guests at once, so they share one line."""
    by_team: dict[tuple[bytes, bool], Counter[str]] = defaultdict(Counter)
    for (agent, team, filler), count in result.votes.items():
        by_team[agent, filler][TEAMS[team]] = count
    total = result.votes.total()
    return [
        {
            "agentHash": agent.hex(),
            "name": FILLER_NAME if filler else _name(result.recording, agent),
            "teams": sorted(counts),
            "votes": counts.total(),
            "share": counts.total() / total,
        }
        for (agent, filler), counts in sorted(by_team.items(), key=lambda item: (-item[1].total(), item[0]))
    ]


def _name(recording: Recording, agent: bytes) -> str:
    """Its owner or else its first seat, and how many others it had when each of its sides was fullest."""
    seats: list[tuple[SeatKind, str]] = []
    people = 0
    for team in TEAMS:
        lane = lane_key(recording.founding.id, MEMBERSHIP.name, agent, team)
        newest_first = (entry.content for entry in reversed(recording.query(lane, newest=MEMBERSHIPS_READ)))
        if fullest := max(newest_first, key=lambda membership: membership.people, default=None):
            seats += [(kind, name) for kind, name in fullest.named if kind is not SeatKind.FILLER]
            people += fullest.people
    owners = [name for kind, name in seats if kind is SeatKind.OWNER]
    others = people - max(len(owners), 1)  # An owner who changed sides is still one person.
    name = next(iter(owners or (name for _, name in seats)), "")
    return f"{name} and {others:,} more" if others > 0 else name
