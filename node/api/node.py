"""A running node, as the command line and the web server use it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from node.api.game import GameApi
from node.api.invites import Invites
from node.api.sights import SightJson, sight_of
from node.archive.fetch_match import fetch_match
from node.archive.replays import Replays
from node.errors import Problem
from node.inspector import anchors
from node.inspector.report import report
from node.launch import Options, launch
from node.node import Node
from node.runner.runner import RENAMED, Runner
from node.scripting.library import Library
from node.storage.owner_name import read_name, write_name
from zomes.api.errors import Refusal
from zomes.api.game import OWNER
from zomes.lobby.founding import FOUNDING


class NodeApi:
    def __init__(self, node: Node, folder: Path | None = None) -> None:
        """`folder` is the data folder, if the node has one."""
        self._node, self._folder = node, folder
        self.agent, self.fills, self.failure = node.agent, node.fills, node.failure
        self.setting, self.save_setting = node.store.setting, node.store.set_setting
        self.invites = Invites(node.stewardship, node.gate, node.wire.own, node.bootstrap, node.paths)
        self.scripts = Library()
        self.games: dict[bytes, GameApi] = {}
        """Those that are open."""
        self.on_closed: Callable[[GameApi], None] = lambda game: None
        self._replays: dict[bytes, Replays] = {}
        node.on_opened.append(self._opened)
        node.on_closed.append(self._closed)
        for runner in node.runners.values():
            self._opened(runner)
        self.owner_name: str = self.setting(RENAMED, ("", 0))[0]
        """Empty until the owner has chosen one."""
        if folder and (name := read_name(folder)) not in ("", self.owner_name):
            with suppress(Problem):  # A full disk must not keep the node from starting.
                self._take_name(name)

    @staticmethod
    @asynccontextmanager
    async def launch(options: Options, scripts: Path | None = None) -> AsyncIterator["NodeApi"]:
        async with launch(options) as node:
            api = NodeApi(node, options.folder.path)
            if scripts:
                await asyncio.to_thread(api.scripts.load, scripts, live=True)
                node.tasks.keep_running(api.scripts.watch, scripts)
            yield api

    @property
    def current(self) -> GameApi:
        return self.games[self._node.current.id]

    @property
    def last_played(self) -> GameApi:
        return self.open(self._node.last_played)

    def rename_owner(self, name: str) -> None:
        """In every game, open or not, and in every network of the data folder."""
        if self._folder:
            write_name(self._folder, name)
        self._take_name(name)

    def holds(self, game: bytes) -> bool:
        founding = self._node.replica.get(game)
        return founding is not None and founding.type == FOUNDING.name

    def open(self, game: bytes, *, make_current: bool = False) -> GameApi:
        return self.games[self._node.open(game, make_current=make_current).id]

    async def delete(self, games: set[bytes]) -> int:
        """Gives the bytes that it freed."""
        store = self._node.store
        if unknown := games - {game.id for game in store.games()}:
            raise Refusal("NotFound", f"This node has no game {min(unknown).hex()}, so nothing was deleted.")
        before = store.size()
        await self._node.delete(games)
        return max(before - store.size(), 0)

    def replays(self, game: GameApi) -> Replays:
        node, state = self._node, self._node.runners[game.id].game
        fetch = partial(fetch_match, node.network, node.replica, game.id)
        finished = partial(node.host.finished_matches, game.id)
        return self._replays.setdefault(
            game.id, Replays(state, finished, lambda since, until: node.tasks.spawn(fetch(since, until)))
        )

    def sight(self, game: GameApi) -> SightJson:
        """From the owner's seat."""
        return sight_of(self._node.runners[game.id].game(), game.seats.person(OWNER))

    async def inspect(self, game: GameApi, anchors_before: int | None) -> dict[str, Any]:
        return await report(self._node, self._node.runners[game.id], game.status()["link"], anchors_before)

    async def inspect_anchor(self, game: bytes | None, anchor_type: str, text: str) -> dict[str, Any]:
        """The game need not be open here: a node also holds anchors for others."""
        return await anchors.detail(
            self._node, anchors.named(game, self._node.last_played, anchor_type, text)
        )

    def _take_name(self, name: str) -> None:
        self.owner_name = name
        for game in self.games.values():
            game.seats.rename(OWNER, name)
        self.save_setting(RENAMED, (name, self._node.clock.now()))

    def _opened(self, runner: Runner) -> None:
        node = self._node
        game = self.games[runner.id] = GameApi(runner, node.host, node.replica, node.network)
        game.listeners.append(partial(self.scripts.hear, game))

    def _closed(self, runner: Runner) -> None:
        self._replays.pop(runner.id, None)
        self.on_closed(self.games.pop(runner.id))
