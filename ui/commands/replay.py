"""`replay`."""

import argparse
import gc
import json
import socket
from contextlib import ExitStack
from typing import cast

from aiohttp import web

from node.archive.replays import Replays
from ui.commands.common import address, bind_http, open_browser, run_async, stop_signal
from ui.commands.verify import add_file, open_verified
from ui.web.routes import replays
from ui.web.server import assets
from ui.web.server.app_state import LISTENER, AppState, Listener
from ui.web.server.assets import redirect
from ui.web.server.guard import guard
from ui.web.server.owner_access import OWNER_ACCESS, OwnerAccess
from ui.web.server.site import log
from zomes.api.errors import Refusal
from zomes.api.results import FinishedMatch

DEFAULT_HTTP_PORT = 47473


def configure(parser: argparse.ArgumentParser) -> None:
    add_file(parser)
    add = parser.add_argument
    add("--http", type=address, metavar="HOST:PORT", help="where to serve the page (default: loopback)")
    add("--no-browser", action="store_true", help="do not open the browser")
    add("--json", action="store_true", help="once ready, print one line of JSON")


def run(arguments: argparse.Namespace) -> int:
    with ExitStack() as stack:
        sockets = bind_http(stack, arguments.http, DEFAULT_HTTP_PORT)
        checked = open_verified(arguments.file, stack)

        async def finished() -> list[FinishedMatch]:
            return checked.matches

        gc.freeze()  # Searching all that is loaded so far for cycles would stall a seek.
        run_async(_serve(Replays(lambda: checked.recording.game, finished), sockets, arguments))
    return 0


async def _serve(recorded: Replays, sockets: list[socket.socket], arguments: argparse.Namespace) -> None:
    async def home(_: web.Request) -> web.Response:
        return redirect(f"/game/{recorded.game_id}/replay")

    async def find(game: str) -> Replays:
        if game != recorded.game_id:
            raise Refusal("NotFound", "This file holds another game.")
        return recorded

    stop, app = stop_signal(), web.Application(middlewares=[guard])
    app[LISTENER] = Listener(cast(AppState, None), owners=True)  # The owner's guard, which needs no node.
    access = app[OWNER_ACCESS] = OwnerAccess(sockets[0])
    app[replays.FIND_REPLAYS] = find
    app.add_routes([web.get("/", home), web.get("/static/{name:.+}", assets.static_file), *replays.routes])
    runner = web.AppRunner(app, access_log=None, logger=log, shutdown_timeout=0.25)
    await runner.setup()
    try:
        for sock in sockets:
            await web.SockSite(runner, sock).start()
        ready, url = {"url": access.url, "game": recorded.game_id, "token": access.token}, access.link()
        print(json.dumps(ready) if arguments.json else f"The replay is at {url}\nCtrl-C stops it.")
        if not arguments.no_browser:
            open_browser(url)
        await stop.wait()
    finally:
        await runner.cleanup()
