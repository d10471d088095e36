"""Signs for one bench: its membership when that changes, and its tally at most once a turn."""

from asyncio import Future, get_running_loop
from dataclasses import dataclass

from crdt.ballots import ABSTAIN, SINGLE, Tally
from crdt.entry import Entry
from crdt.marks import Mark
from crdt.rules import RECENT_MS
from zomes.bench import Bench, Seat
from zomes.errors import Refusal
from zomes.game import Game
from zomes.host import Host
from zomes.membership import MEMBERSHIP, members_anchor
from zomes.votes import VOTE, vote_body, votes_anchor

ANNOUNCE_EVERY_MS = 200
RENEW_AFTER = 0.45
"""The part of a hold that passes before it is renewed, so that one lost renewal leaves no hole."""
CROWD_SEATS = 8
CROWD_EVERY_MS = 100  # A crowd's tally changes every turn, but never by much.
PRESS_PATIENCE_MS = 5000
NOBODY = Tally()


@dataclass(slots=True)
class Press:
    seat: Seat
    move: int
    hold: int
    earliest_turn: int
    outcome: Future[str]
    entry: Entry | None = None
    turn: int = 0


class Caster:
    def __init__(self, host: Host, game: Game, bench: Bench, fills: bool) -> None:
        self._host = host
        self._game = game
        self._bench = bench
        self._fills = fills
        self._membership: Entry | None = None
        self._announced = bench.revision
        self._attestation: Entry | None = None
        self._presses: dict[str, Press] = {}
        self._turn = self._hold = 0
        self._tally = NOBODY
        self._rally = b""

    @property
    def busy(self) -> bool:
        """Whether a single vote is still to be signed, or lasts for several turns."""
        return any(not press.entry or press.hold > 1 for press in self._presses.values())

    @property
    def owes_answer(self) -> bool:
        return bool(self._presses)

    @property
    def announced(self) -> bool:
        return self._announced == self._bench.revision

    def resume_from(self, membership: Entry) -> None:
        """Take over a membership from an earlier run; it is replaced only if the bench now differs."""
        self._membership = membership
        self._announced = -1

    def restart(self) -> None:
        """Forget what was signed, because the clock went back and it is no longer in effect."""
        self.fail(Refusal("NotReady", "The clock was corrected before the vote's turn; vote again."))
        self._membership = None
        self._announced = -1
        self._turn = self._hold = 0

    def announce(self, *, at_once: bool = False) -> None:
        last = self._membership
        if self.announced or (last and not at_once and 0 <= self._host.now() - last.time < ANNOUNCE_EVERY_MS):
            return
        membership = self._bench.membership(self._fills)
        if last.content != membership if last else membership.seats:
            anchor = members_anchor(self._game.id, self._bench.team)
            self._membership = self._host.commit(anchor, MEMBERSHIP.name, membership.to_wire())
        self._announced = self._bench.revision

    def press(self, seat: Seat, move: int, hold: int) -> Future[str]:
        outcome: Future[str] = get_running_loop().create_future()
        self._presses[seat.id] = Press(seat, move, hold, self._game.turn + 1, outcome)
        return outcome

    def hand_over(self, seat: Seat, other: "Caster | None") -> None:
        """Take a seat's single vote with it, as it moves to the other bench or leaves."""
        if press := self._presses.get(seat.id):
            if other and not press.entry:
                other._presses[seat.id] = self._presses.pop(seat.id)
            else:
                self._end(press, Refusal("NotRegistered", "The seat was given up before its turn."))

    def report(self, turn: int) -> None:
        """Answer the single votes that now show in the state, and those that have waited too long."""
        patience = self._game.rules.turns(PRESS_PATIENCE_MS) + 1
        for press in list(self._presses.values()):
            if press.entry:
                if turn >= press.turn + press.hold - 1:
                    self._end(press)
                elif turn >= press.turn and not press.outcome.done():
                    press.outcome.set_result(press.entry.id.hex())
            elif turn > press.earliest_turn + patience:
                self._end(press, Refusal("NotReady", "Play is not running, so the vote was not cast."))

    def fail(self, refusal: Refusal) -> None:
        for press in list(self._presses.values()):
            self._end(press, refusal)

    def cast(self, turn: int, mark: Mark, players: tuple[int, int]) -> None:
        """Sign the bench's tally for a turn, if it has changed or needs renewing."""
        rules = self._game.rules
        if turn <= self._turn or turn < mark.rally.start or not (self._bench.seats or any(self._tally)):
            return
        fresh: list[Press] = []
        lasting: list[Press] = []
        for press in self._presses.values():
            counts = press.turn + press.hold > turn if press.entry else press.earliest_turn <= turn
            self._show(press, counts)
            if counts:
                (lasting if press.entry else fresh).append(press)
        tally = self._bench.tally
        hold = min([rules.max_hold, *(p.hold for p in fresh), *(p.turn + p.hold - turn for p in lasting)])
        age = turn - self._turn
        in_force = self._rally == mark.rally_id and age < self._hold
        if tally == NOBODY:
            if not in_force or self._tally == NOBODY:
                return
            hold = 1
        elif in_force and not fresh:
            if tally == self._tally and (lasting or age < rules.max_hold * RENEW_AFTER):
                return
            if sum(tally) > CROWD_SEATS and age * rules.turn_ms < CROWD_EVERY_MS:
                return
        # A vote is stopped only by the next, so falling silent takes one last abstention.
        entry = self._sign(turn, mark, SINGLE[ABSTAIN] if tally == NOBODY else tally, hold, players)
        if entry:
            self._turn, self._hold, self._tally, self._rally = turn, hold, tally, mark.rally_id
            for press in fresh:
                press.entry, press.turn = entry, turn

    def _sign(self, turn: int, mark: Mark, tally: Tally, hold: int, players: tuple[int, int]) -> Entry | None:
        host, game, team = self._host, self._game, self._bench.team
        time = turn * game.rules.turn_ms
        # An older attestation is kept while voting goes on, so that losing a new one holds up no vote.
        if self._rally != mark.rally_id or time - self._turn * game.rules.turn_ms > RECENT_MS:
            self._attestation = game.attestations.get(host.agent)
        attestation, membership = self._attestation, self._membership
        if not attestation or attestation.content.mark.rally_id != mark.rally_id:
            return None
        if not membership or sum(tally) > membership.content.seats:
            return None
        counted = list(players)
        counted[team] = max(counted[team], sum(tally))
        seen = game.vote_counts(mark.rally_id)
        body = vote_body(
            team, tally, hold, (counted[0], counted[1]), seen, host.salt(), membership.id, attestation.id
        )
        return host.commit(votes_anchor(game.id, team, mark.rally_id), VOTE.name, body, time)

    def _show(self, press: Press, shown: bool) -> None:
        self._bench.set_moves(press.seat, press.seat.held, press.move if shown else None)

    def _end(self, press: Press, refusal: Refusal | None = None) -> None:
        self._show(press, False)
        del self._presses[press.seat.id]
        if not press.outcome.done():
            if press.entry:
                press.outcome.set_result(press.entry.id.hex())
            elif refusal:
                press.outcome.set_exception(refusal)
