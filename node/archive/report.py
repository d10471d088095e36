"""What a verified file says happened."""

from collections import Counter, defaultdict
from itertools import zip_longest
from typing import Any

from crdt.pong.court import TEAMS
from node.archive.recording import Recording
from node.archive.verify import Verified
from node.runner.balancing import FILLER_NAME
from zomes.api.game import SeatKind
from zomes.api.keys import lane_key
from zomes.voting.membership import MEMBERSHIP, Membership

MEMBERSHIPS_READ = 2000
ONE_MOVE_MS = 100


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
        "removed": sorted(key.hex() for key in result.recording.removed),
        "unknown": dict(result.unknown.most_common()),
        "votes": result.votes.total(),
        "digest": game.digest(),
        "match": view.match,
        "scoreL": view.score[0],
        "scoreR": view.score[1],
        "matches": [match.to_json() for match in reversed(result.matches)],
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
    """As results name it, or else as the pages call a room, and how many seats it had at its fullest."""
    lanes = (lane_key(recording.founding.id, MEMBERSHIP.name, agent, team) for team in TEAMS)
    entries = [entry for lane in lanes for entry in recording.query(lane, newest=MEMBERSHIPS_READ)]
    entries.sort(key=lambda entry: entry.time)
    now: dict[int, Membership] = {}
    people, name, owner = 0, "", ""
    for entry, following in zip_longest(entries, entries[1:]):
        now[entry.content.team] = entry.content
        if any(kind is SeatKind.OWNER for kind, _ in entry.content.named):
            owner = entry.content.name_in_results
        # A change of sides is two entries, between which the seat is on both teams or on neither.
        halfway = following and following.time - entry.time < ONE_MOVE_MS
        if not halfway and (seated := sum(membership.people for membership in now.values())) >= max(
            people, 1
        ):
            people, name = seated, next(filter(None, (now[team].name_in_results for team in sorted(now))), "")
    if not (name := owner or name):
        return f"Room {agent.hex()[:4]}, {people:,} guest{'s' * (people != 1)}"
    return f"{name} and {people - 1:,} more" if people > 1 else name
