"""Gathers one match's entries from the network, for its replay."""

import asyncio

from crdt.pong.court import LEFT, RIGHT
from node.dht.routing import K
from node.storage.positions import position
from node.storage.replica import Replica
from node.sync.peer_services import PeerServices
from zomes.api.keys import anchor_key, game_key
from zomes.voting.attestation import marks_anchor
from zomes.voting.votes import votes_anchor


async def fetch_match(net: PeerServices, replica: Replica, game: bytes, since_ms: int, until_ms: int) -> None:
    span, marks = (position(since_ms), position(until_ms)), marks_anchor(game)
    peers = net.bootstrap.peers()
    for link in peers:  # One at a time, so that each sends only what the others lacked.
        await net.repair.pull(link, game_key(game), *span)
    holders = await net.dht.holders(marks.id)
    for link in holders:
        if link not in peers:
            await net.repair.pull(link, game_key(game), *span)
    if len(holders) >= K - 1:  # With fewer nodes, each holds everything, and all have now been asked.
        rallies = set()
        for _, _, raw in net.store.rows(anchor_key(marks), *span):
            mark = replica.load(raw).content.mark
            rallies |= {mark.rally_id, mark.rally.parent}
            await asyncio.sleep(0)
        for rally in sorted(rallies):
            for anchor in (votes_anchor(game, team, rally) for team in (LEFT, RIGHT)):
                await net.replication.read(anchor, anchor_key(anchor), span[0])
