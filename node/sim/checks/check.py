"""What a check is told of a run. It overrides what it needs, and reports with `run.broke`."""

from crdt.pong.marks import Mark
from node.sim.cluster import Machine
from node.sim.run_state import RunState


class Check:
    def __init__(self, run: RunState) -> None:
        self.run = run

    def started(self, machine: Machine) -> None:
        """A node has started, on this machine's first run or a later one."""

    def moved(self, machine: Machine, settled: Mark, shown: Mark) -> None:
        """In an honest node's tick, whenever its settled mark or the newest that it shows has changed."""

    async def look(self, live: list[Machine]) -> None:
        """Five times a second, with the honest nodes that are awake and ready. It takes no virtual time."""

    def waiting(self, honest: list[Machine]) -> bool:
        """After the healing, play goes on while any check is waiting, for a minute at most."""
        return False

    def gave_up(self) -> None:
        """The minute is over, all agree and have voted, and this check is still waiting."""

    async def close(self, honest: list[Machine]) -> None:
        """Play has stopped, and the nodes have had time to converge."""
