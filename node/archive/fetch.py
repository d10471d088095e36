"""Gathers a game's whole history from the network, and finds what is still missing afterwards."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from nacl.signing import SigningKey

from crdt.entry import Anchor, check_signature
from crdt.pong.court import LEFT, RIGHT, TEAMS
from crdt.pong.marks import Mark, first_mark
from node.dht.routing import K
from node.net.address import Address
from node.net.link import Link
from node.net.sockets import attach, bind, local_addresses, narrowest_host, only_host
from node.node import Node
from node.storage.replica import Replica
from node.storage.store import Store
from node.sync.peer_services import PeerServices
from node.tasks import Tasks, wait_for_event
from node.world import World
from zomes.api.keys import anchor_key, game_key, tag_key
from zomes.voting.attestation import marks_anchor
from zomes.voting.result import results_anchor
from zomes.voting.votes import votes_anchor

ANSWER_PATIENCE_S = 1.5
OTHERS_PATIENCE_S = 0.1
PULL_TRIES = 3


class Gap(NamedTuple):
    """History that the entries held refer to, and that is not held."""

    rally: Mark
    """A mark of the rally in question."""
    votes: int
    """How many of its votes are missing, at least; 0 if what is missing is the play before it."""


def known_addresses(store: Store) -> list[Address]:
    return [(host, port) for name in ("seeds", "peers") for host, port in store.setting(name, [])]


@asynccontextmanager
async def visitor(secret: bytes, addresses: list[Address], scratch: Store) -> AsyncIterator[Node]:
    """A node under a throwaway identity, once a peer has answered or all have had their chance.

    It opens no game, so no player sees it, and it can run beside the data folder's own node.
    """
    with bind(socket.SOCK_DGRAM, None, (narrowest_host(addresses), 0), "--listen") as sock:
        local = only_host(sock) is not None
        node = Node(SigningKey.generate(), secret, scratch, World())
        await attach(node.wire, sock)
        try:
            node.bootstrap.remembered = addresses
            node.start(local_addresses(sock) if local else [], bound_to_one=local, lasting=False)
            if await wait_for_event(node.bootstrap.tried, ANSWER_PATIENCE_S):
                await asyncio.sleep(OTHERS_PATIENCE_S)
            yield node
        finally:
            node.close()
            await asyncio.sleep(0)


async def fetch_history(net: PeerServices, replica: Replica, tasks: Tasks, game: bytes) -> int:
    """Take in all that peers and the game's holders have of it. Gives how many of them answered in full."""
    pulled: dict[Link, bool] = {}

    async def pull_from(links: list[Link]) -> None:
        # One at a time, so that each sends only what the others lacked.
        for link in links:
            if link not in pulled:
                pulled[link] = False
                for _ in range(PULL_TRIES):
                    held = net.store.count(game_key(game))
                    pulled[link] = await net.repair.pull(link, game_key(game))
                    if pulled[link] or net.store.count(game_key(game)) == held:
                        break

    holders = tasks.spawn(net.dht.lookup(game))
    await pull_from(net.bootstrap.peers())
    await pull_from(await holders)
    # With fewer nodes than that, each holds everything, and all have now been asked.
    if len(holders.result()) >= K:
        asked: set[Anchor] = set()
        while anchors := [anchor for anchor in _anchors(replica, game) if anchor not in asked]:
            for anchor in anchors:
                asked.add(anchor)
                await pull_from(await net.dht.holders(anchor.id))
    return sum(pulled.values())


def gaps(store: Store, game: bytes, now: Callable[[], int]) -> list[Gap]:
    """Oldest first. Each rally names its parent, and each vote says how many its author had seen."""
    replica, found = Replica(store, now, check_signature), []
    rallies = _rallies(replica, game)
    for rally_id, mark in rallies.items():
        if mark.rally.parent != game and mark.rally.parent not in rallies:
            found.append(Gap(mark, 0))
        keys = [anchor_key(votes_anchor(game, team, rally_id)) for team in (LEFT, RIGHT)]
        seen = [vote.content.votes_seen for key in keys for vote in replica.query(key, newest=1)]
        claimed = (max((counts[team] for counts in seen), default=0) for team in (LEFT, RIGHT))
        if lacking := sum(max(n - store.count(key), 0) for n, key in zip(claimed, keys, strict=True)):
            found.append(Gap(mark, lacking))
    return sorted(found, key=lambda gap: (gap.rally.depth, gap.votes))


def _rallies(replica: Replica, game: bytes) -> dict[bytes, Mark]:
    """A mark of each rally that has a vote here, that was attested last, or that nobody played."""
    latest = replica.query(anchor_key(marks_anchor(game)), newest=1)
    for text in replica.store.anchor_texts(game, "votes"):
        for vote in replica.query(anchor_key(Anchor(game, "votes", text)), newest=1):
            latest += filter(None, [replica.get(vote.body[-1])])  # A vote ends by naming its attestation.
    rallies: dict[bytes, Mark] = {entry.content.mark.rally_id: entry.content.mark for entry in latest}
    for mark in list(rallies.values()):
        while mark.rally.parent not in rallies and (unplayed := _unplayed_before(replica, game, mark)):
            mark = rallies[unplayed.rally_id] = unplayed
    return rallies


def _unplayed_before(replica: Replica, game: bytes, mark: Mark) -> Mark | None:
    """The rally before a mark's, if a cue or a step of the clock ended that, so that it needs no votes."""
    if (founding := replica.get(game)) is None:
        return None
    rules, rally = founding.content.rules, mark.rally
    while mark.rally == rally and mark.depth:
        attested = [entry.content.mark for entry in replica.query(tag_key(game, mark.ancestors[0]), newest=1)]
        above = attested[0] if attested else first_mark(game, rules)
        if above.depth != mark.depth - 1:
            return None
        mark = above
    scored = rally[2:4] != (0, 0) and rally.match == mark.match(rules)
    return mark if mark.rally != rally and mark.starts_rally() and not scored else None


def _anchors(replica: Replica, game: bytes) -> Iterator[Anchor]:
    yield from (marks_anchor(game), results_anchor(game), Anchor(game, "chat"))
    yield from (Anchor(game, kind, team) for kind in ("members", "hints") for team in TEAMS)
    for rally_id, mark in _rallies(replica, game).items():
        for team in (LEFT, RIGHT):
            yield from (votes_anchor(game, team, rally) for rally in (rally_id, mark.rally.parent))
