"""Launch a Panoptipong node, or connect to one, and play from Python. docs/agents.md is the guide."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from crdt.pong.policies import POLICIES
from crdt.pong.sight import GoTo, Policy, Sight
from crdt.pong.tallies import ABSTAIN, DOWN, STAY, UP
from panoptipong.client import Client, Event, connect
from panoptipong.errors import NodeError, Refused
from panoptipong.launching import launch

if find_spec("gymnasium"):  # `gymnasium.make` only imports this package, which may have happened long before.
    from gymnasium import register

    register("Panoptipong-v0", "panoptipong.env.single:PongEnv")

if TYPE_CHECKING:
    from panoptipong import env as env
else:

    def __getattr__(name: str) -> object:
        if name != "env":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return import_module("panoptipong.env")  # Only when asked for, since it needs the `rl` extra.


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
