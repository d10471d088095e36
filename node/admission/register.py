"""Every key that this node has heard of, with its name and when it came, and this node's own signing in."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from crdt.entry import Anchor, Entry
from crdt.pong.court import LEFT, RIGHT
from node.admission.credentials import Admission, ticket
from node.errors import Problem
from node.runner.signing import Signer
from node.storage.replica import Replica
from node.sync.peer_services import PeerServices
from node.tasks import Tasks, wait_for_event
from zomes.api.errors import Refusal
from zomes.api.events import ChatLine
from zomes.api.game import SeatKind
from zomes.api.keys import anchor_key
from zomes.chat import chat_anchor
from zomes.lobby.founding import GAMES
from zomes.network.member import MEMBER, MEMBERS, SignIn
from zomes.voting.membership import Membership, members_anchor

FIRST_CHECK_S, CHECK_S = 0.1, 2.0
READ_EVERY_S = 120.0
READ_PATIENCE_S = 0.5
FIRST_ANSWER_S = 2.0
PEERS_ASKED = 2


class Known(NamedTuple):
    name: str
    first_seen: int


class Register:
    def __init__(
        self, replica: Replica, signer: Signer, network: PeerServices, tasks: Tasks, name: Callable[[], str]
    ) -> None:
        """`name` gives the owner's, or nothing if it is not known."""
        self._replica, self._store, self._signer, self._net = replica, replica.store, signer, network
        self._stewardship, self._tasks, self._name = network.stewardship, tasks, name
        saved = self._store.setting("members", {})
        self.known = {agent: Known(*known) for agent, known in saved.items()}
        self._tickets: dict[bytes, set[bytes]] = {}
        self._read_ms: int = self._store.setting("members read", 0)
        """When the holders were last asked. Whoever turns up later came later, whatever date it gives."""
        self._read_entries = 0
        self._reading: asyncio.Task[None] | None = None
        self._one_at_a_time = asyncio.Lock()

    def members(self) -> set[bytes]:
        """As of the last `refresh`: those whom a steward has listed, and those who had a working invite."""
        stewardship, authority = self._stewardship, self._stewardship.authority
        invited = {
            agent
            for agent in self.known
            if not authority.heads  # Until the first change there is only one invite.
            or stewardship.admission(agent, tuple(self._tickets.get(agent, ()))) is Admission.ADMITTED
        }
        linked = (link.agent for link in self._net.bootstrap.peers())
        return {self._signer.agent, *authority.listed(), *invited, *linked} - authority.removed

    async def refresh(self) -> None:
        """Ask the holders, for only as long as they have more to give, and read what has come."""
        await wait_for_event(self._net.bootstrap.tried, FIRST_ANSWER_S)
        key, began, held = anchor_key(MEMBERS), self._net.clock.now(), -1
        if self._reading is None or self._reading.done():
            self._reading = self._tasks.spawn(self._ask_around(key))
        reading = self._reading
        while not reading.done() and held != (held := self._store.count(key)):
            await asyncio.wait([reading], timeout=READ_PATIENCE_S)
        async with self._one_at_a_time:
            before = dict(self.known)
            if self._stewardship.upgraded and not self.known:
                await self._read_old_games()
            if self._read_entries != (count := self._store.count(key)):
                await self._read([MEMBERS], self.known)
                self._read_entries = count
            with suppress(Problem):  # It is all read again after a restart; only the dates suffer.
                if self.known != before:
                    self._store.set_setting("members", self.known)
                if reading.done():
                    self._read_ms = began
                    self._store.set_setting("members read", began)

    async def keep_informed(self) -> None:
        """In a large network only the anchor's holders are told of newcomers, so a steward asks."""
        await asyncio.sleep(CHECK_S)
        while True:
            if self._stewardship.is_steward(self._signer.agent):
                await self.refresh()
            await asyncio.sleep(READ_EVERY_S)

    async def keep_signed_in(self) -> None:
        """Signs once, and again for a new name, or for a new invite if no steward has listed this key."""
        entry, published = self._replica.get(self._store.setting("signed in", b"")), False
        while True:
            bootstrap, last = self._net.bootstrap, entry.content if entry else SignIn(b"", "")
            if self._net.clock.trusted and (due := self._sign_in_after(last)) != last:
                with suppress(Refusal, Problem):  # Tried again in a moment.
                    entry, published = (
                        self._signer.commit(MEMBERS, MEMBER.name, [*due]),
                        bool(bootstrap.peers()),
                    )
                    self._store.set_setting("signed in", entry.id)
            if entry and not published and bootstrap.peers():  # Today's holders may be others.
                self._net.replication.publish(entry)
                published = True
            await asyncio.sleep(CHECK_S if entry or bootstrap.unanswered else FIRST_CHECK_S)

    def _sign_in_after(self, last: SignIn) -> SignIn:
        agent, password = self._signer.agent, self._stewardship.password
        if password is None:
            return last
        still_good = last.ticket and self._stewardship.authority.lists(agent)
        return SignIn(last.ticket if still_good else ticket(password, agent), self._name() or last.name)

    async def _ask_around(self, key: int) -> None:
        """Peers that are known to answer go first, since dead ones hold up the search for the holders."""
        nearest = filter(self._net.rpc.wire.alive, self._net.dht.nearest_known(MEMBERS.id))
        for link in list(nearest)[:PEERS_ASKED]:
            await self._net.repair.pull(link, key)
        await self._net.replication.read(MEMBERS, key)

    async def _read_old_games(self) -> None:
        """Members who have not upgraded yet have never signed in, but have left their names in the games."""
        games = [game.id for game in self._store.games()]
        anchors = [GAMES, *map(chat_anchor, games)]
        anchors += [members_anchor(game, team) for game in games for team in (LEFT, RIGHT)]
        found: dict[bytes, Known] = {}
        await self._read(anchors, found)
        self.known = found

    async def _read(self, anchors: Iterable[Anchor], into: dict[bytes, Known]) -> None:
        now = self._net.clock.now()
        for anchor in anchors:
            for page in self._store.pages(anchor_key(anchor)):
                for entry in map(self._replica.load, page):
                    name, first_seen = into.get(entry.author) or Known("", now)
                    first_seen = min(first_seen, max(entry.time, self._read_ms))
                    into[entry.author] = Known(_name_in(entry) or name, first_seen)
                    if isinstance(entry.content, SignIn):
                        self._tickets.setdefault(entry.author, set()).add(entry.content.ticket)
                await asyncio.sleep(0)


def _name_in(entry: Entry) -> str:
    if isinstance(entry.content, Membership):
        return next((name for kind, name in entry.content.named if kind is SeatKind.OWNER), "")
    return entry.content.name if isinstance(entry.content, SignIn | ChatLine) else ""
