"""Launch a Panoptipong node, or connect to one, and play from Python. docs/agents.md is the guide."""

from crdt.pong.policies import POLICIES
from crdt.pong.sight import GoTo, Policy, Sight
from crdt.pong.tallies import ABSTAIN, DOWN, STAY, UP
from panoptipong.client import Client, Event, connect
from panoptipong.errors import NodeError, Refused
from panoptipong.launching import launch

__all__ = [
    "ABSTAIN",
    "DOWN",
    "POLICIES",
    "STAY",
    "UP",
    "Client",
    "Event",
    "GoTo",
    "NodeError",
    "Policy",
    "Refused",
    "Sight",
    "connect",
    "launch",
]
