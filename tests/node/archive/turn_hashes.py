"""Feeds a game file's entries to the reducer in a shuffled order, and hashes the state at every turn.

It runs under other Pythons too, where it needs only cbor2 and PyNaCl.
"""

import hashlib
import json
import sys
from pathlib import Path
from random import Random
from types import SimpleNamespace

from crdt.consensus.timeline import END_OF_TIME
from crdt.entry import parse
from node.archive.file import Reader
from node.runner.game_state import GameState
from zomes.registry import validate


def turn_hashes(path, seed):
    with open(path, "rb") as source:
        reader = Reader(source)
        raws = [reader.header.founding, *(raw for block in reader.blocks() for raw in block.entries)]
    entries = {}
    for entry in map(parse, raws):
        validate(entry, entries.get)
        entries[entry.id] = entry
    founding, *shuffled = entries.values()
    Random(seed).shuffle(shuffled)
    votes = [entry for entry in shuffled if entry.type == "vote"]

    # With no attestation in it, this game can take no turn on trust.
    nothing = SimpleNamespace(now=reader.header.moment, query=lambda *_, **__: [], held=lambda *_, **__: [])
    game = GameState(nothing, founding)
    for vote in votes + votes[::7]:
        game.position(END_OF_TIME)  # So that late votes rewind play that was already reduced.
        game.add(vote)
    turns = [vote.content.vote.turn for vote in votes]
    digests = [game.position(t).digest for t in range(min(turns), max(turns) + game.rules.max_hold + 1)]
    return {"turns": hashlib.sha256(b"".join(digests)).hexdigest(), "digest": game.digest()}


if __name__ == "__main__":
    print(json.dumps({Path(path).stem: turn_hashes(path, int(sys.argv[1])) for path in sys.argv[2:]}))
