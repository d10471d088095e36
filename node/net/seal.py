"""The cryptography of a link.

A hello, sealed with the network's secret, offers a session id. The answer offers another, and both ids
go into a pair of keys that only those two identities can derive. So outsiders get no reply, no peer can
speak as another, and a recording is useless: a replayed hello earns one answer of the same size, and a
replayed datagram fails its counter or names a session that is gone.
"""

import hmac
import struct
from hashlib import blake2b
from random import Random
from typing import NamedTuple

from cachetools import FIFOCache
from nacl.bindings import (
    crypto_scalarmult,
    crypto_secretbox_easy,
    crypto_secretbox_open,
    crypto_sign_ed25519_pk_to_curve25519,
)
from nacl.exceptions import CryptoError
from nacl.signing import SigningKey

from crdt.entry import KEY_BYTES
from node.net.address import BOOT_BYTES, PEER_BYTES

WIRE_FORMAT = 2
ID_BYTES = 8
NONCE_BYTES = 24
MAC_BYTES = 16
HEADER_BYTES = ID_BYTES + 8
OVERHEAD_BYTES = HEADER_BYTES + MAC_BYTES
CREDENTIALS_BYTES = 48
REPLAY_WINDOW = 1024
PROBE_COUNTS = 2**16
LOSS_WEIGHT = 1 / 64
_PADDING = bytes(NONCE_BYTES - 8)
_HELLO = struct.Struct(f"B?{PEER_BYTES}s{ID_BYTES}s{ID_BYTES}s{MAC_BYTES}s{CREDENTIALS_BYTES}s")
HELLO_BYTES = NONCE_BYTES + MAC_BYTES + _HELLO.size
SHORTEST_HELLO_BYTES = HELLO_BYTES - CREDENTIALS_BYTES
"""That of format 1. Every format reads one of this size, so a hello that only names the format has it."""


class Hello(NamedTuple):
    """Every wire format starts with the first two fields, so that a mismatch can be reported."""

    format: int
    is_answer: bool
    peer: bytes = b""
    session: bytes = b""
    answers: bytes = b""
    proof: bytes = b""
    credentials: bytes = b""
    """Why its sender should be let in; node/admission reads them."""


class Session:
    __slots__ = (
        *("_highest", "_probes_heard_of", "_probes_sent", "_receive_key", "_received", "_send_key", "_sent"),
        *("id", "loss", "remote_id"),
    )

    def __init__(self, own_id: bytes, remote_id: bytes, send_key: bytes, receive_key: bytes) -> None:
        self.id = own_id
        self.remote_id = remote_id
        self._send_key = send_key
        self._receive_key = receive_key
        self._sent = self._highest = self._probes_sent = self._probes_heard_of = 0
        self._received = 1  # Bit n: the datagram n before the highest has arrived.
        self.loss = 0.0
        """A moving average of the share of datagrams that did not arrive."""

    @property
    def proof(self) -> bytes:
        return blake2b(b"proof", key=self._send_key, digest_size=MAC_BYTES).digest()

    def accepts(self, proof: bytes) -> bool:
        return hmac.compare_digest(
            proof, blake2b(b"proof", key=self._receive_key, digest_size=MAC_BYTES).digest()
        )

    def is_newest(self, datagram: bytes) -> bool:
        """Of a datagram just opened: whether none that was sent after it has arrived."""
        return int.from_bytes(datagram[ID_BYTES:HEADER_BYTES]) // PROBE_COUNTS == self._highest

    def seal(self, message: bytes, probe: bool = False) -> bytes:
        """A probe tries another route. Most lead nowhere, so the peer is told not to count them as lost."""
        self._sent += 1
        counter = (self._sent * PROBE_COUNTS + self._probes_sent % PROBE_COUNTS).to_bytes(8)
        self._probes_sent += probe
        return self.remote_id + counter + crypto_secretbox_easy(message, counter + _PADDING, self._send_key)

    def open(self, datagram: bytes) -> bytes | None:
        """The message, unless the datagram is forged or has been seen before."""
        counter = datagram[ID_BYTES:HEADER_BYTES]
        number, probes = divmod(int.from_bytes(counter), PROBE_COUNTS)
        ahead = number - self._highest
        if ahead <= 0 and (ahead <= -REPLAY_WINDOW or self._received >> -ahead & 1):
            return None
        try:
            message = crypto_secretbox_open(datagram[HEADER_BYTES:], counter + _PADDING, self._receive_key)
        except CryptoError:
            return None
        if ahead > 0:
            if skipped := ahead - 1:
                self._received <<= min(skipped, REPLAY_WINDOW)
                lost = max(skipped - (probes - self._probes_heard_of) % PROBE_COUNTS, 0)
                self.loss += (1 - self.loss) * min(lost, 8) * LOSS_WEIGHT
            self._highest, self._probes_heard_of = number, probes
            self._received = (self._received << 1 | 1) & _WINDOW_MASK
            self.loss *= 1 - LOSS_WEIGHT
        else:
            self._received |= 1 << -ahead
            self.loss = max(self.loss - LOSS_WEIGHT, 0.0)
        return message


_WINDOW_MASK = (1 << REPLAY_WINDOW) - 1


class Sealer:
    def __init__(self, key: SigningKey, secret: bytes, random: Random) -> None:
        self._random = random
        self._network_key = blake2b(secret, person=b"panoptipong", digest_size=32).digest()
        self._private = bytes(key.to_curve25519_private_key())
        self._shared: FIFOCache[bytes, bytes] = FIFOCache(1024)
        self.peer = bytes(key.verify_key) + random.randbytes(BOOT_BYTES)

    def new_id(self) -> bytes:
        return self._random.randbytes(ID_BYTES)

    def seal_hello(self, hello: Hello) -> bytes:
        nonce, plain = self._random.randbytes(NONCE_BYTES), _HELLO.pack(*hello)
        plain = plain if hello.peer else plain[:-CREDENTIALS_BYTES]
        return nonce + crypto_secretbox_easy(plain, nonce, self._network_key)

    def open_hello(self, datagram: bytes) -> Hello | None:
        if len(datagram) < SHORTEST_HELLO_BYTES:
            return None
        try:
            plain = crypto_secretbox_open(datagram[NONCE_BYTES:], datagram[:NONCE_BYTES], self._network_key)
        except CryptoError:
            return None
        if plain[0] != WIRE_FORMAT:
            return Hello(plain[0], bool(plain[1]))
        return Hello(*_HELLO.unpack(plain)) if len(plain) == _HELLO.size else None

    def session(self, own_id: bytes, hello: Hello) -> Session | None:
        """None if the hello's key is no usable point on the curve."""
        agent = hello.peer[:KEY_BYTES]
        if (shared := self._shared.get(agent)) is None:
            try:
                shared = crypto_scalarmult(self._private, crypto_sign_ed25519_pk_to_curve25519(agent))
            except CryptoError:
                return None
            self._shared[agent] = shared
        ours, theirs = self.peer + own_id, hello.peer + hello.session
        send, receive = (
            blake2b(shared + pair, key=self._network_key, digest_size=32).digest()
            for pair in (ours + theirs, theirs + ours)
        )
        return Session(own_id, hello.session, send, receive)
