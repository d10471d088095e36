"""What trials are made of. Each trial raises if it fails, and returns what it measured."""

import time
from collections.abc import Callable
from itertools import permutations

from node.invite import Invite
from scripts.lab.network import Home, Host, Lab, LabNode
from scripts.nodes import Refused, wait_until

TRIALS: dict[str, Callable[[Lab], str]] = {}
LOCAL_ONLY = "works only on your local network"


def trial(function: Callable[[Lab], str]) -> Callable[[Lab], str]:
    TRIALS[function.__name__.replace("_", "-")] = function
    return function


def check(condition: object, what: str) -> None:
    if not condition:
        raise AssertionError(f"Not so: {what}")


def seat(*nodes: LabNode) -> None:
    for node in nodes:
        wait_until(lambda: node.get("state")["status"]["link"] == "live")  # noqa: B023
        node.call("register")


def delivery_s(sender: LabNode, receiver: LabNode, patience_s: float = 30.0) -> float:
    """From a vote's being stored on one node to its showing on the other."""
    vote, started = wait_until(lambda: try_vote(sender)), time.monotonic()
    wait_until(lambda: vote in [found["hash"] for found in receiver.call("getVotesAfterVote")], patience_s)
    return time.monotonic() - started


def try_vote(node: LabNode) -> str | None:
    try:
        return str(node.call("vote", move=0))
    except Refused:  # Still catching up.
        return None


def play(*nodes: LabNode) -> float:
    """Every node's vote reaches every other. Gives the longest wait."""
    return max(delivery_s(sender, receiver) for sender, receiver in permutations(nodes, 2))


def recovery_s(change: Callable[[], None], *nodes: LabNode) -> float:
    """From the start of a change until votes have gone both ways."""
    started = time.monotonic()
    change()
    play(*nodes)
    return time.monotonic() - started


def go_direct(home: Home, *nodes: LabNode) -> None:
    """Play until the votes come into a home straight from another."""

    def are_direct() -> bool:
        before = home.packets_from_other_homes()
        for _ in range(10):
            play(*nodes)
        return home.packets_from_other_homes() >= before + 10

    wait_until(are_direct)


def hosts_in(invite: str) -> list[str]:
    return [host for host, _ in Invite.parse(invite).addresses]


def invite_now(node: LabNode) -> str:
    return str(node.get("invite")["invite"])


def two_homes(lab: Lab, first: Host, second: Host) -> tuple[LabNode, LabNode, LabNode]:
    """Two players in a game of their own, and a server that is in their network but not in that game."""
    server = lab.server().start("--rules", "classic")
    ann = first.start(server.invite, "--rules", "live")
    wait_until(lambda: server.host.address in hosts_in(invite_now(ann)))
    bob = second.start(invite_now(ann))
    check(ann.game == bob.game != server.game, "the players have a game of their own")
    seat(ann, bob)
    return server, ann, bob
