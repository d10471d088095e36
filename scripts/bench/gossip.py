"""The systems that carry signed votes between processes. Each signs with PyNaCl, and checks on arrival."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cbor2
from nacl.signing import SigningKey, VerifyKey

from crdt.entry import Anchor, Entry
from crdt.pong.rules import LIVE, UNIT
from node.api.node import NodeApi
from node.invite import Invite
from node.launch import Options, launch
from node.storage.folder import DataFolder
from node.tasks import Tasks
from ui.web.server.site import serve

LOOPBACK = "127.0.0.1"
PAYLOAD_BYTES = 150
# A turn for every vote, a return about once a second, and no miss, since a serve would pause the voters.
RULES = replace(LIVE, turn_ms=1, v_ball=UNIT // 50, paddle_height=LIVE.height)


@dataclass
class Member:
    """One process's side of a run."""

    index: int
    count: int
    folder: Path
    rendezvous: Callable[[Any], Awaitable[list[Any]]]
    """Gives one value and gets every member's."""
    signed: dict[bytes, float] = field(default_factory=dict)
    arrived: dict[bytes, float] = field(default_factory=dict)


Send = Callable[[], Awaitable[object]]
System = Callable[[Member], AbstractAsyncContextManager[Send | str]]
"""Gives the way to vote: a function, or the address of an HTTP API."""


@asynccontextmanager
async def _node(member: Member) -> AsyncIterator[NodeApi]:
    options = Options(DataFolder(member.folder), listen=(LOOPBACK, 0))
    if member.index:
        options = replace(options, invite=Invite.parse((await member.rendezvous(None))[0]))
    async with launch(options if member.index else replace(options, rules=RULES)) as node:
        api = NodeApi(node)
        if not member.index:
            await member.rendezvous(api.invites.to(node.current.id))
        await api.current.call("voting", "register", {})
        while len(node.current.peers.alive()) < member.count - 1:
            await asyncio.sleep(0.05)
        commit, take_in = node.signer.commit, node.replica.on_entry

        def timed_commit(anchor: Anchor, type: str, body: object, at: int | None = None) -> Entry:
            started = time.monotonic()
            entry = commit(anchor, type, body, at)
            if type == "vote":
                member.signed[entry.id] = started
            return entry

        def timed_take_in(entry: Entry) -> None:
            take_in(entry)
            member.arrived[entry.id] = time.monotonic()

        vars(node.signer)["commit"], node.replica.on_entry = timed_commit, timed_take_in
        yield api


@asynccontextmanager
async def panoptipong(member: Member) -> AsyncIterator[Send]:
    async with _node(member) as node:
        yield lambda: node.current.call("voting", "vote", {"move": len(member.signed) % 3 - 1})


@asynccontextmanager
async def panoptipong_http(member: Member) -> AsyncIterator[str]:
    async with _node(member) as node:
        site = await serve(node, socket.create_server((LOOPBACK, 0)))
        yield site.url
        await site.close()


class Signer:
    def __init__(self, member: Member) -> None:
        self._member = member
        self._key = SigningKey.generate()
        self._own = bytes(self._key.verify_key)

    def sign(self) -> bytes:
        started = time.monotonic()
        signed = self._own + self._key.sign(len(self._member.signed).to_bytes(PAYLOAD_BYTES))
        self._member.signed[signed[32:52]] = started
        return signed

    def check(self, signed: bytes) -> None:
        if not signed.startswith(self._own) and signed[32:52] not in self._member.arrived:
            VerifyKey(signed[:32]).verify(signed[32:])
            self._member.arrived[signed[32:52]] = time.monotonic()


@asynccontextmanager
async def opendht(member: Member) -> AsyncIterator[Send]:
    import opendht as dht

    signer, key, config, runner = Signer(member), dht.InfoHash.get("votes"), dht.DhtConfig(), dht.DhtRunner()
    config.setPeerDiscovery(False, False)
    config.setRateLimit(-1, -1)
    runner.run(port=0, ipv4=LOOPBACK, ipv6="::1", config=config)
    for port in await member.rendezvous(runner.getBound().getPort()):
        runner.bootstrap(LOOPBACK, str(port))
    await asyncio.sleep(1)

    def heard(value: Any, expired: bool) -> bool:
        signer.check(bytes(value.data))
        return True

    async def put() -> None:
        runner.put(key, dht.Value(signer.sign()), lambda *_: None)

    runner.listen(key, heard)
    yield put


@asynccontextmanager
async def kademlia(member: Member) -> AsyncIterator[Send]:
    """The package as it comes: get the list, append, set it, and poll for the others'."""
    from kademlia.network import Server

    signer, server, tasks = Signer(member), Server(), Tasks()
    await server.listen(0, LOOPBACK)
    await server.bootstrap(await member.rendezvous(server.transport.get_extra_info("sockname")))

    async def read() -> list[bytes]:
        votes: list[bytes] = cbor2.loads(await server.get("votes") or b"\x80")
        for signed in votes:
            signer.check(signed)
        return votes

    async def append() -> None:
        signed = signer.sign()
        await server.set("votes", cbor2.dumps([*(await read())[-30:], signed]))  # More would not fit a value.

    async def poll() -> None:
        while True:
            await read()
            await asyncio.sleep(0.02)

    tasks.spawn(poll())
    yield append


@asynccontextmanager
async def bare_udp(member: Member) -> AsyncIterator[Send]:
    """The floor: no sealing, storage, validation, reduction or repair."""
    signer = Signer(member)

    class Protocol(asyncio.DatagramProtocol):
        def datagram_received(self, data: bytes, _: object) -> None:
            signer.check(data)

    transport, _ = await asyncio.get_running_loop().create_datagram_endpoint(Protocol, (LOOPBACK, 0))
    addresses = await member.rendezvous(transport.get_extra_info("sockname"))
    del addresses[member.index]

    async def send() -> None:
        signed = signer.sign()
        for address in addresses:
            transport.sendto(signed, address)

    yield send


SYSTEMS: dict[str, System] = {
    "Panoptipong": panoptipong,
    "Panoptipong over HTTP": panoptipong_http,
    "OpenDHT": opendht,
    "kademlia": kademlia,
    "bare UDP": bare_udp,
}
