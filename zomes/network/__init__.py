"""The network zome: its members and stewards, removal, and renewing the invite."""

from zomes.network.functions import ZOME

__all__ = ["ZOME"]
