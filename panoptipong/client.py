"""A program's connection to a node, as its owner."""

import asyncio
import re
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial
from math import inf
from random import Random
from typing import TYPE_CHECKING, Any, TypedDict
from urllib.parse import parse_qs, urlsplit
from weakref import WeakValueDictionary

from crdt.pong.sight import GoTo, Sight, checked_choice
from panoptipong.errors import NodeError, Refused
from panoptipong.process import ChildNode

if TYPE_CHECKING:
    from panoptipong.transport import Http

JOIN_PATIENCE_S = 15.0
RENEW_EVERY_S = 5.0  # Well within the time that a silent seat takes to go idle.
MAX_UNREAD_EVENTS = 10_000
NOT_READY_PAUSE_S = 0.1


class Event(TypedDict):
    """A frame as docs/api.md describes it, such as "pong/point" and its data."""

    event: str
    data: dict[str, Any]


class Client:
    """From `launch` or `connect`. Any method may raise Refused or NodeError."""

    def __init__(self, http: "Http", about: dict[str, Any], child: ChildNode | None) -> None:
        from panoptipong.transport import Socket

        self.url: str = http.origin
        self.agent: str = about["agent"]
        self.invite: str = about["invite"]
        """As it was on connecting. `get("/node")` gives the newest."""
        self.crowd_url: str | None = about["crowdUrl"]
        self.pid = child.process.pid if child else None
        self._http = http
        self._socket = Socket(http, about["game"], self._hear)
        self._readers: WeakValueDictionary[object, deque[Any]] = WeakValueDictionary()
        self._held: dict[str, float] | None = None
        self._random = Random()
        self._memory: dict[str, Any] = {}

    @property
    def game(self) -> str:
        """The game's id. It changes when the host moves the room to another."""
        return self._socket.game

    @property
    def state(self) -> Mapping[str, Any]:
        """The state blocks that a page has, kept up to date: `score`, `teams`, `status` and the rest."""
        return self._socket.state

    async def call(
        self, zome: str, function: str, args: Mapping[str, Any] | None = None, /, **more: Any
    ) -> Any:
        """Call a zome function, with its input as a dict or as keywords."""
        return await self.post(f"/fn/{zome}/{function}", args, **more)

    async def post(self, path: str, args: Mapping[str, Any] | None = None, /, **more: Any) -> Any:
        """Any of the owner's routes. `{game}` in the path stands for the game's id."""
        return await self._http.request(self._path(path), {**(args or {}), **more}, game=self.game)

    async def get(self, path: str, /, **query: str | int) -> Any:
        return await self._http.request(self._path(path), None, **{"game": self.game, **query})

    async def join(self, name: str = "", team: str | None = None) -> str:
        """Take a seat, unless this node has one, and give its team. It waits for the node to catch up."""
        deadline = asyncio.get_running_loop().time() + JOIN_PATIENCE_S
        while True:
            try:
                await self.call("voting", "register", name=name, team=team)
                return str(await self.call("voting", "getTeam"))
            except Refused as refusal:
                if refusal.code != "NotReady" or asyncio.get_running_loop().time() > deadline:
                    raise
                await asyncio.sleep(NOT_READY_PAUSE_S)

    async def leave(self) -> None:
        self._held = None
        await self.call("voting", "unRegister")

    async def add_bot(self, bot: str = "human", team: str | None = None) -> str:
        """Seat one of the node's own bots, and give its id."""
        return str((await self.post("/bots/add", bot=bot, team=team))["id"])

    async def hold(self, choice: int | GoTo) -> None:
        """Vote for a move, or towards a place, in every turn until the next call."""
        choice = checked_choice(choice)
        held: dict[str, float]
        if isinstance(choice, GoTo):  # A place beyond a wall means the wall, as it does for a script.
            board = self.state["game"] or {"height": inf}
            held = {"y": min(max(float(choice.y), 0), board["height"])}
        else:
            held = {"move": choice}
        await self._from_seat(lambda: self._socket.command("pong/hold", held))
        self._held = held

    async def sights(self) -> AsyncIterator[Sight]:
        """One for each turn, from this node's seat. A slow reader gets the newest, and misses the rest."""
        turn = -1
        while True:
            try:
                seen = await self._from_seat(partial(self.get, "/game/{game}/sight", after=turn))
            except Refused as refusal:
                if refusal.code != "NotReady":
                    raise
                await asyncio.sleep(NOT_READY_PAUSE_S)
                continue
            turn = seen.pop("turn")
            fields = {re.sub("([A-Z])", r"_\1", name).lower(): value for name, value in seen.items()}
            yield Sight(**fields, random=self._random, memory=self._memory)

    def events(self) -> AsyncIterator[Event]:
        """Every event from this call on. A reader that falls 10,000 behind loses the oldest."""
        unread = self._readers[object()] = deque[Event](maxlen=MAX_UNREAD_EVENTS)

        async def read() -> AsyncIterator[Event]:
            while True:
                await self._socket.until(lambda: unread)
                yield unread.popleft()

        return read()

    async def until(self, condition: Callable[[Mapping[str, Any]], object]) -> None:
        """Wait until the condition is true of `state`."""
        await self._socket.until(lambda: self.state and condition(self.state))

    async def _from_seat(self, attempt: Callable[[], Awaitable[Any]]) -> Any:
        """When the room moves to another game, the seat goes there a moment before the socket does."""
        game = self.game
        try:
            return await attempt()
        except Refused as refusal:
            if (
                refusal.code != "NotRegistered"
                or not (await self.get(f"/game/{game}/state"))["party"]["movedTo"]
            ):
                raise
        await self._socket.until(lambda: self.game != game)
        return await attempt()

    def _path(self, path: str) -> str:
        return "/" + path.lstrip("/").replace("{game}", self.game)

    def _hear(self, event: dict[str, Any]) -> None:
        for unread in self._readers.values():
            unread.append(event)

    async def _keep_holding(self) -> None:
        """Say the move again now and then, so that the seat does not go idle, and after a reconnection."""
        socket = self._socket
        with suppress(NodeError, Refused):  # The socket has ended, and tells whoever uses it.
            while True:
                greetings = socket.greetings
                with suppress(TimeoutError):
                    async with asyncio.timeout(RENEW_EVERY_S):
                        await socket.until(lambda: socket.greetings != greetings)  # noqa: B023
                if self._held and not socket.busy:
                    with suppress(Refused):
                        await socket.command("pong/hold", self._held)


def connect(url: str, *, token: str | None = None) -> AbstractAsyncContextManager[Client]:
    """Use a running node, by the address that it printed. A game page's address chooses that game."""
    return opened(url, token, None)


@asynccontextmanager
async def opened(url: str, token: str | None, child: ChildNode | None) -> AsyncIterator[Client]:
    from panoptipong.transport import Http  # aiohttp is slow to import, and a policy needs none of it.

    if not isinstance(url, str):
        raise TypeError(f"url is a node's address, such as http://127.0.0.1:47471; not {url!r:.60}")
    if not isinstance(token, str | None):
        raise TypeError(f"token is the text that the node printed, not a {type(token).__name__}")
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f"{url[:60]!r} is not a node's address, such as http://127.0.0.1:47471")
    token = token or parse_qs(parts.query).get("token", [""])[0]
    game = re.match(r"/game/(?P<game>\w+)", parts.path)
    http = Http(f"{parts.scheme}://{parts.netloc}", token, child.failure if child else lambda: None)
    async with http.session:
        client = Client(http, await http.request("/node", None, **(game.groupdict() if game else {})), child)
        tasks = client._socket.running, asyncio.create_task(client._keep_holding())
        try:
            await client.until(bool)
            http.patient = True
            yield client
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
