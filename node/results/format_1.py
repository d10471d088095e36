"""Format 1 had no results. Its finished matches, on every branch, are found among its attestations."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from crdt.entry import MAX_TIME, Entry
from crdt.pong.court import TEAMS
from crdt.pong.marks import Mark
from crdt.pong.rules import Rules
from node.runner.attestations import EntrySource
from node.runner.game_state import GameState
from node.runner.moment import Moment
from node.runner.signing import Signer
from node.storage.migration import UNLISTED_GAMES
from node.storage.positions import EARLY_MS
from node.storage.replica import Replica
from zomes.api.game import SeatKind
from zomes.api.keys import anchor_key, lane_key, tag_key
from zomes.api.results import Lineup
from zomes.voting.attestation import marks_anchor
from zomes.voting.membership import MEMBERSHIP
from zomes.voting.result import RESULT, Signature, result_tag, results_anchor, side_of_node

SAME_MOMENT_MS = 8000
"""A node that attested later than this had not been there, and a rival mark was not a dispute of it."""


class OldAttestation(NamedTuple):
    id: bytes
    time: int
    author: bytes
    mark: bytes
    parent: bytes
    ends_match: bool

    @staticmethod
    def of(entry: Entry, rules: Rules) -> "OldAttestation":
        mark: Mark = entry.content.mark
        parent = mark.ancestors[0] if mark.depth else b""
        return OldAttestation(entry.id, entry.time, entry.author, mark.id, parent, mark.ends_match(rules))


def of_finished_matches(attestations: Iterable[OldAttestation]) -> list[list[bytes]]:
    """For each last mark that stood, or was played on from, the ids of each node's first attestation."""
    children: defaultdict[bytes, list[OldAttestation]] = defaultdict(list)
    ends: defaultdict[bytes, dict[bytes, OldAttestation]] = defaultdict(dict)
    for attestation in sorted(attestations, key=lambda a: (a.time, a.id)):
        children[attestation.parent].append(attestation)
        if attestation.ends_match:
            ends[attestation.mark].setdefault(attestation.author, attestation)
    found = []
    for mark, backers in ends.items():
        first = next(iter(backers.values()))
        rivals = {
            rival.author
            for rival in children[first.parent]
            if rival.mark != mark and abs(rival.time - first.time) < SAME_MOMENT_MS
        }
        if mark in children or len(backers) > len(rivals):
            found.append([attestation.id for attestation in backers.values()])
    return found


def signatures_of(
    attestations: Iterable[Entry | None], game: GameState, entries: EntrySource
) -> list[Signature]:
    """Those who attested a match's last mark together are taken to have seen each other."""
    alone = [_signature_of(attestation, game, entries) for attestation in attestations if attestation]
    lineups = [lineup for signature in alone for lineup in signature.own]
    return [s._replace(others=tuple(other for other in lineups if other.agent != s.agent)) for s in alone]


def _signature_of(attestation: Entry, game: GameState, entries: EntrySource) -> Signature:
    end, agent = attestation.content.mark, attestation.author
    ended_ms, own, owners_team = end.turn * game.rules.turn_ms, [], None
    for team in TEAMS if attestation.time - ended_ms < SAME_MOMENT_MS else ():
        for entry in entries.query(lane_key(game.id, MEMBERSHIP.name, agent, team), 0, ended_ms + 1, 1):
            if (seats := entry.content).people:
                own.append(Lineup(agent, seats.team, seats.people, seats.name_in_results))
                if any(kind is SeatKind.OWNER for kind, _ in seats.named):
                    owners_team = seats.team
    side = side_of_node(own, owners_team)
    return Signature(end, game.started_ms(end), agent, side, tuple(own), (), attestation.id)


async def sign_results(replica: Replica, signer: Signer) -> None:
    """Once, after a store's migration. It can be stopped at any moment, and begun again."""
    games: list[bytes] = replica.store.setting(UNLISTED_GAMES, [])
    while games:
        if founding := replica.get(games.pop()):
            await _sign_for(founding, replica, signer)
        replica.store.set_setting(UNLISTED_GAMES, games)


async def _sign_for(founding: Entry, replica: Replica, signer: Signer) -> None:
    entries = Moment(replica, founding.id, MAX_TIME - EARLY_MS)
    game, attestations = GameState(entries, founding), []
    for page in replica.store.pages(anchor_key(marks_anchor(game.id))):
        attestations += [OldAttestation.of(e, game.rules) for e in map(replica.load, page) if not e.era]
        await asyncio.sleep(0)
    time = 0
    for ids in of_finished_matches(attestations):
        for signature in signatures_of(map(replica.get, ids), game, entries):
            held = entries.held(tag_key(game.id, result_tag(signature.mark)))
            time = max(signature.mark.turn * game.rules.turn_ms, time + 1)
            # What others have passed on need not be passed on again, but a node's own word counts for more.
            signed = (e for e in held if signature.agent != signer.agent or e.author == signer.agent)
            if all(entry.content.agent != signature.agent for entry in signed):
                signer.commit(results_anchor(game.id), RESULT.name, signature.to_wire(), time)
            await asyncio.sleep(0)
