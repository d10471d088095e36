"""Entries forged by an invited peer, given to a real node's replica."""

import pytest
from nacl.signing import SigningKey

from crdt.entry import Anchor, entry_id, sign
from crdt.pong.rules import LIVE
from node.sim.cluster import Cluster
from node.storage.filing import MAX_PER_CELL
from tests.conftest import virtually
from zomes.voting.attestation import marks_anchor
from zomes.voting.membership import Membership, members_anchor
from zomes.voting.votes import votes_anchor

FIELDS = (
    "team",
    "move",
    "hold",
    "left",
    "right",
    "seen_left",
    "seen_right",
    "salt",
    "membership",
    "attestation",
)


class Forger:
    def __init__(self, machine, seed=1):
        self.key, self.replica = SigningKey(bytes([seed]) * 32), machine.node.replica
        self.game, self.root, self.now = machine.runner.id, machine.state.root, machine.node.clock.now()
        self.membership = self.member(Membership(0, 2, 2).to_wire())
        self.attestation = sign(
            self.key, marks_anchor(self.game), self.now, "attestation", [self.root.to_wire(), 0]
        )

    def member(self, body, team=0):
        return sign(self.key, members_anchor(self.game, team), self.now, "membership", body)

    def vote(self, anchor=None, offset=0, **changes):
        honest = 0, 1, 1, 2, 0, 0, 0, 7, entry_id(self.membership), entry_id(self.attestation)
        body = list((dict(zip(FIELDS, honest, strict=True)) | changes).values())
        anchor = anchor or votes_anchor(self.game, 0, self.root.rally_id)
        return sign(self.key, anchor, self.now - self.now % LIVE.turn_ms + offset, "vote", body)

    def verdict(self, raw):
        self.replica.receive([self.membership, self.attestation])
        self.replica.rejected.clear()
        self.replica.receive([raw])
        return (
            "stored"
            if self.replica.store.has(entry_id(raw))
            else next(iter(self.replica.rejected), "waiting")
        )


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({}, "stored"),
        ({"move": [1, 0, 1, 0], "hold": LIVE.max_hold}, "stored"),
        ({"move": 2}, "bad move"),
        ({"move": True}, "bad move"),
        ({"move": [-1, 0, 2, 0]}, "bad move"),
        ({"hold": 0}, "bad hold"),
        ({"hold": LIVE.max_hold + 1}, "bad hold"),
        ({"left": 0}, "bad count"),
        ({"right": -1}, "bad count"),
        ({"move": [0, 0, 0, 0]}, "bad count"),
        ({"team": 2}, "bad team"),
        ({"team": 1, "right": 1}, "bad membership"),
        ({"move": [0, 0, 3, 0], "left": 3}, "bad membership"),
        ({"membership": b"short"}, "bad membership"),
        ({"membership": bytes([9]) * 20}, "waiting"),
        ({"offset": 1}, "bad time"),
        ({"offset": 33 * 10**7}, "stored"),
    ],
)
@virtually
async def test_a_vote_is_judged_by_its_fields(changes, verdict):
    forger = Forger(Cluster().found())
    assert forger.verdict(forger.vote(**changes)) == verdict


@virtually
async def test_forgeries_are_rejected_with_their_reason():
    machine = Cluster().found()
    forger, other = Forger(machine), Forger(machine, 2)
    assert other.verdict(other.vote()) == "stored"
    game, rally = forger.game, forger.root.rally_id
    too_many = Membership(0, LIVE.max_seats + 1).to_wire()
    assert [
        forger.verdict(raw)
        for raw in (
            bytes(64) + forger.vote()[64:],
            forger.vote(anchor=votes_anchor(game, 1, rally)),
            forger.vote(anchor=votes_anchor(game, 0, bytes(20))),
            forger.vote(anchor=Anchor(game, "chat")),
            forger.vote(membership=entry_id(other.membership)),
            forger.vote(membership=entry_id(forger.attestation)),
            forger.vote(attestation=entry_id(other.attestation)),
            forger.member(Membership(0, 1).to_wire(), team=1),
            forger.member(too_many),
            sign(forger.key, Anchor(game, "chat"), forger.now, "spell", 1),
        )
    ] == [
        "bad signature",
        *["bad anchor"] * 3,
        *["bad membership"] * 2,
        "bad attestation",
        "bad anchor",
        "bad count",
        "stored",  # Of an unknown type, which a newer peer may know.
    ]
    assert forger.verdict(forger.vote()) == "stored", "a forged copy must not shadow the real entry"


@virtually
async def test_nodes_store_little_of_a_flood_and_agree_on_the_vote_that_counts():
    cluster = Cluster()
    first = cluster.found()
    second = cluster.add().start(game=first.runner.id)
    second.node.replica.receive([first.node.replica.get(first.runner.id).raw])
    forger = Forger(first)
    flood = [forger.vote(salt=salt, move=salt % 3 - 1) for salt in range(300)]
    for machine, order in ((first, flood), (second, flood[::-1])):
        machine.node.replica.receive([forger.membership, forger.attestation, *order])
        assert machine.store.has(min(map(entry_id, flood)))
        assert MAX_PER_CELL <= machine.game.state()["voteCount"] < 20
    assert first.state.digest() == second.state.digest()
