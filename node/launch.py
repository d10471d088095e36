"""Starts a node on this machine: its data folder, its socket and its first game."""

import asyncio
import errno
import logging
import secrets
import socket
import tomllib
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from crdt.pong.rules import LIVE, PRESETS, Rules, RulesError, rules_from_settings
from node.errors import Problem
from node.invite import SECRET_BYTES, Invite
from node.net.address import Address, is_loopback
from node.net.interfaces import EVERY_INTERFACE, local_hosts
from node.node import Node
from node.runner.action_queue import Action
from node.runner.readiness import Readiness
from node.storage.folder import DataFolder
from node.storage.store import Store
from node.world import World
from zomes.api.errors import Refusal

if TYPE_CHECKING:
    from node.net.lan import Lan

log = logging.getLogger(__name__)

DEFAULT_UDP_PORT = 47470
SOCKET_BUFFER_BYTES = 4 * 2**20
ADDRESS_CHECK_S = 3.0
MAX_TOML_BYTES = 64 * 1024


@dataclass(frozen=True)
class Options:
    folder: DataFolder
    invite: Invite | None = None
    listen: Address | None = None
    advertise: Address | None = None
    rules: Rules | None = None
    fills: bool = False
    lan: bool = False


def read_toml(path: Path, what: str) -> dict[str, object]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TOML_BYTES + 1)
        if len(data) > MAX_TOML_BYTES:
            raise Problem(f"{path} is over {MAX_TOML_BYTES // 1024} kB, too large for a {what} file.")
        return tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise Problem(f"Cannot read the {what} file {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise Problem(f"{path} is not UTF-8 text; save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise Problem(f"{path} is not valid TOML: {error}. Write each line as key = value.") from error


def read_rules(name_or_file: str) -> Rules:
    if preset := PRESETS.get(name_or_file.lower()):
        return preset
    path = Path(name_or_file).expanduser()
    if not path.exists():
        raise Problem(f"No rules called {name_or_file!r}; use live, classic or the path of a TOML file.")
    try:
        return rules_from_settings(read_toml(path, "rules"))
    except RulesError as error:
        raise Problem(f"In {path}, {error}.") from error


def bind(kind: socket.SocketKind, address: Address | None, default: Address, option: str) -> socket.socket:
    """A bound socket. Only a default port gives way to a free one."""
    host, port = address or default
    sock = socket.socket(socket.AF_INET, kind)
    try:
        if kind == socket.SOCK_STREAM and not hasattr(socket, "SO_EXCLUSIVEADDRUSE"):
            sock.setsockopt(
                socket.SOL_SOCKET, socket.SO_REUSEADDR, 1
            )  # On Windows this would share the port.
        sock.bind((host, port))
        if kind == socket.SOCK_STREAM:
            sock.listen(socket.SOMAXCONN)
    except (OSError, UnicodeError) as error:
        sock.close()
        if address is None and port:
            return bind(kind, None, (host, 0), option)
        in_use = getattr(error, "errno", None) == errno.EADDRINUSE
        cause = "the port is in use" if in_use else getattr(error, "strerror", None) or "that is no host name"
        raise Problem(
            f"Cannot listen on {host}:{port}: {cause}. Give {option} another address; port 0 is any free one."
        ) from error
    sock.setblocking(False)
    return sock


def _open_store(options: Options) -> tuple[Store, bytes]:
    folder = options.folder
    if not options.invite and (last := folder.last_store()):
        store = Store(last)
        if secret := store.setting("secret"):
            return store, secret
        store.close()
    secret = options.invite.secret if options.invite else secrets.token_bytes(SECRET_BYTES)
    store = Store(folder.store_for(secret))
    store.set_setting("secret", secret)
    return store, secret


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


def local_addresses(sock: socket.socket) -> list[Address]:
    host, port = sock.getsockname()
    return [(found, port) for found in (local_hosts() if host == EVERY_INTERFACE else [host])]


async def _follow_addresses(node: Node, sock: socket.socket, lan: "Lan | None") -> None:
    """A laptop changes networks, and its owner changes games."""
    own = node.wire.own
    while True:
        if lan:
            await lan.offer(own.local, Invite(node.secret, node.current.id, ()))
        await asyncio.sleep(ADDRESS_CHECK_S)
        if not own.bound_to_one:
            own.listens_at(await asyncio.to_thread(local_addresses, sock))  # Slow on Windows.


async def _join_lan(stack: AsyncExitStack, sock: socket.socket) -> "Lan":
    from node.net.lan import join_lan

    host = sock.getsockname()[0]
    if is_loopback((host, 0)):
        raise Problem("--lan cannot be found while it listens on loopback; leave out --listen.")
    return await stack.enter_async_context(join_lan(None if host == EVERY_INTERFACE else host))


async def _look_on_lan(lan: "Lan", local: list[Address], folder: DataFolder) -> Invite | None:
    """A game there, for choice in the network that this node was last in."""
    games, last = await lan.look(local), folder.last_store()
    log.info(
        "Found a game on the local network." if games else "No game on the local network yet; offering one."
    )
    return min(games, key=lambda found: folder.store_for(found.secret) != last, default=None)


def _call_neighbours(node: Node, lan: "Lan") -> None:
    lan.on_found = lambda found: node.bootstrap.add(found.addresses) if found.secret == node.secret else None
    for found in lan.games:
        lan.on_found(found)


@asynccontextmanager
async def launch(options: Options) -> AsyncIterator[Node]:
    async with AsyncExitStack() as stack:
        options.folder.claim()
        stack.callback(options.folder.release)
        key = options.folder.identity()
        sock = stack.enter_context(
            bind(socket.SOCK_DGRAM, options.listen, (EVERY_INTERFACE, DEFAULT_UDP_PORT), "--listen")
        )
        with suppress(OSError):  # The system may cap it; catching up is then a little slower.
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, SOCKET_BUFFER_BYTES)
        local, bound_to_one = local_addresses(sock), sock.getsockname()[0] != EVERY_INTERFACE
        lan = await _join_lan(stack, sock) if options.lan else None
        if lan and not options.invite:
            options = replace(options, invite=await _look_on_lan(lan, local, options.folder))
        store, secret = _open_store(options)
        stack.enter_context(closing(store))
        node = Node(key, secret, store, World(), fills=options.fills)
        await asyncio.get_running_loop().create_datagram_endpoint(lambda: node.wire, sock=sock)
        try:
            node.wire.own.advertised = [options.advertise] if options.advertise else []
            node.start(local, bound_to_one=bound_to_one)
            if lan:
                _call_neighbours(node, lan)
            try:
                await _open_game(node, options)
            except Refusal as refusal:
                raise Problem(refusal.message) from refusal
            options.folder.remember_store(options.folder.store_for(secret))
            if lan or not bound_to_one:
                node.tasks.keep_running(_follow_addresses, node, sock, lan)
            yield node
        finally:
            node.close()
            await asyncio.sleep(0)  # The transport closes its socket, and the cancelled tasks end.
