"""The checks that every run gets, besides the referee's, in the order in which they close."""

from node.sim.checks.check import Check
from node.sim.checks.clocks import Clocks
from node.sim.checks.cost import Cost
from node.sim.checks.liveness import Liveness
from node.sim.checks.minority import Minority
from node.sim.checks.pauses import PausedMeansPaused
from node.sim.checks.removal import OutMeansOut
from node.sim.checks.results import Results
from node.sim.checks.settled import Settled

CHECKS: tuple[type[Check], ...] = (
    Minority,
    Settled,
    Liveness,
    Results,
    Clocks,
    OutMeansOut,
    PausedMeansPaused,
    Cost,
)
