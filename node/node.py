"""One node: its parts wired together, and the host that its zomes run on."""

import asyncio
from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any

from nacl.signing import SigningKey

from crdt.entry import MAX_TIME, Anchor, Entry, game_of, sign
from crdt.rules import Rules
from node.actions import ActionQueue
from node.clock import Clock
from node.dht import Dht
from node.directory import JOINING, OUTSIDE, READY, Directory
from node.errors import Problem
from node.holding import Holding
from node.invite import Invite
from node.net.address import Address
from node.net.link import Link, Message
from node.net.paths import Paths
from node.net.rpc import Rpc
from node.net.seal import Sealer
from node.net.wire import Wire
from node.positions import position
from node.reach import invite_addresses, invite_caveat
from node.recent import Recent
from node.repair import Repair
from node.replica import Replica
from node.room import Room
from node.scripting.library import Library
from node.seeds import Seeds
from node.store import Store
from node.world import Tasks, World, wait_for_event
from zomes.errors import Refusal
from zomes.founding import found
from zomes.host import Action
from zomes.keys import anchor_key, game_key
from zomes.registry import ENTRY_TYPES, ZOMES
from zomes.schema import Call

EARLY_MS = 250
"""An entry takes effect this long before its time, so that honest clocks need not agree exactly."""
MAX_ROOMS = 32
SLEPT_MS = 3000
READ_PATIENCE_S = 3.0
UPKEEP_S = 2.0
SWEEP_EVERY = 150  # rounds of upkeep


class Node:
    def __init__(
        self, key: SigningKey, secret: bytes, store: Store, world: World, *, fills: bool = False
    ) -> None:
        """`fills` offers to run the bot for an empty side. Give `wire` a socket, then call `start`."""
        self._key = key
        self.agent = bytes(key.verify_key)
        self.secret = secret
        self.store = store
        self.world = world
        self.fills = fills
        self.tasks = Tasks()
        self.clock = Clock(world.wall_ms, store.setting("clock offset", 0))
        self.now = self.clock.now
        self.rooms: dict[bytes, Room] = {}
        self.actions = ActionQueue(self._wake_rooms)
        self.scripts = Library()
        store.rollback()
        self.replica = Replica(store, self.now, world.check_signature)
        self.wire = Wire(Sealer(key, secret, world.random))
        self.rpc = Rpc(self.wire)
        self.paths = Paths(self.rpc, self.clock, world.random, self.tasks)
        self.dht = Dht(self.rpc, self.paths, self.agent, world.random, self.tasks)
        self.repair = Repair(self.rpc, self.replica, self.tasks)
        self.holding = Holding(self.rpc, self.dht, self.repair, store, self.tasks, self.now, self._plays)
        self.directory = Directory(self.rpc, self.part, self._met)
        self.seeds = Seeds(self.wire, self.paths, self.dht, world, self.tasks)
        self.seeds.add((host, port) for host, port in store.setting("seeds", []))
        self.seeds.remembered = [(host, port) for host, port in store.setting("peers", [])]
        self._current = b""
        self._stamped: Recent[tuple[str, Anchor], int] = Recent(256)
        self._awake = world.wall_ms(), asyncio.get_running_loop().time()
        self._saved: dict[str, object] = {}
        self.replica.well_signed = world.well_signed
        self.replica.on_entry = self._take_in
        self.rpc.handlers[Message.SUMMARY] = self._on_summary
        self.wire.on_heard.append(lambda link: self._each_mesh(link, closed=False))
        self.wire.on_closed.append(lambda link: self._each_mesh(link, closed=True))

    def start(self, local_addresses: list[Address], *, bound_to_one: bool = True) -> None:
        self.wire.own.local, self.wire.own.bound_to_one = local_addresses, bound_to_one
        self.wire.loopback_only = self.wire.own.loopback_only
        for work in (self.seeds.run, self.holding.republish_forever, self._upkeep):
            self.tasks.spawn(work())

    def close(self) -> None:
        for link in list(self.wire.links.values()):
            self.rpc.tell(link, Message.BYE)
        self._save()
        self.replica.commit()
        self.crash()

    def crash(self) -> None:
        """Stop without a word, and lose what was not committed."""
        self.tasks.cancel()
        for room in self.rooms.values():
            room.close()
        if self.wire.transport:
            self.wire.transport.close()
            self.wire.transport = None
        self.replica.abandon()

    @property
    def current(self) -> Room:
        return self.rooms[self._current]

    def open(self, game: bytes, *, make_current: bool = False) -> Room:
        """Take part in a game, whether or not this node holds anything of it yet."""
        if game not in self.rooms:
            if len(self.rooms) >= MAX_ROOMS:
                raise Refusal("Full", f"This node has {MAX_ROOMS} games open; restart it to open others.")
            self.replica.keep(game)
            self.rooms[game] = Room(self, game)
            if (
                (founding := self.get(game))
                and founding.author == self.agent
                and self.count(game_key(game)) == 1
            ):
                self.rooms[game].mark_joined()
        if make_current or not self._current:
            self._current = game
            self._save()
        return self.rooms[game]

    def found(self, rules: Rules, name: str = "") -> Room:
        return self.open(found(self, rules, name).id, make_current=True)

    def invite(self, room: Room) -> str:
        addresses = invite_addresses(self.wire.own, self.seeds.peers(), self.seeds.names)
        return str(Invite(self.secret, room.id, addresses))

    def invite_caveat(self) -> str:
        return invite_caveat(self.wire.own, self.seeds.peers(), self.seeds.names)

    async def call(self, zome: str, function: str, args: Mapping[str, Any], room: Room | None = None) -> Any:
        """Run a zome's public function. Raises Refusal."""
        if zome not in ZOMES or function not in ZOMES[zome].functions:
            known = ", ".join(ZOMES[zome].functions if zome in ZOMES else ZOMES)
            raise Refusal(
                "NotFound", f"No such {'function' if zome in ZOMES else 'zome'}; there are {known}."
            )
        room = room or self.current
        if function in ZOMES[zome].writes and not room.caught_up:
            await wait_for_event(room.in_step, READ_PATIENCE_S)  # Until then its clock may be hours off.
        elif ZOMES[zome].needs_game and not room.table:
            await wait_for_event(room.opened, READ_PATIENCE_S)
        return await ZOMES[zome].functions[function](Call(self, args, room.table, ENTRY_TYPES))

    def part(self, game: bytes) -> int:
        room = self.rooms.get(game)
        return OUTSIDE if room is None else READY if room.has_joined else JOINING

    def horizon(self) -> int:
        """The position before which entries are in effect."""
        return position(self.now() + EARLY_MS)

    def notice_sleep(self) -> None:
        """After a sleep or a jump of the machine's clock, nothing is signed until peers have been asked."""
        (wall_before, steady_before) = self._awake
        self._awake = wall, steady = self.world.wall_ms(), asyncio.get_running_loop().time()
        steady_ms = (steady - steady_before) * 1000
        jump_ms = round(wall - wall_before - steady_ms)
        if steady_ms > SLEPT_MS + UPKEEP_S * 1000 or abs(jump_ms) > SLEPT_MS / 3:
            # A jump forward may be a sleep, but time never runs back.
            self.clock.offset_ms -= min(jump_ms, 0)
            self.clock.doubt()
            self.seeds.knock_again()
            for room in self.rooms.values():
                room.catch_up_again()

    # The host interface of zomes/host.py.

    def salt(self) -> int:
        return self.world.random.getrandbits(32)

    def commit(self, anchor: Anchor, type: str, body: object, time: int | None = None) -> Entry:
        if time is None:
            time = self._stamp(anchor, type)
        entry = self.replica.add_own(sign(self._key, anchor, time, type, body))
        if room := self.rooms.get(game_of(entry)):
            room.mesh.push(entry)
            room.add(entry)
        self.holding.publish(entry)
        return entry

    def get(self, entry_id: bytes) -> Entry | None:
        return self.replica.get(entry_id)

    def query(self, key: int, since: int = 0, until: int = MAX_TIME, newest: int = -1) -> list[Entry]:
        return self.replica.query(key, position(since), min(position(until), self.horizon()), newest)

    def count(self, key: int) -> int:
        return self.store.count(key)

    def heads(self, game: bytes) -> list[Entry]:
        found = (self.get(head) for _, head in self.store.heads(game, self.horizon()) if head)
        return [entry for entry in found if entry]

    def arrivals(self, game: bytes, type: str, after: bytes | None, limit: int) -> list[Entry]:
        return [self.replica.load(raw) for raw in self.store.arrivals(game, type, after, limit)]

    def anchor_texts(self, game: bytes, anchor_type: str) -> list[str]:
        return self.store.anchor_texts(game, anchor_type)

    async def get_links(self, anchor: Anchor, newest: int = -1) -> list[Entry]:
        key = anchor_key(anchor)
        reading = self.tasks.spawn(self.holding.read(anchor, key, 0, newest))
        held = -1
        while not reading.done() and held != (held := self.count(key)):  # Wait only while links arrive.
            await asyncio.wait([reading], timeout=READ_PATIENCE_S)
        return self.replica.query(key, newest=newest)

    async def agents_in(self, game: bytes) -> set[bytes]:
        if room := self.rooms.get(game):
            return {self.agent, *(link.agent for link in room.mesh.alive())}
        agents = {link.agent for link in self.directory.players(game)}

        async def ask(link: Link) -> None:
            if listing := await self.directory.ask(link, game):
                agents.update(contact.agent for contact in listing.contacts)
                agents.update([link.agent] * (listing.part != OUTSIDE))

        async def ask_holders() -> None:
            await asyncio.gather(*map(ask, await self.dht.holders(game)))

        await asyncio.wait([self.tasks.spawn(ask_holders())], timeout=READ_PATIENCE_S)
        return set(agents)

    def online(self, game: bytes, agent: bytes) -> bool:
        return game in self.rooms and self.rooms[game].mesh.online(agent)

    def submit(self, seat: Hashable, action: Action) -> asyncio.Future[Any]:
        return self.actions.submit(seat, action)

    def _stamp(self, anchor: Anchor, entry_type: str) -> int:
        """Now, or the next cell if this one is used: of two entries in one cell, either might lead."""
        now, cell_ms = self.now(), ENTRY_TYPES[entry_type].cell_ms
        last = self._stamped.get((entry_type, anchor), 0)
        time = now if last > now + EARLY_MS else max(now, last - last % cell_ms + cell_ms)
        if time >= now + EARLY_MS - cell_ms:
            raise Refusal("Busy", "This node is sending too many of those; try again in a moment.")
        return self._stamped.put((entry_type, anchor), time)

    def _take_in(self, entry: Entry) -> None:
        if room := self.rooms.get(game_of(entry)):
            room.add(entry)

    def _wake_rooms(self) -> None:
        for room in self.rooms.values():
            room.wake()

    def _plays(self, link: Link, game: bytes) -> bool:
        return game in self.rooms and link in self.rooms[game].mesh.peers

    def _met(self, game: bytes, link: Link, part: int) -> None:
        if room := self.rooms.get(game):
            room.mesh.met(link, part)

    def _each_mesh(self, link: Link, closed: bool) -> None:
        for room in self.rooms.values():
            (room.mesh.lost if closed else room.mesh.heard)(link)

    def _on_summary(self, link: Link, args: list[Any]) -> None:
        if args and type(args[0]) is bytes and (room := self.rooms.get(args[0])):
            room.mesh.on_summary(link, args[1:])

    async def _upkeep(self) -> None:
        while True:
            self.replica.sweep()
            for _ in range(SWEEP_EVERY):
                await asyncio.sleep(UPKEEP_S)
                self.notice_sleep()
                self.paths.close_unused()
                self._save()

    def _save(self) -> None:
        settings = {
            "secret": self.secret,
            "game": self._current,
            "seeds": self.seeds.given,
            "peers": self.seeds.remembered,
            "clock offset": self.clock.offset_ms,
        }
        with suppress(Problem):  # Tried again at the next upkeep; a failing disk is reported by the replica.
            for name, value in settings.items():
                if value != self._saved.get(name) and value != b"":
                    self.store.set_setting(name, value)
                    self._saved[name] = value
