"""The list of members, and what a steward does about it."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import contextmanager

from nacl.signing import SigningKey

from node.admission.register import Known, Register
from node.errors import Problem
from node.invite import SECRET_BYTES
from node.sync.peer_services import PeerServices
from node.tasks import Tasks, wait_for_event
from zomes.api.errors import Refusal, bad_request
from zomes.api.game import Person, SeatKind
from zomes.api.network import Member
from zomes.network.records import MAX_KEYS, MAX_PARENTS, sign_change, sign_naming

PING_PATIENCE_S = 0.4
MERGE_AGAIN_S = 3600.0


class NetworkMembers:
    def __init__(
        self,
        key: SigningKey,
        register: Register,
        network: PeerServices,
        tasks: Tasks,
        people: Callable[[], Iterable[Person]],
    ) -> None:
        """`people` gives every seat in the games that are open here."""
        self._key, self._agent = key, bytes(key.verify_key)
        self._register, self._net, self._tasks, self._people = register, network, tasks, people
        self._stewardship = network.stewardship
        self._changed = asyncio.Event()
        self._stewardship.on_change.append(self._changed.set)

    @property
    def founder(self) -> bytes | None:
        return self._stewardship.authority.founder

    async def listing(self) -> list[Member]:
        await asyncio.gather(self._register.refresh(), self._ping_the_quiet())
        online = {self._agent, *(link.agent for link in self._net.bootstrap.peers())}
        seats: Counter[bytes] = Counter()
        owners: dict[bytes, str] = {}
        others: dict[bytes, str] = {}
        for person in self._people():
            if person.kind is not SeatKind.FILLER:
                seats[person.agent] += 1
                (owners if person.kind is SeatKind.OWNER else others).setdefault(person.agent, person.name)
        members, unknown = [], Known("", self._net.clock.now())
        order = {agent: place for place, agent in enumerate(self._register.known)}
        for agent in sorted(self._register.members(), key=lambda key: (order.get(key, len(order)), key)):
            known = self._register.known.get(agent, unknown)
            name = owners.get(agent) or known.name or others.get(agent, "")
            members.append(Member(agent, name, agent in online, seats[agent], known.first_seen))
        return sorted(members, key=lambda member: member.first_seen)

    async def remove(self, agents: Set[bytes], *, undo: bool = False) -> None:
        await self._as_steward("remove members")
        stewardship = self._stewardship
        if self._agent in agents:
            raise bad_request("A node cannot remove its own key, so nobody was removed.")
        if self._agent != self.founder and any(map(stewardship.is_steward, agents)):
            raise Refusal("Forbidden", "Only the founder can remove a steward, so nobody was removed.")
        known = {*self._register.members(), *self._register.known, *(p.agent for p in self._people())}
        agents = agents - stewardship.authority.removed  # A second click withdraws no second invite.
        if strangers := agents - known:
            raise Refusal("NotFound", f"No member has the key {min(strangers).hex()}, so nobody was removed.")
        if agents:
            self._change(agents, undo=undo)

    async def renew(self) -> None:
        await self._as_steward("renew the invite")
        self._change(frozenset())

    async def add_steward(self, agent: bytes) -> None:
        if self._agent != self.founder:
            raise Refusal("Forbidden", "Only the network's founder can name stewards.")
        await self._register.refresh()
        if agent not in self._register.members():
            raise Refusal("NotFound", f"No member has the key {agent.hex()}.")
        if not self._stewardship.is_steward(agent):
            with _saving():
                self._stewardship.add(
                    [sign_naming(self._key, self._stewardship.network, agent)], [], own=True
                )

    def set_founder(self, agent: bytes) -> None:
        if agent != self.founder and self._stewardship.authority.records:
            raise Refusal("Forbidden", "The founder has already acted as steward, and cannot be changed.")
        with _saving():
            self._stewardship.set_founder(agent)

    async def keep_invites_working(self) -> None:
        """After two removals made apart, each password is known to someone who is out."""
        while True:
            self._changed.clear()
            if self._needs_password():
                await self._register.refresh()
                if self._needs_password():
                    self._change(frozenset())
            await wait_for_event(self._changed, MERGE_AGAIN_S)

    def _needs_password(self) -> bool:
        return self._stewardship.password is None and self._stewardship.is_steward(self._agent)

    async def _as_steward(self, what: str) -> None:
        if self._stewardship.is_steward(self._agent):
            await self._register.refresh()
        if self._net.gate.removed_by_founder or not self._stewardship.is_steward(self._agent):
            raise Refusal("Forbidden", f"Only a steward can {what}. The members list says who they are.")

    def _change(self, removed: Set[bytes], *, undo: bool = False) -> None:
        stewardship, authority = self._stewardship, self._stewardship.authority
        kept = self._register.members()
        if undo := undo and any(map(stewardship.is_steward, removed)):
            kept = kept.union(*(change.kept | change.removed for change in authority.changes))
            kept -= {key for c in authority.changes if c.author not in removed for key in c.removed}
        kept -= removed
        if len(kept) + len(removed) > MAX_KEYS:
            raise Refusal("Full", f"A network can have {MAX_KEYS:,} members; found a new one.")
        password = self._net.random.randbytes(SECRET_BYTES)
        parents = [head.id for head in authority.heads[:MAX_PARENTS]]
        change = sign_change(self._key, stewardship.network, parents, password, removed, kept, undo)
        with _saving():
            stewardship.add([change], [password], own=True)

    async def _ping_the_quiet(self) -> None:
        """Only peers in one game speak all the time."""
        wire = self._net.rpc.wire
        quiet = [link for link in wire.links.values() if not wire.alive(link)]
        if pings := [self._tasks.spawn(self._net.paths.ping(link, tries=2)) for link in quiet]:
            await asyncio.wait(pings, timeout=PING_PATIENCE_S)


@contextmanager
def _saving() -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise Refusal("StorageFailed", str(problem)) from problem
