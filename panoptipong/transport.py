"""HTTP and the WebSocket to a node's owner's listener, both of which outlast a restart of the node."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import aiohttp
import orjson

from panoptipong.errors import NodeError, Refused

Json = dict[str, Any]
PATIENCE_S = 30.0
"""How long a node may be out of reach before it counts as gone."""
RETRY_S = 0.1
HEARTBEAT_S = 10.0


class Http:
    def __init__(self, origin: str, token: str | None, ended: Callable[[], NodeError | None]) -> None:
        """`ended` tells if the node is known to be gone for good."""
        self.origin = origin
        self.patient = False
        """Whether to wait for a node that does not answer, as is right once it has answered."""
        self._ended = ended
        self.session = aiohttp.ClientSession(
            origin,
            headers={"Authorization": f"Bearer {token}"} if token else None,
            timeout=aiohttp.ClientTimeout(connect=PATIENCE_S),
        )

    async def request(self, path: str, body: Json | None = None, **query: str | int) -> Any:
        """A GET, or with a body a POST. That is never sent twice, since the first may have been done."""
        data = None if body is None else orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
        since = asyncio.get_running_loop().time()
        while True:
            if self.session.closed:
                raise NodeError("This connection is closed; use the node inside its `async with` block.")
            try:
                method = "GET" if body is None else "POST"
                async with self.session.request(method, path, data=data, params=query) as response:
                    return self._answer(response.status, await response.read())
            except (aiohttp.ClientError, TimeoutError) as error:
                if body is not None and not isinstance(error, aiohttp.ClientConnectorError):
                    lost = NodeError(f"The connection broke during {path}, which may or may not be done.")
                    raise self._ended() or lost from None
                await self.pause_or_give_up(since)

    async def pause_or_give_up(self, since: float) -> None:
        if error := self._ended():
            raise error from None
        if not self.patient or asyncio.get_running_loop().time() - since > PATIENCE_S:
            raise NodeError(f"No node answers at {self.origin}.") from None
        await asyncio.sleep(RETRY_S)

    def _answer(self, status: int, body: bytes) -> Any:
        with suppress(ValueError, KeyError, TypeError):
            answer = orjson.loads(body)
            if status == 200:
                return answer
            raise Refused(answer["error"], answer["message"])
        raise NodeError(f"{self.origin} answered {status}, and not as a node does.")


class Socket:
    """Sums the diffs, keeps the lock, reconnects, and follows the room to another game."""

    def __init__(self, http: Http, game: str, on_event: Callable[[Json], None]) -> None:
        self._http, self._on_event = http, on_event
        self.game = game
        self.state: Json = {}
        self.greetings = 0
        self._socket: aiohttp.ClientWebSocketResponse[bool] | None = None
        self._seq: int | None = None
        self._lock = asyncio.Lock()
        self._answers: deque[asyncio.Future[Json | None]] = deque()
        self._changed = asyncio.Event()
        self.running = asyncio.create_task(self._run())
        self.running.add_done_callback(lambda _: self._changed.set())

    @property
    def busy(self) -> bool:
        return self._lock.locked()

    async def until(self, condition: Callable[[], object]) -> None:
        """Look again after each frame. Raises whatever ended the socket."""
        while not condition():
            if self.running.done():
                self.raise_ending()
            self._changed.clear()
            await self._changed.wait()

    def raise_ending(self) -> None:
        if self.running.cancelled():
            raise NodeError("This connection is closed; use the node inside its `async with` block.")
        self.running.result()

    async def command(self, event: str, data: Json) -> None:
        """Send a locking command that does no harm twice, until it is acknowledged. Raises Refused."""
        text, answer = orjson.dumps({"event": event, "data": data}), None
        async with self._lock:
            while answer is None:
                await self.until(lambda: self._socket)
                assert self._socket
                # Answers come in order, so one whose caller was cancelled is not taken for the next's.
                self._answers.append(answered := asyncio.get_running_loop().create_future())
                with suppress(ConnectionError):  # The reader notices too, and ends the wait.
                    await self._socket.send_frame(text, aiohttp.WSMsgType.TEXT)
                answer = await answered
        if answer["event"] == "pong/error":
            raise Refused(answer["data"]["error"], answer["data"]["message"])

    async def _run(self) -> None:
        loop = asyncio.get_running_loop()
        heard = loop.time()
        while True:
            game, greetings = self.game, self.greetings
            query = {} if self._seq is None else {"seq": self._seq}
            try:
                async with self._http.session.ws_connect(
                    f"/game/{game}/ws", params=query, heartbeat=HEARTBEAT_S
                ) as socket:
                    await self._read(socket)
            except aiohttp.WSServerHandshakeError:
                await self._http.request(f"/game/{game}/state")  # Says why, which a handshake does not.
            except (aiohttp.ClientError, TimeoutError):
                pass
            if self.greetings != greetings:
                heard = loop.time()
            await self._http.pause_or_give_up(heard)

    async def _read(self, socket: "aiohttp.ClientWebSocketResponse[bool]") -> None:
        try:
            async for message in socket:
                if message.type is aiohttp.WSMsgType.TEXT:
                    self._take(orjson.loads(message.data), socket)
                    self._changed.set()
                    if (moved := self.state.get("party", {}).get("movedTo")) and moved != self.game:
                        self.game, self._seq = moved, None
                        return
        finally:
            self._socket = None
            while self._answers:
                self._give(None)

    def _take(self, frame: Json, socket: "aiohttp.ClientWebSocketResponse[bool]") -> None:
        name, data = frame["event"], frame["data"]
        if name == "pong/state":
            self.state, self._socket = data, socket
            self.greetings += 1
        elif name == "pong/diff":
            self.state |= data
        elif name == "pong/error" and data["error"] == "TurnedAway":
            raise Refused(data["error"], data["message"])
        elif name != "pong/resume" and "aid" not in frame:
            self._on_event({"event": name, "data": data})
        self._seq = frame.get("seq", self._seq)
        if "aid" in frame:
            self._give(frame)

    def _give(self, answer: Json | None) -> None:
        if not (answered := self._answers.popleft()).done():
            answered.set_result(answer)
