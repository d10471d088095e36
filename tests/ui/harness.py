"""Real nodes in the test's own event loop, on loopback, and clients that speak to them as pages do."""

import asyncio
import json
import socket
from contextlib import AsyncExitStack
from dataclasses import replace
from urllib.parse import urlsplit

import aiohttp

from crdt.pong.rules import rules_from_settings
from node.api.node import NodeApi
from node.invite import Invite
from node.launch import Options, launch
from node.net.sockets import bind
from node.storage.folder import DataFolder
from ui.web.server.site import serve

LOOPBACK = "127.0.0.1"
PATIENCE_S = 30
STILL = {"v_ball": 0.0001}
"""Rules under which no rally ends."""
BRISK = {"v_ball": 6, "paddle_height": 1}
"""Rules under which the first approach is nearly always a point."""


async def until(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not (value := condition()):
            await asyncio.sleep(0.01)
    return value


class Venue:
    def __init__(self, folder):
        self.folder = folder
        self.stack = AsyncExitStack()
        self.hosts = 0

    async def host(self, rules=STILL, *, invite=None, fills=False, crowd_url=None, wait=True):
        self.hosts += 1
        options = Options(
            DataFolder(self.folder / f"node{self.hosts}"),
            invite=invite and Invite.parse(invite),
            listen=(LOOPBACK, 0),
            rules=None if invite else rules_from_settings(rules),
            fills=fills,
        )
        host = Host(self, options, crowd_url)
        self.stack.push_async_callback(host.stop)
        await host.start(wait)
        return host

    async def session(self, **options):
        jar = aiohttp.CookieJar(unsafe=True)
        return await self.stack.enter_async_context(aiohttp.ClientSession(cookie_jar=jar, **options))


class Host:
    def __init__(self, venue, options, crowd_url):
        self.venue = venue
        self.options = options
        self.public_url = crowd_url
        self.ports = 0, 0
        self.running = AsyncExitStack()

    async def start(self, wait=True):
        listeners = [bind(socket.SOCK_STREAM, (LOOPBACK, port), None, "") for port in self.ports]
        self.ports = [listener.getsockname()[1] for listener in listeners]
        self.node = await self.running.enter_async_context(launch(self.options))
        self.api = NodeApi(self.node, self.options.folder.path)
        self.options = replace(self.options, listen=Invite.parse(self.invite).addresses[0])  # For a restart.
        self.site = await serve(self.api, *listeners, self.public_url)
        self.running.push_async_callback(self.site.close)
        self.url, self.crowd = self.site.url, f"http://{LOOPBACK}:{self.ports[1]}"
        self.http = await self.venue.session()
        if wait:
            await until(lambda: self.api.current.ready)

    async def stop(self):
        await self.running.aclose()

    @property
    def game(self):
        return self.node.current.id.hex()

    @property
    def invite(self):
        return self.api.invites.to(self.node.current.id)

    @property
    def seats(self):
        return self.node.current.seats

    @property
    def channel(self):
        return self.site.app.channel(self.api.current)

    @property
    def guest_url(self):
        """The QR code's address, without any tunnel."""
        return f"{self.crowd}/?{urlsplit(self.site.crowd_url).query}"

    def seat(self, name):
        return next(
            (
                person
                for person in self.seats.people()
                if (person.name, person.agent) == (name, self.node.agent)
            ),
            None,
        )

    def move(self, name):
        """What a seat is voting for; None if it is silent."""
        person = self.seat(name)
        return None if person.idle else self.seats.teams[person.team].seats[person.id].held

    async def post(self, path, status=200, **arguments):
        async with self.http.post(self.url + path, json=arguments) as response:
            assert response.status == status, await response.text()
            return await response.json()

    async def act(self, action, status=200, **arguments):
        return await self.post(f"/game/{self.game}/host/{action}", status, **arguments)

    async def visitor(self, **options):
        """A browser that has scanned the code."""
        session = await self.venue.session(**options)
        async with session.get(self.guest_url) as response:
            assert response.status == 200
        return session

    async def guest(self, name, *, join=True):
        session = await self.visitor()
        async with session.post(f"{self.crowd}/login", data={"name": name}) as response:
            assert response.status == 200
        client = await Client(session, f"{self.crowd}/game/{self.game}").connect()
        if join:
            await client.join()
        return client

    async def owner(self, query=""):
        return await Client(self.http, f"{self.url}/game/{self.game}").connect(query)


class Client:
    """One socket. `state` is the sum of what it was sent."""

    def __init__(self, session, base):
        self.session = session
        self.base = base
        self.frames = []
        self.state = {}
        self.largest = 0

    async def connect(self, query=""):
        self.socket = await self.session.ws_connect(f"{self.base}/ws{query}")
        self.reading = asyncio.create_task(self._read())
        await until(lambda: self.frames or self.reading.done())
        return self

    async def again(self, query=""):
        """Another socket with the same cookies."""
        return await Client(self.session, self.base).connect(query)

    async def _read(self):
        async for message in self.socket:
            if message.type is aiohttp.WSMsgType.TEXT:
                self.largest = max(self.largest, len(message.data.encode()))
                frame = json.loads(message.data)
                if frame["event"] in ("pong/state", "pong/diff"):
                    self.state |= frame["data"]
                self.frames.append(frame)

    @property
    def team(self):
        return self.state["you"]["team"]

    def events(self, name):
        return [frame["data"] for frame in self.frames if frame["event"] == f"pong/{name}"]

    async def event(self, name):
        return (await until(lambda: self.events(name)))[-1]

    async def tell(self, event, **data):
        await self.socket.send_json({"event": f"pong/{event}", "data": data})

    async def command(self, event, id=None, **data):
        """Sends a locking command, and gives the frame that answers it."""
        start = len(self.frames)
        await self.socket.send_json({"event": f"pong/{event}", "data": data, "id": id})
        return await until(lambda: next((frame for frame in self.frames[start:] if "aid" in frame), None))

    async def join(self):
        await self.command("join")
        await until(lambda: self.team)

    async def drain(self):
        """Returns once the node has answered everything sent so far."""
        answered = len(self.events("pong"))
        await self.tell("ping")
        await until(lambda: len(self.events("pong")) > answered)

    async def closed(self):
        await until(self.reading.done)
