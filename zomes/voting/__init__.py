"""The voting zome: teams, votes and the state that they reduce to."""

from zomes.voting.functions import ZOME

__all__ = ["ZOME"]
