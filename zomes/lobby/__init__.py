"""The lobby zome: the network's games, and founding another."""

from zomes.lobby.functions import ZOME

__all__ = ["ZOME"]
