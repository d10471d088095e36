"""How far a node has come with a game."""

from enum import IntEnum

from zomes.api.errors import Refusal


class Readiness(IntEnum):
    """Each state allows all that those before it do."""

    CLOSED = 0
    SEARCHING = 1
    """No peer has sent the founding entry yet."""
    JOINING = 2
    """The game can be read, but the node has never held all of its present."""
    CATCHING_UP = 3
    """After a start, a sleep or a reconnection. It ends after a while even if no peer helps."""
    READY = 4
    """Only now is anything signed."""

    def refusal(self) -> Refusal:
        """For whatever needed more than this."""
        reasons = {
            Readiness.CLOSED: "The game was closed on this node before that could be done.",
            Readiness.SEARCHING: "No peer has sent this game yet; the node keeps trying.",
        }
        otherwise = "The node is still catching up with the game; try again shortly."
        return Refusal("NotReady", reasons.get(self, otherwise))
