"""Signs for this node's seats on one team: a membership when they change, and a tally at most once a turn."""

from collections.abc import Callable

from crdt.entry import Entry
from crdt.pong.court import LEFT, RIGHT
from crdt.pong.marks import Mark
from crdt.pong.rules import RECENT_MS
from crdt.pong.tallies import ABSTAIN, SINGLE, Tally
from node.runner.game_state import GameState
from node.runner.moment import Moment
from node.runner.signing import Signer
from node.runner.team_seats import Press, TeamSeats
from zomes.api.errors import Refusal
from zomes.voting.membership import MEMBERSHIP, members_anchor
from zomes.voting.votes import VOTE, vote_body, vote_counts, votes_anchor

ANNOUNCE_EVERY_MS = 200
RENEW_AFTER = 0.45
"""The part of a hold that passes before it is renewed, so that one lost renewal leaves no hole."""
CALM_RENEW_AFTER = 0.75
"""The same while nothing is being lost. It still leaves a quarter of a second for a stall."""
CROWD_SEATS = 8
CROWD_EVERY_MS = 100  # A crowd's tally changes every turn, but never by much.
PRESS_PATIENCE_MS = 5000
NOBODY = Tally()
NOT_RUNNING = "Play is not running, so the vote was not cast."


class VoteSigner:
    def __init__(
        self,
        game: bytes,
        team: int,
        signer: Signer,
        moment: Moment,
        players: Callable[[int], int],
        fills: bool,
    ) -> None:
        """`players` counts those who share a team's paddle, on every node."""
        self.seats = TeamSeats(team)
        self._anchor = members_anchor(game, team)
        self._signer = signer
        self._moment = moment
        self._players = players
        self._fills = fills
        self.membership: Entry | None = None
        self._announced = self.seats.revision
        self._attestation: Entry | None = None
        self._turn = self._hold = 0
        self._tally = NOBODY
        self._rally = b""

    @property
    def busy(self) -> bool:
        """Whether a single vote is still to be signed, or lasts for several turns."""
        return any(not press.vote or press.hold > 1 for press in self.seats.presses.values())

    @property
    def announced(self) -> bool:
        return self._announced == self.seats.revision

    def start_from(self, membership: Entry | None) -> None:
        """Take over the membership that is in effect; it is replaced only if the seats now differ."""
        self.membership, self._announced = membership, -1
        self._turn = self._hold = 0

    def announce(self, *, at_once: bool = False) -> None:
        last = self.membership
        if self.announced or (last and not at_once and 0 <= self._moment.now - last.time < ANNOUNCE_EVERY_MS):
            return
        membership = self.seats.membership(self._fills)
        if last.content != membership if last else membership.seats:
            self.membership = self._signer.commit(self._anchor, MEMBERSHIP.name, membership.to_wire())
        self._announced = self.seats.revision

    def answer(self, game: GameState) -> None:
        """Answer the single votes that now show in the state, and those that have waited too long."""
        turn = game.turn
        for seat, press in list(self.seats.presses.items()):
            if press.vote and turn >= press.turn and not press.outcome.done():
                press.outcome.set_result(press.vote.hex())
            if turn >= press.turn + (
                press.hold - 1 if press.vote else game.rules.turns(PRESS_PATIENCE_MS) + 2
            ):
                self.seats.end_press(seat, Refusal("NotReady", NOT_RUNNING))

    def fail(self, refusal: Refusal) -> None:
        for seat in list(self.seats.presses):
            self.seats.end_press(seat, refusal)

    def cast(self, game: GameState, turn: int, mark: Mark, *, calm: bool) -> None:
        """Sign the seats' tally for a turn, if it has changed or needs renewing."""
        rules, seats = game.rules, self.seats
        if (not seats.seats and self._tally == NOBODY) or turn <= self._turn or turn < mark.rally.start:
            return
        if seats.steered:  # From where the votes that are already signed leave the paddle.
            seats.steer(rules, game.position(turn - 1).court)
        fresh: list[Press] = []
        lasting: list[Press] = []
        for seat, press in seats.presses.items():
            seats.count_press(seat, press.turn + press.hold > turn if press.vote else press.turn <= turn)
            if press.counts:
                (lasting if press.vote else fresh).append(press)
        tally, age = seats.tally, turn - self._turn
        in_force = self._rally == mark.rally_id and age < self._hold
        if tally == NOBODY:
            if not in_force or self._tally == NOBODY:
                return
        elif in_force and not fresh:
            renew_after = rules.max_hold * (CALM_RENEW_AFTER if calm else RENEW_AFTER)
            if tally == self._tally and (lasting or age < renew_after):
                return
            if sum(tally) > CROWD_SEATS and age * rules.turn_ms < CROWD_EVERY_MS:
                return
        holds = [rules.max_hold, *(p.hold for p in fresh), *(p.turn + p.hold - turn for p in lasting)]
        # A vote is stopped only by the next, so falling silent takes one last abstention.
        signed, hold = (SINGLE[ABSTAIN], 1) if tally == NOBODY else (tally, min(holds))
        if entry := self._sign(game, turn, mark, signed, hold):
            self._turn, self._hold, self._tally, self._rally = turn, hold, tally, mark.rally_id
            for press in fresh:
                press.vote, press.turn = entry.id, turn

    def fall_silent(self, game: GameState, turn: int, mark: Mark) -> None:
        """End the vote in force, which would otherwise go on for the rest of its hold."""
        if self._tally != NOBODY and self._turn < turn < self._turn + self._hold:
            self._sign(game, turn, mark, SINGLE[ABSTAIN], 1)
            self._turn, self._hold, self._tally = turn, 1, NOBODY

    def _sign(self, game: GameState, turn: int, mark: Mark, tally: Tally, hold: int) -> Entry | None:
        signer, team, time = self._signer, self.seats.team, turn * game.rules.turn_ms
        # An older attestation is kept while voting goes on, so that losing a new one holds up no vote.
        if self._rally != mark.rally_id or time - self._turn * game.rules.turn_ms > RECENT_MS:
            self._attestation = game.attestations.get(signer.agent)
        attestation, membership = self._attestation, self.membership
        if not attestation or attestation.content.mark.rally_id != mark.rally_id:
            return None
        if not membership or sum(tally) > membership.content.seats:
            return None
        counted = [self._players(LEFT), self._players(RIGHT)]
        counted[team] = max(counted[team], sum(tally))
        seen = vote_counts(self._moment.count, game.id, mark.rally_id)
        body = vote_body(
            team, tally, hold, (counted[0], counted[1]), seen, signer.salt(), membership.id, attestation.id
        )
        return signer.commit(votes_anchor(game.id, team, mark.rally_id), VOTE.name, body, time)
