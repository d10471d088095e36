"""Out means out: what reaches a removed key, who stays in, and what is left of the removed."""

from typing import NamedTuple

from crdt.codec import Invalid, decode
from node.admission.credentials import Introduction
from node.net.link import Link, Message, Route
from node.sim.checks.check import Check
from node.sim.cluster import Machine
from node.sim.run_state import RunState
from zomes.api.keys import anchor_key
from zomes.chat import chat_anchor

PROMISE = "out"
REACH_S = 2.0
"""From a removal until every node that no fault has touched holds it, on a network that loses nothing."""
IN_FLIGHT_S = 0.3
TELL_NOTHING = Message.INTRODUCE, Message.RECORDS
"""The verdict, and the question whether the peer holds a record that says otherwise."""


class SignedRemoval(NamedTuple):
    record: bytes
    steward: Machine
    out: list[Machine]
    """The removed, and then the keys that they bring in with an earlier invite."""
    known: set[bytes]
    time: float
    held_since: dict[bytes, float]


def key_of(machine: Machine) -> bytes:
    return bytes(machine.key.verify_key)


class OutMeansOut(Check):
    def __init__(self, run: RunState) -> None:
        super().__init__(run)
        self.removals: list[SignedRemoval] = []
        self._watched: set[object] = set()

    def removed(self, record: bytes, steward: Machine, out: list[Machine], known: set[bytes]) -> None:
        """`known` are the members that the steward was shown just before."""
        self.removals.append(SignedRemoval(record, steward, [*out], known, self.run.time, {}))
        for machine in out:
            self.started(machine)

    def started(self, machine: Machine) -> None:
        for removal in self.removals if machine.running else ():
            if removal.record not in machine.node.stewardship.authority.records:  # Its disk was swapped.
                removal.held_since.pop(key_of(machine), None)
        if machine.running and machine.node not in self._watched and machine in self._out():
            self._watched.add(machine.node)
            wire, deliver = machine.node.wire, machine.node.wire.on_message

            def overhear(link: Link, message: bytes, route: Route) -> None:
                self._received(machine, link.agent, message)
                deliver(link, message, route)

            wire.on_message = overhear

    async def look(self, live: list[Machine]) -> None:
        run = self.run
        for removal in self.removals:
            prompt = removal.steward not in run.troubled and not run.scenario.loss and not run.hindrances
            due = prompt and run.time > removal.time + REACH_S
            for machine in self._inside():
                if removal.record in machine.node.stewardship.authority.records:
                    removal.held_since.setdefault(key_of(machine), run.time)
                elif due and machine not in run.troubled and key_of(machine) in removal.known:
                    run.broke(PROMISE, f"node {machine.number} lacks a removal after {REACH_S:g} s")

    def waiting(self, honest: list[Machine]) -> bool:
        return bool(self._unfinished())

    async def close(self, honest: list[Machine]) -> None:
        if self.removals and (how := self._unfinished()):
            self.run.broke(PROMISE, how)
        out = set(map(key_of, self._out()))
        for machine in honest if out else ():
            lines = machine.runner.moment.query(anchor_key(chat_anchor(self.run.game)))
            shown = {
                *(line.author for line in lines),
                *(seat.agent for seat in machine.runner.seats.people()),
            }
            if any(key_of(m) in shown for removal in self.removals for m in removal.out if self._named(m)):
                self.run.broke(PROMISE, f"node {machine.number} shows the chat or seats of a removed key")

    def _out(self) -> set[Machine]:
        return {machine for removal in self.removals for machine in removal.out}

    def _named(self, machine: Machine) -> bool:
        return any(key_of(machine) in removal.known for removal in self.removals)

    def _inside(self) -> list[Machine]:
        out = set(map(key_of, self._out()))
        return [machine for machine in self.run.cluster.running if key_of(machine) not in out]

    def _unfinished(self) -> str:
        """What is not yet as it must be in the end."""
        if not self.removals:
            return ""
        known = set[bytes]().union(*(removal.known for removal in self.removals))
        staying = [machine for machine in self._inside() if key_of(machine) in known]
        for machine in staying:
            node = machine.node
            if any(removal.record not in node.stewardship.authority.records for removal in self.removals):
                return f"node {machine.number} never heard of a removal"
            if node.gate.notice or (len(staying) > 1 and not node.wire.links):
                return f"node {machine.number}, which a steward knew, was left out"
        passwords = {machine.node.stewardship.password for machine in staying}
        if len(passwords) > 1 or passwords & {None, self.run.cluster.secret}:
            return "the members do not share a new invite"
        for machine in self._out():
            if machine.running and not machine.node.gate.notice:
                return f"node {machine.number} was not told that it is out"
            if machine.running and machine.node.stewardship.password in passwords:
                return f"node {machine.number} is out, and has the new invite"
        return ""

    def _received(self, machine: Machine, sender: bytes, message: bytes) -> None:
        kind, _, *args = decode(message)
        if kind in TELL_NOTHING or (kind == Message.REPLY and _is_introduction(args[0])):
            return
        before = self.run.time - IN_FLIGHT_S - 2 * self.run.scenario.latency / 1000
        for removal in self.removals:
            if machine in removal.out and removal.held_since.get(sender, before) < before:
                self.run.broke(PROMISE, f"node {machine.number} is out, and was sent {Message(kind).name}")


def _is_introduction(value: object) -> bool:
    try:
        Introduction.read(value)
    except Invalid:
        return False
    return True
