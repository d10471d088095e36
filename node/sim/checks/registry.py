"""The checks that every run gets, besides the referee's, in the order in which they close."""

from node.sim.checks.check import Check
from node.sim.checks.removal import OutMeansOut

CHECKS: tuple[type[Check], ...] = (OutMeansOut,)
