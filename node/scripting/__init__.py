"""All that a script needs to import. docs/scripts.md is the guide."""

from crdt.ballots import ABSTAIN, DOWN, STAY, UP
from node.bots.sight import Sight
from node.scripting.handles import Game, Pending, Player
from node.scripting.script import Data, Script
from zomes.errors import Refusal

__all__ = ["ABSTAIN", "DOWN", "STAY", "UP", "Data", "Game", "Pending", "Player", "Refusal", "Script", "Sight"]
