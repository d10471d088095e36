"""`play` and `node`."""

import argparse
import gc
import json
import socket
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlsplit

from node.api.node import NodeApi
from node.errors import Problem
from node.invite import Invite
from node.launch import Options
from node.net.address import Address, is_callable
from node.net.interfaces import EVERY_INTERFACE
from node.net.sockets import bind
from node.scripting.library import script_folder
from node.storage.folder import DataFolder, FolderInUse
from node.toml_files import read_rules
from ui.commands.common import (
    add_data_dir,
    add_scripts,
    address,
    bind_http,
    command_line,
    open_browser,
    run_async,
    stop_signal,
)
from ui.commands.inviting import invite_until
from ui.commands.running_node import leave_address
from ui.commands.terminal import background_output
from ui.web.guests.logo import read_logo
from ui.web.server.owner_access import OwnerAccess
from ui.web.server.site import Site, serve

DEFAULT_HTTP_PORT = 47471
DEFAULT_CROWD = EVERY_INTERFACE, 47472
_ANY_ADDRESS = object()


def _outside_address(text: str) -> Address:
    host, port = address(text)
    if port == 0:
        raise argparse.ArgumentTypeError("name the port at which friends reach this node, not 0")
    if not is_callable((host, port)):
        raise argparse.ArgumentTypeError(f"{host!r} is not an address or host name that friends can call")
    return host, port


def _crowd_address(text: str) -> Address | Invite:
    """In `--crowd INVITE` the option has no address of its own."""
    with suppress(Problem):
        return Invite.parse(text)
    return address(text)


def _web_address(text: str) -> str:
    with suppress(ValueError):
        if (parts := urlsplit(text.strip())).scheme in ("http", "https") and parts.hostname:
            return text.strip()
    raise argparse.ArgumentTypeError(f"{text!r} is not a web address, such as https://pong.example.org")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "invite",
        nargs="*",
        metavar="INVITE",
        help="a friend's invite; without one, reopen the last game or found one",
    )
    add_data_dir(parser)
    add(
        "--listen",
        type=address,
        metavar="HOST:PORT",
        help="the UDP socket (default: every interface; port 0 is any)",
    )
    add(
        "--advertise",
        type=_outside_address,
        metavar="HOST:PORT",
        help="an outside address to put in the invite",
    )
    add("--no-upnp", action="store_true", help="do not ask the router to forward a port")
    add("--lan", action="store_true", help="find games on the local network, and let anyone there join yours")
    add(
        "--http",
        type=address,
        metavar="HOST:PORT",
        help="your own page and API (default: loopback; anywhere else it needs a token)",
    )
    add(
        "--crowd",
        type=_crowd_address,
        nargs="?",
        const=_ANY_ADDRESS,
        metavar="HOST:PORT",
        help="admit guests' phones",
    )
    add(
        "--crowd-url",
        type=_web_address,
        metavar="URL",
        help="where guests reach this node through a tunnel or proxy",
    )
    add("--rules", metavar="NAME_OR_FILE", help="found a game under live, classic or a TOML file's rules")
    add("--side", type=str.upper, choices=("L", "R"), help="seat everyone at this node on one team")
    add("--logo", type=Path, metavar="FILE", help="a picture to show on this room's pages")
    add_scripts(parser)
    parser.set_defaults(announced=False)
    add("--no-browser", action="store_true", help="do not open the browser")
    add("--json", action="store_true", help="once ready, print one line of JSON")


def run(arguments: argparse.Namespace) -> int:
    if isinstance(arguments.crowd, Invite):
        arguments.invite, arguments.crowd = [str(arguments.crowd)], _ANY_ADDRESS
    options = Options(
        DataFolder(arguments.data_dir),
        invite=Invite.parse(" ".join(arguments.invite)) if arguments.invite else None,
        listen=arguments.listen,
        advertise=arguments.advertise,
        rules=read_rules(arguments.rules) if arguments.rules is not None else None,
        fills=arguments.command == "play",
        lan=arguments.lan,
        side=arguments.side,
    )
    gc.freeze()  # Searching all that was imported for cycles would stall play for about a turn.
    try:
        with background_output():
            run_async(_serve(options, arguments))
    except FolderInUse as problem:
        command = _second_player(arguments.command, options)
        raise Problem(f"{problem} For a second player on this machine, run: {command}") from problem
    return 0


def _second_player(command: str, options: Options) -> str:
    folder = Path(f"{options.folder.path}-2")
    line = command_line(command, str(options.invite or "INVITE"), "--data-dir", str(folder))
    return line if options.invite else f"{line}  (with the INVITE that the first node printed)"


async def _serve(options: Options, arguments: argparse.Namespace) -> None:
    stop = stop_signal()
    scripts = arguments.scripts and script_folder(arguments.scripts)
    logo = arguments.logo and read_logo(arguments.logo)
    with ExitStack() as stack:
        # Before the ports, so that a second launch is told about the folder.
        options.folder.claim()
        stack.callback(options.folder.release)
        owners, *twins = bind_http(stack, arguments.http, DEFAULT_HTTP_PORT)
        access = OwnerAccess(owners, options.folder.path)
        leave_address(options.folder, access.url, access.token)
        guests = None
        if arguments.crowd or arguments.crowd_url:
            chosen = None if arguments.crowd is _ANY_ADDRESS else arguments.crowd
            guests = stack.enter_context(bind(socket.SOCK_STREAM, chosen, DEFAULT_CROWD, "--crowd"))
        async with NodeApi.launch(options, scripts) as node:
            node.failure.add_done_callback(lambda _: stop.set())
            site = await serve(node, owners, guests, arguments.crowd_url, logo, access)
            try:
                for twin in twins:
                    await site.listen_for_owner(twin)
                in_json = node.invites.to(node.current.id) if arguments.json else None
                if not arguments.announced:
                    _announce(node, site, in_json)
                if arguments.command == "play" and not arguments.no_browser:
                    open_browser(_game_url(node, site))
                _keep_for_a_rerun(arguments, node, owners, guests)
                await invite_until(stop, node, upnp=not arguments.no_upnp, in_json=in_json)
            finally:
                await site.close()
            if node.failure.done():
                raise node.failure.result()


def _keep_for_a_rerun(
    arguments: argparse.Namespace, node: NodeApi, owners: socket.socket, guests: socket.socket | None
) -> None:
    """If its store has to be mended, the node comes back where it was, with no new game, line or tab."""
    vars(arguments).update(announced=True, no_browser=True, invite=[], rules=None)
    if arguments.listen:
        arguments.listen = arguments.listen[0], node.invites.port
    for option, sock in (("http", owners), ("crowd", guests)):
        if sock and isinstance(given := getattr(arguments, option), tuple):
            setattr(arguments, option, (given[0], sock.getsockname()[1]))


def _game_url(node: NodeApi, site: Site, page: str = "") -> str:
    return site.access.link(f"/game/{node.current.id.hex()}{page}")


def _announce(node: NodeApi, site: Site, in_json: str | None) -> None:
    if in_json:
        ready = {"url": site.url, "invite": in_json, "agent": node.agent.hex(), "game": node.current.id.hex()}
        print(json.dumps(ready | {"crowd_url": site.crowd_url, "token": site.access.token}))
        return
    print(f"Your page:  {_game_url(node, site)}")
    if site.access.token:
        print("            Keep its token to yourself: whoever has it can act as you, and invite others.")
    if site.crowd_url:
        print(f"Projector:  {_game_url(node, site, '/screen')}")
        print(f"Phones:     {site.crowd_url}  (room for {site.capacity:,} guests)")
    if site.app.room.proxied:  # The node may be on a server, where its own page is out of reach.
        print(f"Moderator:  {site.app.room.moderator_url(node.current.id.hex())}  (keep it to yourself)")
