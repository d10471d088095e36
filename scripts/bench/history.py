"""Writes a long, valid history into a data folder, far faster than it could be played.

    python -m scripts.bench.history FOLDER VOTES

Modelled players sign memberships, votes and attestations. The real reducer moves the ball, and the real
validation admits each entry. The folder's own identity founds the game and is the first player.
"""

import argparse
import asyncio
import time
from collections import deque
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

from nacl.signing import SigningKey

from crdt.consensus.timeline import END_OF_TIME
from crdt.entry import Anchor, Entry, entry_id, sign
from crdt.pong.court import LEFT, Court, bounce
from crdt.pong.marks import Mark, first_mark
from crdt.pong.reducer import Leg, Position
from crdt.pong.rules import LIVE, Rules
from crdt.pong.tallies import DOWN, SINGLE, STAY, UP, Ballots
from node.invite import SECRET_BYTES
from node.runner.attesting import SETTLE_MS
from node.runner.vote_signer import RENEW_AFTER
from node.storage.folder import DataFolder
from node.storage.replica import Replica
from node.storage.store import Store
from zomes.api.game import SeatKind
from zomes.api.results import Lineup
from zomes.lobby.founding import FOUNDING, GAMES
from zomes.voting.attestation import ATTESTATION, marks_anchor
from zomes.voting.membership import MEMBERSHIP, Membership, members_anchor
from zomes.voting.result import RESULT, Signature, results_anchor
from zomes.voting.votes import VOTE, vote_body, votes_anchor

REACTION_MS = 250
WRONG_PRESSES = 1 / 7
MISJUDGEMENT = 0.3  # Of the distance that the ball has yet to go.
COMMIT_EVERY = 2000


class History(NamedTuple):
    """What a node that holds the history shows, by the generator's own reckoning."""

    game: bytes
    secret: bytes
    entries: int
    digest: str
    match: int
    score: tuple[int, int]
    ended_ms: int


@dataclass
class Player:
    key: SigningKey
    team: int
    membership: bytes = b""
    attestation: bytes = b""
    rally: bytes = b""
    move: int = STAY
    voted_turn: int = 0


class Crowd:
    """Plays turn by turn, and writes what each player's node would have signed."""

    def __init__(
        self, store: Store, keys: list[SigningKey], rules: Rules, start_ms: int, random: Random
    ) -> None:
        self._rules, self._random = rules, random
        self._replica = Replica(store, lambda: END_OF_TIME, lambda entry: None)  # Signed just now.
        self._replica.on_entry = self._admitted
        self._ballots = Ballots(rules)
        self._unsettled: deque[tuple[Mark, int]] = deque()
        self._seen = [0, 0]
        self.entries = self.votes = 0
        self._started_ms = start_ms
        self.turn = start_ms // rules.turn_ms + 1
        body = [rules.to_wire(), f"A {rules.base} game", random.getrandbits(32)]
        self.game = self.commit(keys[0], GAMES, start_ms, FOUNDING.name, body)
        self._replica.keep(self.game)
        self.leg = Leg(rules, first_mark(self.game, rules))
        self._players = [Player(key, number % 2) for number, key in enumerate(keys)]
        self._counts = (len(keys) + 1) // 2, len(keys) // 2
        for number, player in enumerate(self._players, 1):
            seat = Membership(player.team, 1, 1, 0, start_ms, False, ((SeatKind.OWNER, f"Player {number}"),))
            anchor = members_anchor(self.game, player.team)
            player.membership = self.commit(player.key, anchor, start_ms, MEMBERSHIP.name, seat.to_wire())
        self._attest(self.leg.mark, 0, start_ms)

    def commit(self, key: SigningKey, anchor: Anchor, time_ms: int, kind: str, body: object) -> bytes:
        before = self.entries
        self._replica.receive([raw := sign(key, anchor, time_ms, kind, body)])
        if self.entries == before:
            raise RuntimeError(f"The {kind} was not stored: {dict(self._replica.rejected)}")
        if self.entries % COMMIT_EVERY == 0:
            self._replica.commit()
        return entry_id(raw)

    def play(self, votes: int) -> None:
        """Until there are so many votes, and then until every hold has run out and every mark is attested."""
        rules = self._rules
        while self.votes < votes or self._unsettled or self._ballots.push(self.leg.mark.rally_id, self.turn):
            now, mark = self.turn * rules.turn_ms, self.leg.mark
            if self._unsettled and self._unsettled[0][0].turn * rules.turn_ms + SETTLE_MS <= now:
                self._attest(*self._unsettled.popleft(), now)
            if self.turn >= mark.rally.start:
                for number, player in enumerate(self._players):
                    looks = (self.turn + number) % rules.turns(REACTION_MS) == 0
                    if looks and player.rally == mark.rally_id and self.votes < votes:
                        self._decide(player, self.leg.court_at(self.turn))
            self.leg.rewind(self.turn)
            self.leg.advance(self._ballots, self.turn)
            if child := self.leg.child:
                self._unsettled.append((child, self.leg.trace))
                self._ballots.forget_before(self.turn - rules.max_hold - rules.recent_turns)
                self._seen = [0, 0] if child.starts_rally() else self._seen
                self.leg = Leg(rules, child)
            self.turn += 1
        self._replica.commit(self._replica.store.pack_all)

    def _admitted(self, entry: Entry) -> None:
        self.entries += 1
        if entry.type == VOTE.name:
            self.votes += 1
            self._seen[entry.content.vote.team] += 1
            self._ballots.add(entry.content.vote)

    def _attest(self, mark: Mark, trace: int, now: int) -> None:
        body = [mark.to_wire(), trace]
        for player in self._players:
            attestation = self.commit(player.key, marks_anchor(self.game), now, ATTESTATION.name, body)
            if player.rally != mark.rally_id:
                player.rally, player.attestation = mark.rally_id, attestation
        if mark.ends_match(self._rules):
            seats = [
                Lineup(bytes(p.key.verify_key), p.team, 1, f"Player {n}")
                for n, p in enumerate(self._players, 1)
            ]
            for player, seat in zip(self._players, seats, strict=True):
                others = tuple(other for other in seats if other != seat)
                result = Signature(mark, self._started_ms, seat.agent, player.team, (seat,), others)
                self.commit(player.key, results_anchor(self.game), now, RESULT.name, result.to_wire())
            self._started_ms = mark.rally.start * self._rules.turn_ms

    def _decide(self, player: Player, court: Court) -> None:
        rules, random = self._rules, self._random
        paddle, distance = (
            (court.left, court.x) if player.team == LEFT else (court.right, rules.width - court.x)
        )
        target: float = rules.height / 2
        if (court.vx < 0) == (player.team == LEFT):
            landing, _ = bounce(court.y + court.vy * distance // abs(court.vx), rules.height)
            target = random.gauss(landing, MISJUDGEMENT * distance)
        move = STAY if abs(target - paddle) < rules.paddle_height / 3 else DOWN if target > paddle else UP
        move = -move if random.random() < WRONG_PRESSES else move
        if (
            rules.live
            and move == player.move
            and self.turn - player.voted_turn < rules.max_hold * RENEW_AFTER
        ):
            return
        player.move, player.voted_turn = move, self.turn
        hold, seen = rules.max_hold if rules.live else 1, (self._seen[0], self._seen[1])
        names = player.membership, player.attestation
        body = vote_body(player.team, SINGLE[move], hold, self._counts, seen, random.getrandbits(32), *names)
        anchor = votes_anchor(self.game, player.team, player.rally)
        self.commit(player.key, anchor, self.turn * rules.turn_ms, VOTE.name, body)


def write_history(
    folder: Path,
    votes: int,
    *,
    rules: Rules = LIVE,
    authors: int = 8,
    seed: int = 0,
    start_ms: int | None = None,
) -> History:
    """Add a game of exactly so many votes, and make it the folder's current one. By default it is just past.

    The seed also gives the network's secret, so games with the same seed share a store.
    """
    if start_ms is None:
        slowest_ms = 2 * max(rules.turn_ms, 250)  # Between one player's votes, pauses included.
        start_ms = time.time_ns() // 10**6 - votes * slowest_ms // authors - 20_000
    data, random = DataFolder(folder), Random(seed)
    secret = random.randbytes(SECRET_BYTES)
    data.claim()
    try:
        keys = [data.identity(), *(SigningKey(random.randbytes(32)) for _ in range(authors - 1))]
        with closing(Store(data.store_for(secret))) as store:
            crowd = asyncio.run(_play(store, keys, rules, start_ms, random, votes))
            for name, value in (
                ("secret", secret),
                ("game", crowd.game),
                (f"joined {crowd.game.hex()}", True),
            ):
                store.set_setting(name, value)
        data.remember_store(data.store_for(secret))
    finally:
        data.release()
    number, left, right = crowd.leg.mark.rally.score_in_play(rules)
    digest = Position([crowd.leg], crowd.leg.mark, crowd.leg.court_at(END_OF_TIME)).digest.hex()
    return History(
        crowd.game, secret, crowd.entries, digest, number, (left, right), crowd.turn * rules.turn_ms
    )


async def _play(
    store: Store, keys: list[SigningKey], rules: Rules, start_ms: int, random: Random, votes: int
) -> Crowd:
    # A replica sets its commit timer on the running loop.
    crowd = Crowd(store, keys, rules, start_ms, random)
    crowd.play(votes)
    return crowd


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write a long history into a data folder.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("votes", type=int)
    arguments = parser.parse_args()
    history = write_history(arguments.folder, arguments.votes)
    print(f"game {history.game.hex()}, {history.entries:,} entries, digest {history.digest}")
