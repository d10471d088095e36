"""The anchors in a node's store, their entries, and who else holds them."""

import asyncio
from typing import Any

from kademlia.node import Node as Key

from crdt.entry import NO_GAME, Anchor
from crdt.pong.court import LEFT, RIGHT
from node.dht.routing import K
from node.net.link import Link, Message
from node.node import Node
from node.storage.lists import Fingerprint
from node.storage.positions import END, TIME_SHIFT, position
from zomes.api.keys import anchor_key
from zomes.lobby.founding import GAMES
from zomes.registry import ENTRY_TYPES
from zomes.voting.attestation import marks_anchor
from zomes.voting.membership import members_anchor

PAGE_ANCHORS = 12
PAGE_ENTRIES = 50
IN_FLIGHT_MS = 2000
"""Entries newer than this may still be on their way, so holders are compared without them."""
LOOKUP_PATIENCE_S = 3.0


def named(game: bytes | None, otherwise: bytes, anchor_type: str, text: str) -> Anchor:
    return Anchor(game or (NO_GAME if anchor_type == GAMES.type else otherwise), anchor_type, text)


def listing(node: Node, game: bytes, before: int | None) -> dict[str, Any]:
    """A page, newest first. A game's lasting anchors are its oldest, so the first page starts with them."""
    lasting = [GAMES, members_anchor(game, LEFT), members_anchor(game, RIGHT), marks_anchor(game)]
    page = node.store.anchors(END if before is None else min(before, END), PAGE_ANCHORS + 1)
    anchors = [anchor for _, anchor in page[:PAGE_ANCHORS]]
    shown = dict.fromkeys([*lasting, *anchors] if before is None else anchors)
    return {
        "anchors": [_summary(node, anchor) for anchor in shown],
        "olderAnchors": page[PAGE_ANCHORS - 1][0] if len(page) > PAGE_ANCHORS else None,
    }


async def detail(node: Node, anchor: Anchor) -> dict[str, Any]:
    """Looks the anchor up in the DHT, and compares with each holder."""
    lookup = node.tasks.spawn(node.dht.holders(anchor.id))
    await asyncio.wait([lookup], timeout=LOOKUP_PATIENCE_S)
    links = lookup.result() if lookup.done() else _nearest(node, anchor)
    copies = await asyncio.gather(*(_compare(node, link, anchor_key(anchor)) for link in links))
    newest = [node.replica.load(raw) for *_, raw in node.store.rows(anchor_key(anchor), limit=PAGE_ENTRIES)]
    return _summary(node, anchor) | {
        "holders": [link.agent.hex() for link in links],
        "copies": {link.agent.hex(): copy for link, copy in zip(links, copies, strict=True)},
        "newestEntries": [ENTRY_TYPES[entry.type].to_json(entry) for entry in newest],
    }


def _summary(node: Node, anchor: Anchor) -> dict[str, Any]:
    key = anchor_key(anchor)
    newest = node.store.links(key, limit=1)
    return {
        "id": anchor.id.hex(),
        "game": None if anchor.game == NO_GAME else anchor.game.hex(),
        "anchorType": anchor.type,
        "anchorText": anchor.text,
        "entries": node.store.count(key),
        "newest": newest[0][0] >> TIME_SHIFT if newest else None,
        "holders": [link.agent.hex() for link in _nearest(node, anchor)],
    }


def _nearest(node: Node, anchor: Anchor) -> list[Link]:
    peers = node.dht.router.find_neighbors(Key(anchor.id), K)
    return [peer.link for peer in peers if peer.link and not peer.link.closed]


async def _compare(node: Node, link: Link, key: int) -> str:
    bounds = [0, position(node.clock.now() - IN_FLIGHT_MS)]
    ours = node.store.fingerprint(key, *bounds)

    async def has_other_than(fingerprint: Fingerprint) -> bool | None:
        return await node.rpc.ask(link, bool, Message.COMPARE, key, bounds, [fingerprint], tries=2)

    # A holder that has nothing reports no difference either, so it is also compared with nothing.
    differs, holds = await asyncio.gather(has_other_than(ours), has_other_than(Fingerprint(0, 0)))
    if differs is None or holds is None:
        return "silent"
    return "differs" if differs else "same" if holds or not ours.entries else "empty"
