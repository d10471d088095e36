"""Someone without the secret, who can read and send datagrams. A fault's nodes are the targets."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from random import Random

from nacl.signing import SigningKey

from node.net.address import Address
from node.net.seal import HELLO_BYTES, WIRE_FORMAT, Hello, Sealer
from node.sim.cluster import Machine
from node.sim.faults.kind import FaultKind, keep_doing
from node.sim.network import SimSocket
from node.sim.run import Run

EVERY_S = 0.02
RECORDED = 2000


class Outsider(asyncio.DatagramProtocol):
    def __init__(self, run: Run) -> None:
        self._run = run
        self.socket = SimSocket(run.cluster.network, run.cluster.new_address(), self)
        self.recording: deque[tuple[Address, bytes]] = deque(maxlen=RECORDED)
        self.allowed_bytes = 0
        """A replayed hello may earn one answer of its own size."""

    def datagram_received(self, data: bytes, addr: Address) -> None:
        self.allowed_bytes -= len(data)
        if self.allowed_bytes < 0:
            self._run.broke("outsiders", f"{addr[0]} answered someone without the secret")

    @contextmanager
    def listening(self, targets: list[Machine]) -> Iterator[None]:
        agents = {target.address: bytes(target.key.verify_key) for target in targets}

        def record(source: Address, target: Address, datagram: bytes) -> None:
            """Only what arrives. One that was lost is still fresh, and its replay is a late delivery."""
            if target in agents and datagram and source != self.socket.address:
                self.recording.append((target, datagram))
            if source in agents and agents[source] in datagram:
                self._run.broke("outsiders", f"{source[0]} sent its key or an entry unsealed")

        taps = self._run.cluster.network.taps
        taps.append(record)
        with closing(self.socket):
            try:
                yield
            finally:
                taps.remove(record)


def _damaged(datagram: bytes, random: Random) -> bytes:
    at = random.randrange(len(datagram))
    return datagram[:at] + random.choice([b"", bytes([datagram[at] ^ 1]) + datagram[at + 1 :]])


async def _forge(run: Run, targets: list[Machine]) -> None:
    """Noise, altered recordings, and hellos sealed with a guessed secret."""
    outsider, random = Outsider(run), run.random
    sealer = Sealer(SigningKey(random.randbytes(32)), random.randbytes(16), random)
    with outsider.listening(targets):
        while True:
            await asyncio.sleep(EVERY_S)
            address = random.choice(targets).address
            outsider.socket.sendto(random.randbytes(random.randrange(1400)), address)
            hello = Hello(WIRE_FORMAT, False, sealer.peer, sealer.new_id())
            outsider.socket.sendto(sealer.seal_hello(hello), address)
            if outsider.recording:
                address, datagram = random.choice(outsider.recording)
                outsider.socket.sendto(_damaged(datagram, random), address)


async def _replay(run: Run, targets: list[Machine]) -> None:
    """Exact recordings, from the outsider's own address."""
    outsider = Outsider(run)
    with outsider.listening(targets):
        while True:
            await asyncio.sleep(EVERY_S)
            if outsider.recording:
                address, datagram = run.random.choice(outsider.recording)
                if len(datagram) == HELLO_BYTES:
                    # A network that repeats datagrams may double the hello, and then each answer.
                    outsider.allowed_bytes += HELLO_BYTES * (4 if run.scenario.duplicate else 1)
                outsider.socket.sendto(datagram, address)


FAULTS = {
    "forge": FaultKind(keep_doing(_forge), harmless=True),
    "replay": FaultKind(keep_doing(_replay), harmless=True),
}
