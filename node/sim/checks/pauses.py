"""Paused means paused: on every node that holds a pause, nothing moves and nobody scores."""

from crdt.entry import Entry
from crdt.pong.cues import Cue, CueKind
from node.sim.checks.check import Check
from node.sim.cluster import Machine
from node.sim.run_state import RunState
from zomes.cues import CUE


class PausedMeansPaused(Check):
    def __init__(self, run: RunState) -> None:
        super().__init__(run)
        self._cues: list[Cue] = []
        """As their authors signed them."""
        self.stops = 0
        """How many faults are keeping the game waiting."""

    def started(self, machine: Machine) -> None:
        def signed(entry: Entry) -> None:
            if entry.type == CUE.name and entry.content.kind is not CueKind.RENEW:
                self._cues = sorted([*self._cues, entry.content])

        machine.node.signer.on_signed.append(signed)

    async def look(self, live: list[Machine]) -> None:
        for machine in live if self._cues else ():
            game, stewardship = machine.state, machine.node.stewardship
            cue = next((cue for cue in reversed(self._cues) if machine.store.has(cue.id)), None)
            if not cue or cue.kind is not CueKind.PAUSE or cue.turn > game.turn:
                continue
            if stewardship.is_removed(cue.author) or not game.cue_reader.leads(cue.author):
                continue
            # A cue affects only unsettled play, and nodes that lacked this one may have attested more.
            attested = (entry.content.mark.turn for entry in game.attestations.values())
            turn = min(max(cue.turn, game.timeline.settled.turn, *attested), game.turn)
            if game.position(turn).digest != game.position().digest:
                self.run.broke("paused", f"play went on behind a pause on node {machine.number}")

    def waiting(self, honest: list[Machine]) -> bool:
        return bool(self._cues) and any(m.game.ready and m.game.show.stage().waits for m in honest)
