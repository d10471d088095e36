"""Kills a voting node with SIGKILL, again and again, and checks that no acknowledged vote is lost.

The node has no peer, so nothing but its own store can bring a vote back.
"""

import argparse
import sys
import tempfile
import threading
from http.client import HTTPException
from pathlib import Path
from random import Random

from tqdm import tqdm

from scripts.nodes import NodeProcess, Refused

# Short turns keep the node writing, and a slow ball keeps pauses for serves away.
RULES = 'base = "live"\nturn_ms = 1\nv_ball = 0.001\n'
LONGEST_LIFE_S = 0.3


def vote_until_killed(node: NodeProcess, random: Random) -> list[str]:
    node.call("register")
    acknowledged = [node.call("vote", move=0)]
    killer = threading.Timer(random.uniform(0, LONGEST_LIFE_S), node.process.kill)
    killer.start()
    try:
        while True:
            acknowledged.append(node.call("vote", move=random.choice((-1, 0, 1))))
    except (OSError, HTTPException, ValueError):  # The last is a reply that was cut short.
        return acknowledged
    finally:
        killer.join()


def missing(node: NodeProcess, votes: list[str]) -> set[str]:
    """Those of some votes, oldest first, that the node does not hold."""
    absent = set(votes)
    for vote in votes:
        if vote in absent:
            try:
                absent -= {vote, *(later["hash"] for later in node.call("getVotesAfterVote", vote=vote))}
            except Refused as refusal:
                if refusal.args[0] != "NotFound":
                    raise
    return absent


def run(folder: Path, rounds: int, seed: int = 0) -> tuple[list[str], set[str]]:
    """The acknowledged votes, and those that were missing after their own round or at the end."""
    rules = folder / "rules.toml"
    rules.write_text(RULES)
    random = Random(seed)
    acknowledged: list[str] = []
    latest: list[str] = []
    lost: set[str] = set()
    for _ in tqdm(range(rounds), unit="round", disable=None):
        with NodeProcess(folder / "node", "--rules", str(rules)) as node:
            lost |= missing(node, latest)
            acknowledged += (latest := vote_until_killed(node, random))
    with NodeProcess(folder / "node") as node:
        return acknowledged, lost | missing(node, acknowledged)


def main() -> int:
    parser = argparse.ArgumentParser("python -m scripts.kill_test", description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="panoptipong-kill-") as folder:
        acknowledged, lost = run(Path(folder), arguments.rounds, arguments.seed)
    print(f"{arguments.rounds} kills, {len(acknowledged):,} acknowledged votes, {len(lost):,} lost.")
    return int(bool(lost))


if __name__ == "__main__":
    sys.exit(main())
