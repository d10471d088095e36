"""Chooses the mark that this node stands on, and signs that."""

from crdt.consensus.forks import PRESENT_MS
from crdt.pong.marks import Mark
from crdt.pong.reducer import Position
from node.runner.game_state import GameState
from node.runner.signing import Signer
from zomes.voting.attestation import ATTESTATION, CLOCK_ERROR_MS, marks_anchor

SETTLE_MS = 800
"""A mark is attested this long after its turn, by when nearly every vote has arrived."""
ATTEST_EVERY_MS = 60
FINAL_AGAIN_MS = 4000
"""Only a later attestation shows that a loser who quit at match point has stopped."""
STAY_PRESENT_MS = PRESENT_MS * 2 // 5
RESUMED_NEARBY = 4
"""By how many marks two nodes' last attestations may differ when the clock goes back."""


class Attester:
    def __init__(self, signer: Signer) -> None:
        self._signer = signer
        self._resumed: Mark | None = None
        self.stamped_ahead = False
        """Set if this node's last attestation is of a time yet to come, and so must be replaced."""

    def attest(self, game: GameState, position: Position, *, playing: bool) -> None:
        last = game.attestations.get(self._signer.agent)
        if not (playing or last or self.stamped_ahead):
            return
        mark = self._resumption(game, position) or _due(game, position)
        if last is None or self.stamped_ahead:
            wanted = True
        elif (age := game.now - last.time) < ATTEST_EVERY_MS:
            wanted = False
        elif last.content.mark.id != mark.id:
            wanted = playing or mark is self._resumed or _is_owed(game, position, last.content.mark)
        elif mark.ends_match(game.rules) and game.timeline.settled.depth < mark.depth:
            wanted = age >= FINAL_AGAIN_MS
        else:
            wanted = playing and STAY_PRESENT_MS <= age < PRESENT_MS  # One who was away must play first.
        if wanted and mark.turn * game.rules.turn_ms <= game.now + CLOCK_ERROR_MS:
            body = [mark.to_wire(), game.timeline.trace_of(mark)]
            self._signer.commit(marks_anchor(game.id), ATTESTATION.name, body)
            self.stamped_ahead = False

    def _resumption(self, game: GameState, position: Position) -> Mark | None:
        """After a step back of the clock, the mark from which play goes on, until its serve."""
        if self._resumed and game.is_ahead(self._resumed):  # It has gone back again.
            self._resumed = None
        elif self._resumed and game.turn >= self._resumed.rally.start:
            self._resumed, game.awaiting_resumption = None, False
            return None
        if self._resumed is None:
            if not game.is_ahead(settled := position.legs[0].mark):
                return None
            self._resumed = settled.resumed(game.rules, game.turn)
        # Each node notices the step at its own moment, and all must choose the same one.
        ours = self._resumed
        alike = (
            mark
            for _, mark, _ in game.forks.stances.values()
            if mark.match(game.rules) == ours.match(game.rules)
            and mark.starts_rally()
            and abs(mark.depth - ours.depth) <= RESUMED_NEARBY
        )
        self._resumed = max(alike, key=lambda mark: (mark.depth, mark.id), default=ours)
        return self._resumed


def _due(game: GameState, position: Position) -> Mark:
    mark = position.legs[0].mark
    for leg in position.legs[1:]:
        if leg.mark.turn * game.rules.turn_ms + SETTLE_MS <= game.now:
            mark = leg.mark
            # Skipping a mark that nobody has attested would leave a hole in the tree.
            if not game.marks.mark(mark.id):
                break
    return mark


def _is_owed(game: GameState, position: Position, stance: Mark) -> bool:
    """Whether a node that has stopped playing must move: off a branch that lost, or to its match's end."""
    forks, settled = game.forks, position.legs[0].mark
    if stance.match(game.rules) == settled.match(game.rules) and any(
        leg.mark.ends_match(game.rules) for leg in position.legs[1:]
    ):
        return True
    return not (forks.descends(settled, stance) or forks.descends(stance, settled) or forks.gaps)
