import asyncio
from random import Random

from nacl.signing import SigningKey

from node.clock import Clock
from node.net.link import Message
from node.net.paths import Paths
from node.net.rpc import Rpc
from node.net.seal import Sealer
from node.net.wire import Wire
from node.sim.network import Network, SimSocket
from node.tasks import Tasks

SECRET = bytes(16)


class Tap(Network):
    """A network that remembers every datagram sent, as (source, target, bytes)."""

    def __init__(self, latency_ms=5):
        super().__init__(Random(0), latency_ms)
        self.sent = []

    def send(self, source, target, datagram):
        self.sent.append((source, target, datagram))
        super().send(source, target, datagram)

    def to(self, end):
        return [datagram for _, target, datagram in self.sent if target == end.address]


class End:
    """The link layer alone. It notes each ENTRIES message, and answers GET with as many bytes as asked."""

    def __init__(self, network, number, secret=SECRET, key=None):
        self.address = f"11.0.{number >> 8}.{number & 255}", 47470
        self.sealer = Sealer(key or SigningKey(number.to_bytes(32)), secret, Random(number))
        self.wire = Wire(self.sealer)
        self.rpc = Rpc(self.wire)
        self.paths = Paths(self.rpc, Clock(lambda: 0), Random(number), Tasks())
        self.socket = SimSocket(network, self.address, self.wire)
        self.heard = []
        self.rpc.handlers[Message.ENTRIES] = lambda link, args: self.heard.append((link.peer, *args))
        self.rpc.handlers[Message.GET] = lambda link, args: bytes(args[0])

    async def call(self, other):
        link = await self.wire.dial([other.address])
        assert await self.paths.ping(link)
        return link


def ends(count):
    network = Tap()
    return network, *(End(network, number) for number in range(1, count + 1))


async def delivered():
    await asyncio.sleep(0.1)
