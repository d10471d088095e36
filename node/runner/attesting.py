"""Chooses the mark that this node stands on, and signs that."""

from crdt.pong.reducer import Position
from node.runner.game_state import GameState
from node.runner.signing import Signer
from zomes.voting.attestation import ATTESTATION, CLOCK_ERROR_MS, marks_anchor

SETTLE_MS = 800
"""A mark is attested this long after its turn, by when nearly every vote has arrived."""
ATTEST_EVERY_MS = 100


def attest(game: GameState, position: Position, signer: Signer) -> None:
    now, turn_ms, mark = game.now, game.rules.turn_ms, position.legs[0].mark
    for leg in position.legs[1:]:
        if leg.mark.turn * turn_ms + SETTLE_MS <= now:
            mark = leg.mark
            if not game.marks.mark(mark.id):
                break  # Skipping a mark that nobody has attested would leave a hole in the tree.
    last = game.attestations.get(signer.agent)
    if last and (last.content.mark.id == mark.id or now - last.time < ATTEST_EVERY_MS):
        return
    if mark.turn * turn_ms <= now + CLOCK_ERROR_MS:
        signer.commit(marks_anchor(game.id), ATTESTATION.name, [mark.to_wire(), game.timeline.trace_of(mark)])
