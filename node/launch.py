"""Starts a node on this machine: its data folder, its socket and its first game."""

import asyncio
import logging
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from crdt.pong.court import TEAMS
from crdt.pong.rules import LIVE, Rules
from node.admission.credentials import Admission
from node.errors import Problem
from node.invite import SECRET_BYTES, Invite
from node.net.address import Address, is_loopback
from node.net.sockets import DEFAULT_UDP, attach, bind, local_addresses, only_host
from node.node import Node
from node.recovery import is_quick_to_check, keep_settings_safe, look_after
from node.runner.action_queue import Action
from node.runner.readiness import Readiness
from node.storage.checkpoints import keep_checkpointing
from node.storage.damage import naming_damage
from node.storage.disk_space import watch_space
from node.storage.folder import DataFolder
from node.storage.full_check import check_all
from node.storage.spare_settings import SettingsCopier
from node.storage.store import Store, opened
from node.world import World
from zomes.api.errors import Refusal

if TYPE_CHECKING:
    from node.net.lan import Lan

log = logging.getLogger(__name__)

ADDRESS_CHECK_S = 3.0
OFFER_CHECK_S = 0.5


@dataclass(frozen=True)
class Options:
    folder: DataFolder
    invite: Invite | None = None
    listen: Address | None = None
    advertise: Address | None = None
    rules: Rules | None = None
    fills: bool = False
    lan: bool = False
    side: str | None = None
    """The letter of the team on which all this node's seats play."""


def _choose_network(options: Options) -> bytes:
    """Its secret: the invite's, the last one's, or a new one's."""
    folder = options.folder
    if not options.invite and (last := folder.last_store()):
        with opened(last) as store:
            if secret := store.setting("secret"):
                return bytes(secret)
    secret = options.invite.secret if options.invite else secrets.token_bytes(SECRET_BYTES)
    with opened(folder.store_for(secret)) as store:
        store.set_setting("secret", secret)
    return secret


async def _open_game(node: Node, options: Options) -> None:
    """The invite's game, or the last one; a new one if there is neither, or other rules are asked for."""
    game = node.store.setting("game")
    if options.invite:
        node.bootstrap.add(options.invite.addresses)
        game = options.invite.game
        runner = node.open(game, make_current=True)
        try:
            if options.rules:
                await runner.queue.submit(Action(lambda: None, needs=Readiness.JOINING))
        except Refusal:
            log.warning("No peer has answered yet, so --rules is set aside for the invite's own game.")
            return
    founding = game and node.replica.get(game)
    if game and (options.rules is None or (founding and founding.content.rules == options.rules)):
        node.open(game, make_current=True)
    else:
        if options.invite:
            log.warning("That game has other rules, so this is a new one. Leave out --rules to join it.")
        await node.ask_the_time()
        node.found(options.rules or LIVE)


async def _follow_addresses(node: Node, sock: socket.socket) -> None:
    """A laptop changes networks."""
    while True:
        await asyncio.sleep(ADDRESS_CHECK_S)
        node.wire.own.listens_at(await asyncio.to_thread(local_addresses, sock))  # Slow on Windows.


async def _offer_on_lan(node: Node, lan: "Lan", password: bytes | None) -> None:
    """Never a later password than that of the start: whoever was removed may still be in the room."""
    while node.stewardship.password == password and node.gate.refusal is not Admission.REMOVED:
        await lan.offer(node.wire.own.local, node.stewardship.invite(node.current.id, ()))
        await asyncio.sleep(OFFER_CHECK_S)
    await lan.withdraw()
    log.warning("The invite was withdrawn, so --lan offers this game no more. To offer it again, restart.")


async def _join_lan(stack: AsyncExitStack, sock: socket.socket) -> "Lan":
    from node.net.lan import join_lan

    host = only_host(sock)
    if host and is_loopback((host, 0)):
        raise Problem("--lan cannot be found while it listens on loopback; leave out --listen.")
    return await stack.enter_async_context(join_lan(host))


async def _look_on_lan(lan: "Lan", local: list[Address], folder: DataFolder) -> Invite | None:
    """A game there, for choice in the network that this node was last in."""
    games, last = await lan.look(local), folder.last_store()
    log.info(
        "Found a game on the local network." if games else "No game on the local network yet; offering one."
    )
    found = min(games, key=lambda found: folder.store_for(found.secret) != last, default=None)
    # Anyone can make an offer, so it has no say in who founded a network that this node is in.
    return replace(found, founder=None) if found and folder.store_for(found.secret).exists() else found


def _call_neighbours(node: Node, lan: "Lan") -> None:
    lan.on_found = lambda found: node.bootstrap.add(found.addresses) if found.secret == node.secret else None
    for found in lan.games:
        lan.on_found(found)


@asynccontextmanager
async def launch(options: Options) -> AsyncIterator[Node]:
    async with AsyncExitStack() as stack:
        stack.enter_context(options.folder.claimed())
        key = options.folder.identity()
        sock = stack.enter_context(bind(socket.SOCK_DGRAM, options.listen, DEFAULT_UDP, "--listen"))
        local, bound_to_one = local_addresses(sock), only_host(sock) is not None
        lan = await _join_lan(stack, sock) if options.lan else None
        if lan and not options.invite:
            options = replace(options, invite=await _look_on_lan(lan, local, options.folder))
        path = options.folder.store_for(secret := _choose_network(options))
        store = stack.enter_context(closing(Store(path)))
        stack.enter_context(naming_damage(path))
        if is_quick_to_check(path):
            await check_all(path)
        side = TEAMS.index(options.side) if options.side else None
        node = Node(key, secret, store, World(), fills=options.fills, side=side)
        if options.invite:
            node.stewardship.accept(options.invite)
        keep_settings_safe(node, path, stack.enter_context(closing(SettingsCopier(path, store.db))))
        password = node.stewardship.password
        await attach(node.wire, sock)
        try:
            node.wire.own.advertised = [options.advertise] if options.advertise else []
            node.start(local, bound_to_one=bound_to_one)
            if lan:
                _call_neighbours(node, lan)
            try:
                await _open_game(node, options)
            except Refusal as refusal:
                raise Problem(refusal.message) from refusal
            options.folder.remember_store(path)
            look_after(node, path)
            node.tasks.keep_running(keep_checkpointing, path, store.db)
            node.tasks.keep_running(watch_space, path, store)
            if lan:
                node.tasks.keep_running(_offer_on_lan, node, lan, password)
            if not bound_to_one:
                node.tasks.keep_running(_follow_addresses, node, sock)
            yield node
        finally:
            node.close()
            await asyncio.sleep(0)  # The transport closes its socket, and the cancelled tasks end.
