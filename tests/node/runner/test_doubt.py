"""Repair can bring a node's older attestation before its newest, which for a moment looks like dissent."""

from crdt.entry import parse, sign
from crdt.pong.court import LEFT, RIGHT
from node.sim.cluster import Cluster
from tests.conftest import virtually
from zomes.registry import validate
from zomes.voting.attestation import ATTESTATION, marks_anchor


@virtually
async def test_a_settled_mark_outlasts_a_moment_s_tie():
    cluster = Cluster()
    host = cluster.found()
    game = host.state

    def attest(mark, ago_ms=0):
        body = [mark.to_wire(), 0]
        raw = sign(cluster.add().key, marks_anchor(game.id), game.now - ago_ms, ATTESTATION.name, body)
        validate(entry := parse(raw), host.node.replica.get)
        game.add(entry)
        return game.position().legs[0].mark

    point, rival = (game.root.after_miss(game.rules, game.turn - 30, loser) for loser in (LEFT, RIGHT))
    assert [attest(mark) for mark in (point, point, rival)] == [point] * 3
    assert attest(game.root, ago_ms=2500) == point and game.timeline.in_doubt
    assert [attest(rival) for _ in range(3)][-1] == rival
