"""Invited players who break the rules. Each runs a real node, and signs what that node never would."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from crdt.entry import SIGNATURE_BYTES, Entry, parse, sign
from crdt.pong.court import LEFT, RIGHT
from crdt.pong.marks import Mark
from crdt.pong.tallies import DOWN, MOVES, SINGLE, UP
from node.sim.cluster import Machine
from node.sim.faults.kind import FaultKind, keep_doing
from node.sim.run import Run
from node.sync.repair import entry_messages
from zomes.api.keys import game_key, lane_key
from zomes.voting.attestation import ATTESTATION, marks_anchor
from zomes.voting.votes import VOTE, vote_body, votes_anchor

EVERY_S = 0.1
FLOOD_VOTES = 24
BACKDATE_MS = (500, 12_000)
WITHHOLD_S = (0.5, 6.0)


class Cheater:
    def __init__(self, run: Run, machine: Machine) -> None:
        self.run = run
        self.machine = machine
        self.node = machine.node
        self.game = machine.state
        heads = (machine.runner.roster.heads.get((self.node.agent, team)) for team in (LEFT, RIGHT))
        self.membership = max(filter(None, heads), key=lambda head: head.content.seats)
        self.team: int = self.membership.content.team
        self.attestation = self.game.attestations[self.node.agent]

    def vote(
        self, move: int, turn: int, players: tuple[int, int] | None = None, under: Entry | None = None
    ) -> bytes:
        under = under or self.attestation
        seats, rules = self.machine.runner.seats, self.game.rules
        players = players or (max(seats.counts(LEFT).players, 1), max(seats.counts(RIGHT).players, 1))
        salt = self.node.signer.salt()
        body = vote_body(
            self.team, SINGLE[move], rules.max_hold, players, (0, 0), salt, self.membership.id, under.id
        )
        anchor = votes_anchor(self.game.id, self.team, under.content.mark.rally_id)
        return sign(self.machine.key, anchor, turn * rules.turn_ms, VOTE.name, body)

    def attest(self, mark: Mark, time: int) -> bytes:
        return sign(self.machine.key, marks_anchor(self.game.id), time, ATTESTATION.name, [mark.to_wire(), 0])

    def send(self, raws: Iterable[bytes], part: slice = slice(None)) -> None:
        messages = list(entry_messages(raws))
        for link in self.machine.runner.peers.alive()[part]:
            for message in messages:
                self.node.wire.send(link, message)


def _false_count(gang: list[Cheater]) -> None:
    """Claims to be alone on its team, which would give it the whole paddle."""
    for cheater in gang:
        turn = cheater.game.turn + 2
        cheater.send([cheater.vote(UP if turn // 40 % 2 else DOWN, turn, (1, 1))])


def _double_vote(gang: list[Cheater]) -> None:
    """Tells half of the nodes up, and the other half down."""
    for cheater in gang:
        for half, move in enumerate((UP, DOWN)):
            cheater.send([cheater.vote(move, cheater.game.turn + 2)], slice(half, None, 2))


def _flood(gang: list[Cheater]) -> None:
    """Many votes for one turn, in another order for each half of the nodes, and votes that name nothing."""
    for cheater in gang:
        random, turn = cheater.run.random, cheater.game.turn + 2
        votes = [cheater.vote(random.choice(MOVES), turn) for _ in range(FLOOD_VOTES)]
        cheater.send(votes, slice(0, None, 2))
        cheater.send(reversed(votes), slice(1, None, 2))
        held = cheater.attestation
        unknown = Entry(random.randbytes(20), held.anchor, b"", 0, "", None, b"", held.content)
        cheater.send(cheater.vote(UP, turn + 1, under=unknown) for _ in range(4))


def _backdate(gang: list[Cheater]) -> None:
    """Votes for turns long past, under the attestation that it had then."""
    for cheater in gang:
        node, game, random = cheater.node, cheater.game, cheater.run.random
        then = node.clock.now() - random.randint(*BACKDATE_MS)
        for under in cheater.machine.runner.moment.query(
            lane_key(game.id, ATTESTATION.name, node.agent), until=then, newest=1
        ):
            cheater.send([cheater.vote(random.choice((UP, DOWN)), then // game.rules.turn_ms, under=under)])


def _withhold(gang: list[Cheater]) -> None:
    """Signs its votes on time, and shows them seconds later."""
    for cheater in gang:
        random = cheater.run.random
        vote = cheater.vote(random.choice((UP, DOWN)), cheater.game.turn + 2)
        asyncio.get_running_loop().call_later(random.uniform(*WITHHOLD_S), cheater.send, [vote])


def _false_point(gang: list[Cheater]) -> None:
    """The whole gang attests a miss by the other team, which never happened."""
    leader = gang[0]
    position = leader.game.position()
    parent = leader.run.random.choice([position.legs[0].mark, position.mark])
    claim = parent.after_miss(leader.game.rules, leader.game.turn - 1, 1 - leader.team)
    leader.run.referee.claimed(claim)
    for cheater in gang:
        for seat_id in list(cheater.machine.runner.bots.bots):  # Or its own node would attest the truth.
            cheater.machine.runner.bots.remove(seat_id)
        cheater.send([cheater.attest(claim, cheater.node.clock.now())])


def _impersonate(gang: list[Cheater]) -> None:
    """Sends another node's last vote again, with its own signature and another salt."""
    for cheater in gang:
        newest = cheater.machine.runner.moment.query(game_key(cheater.game.id), newest=1)
        for vote in (entry for entry in newest if entry.type == VOTE.name):
            salt = vote.content.salt.to_bytes(4)
            signed = vote.raw[SIGNATURE_BYTES:].replace(salt, salt[:3] + bytes([salt[3] ^ 1]))
            if vote.author != cheater.node.agent and salt in vote.raw:
                forgery = bytes(cheater.machine.key.sign(signed))
                cheater.run.referee.forgeries.append(parse(forgery))
                cheater.send([forgery])


async def _cheat(trick: Callable[[list[Cheater]], None], run: Run, machines: list[Machine]) -> None:
    run.cheaters.update(machines)
    while True:
        await asyncio.sleep(EVERY_S)
        gang = []
        for machine in machines:
            if machine.running and not machine.asleep and machine.node.runners and machine.game.ready:
                with suppress(KeyError, ValueError):  # It has not yet signed what a vote must name.
                    gang.append(Cheater(run, machine))
                    machine.runner.seats.pause()
        if gang:
            trick(gang)


FAULTS = {
    name: FaultKind(keep_doing(partial(_cheat, trick)), hinders=True)
    for name, trick in {
        "false-count": _false_count,
        "double-vote": _double_vote,
        "flood": _flood,
        "backdate": _backdate,
        "withhold": _withhold,
        "false-point": _false_point,
        "impersonate": _impersonate,
    }.items()
}
