"""What this node has signed in a game before: where its play stood, and whether its clock was ahead."""

from crdt.entry import Entry
from crdt.pong.marks import Mark
from node.runner.game_state import AHEAD_MS, GameState
from node.runner.moment import Moment
from node.runner.signing import Signer
from zomes.voting.attestation import ATTESTATION


class OwnPast:
    def __init__(self, game: bytes, signer: Signer, moment: Moment) -> None:
        self._game, self._signer, self._moment = game, signer, moment

    def last_attested(self) -> Mark | None:
        return next((head.content.mark for head in self._heads() if head.type == ATTESTATION.name), None)

    def last_played(self, game: GameState) -> Mark | None:
        """The last mark of this node's own play that it knows to have been settled."""
        settled, mark = game.position().legs[0].mark, self.last_attested()
        return settled if mark and game.forks.descends(mark, settled) else mark

    def leave_wrong_time(self, game: GameState) -> bool:
        """Start a new era, and give True, if anything was signed for a time that is yet to come."""
        heads = self._heads()
        ahead = any(head.time > game.now + game.rules.turn_ms + AHEAD_MS for head in heads)
        if heads:
            self.keep_era(max(heads[0].era, 1) + ahead)
        return ahead

    def keep_era(self, era: int) -> None:
        """An era never falls, even if it comes from a copy of this identity or a store that was lost."""
        self._signer.eras[self._game] = max(era, self._signer.eras.get(self._game, 1))

    def _heads(self) -> list[Entry]:
        """Those of the latest era."""
        heads = self._moment.heads_of(self._signer.agent, ahead=True)
        era = max((head.era for head in heads), default=0)
        return [head for head in heads if max(head.era, 1) >= era]
