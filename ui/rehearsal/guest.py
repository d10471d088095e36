"""A pretend guest: it scans the code, gives a name and takes a seat, as the play page does."""

import html
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http.cookies import SimpleCookie
from itertools import count
from typing import ClassVar

import aiohttp
import orjson
from yarl import URL

from ui.rehearsal.crowd import JOIN_WITHIN_S
from ui.rehearsal.phone import BINARY, TEXT, NoWebSocket, Phone, Readings, TurnedBack, frame
from ui.web.routes.sockets import NO_UPGRADE
from ui.web.stream.compact import AID, MOTION
from ui.web.stream.frames import Json

GAME_PATH = re.compile(r"game/([0-9a-f]+)")
REST_AT = MOTION.size + AID.size
NO_ROOM = "There is no Panoptipong room at that address (status {})."
OVERLOADED = "The proxy answered {}: it cannot reach the node, or has run out of connections."


def _command(name: str, **data: int) -> bytes:
    return frame(TEXT, orjson.dumps({"event": f"pong/{name}", "data": data}))


class GuestPhone(Phone):
    inputs: ClassVar[list[bytes]] = [_command("vote", move=move) for move in (-1, 0, 1)]
    watching = True
    """Whether it keeps `state`. In a crowd, one that does is enough."""

    def __init__(self, readings: Readings) -> None:
        super().__init__(readings)
        self.state: Json = {}
        self.finished_matches = 0

    def opened(self) -> None:
        self.send(_command("join"))

    def leave(self) -> None:
        if not self.closed:
            self.transport.write(_command("leave"))
        super().leave()

    def read(self, opcode: int, payload: bytes) -> None:
        if opcode == BINARY:
            self.got_state()
            if any(payload[MOTION.size : REST_AT]):
                self.acknowledged()
            if self.watching:
                self.state |= orjson.loads(b"{%b}" % payload[REST_AT:])
            return
        if payload.startswith(b'{"event":"pong/diff"'):
            self.got_state()
        if b'"aid":' in payload[-18:]:
            self.acknowledged()
        if self.watching:
            self._watch(orjson.loads(payload))

    def _watch(self, message: Json) -> None:
        event, data = message["event"], message["data"]
        if event in ("pong/state", "pong/diff"):
            self.state |= data
            if self.state["you"]["team"]:
                self.settle()
        elif event == "pong/point":
            self.finished_matches += bool(data["winner"])
        elif event == "pong/error":
            self.settle(TurnedBack(data["message"]))


class Entrance:
    """The room behind a QR code's address."""

    def __init__(
        self, session: aiohttp.ClientSession, url: URL, tls: ssl.SSLContext | None, compact: bool
    ) -> None:
        self._session = session
        self._url = url
        self._tls = tls
        self._compact = compact
        self._root = url.with_path(GAME_PATH.split(url.path)[0].rstrip("/") + "/")
        self._game = found[1] if (found := GAME_PATH.search(url.path)) else ""
        self._cookies = ""
        self._numbers = count(1)
        self.watcher: GuestPhone | None = None
        """The first phone to be seated."""

    @staticmethod
    @asynccontextmanager
    async def scan(url: str, *, compact: bool = True) -> AsyncIterator["Entrance"]:
        address = URL(url)
        tls = ssl.create_default_context() if address.scheme == "https" else None
        connector = aiohttp.TCPConnector(ssl=tls or True)
        jar, patience = aiohttp.DummyCookieJar(), aiohttp.ClientTimeout(JOIN_WITHIN_S)
        async with aiohttp.ClientSession(connector=connector, cookie_jar=jar, timeout=patience) as session:
            entrance = Entrance(session, address, tls, compact)
            entrance._cookies = await entrance._cookies_from("GET", entrance._root.with_query(address.query))
            yield entrance

    async def seat(self, readings: Readings) -> GuestPhone:
        form = {"name": f"Rehearsal {next(self._numbers)}"}
        cookies = f"{self._cookies}; {await self._cookies_from('POST', self._root / 'login', form)}"
        self._game = self._game or await self._first_game(cookies)
        game = self._root / "game" / self._game
        phone = GuestPhone(readings)
        try:
            await phone.connect((game / "ws").with_query("compact=1" * self._compact), cookies, self._tls)
        except NoWebSocket as failure:
            raise await self._why(failure, game, cookies) from None
        self.watcher = self.watcher or phone
        phone.watching = phone is self.watcher
        return phone

    async def _cookies_from(self, method: str, url: URL, form: Json | None = None) -> str:
        headers = {"Cookie": self._cookies}
        async with self._session.request(
            method, url, data=form, headers=headers, allow_redirects=False
        ) as response:
            if not response.cookies or response.status != 303:
                raise await _refusal(response)
            return _header(response.cookies)

    async def _first_game(self, cookies: str) -> str:
        """The lobby sends guests on to the game in the QR code, or lists the host's first."""
        lobby = self._root.with_query(self._url.without_query_params("room", "moderator").query)
        async with self._session.get(lobby, headers={"Cookie": cookies}) as response:
            if found := GAME_PATH.search(f"{response.url} {await response.text(errors='replace')}"):
                return found[1]
            raise await _refusal(response)

    async def _why(self, failure: NoWebSocket, game: URL, cookies: str) -> TurnedBack:
        """Asks as a page would that has fallen back to polling."""
        if failure.status >= 500:
            return TurnedBack(OVERLOADED.format(failure.status))
        async with self._session.post(game / "resume", headers={"Cookie": cookies}) as response:
            return TurnedBack(NO_UPGRADE) if response.ok else await _refusal(response)


def _header(cookies: SimpleCookie) -> str:
    return "; ".join(f"{name}={cookie.coded_value}" for name, cookie in cookies.items())


async def _refusal(response: aiohttp.ClientResponse) -> TurnedBack:
    text = await response.text(errors="replace")
    if said := re.search(r'"message":"([^"]+)"|role="alert">([^<]+)<', text):
        return TurnedBack("".join(filter(str.isprintable, html.unescape(said[1] or said[2])))[:300])
    return TurnedBack((OVERLOADED if response.status >= 500 else NO_ROOM).format(response.status))
