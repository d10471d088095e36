"""One node: its parts wired together, and the games that it has open."""

import asyncio
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from nacl.signing import SigningKey

from crdt.entry import Entry
from crdt.pong.rules import LIVE, Rules
from node.admission.gate import Gate
from node.admission.members import NetworkMembers
from node.admission.register import Register
from node.admission.stewardship import Stewardship
from node.clock import Clock
from node.dht.bootstrap import Bootstrap
from node.dht.directory import JOINING, OUTSIDE, READY, Directory
from node.dht.replication import Replication
from node.dht.routing import Dht
from node.errors import Problem
from node.net.address import Address
from node.net.link import Link, Message
from node.net.paths import Paths
from node.net.rpc import Rpc
from node.net.seal import Sealer
from node.net.wire import Wire
from node.runner.readiness import Readiness
from node.runner.runner import Runner
from node.runner.signing import Signer
from node.storage.replica import Replica
from node.storage.store import Store
from node.sync.peer_services import PeerServices
from node.sync.repair import Repair
from node.tasks import Tasks
from node.world import World
from node.zome_host import ZomeHost
from zomes.api.errors import Refusal
from zomes.api.game import OWNER, Person
from zomes.lobby.founding import found

MAX_OPEN_GAMES = 32
CLOSE_UNUSED_S = 600.0  # Longer than a seat takes to go idle under any rules.
UPKEEP_S = 2.0
SWEEP_EVERY_S = 300.0


class Node:
    def __init__(
        self,
        key: SigningKey,
        secret: bytes,
        store: Store,
        world: World,
        *,
        fills: bool = False,
        side: int | None = None,
    ) -> None:
        """Give `wire` a socket, then call `start`.

        `fills` offers to run the bot for an empty side. `side` seats everyone on one team.
        """
        self.side = side
        self.agent, self.secret, self.store, self.fills = bytes(key.verify_key), secret, store, fills
        self._loop = asyncio.get_running_loop()
        self.failure: asyncio.Future[Problem] = self._loop.create_future()
        """Set if the node cannot go on. Whoever started it must then close it."""
        self.tasks = Tasks(self.give_up)
        self.clock = Clock(world.wall_ms, store.setting("clock offset", 0))
        store.rollback()
        self.replica = Replica(store, self.clock.now, world.check_signature)
        self.signer = Signer(key, self.replica, self.clock, world.random)
        self.wire = Wire(Sealer(key, secret, world.random))
        self.rpc = rpc = Rpc(self.wire)
        self.stewardship = Stewardship(self.agent, secret, store)
        self.gate = Gate(rpc, self.stewardship, self.tasks)
        self.paths = paths = Paths(rpc, self.clock, world.random, self.tasks)
        self.dht = dht = Dht(rpc, paths, self.agent, world.random, self.tasks)
        self.repair = Repair(rpc, self.replica, self.tasks)
        self.replication = Replication(rpc, dht, self.repair, store, self.tasks, self.clock.now, self._plays)
        self.directory = Directory(rpc, self._part, self._met)
        self.bootstrap = Bootstrap(self.wire, paths, dht, world, self.tasks)
        self.bootstrap.add((host, port) for host, port in store.setting("seeds", []))
        self.bootstrap.remembered = [(host, port) for host, port in store.setting("peers", [])]
        services = self.bootstrap, self.directory, self.replication, self.repair
        self.network = PeerServices(
            rpc, paths, dht, *services, store, self.clock, world.random, self.stewardship, self.gate
        )
        self._register = Register(self.replica, self.signer, self.network, self.tasks, self._owners_name)
        self.members = NetworkMembers(key, self._register, self.network, self.tasks, self._people)
        self.host = ZomeHost(self.replica, self.signer, self.network, self.members, self.tasks)
        self.runners: dict[bytes, Runner] = {}
        self.on_opened: list[Callable[[Runner], None]] = []
        self.on_closed: list[Callable[[Runner], None]] = []
        self._current = self.last_played = b""
        self._standing = self.stewardship.authority.stewards, self.stewardship.authority.removed
        self._used: dict[bytes, float] = {}
        self._saved: dict[str, object] = {}

        self.replica.parse, self.replica.validate = world.parse, world.validate
        self.replica.well_signed = world.well_signed
        self.replica.is_removed = self.stewardship.is_removed
        self.replica.is_steward = self.stewardship.is_steward
        self.stewardship.on_change.append(self._reload)
        self.replica.on_entry = self._take_in
        self.signer.on_signed.append(self._send_out)
        self.clock.on_doubt = self._catch_up_again
        self.clock.on_step = self._fall_behind
        rpc.handlers[Message.SUMMARY] = self._on_summary
        rpc.handlers[Message.TALLIES] = self._on_tallies

    def start(
        self, local_addresses: list[Address], *, bound_to_one: bool = True, lasting: bool = True
    ) -> None:
        """A node that is not `lasting` has a throwaway key, of which the network keeps no note."""
        self.wire.own.local, self.wire.own.bound_to_one = local_addresses, bound_to_one
        self.wire.loopback_only = self.wire.own.loopback_only
        for work in (self.bootstrap.run, self.replication.republish_forever, self._upkeep, self._sweep):
            self.tasks.keep_running(work)
        self.tasks.keep_running(self.host.results.complete, self.signer)
        if lasting:
            self.tasks.keep_running(self._register.keep_signed_in)
            self.tasks.keep_running(self._register.keep_informed)
            self.tasks.keep_running(self.members.keep_invites_working)

    def close(self) -> None:
        for link in list(self.wire.links.values()):
            self.rpc.tell(link, Message.BYE)
        self._save()
        self.replica.commit(self.store.pack_all)
        self.crash()

    def crash(self) -> None:
        """Stop without a word, and lose what was not committed."""
        self.tasks.cancel()
        for runner in self.runners.values():
            runner.close()
        if self.wire.transport:
            self.wire.transport.close()
            self.wire.transport = None
        self.replica.abandon()

    @property
    def current(self) -> Runner:
        """The game that calls act on unless they name another."""
        return self.runners[self._current]

    def open(self, game: bytes, *, make_current: bool = False) -> Runner:
        """Take part in a game, whether or not this node holds anything of it yet. Raises Refusal."""
        if self.tasks.closed:
            raise Readiness.CLOSED.refusal()
        if game not in self.runners:
            self._make_room()
            self.replica.keep(game)
            runner = Runner(
                game, self.replica, self.signer, self.network, Tasks(self.give_up), self.fills, self.side
            )
            runner.seats.on_owner_input = partial(self._note_played, game)
            self.runners[game] = runner
            for callback in self.on_opened:
                callback(runner)
        self._used[game] = self._loop.time()
        if make_current or not self._current:
            self._current = game
            self._note_played(game)
        return self.runners[game]

    async def ask_the_time(self) -> None:
        """Trust the peers' clock or, if none answers, this machine's. A game's runner does this itself."""
        await self.bootstrap.tried.wait()
        await asyncio.gather(*(self.paths.ping(link, tries=3) for link in self.bootstrap.peers()[:3]))
        self.clock.trusted = True

    def found(self, rules: Rules, name: str = "") -> Runner:
        if self.members.founder is None and not self.bootstrap.given:
            self.members.set_founder(self.agent)
        return self.open(found(self.host, rules, name).id, make_current=True)

    async def delete(self, games: Collection[bytes]) -> None:
        """A new game takes the current one's place. Raises Refusal, and then deletes none, or Problem."""
        opened = [self.runners[game] for game in games if game in self.runners]
        if busy := next((runner for runner in opened if runner.in_use), None):
            raise Refusal(
                "Busy",
                f"Game {busy.id.hex()[:12]} has an open page, a guest or a bot, so nothing was deleted.",
            )
        if self._current in games:
            founding = self.replica.get(self._current)
            self.found(founding.content.rules if founding else LIVE)
        if self.last_played in games:
            self._note_played(self._current)
        for runner in opened:
            if runner.id in self.runners:
                self._close_game(runner.id)
        await self.replica.delete(games)

    def _people(self) -> Iterator[Person]:
        for runner in self.runners.values():
            if runner.readiness > Readiness.SEARCHING:
                yield from runner.seats.people()

    def _owners_name(self) -> str:
        seats = (runner.seats.person(OWNER) for runner in self.runners.values())
        return next((seat.name for seat in seats if seat), "")

    def _make_room(self) -> None:
        if len(self.runners) >= MAX_OPEN_GAMES:
            if not (unused := self._unused()):
                raise Refusal("Full", f"This node has {MAX_OPEN_GAMES} games in use; leave one first.")
            self._close_game(min(unused, key=self._used.__getitem__))

    def _unused(self) -> list[bytes]:
        return [game for game, runner in self.runners.items() if game != self._current and not runner.in_use]

    def _close_game(self, game: bytes) -> None:
        del self._used[game]
        (runner := self.runners.pop(game)).close()
        for callback in self.on_closed:
            callback(runner)

    def _note_played(self, game: bytes) -> None:
        if game != self.last_played:
            self.last_played = game
            self._save()

    def give_up(self, problem: Problem) -> None:
        if not self.failure.done():
            self.failure.set_result(problem)

    def _take_in(self, entry: Entry) -> None:
        if runner := self.runners.get(entry.game):
            runner.add(entry)

    def _send_out(self, entry: Entry) -> None:
        if runner := self.runners.get(entry.game):
            runner.peers.push(entry)
            runner.add(entry)
        self.replication.publish(entry)

    def _reload(self) -> None:
        authority = self.stewardship.authority
        before, self._standing = self._standing, (authority.stewards, authority.removed)
        for runner in self.runners.values() if before != self._standing else ():
            runner.reload(removal=before[1] != authority.removed)

    def _catch_up_again(self) -> None:
        self.bootstrap.knock_again()
        self._fall_behind()

    def _fall_behind(self) -> None:
        for runner in self.runners.values():
            runner.fall_behind()

    def _part(self, game: bytes) -> int:
        runner = self.runners.get(game)
        return OUTSIDE if runner is None else READY if runner.readiness > Readiness.JOINING else JOINING

    def _plays(self, link: Link, game: bytes) -> bool:
        return game in self.runners and link in self.runners[game].peers.parts

    def _met(self, game: bytes, link: Link, part: int) -> None:
        if runner := self.runners.get(game):
            runner.peers.met(link, part)

    def _on_summary(self, link: Link, args: list[Any]) -> None:
        if args and type(game := args[0]) is bytes:
            if runner := self.runners.get(game):
                runner.peers.on_summary(link, args[1:])
            else:
                self.directory.say_gone(link, game)

    def _on_tallies(self, link: Link, args: list[Any]) -> None:
        if args and type(args[0]) is bytes and (runner := self.runners.get(args[0])):
            runner.waiting.hear(link, args[1:])

    async def _upkeep(self) -> None:
        while True:
            self.clock.notice_jump(self._loop.time())
            await asyncio.sleep(UPKEEP_S)
            self.paths.close_unused()
            self._used |= dict.fromkeys(self.runners.keys() - self._unused(), self._loop.time())
            for game in self._unused():
                if self._loop.time() - self._used[game] > CLOSE_UNUSED_S:
                    self._close_game(game)
            self._save()

    async def _sweep(self) -> None:
        while True:
            await self.replica.sweep()
            await asyncio.sleep(SWEEP_EVERY_S)

    def _save(self) -> None:
        settings = {
            "secret": self.secret,
            "game": self.last_played,
            "seeds": self.bootstrap.given,
            "peers": self.bootstrap.remembered,
            "clock offset": self.clock.offset_ms,
        }
        with suppress(Problem):  # Tried again at the next upkeep; a failing disk is reported by the replica.
            for name, value in settings.items():
                if value != self._saved.get(name) and value != b"":
                    self.store.set_setting(name, value)
                    self._saved[name] = value
