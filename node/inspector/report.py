"""Everything on the inspector's page, at one moment."""

import asyncio
from typing import Any

from crdt.codec import HASH_BYTES
from crdt.pong.court import LEFT, RIGHT
from node.dht.routing import K, node_id
from node.inspector.anchors import listing
from node.inspector.rallies import Tree
from node.net.address import spelled
from node.net.link import Link, Relayed
from node.node import Node
from node.runner.game_state import GameState
from node.runner.readiness import Readiness
from node.runner.runner import Runner
from zomes.api.game import SeatKind

MAX_PEERS = 600  # More than a game can have, and those come first.
ROLLBACKS = ("return", "point", "settled")


async def report(
    node: Node, runner: Runner, status: str, anchors_before: int | None = None
) -> dict[str, Any]:
    game = runner.game() if runner.readiness > Readiness.SEARCHING else None
    present = {node.agent, *(link.agent for link in runner.peers.alive())}
    tree = await Tree(node.store, game, present).traced() if game else None
    links = sorted(node.wire.links.values(), key=lambda link: (link not in runner.peers.parts, link.peer))
    peers = [_peer(node, runner, tree, link) for link in links[:MAX_PEERS]]
    return {
        "agent": node.agent.hex(),
        "game": runner.id.hex(),
        "status": status,
        "time": node.clock.now(),
        "clockOffsetMs": node.clock.offset_ms,
        "agreement": _agreement(game, peers),
        "peers": peers,
        "routing": _routing(node),
        **listing(node, runner.id, anchors_before),
        "rejected": dict(node.replica.rejected.most_common()),
        "waiting": node.replica.waiting,
        "rollbacks": {what: runner.rollbacks[what] for what in ROLLBACKS},
        "rallies": tree.rallies() if tree else [],
        "traffic": dict(node.wire.traffic),
    }


def _peer(node: Node, runner: Runner, tree: Tree | None, link: Link) -> dict[str, Any]:
    route, alive = link.route, node.wire.alive(link)
    return {
        "agent": link.agent.hex(),
        "name": _name(runner, link.agent),
        "inGame": link in runner.peers.parts,
        "alive": alive,
        "silentMs": round((asyncio.get_running_loop().time() - link.heard) * 1000),
        "roundTripMs": round(link.round_trip * 1000, 2),
        "loss": round(link.loss, 4),
        "clockOffsetMs": node.clock.difference_ms(link.agent),
        "direct": link.direct,
        "address": None if isinstance(route, Relayed) else spelled(route),
        "via": route.via.agent.hex() if isinstance(route, Relayed) else None,
        "sameEntries": runner.peers.agreed.get(link) if alive else None,
        "standing": tree.standing(link.agent) if tree and alive else None,
    }


def _name(runner: Runner, agent: bytes) -> str | None:
    """That of its owner. Its bots and guests are not the node."""
    heads = runner.roster.heads
    memberships = (head.content for team in (LEFT, RIGHT) if (head := heads.get((agent, team))))
    seats = (seat for membership in memberships for seat in membership.named)
    return next((name for kind, name in seats if kind is SeatKind.OWNER), None)


def _agreement(game: GameState | None, peers: list[dict[str, Any]]) -> dict[str, Any]:
    present = [peer for peer in peers if peer["inGame"] and peer["alive"]]
    differing = [peer for peer in present if peer["sameEntries"] is False or peer["standing"] == "fork"]
    agreeing = [peer for peer in present if peer["sameEntries"] and peer["standing"] != "fork"]
    verdict = "differ" if differing else "agree" if agreeing == present else "comparing"
    return {
        "verdict": verdict if present else "alone",
        "peers": len(present),
        "agreeing": len(agreeing),
        "differing": len(differing),
        "digest": game.digest() if game else None,
        "desyncs": game.timeline.desyncs if game else 0,
    }


def _routing(node: Node) -> dict[str, Any]:
    dht, bits = node.dht, 8 * HASH_BYTES
    buckets = []
    for bucket in dht.router.buckets:
        low, high = bucket.range
        # A bucket's bounds can be one off a power of two, so its prefix is read from its middle.
        length = bits - ((high - low + 1) * 3 // 2).bit_length() + 1
        buckets.append(
            {
                "prefix": f"{(low + high) // 2:0{bits}b}"[:length],
                "own": bucket.has_in_range(dht.own),
                "contacts": [
                    {"agent": peer.contact.agent.hex(), "id": peer.id.hex()} for peer in bucket.nodes.values()
                ],
            }
        )
    return {
        "id": node_id(node.agent).hex(),
        "bucketSize": K,
        "buckets": buckets,
        "lookupSteps": list(dht.hops),
    }
