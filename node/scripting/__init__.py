"""All that a script needs to import. docs/scripts.md is the guide."""

from crdt.pong.sight import GoTo, Sight
from crdt.pong.tallies import ABSTAIN, DOWN, STAY, UP
from node.scripting.faults import FaultHandle
from node.scripting.handles import Game, Pending, Player
from node.scripting.script import Data, Script
from zomes.api.errors import Refusal

__all__ = [
    "ABSTAIN",
    "DOWN",
    "STAY",
    "UP",
    "Data",
    "FaultHandle",
    "Game",
    "GoTo",
    "Pending",
    "Player",
    "Refusal",
    "Script",
    "Sight",
]
