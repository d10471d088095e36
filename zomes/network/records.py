"""What stewards sign. A record is no entry: it may list thousands of keys, and counts whole or not at all."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from nacl.bindings import crypto_sign_open
from nacl.exceptions import BadSignatureError
from nacl.signing import SigningKey

from crdt.codec import HASH_BYTES, Invalid, array, blob, decode, digest, encode
from crdt.entry import KEY_BYTES, SIGNATURE_BYTES

NAMING, CHANGE = "steward", "change"
"""A record starts with one of these where an entry has a number, so neither can pass for the other."""
MAX_KEYS = 65_536
MAX_PARENTS = 64
MAX_RECORD_BYTES = MAX_KEYS * KEY_BYTES + 4096


@dataclass(frozen=True)
class Record:
    id: bytes
    author: bytes
    raw: bytes = field(repr=False)
    """The signature, then the signed bytes."""


@dataclass(frozen=True)
class Naming(Record):
    steward: bytes


@dataclass(frozen=True)
class Change(Record):
    """A new password for invites, with the keys that are out and those that stay in without it."""

    parents: frozenset[bytes]
    """The newest changes that its author held."""
    password_hash: bytes
    removed: frozenset[bytes]
    kept: frozenset[bytes]
    undoes: bool
    """Whether every change by the stewards that it removes is void, and not only those it had not seen."""


def password_hash(password: bytes) -> bytes:
    return digest(b"password" + password)


def sign_naming(key: SigningKey, network: bytes, steward: bytes) -> Record:
    return _sign(key, network, NAMING, [steward])


def sign_change(
    key: SigningKey,
    network: bytes,
    parents: Iterable[bytes],
    password: bytes,
    removed: Iterable[bytes],
    kept: Iterable[bytes],
    undoes: bool = False,
) -> Record:
    packed_parents, *keys = (b"".join(sorted(items)) for items in (parents, removed, kept))
    return _sign(key, network, CHANGE, [packed_parents, password_hash(password), *keys, undoes])


def read_record(raw: bytes, network: bytes) -> Record:
    """Raises Invalid unless it is well formed, signed, and of this network."""
    if len(raw) > MAX_RECORD_BYTES:
        raise Invalid("bad size")
    kind, its_network, author, body = array(decode(raw[SIGNATURE_BYTES:]), "record", 4)
    if its_network != network:
        raise Invalid("of another network")
    try:
        crypto_sign_open(raw, blob(author, "author", KEY_BYTES))
    except BadSignatureError as error:
        raise Invalid("bad signature") from error
    common = digest(raw[SIGNATURE_BYTES:]), author, raw
    if kind == NAMING:
        return Naming(*common, blob(array(body, "record", 1)[0], "record", KEY_BYTES))
    parents, hashed, removed, kept, undoes = array(body, "record", 5)
    if kind != CHANGE or type(undoes) is not bool:
        raise Invalid("bad record")
    return Change(
        *common,
        _unpack(parents, HASH_BYTES, MAX_PARENTS),
        blob(hashed, "record"),
        _unpack(removed, KEY_BYTES, MAX_KEYS),
        _unpack(kept, KEY_BYTES, MAX_KEYS),
        undoes,
    )


def _sign(key: SigningKey, network: bytes, kind: str, body: list[object]) -> Record:
    return read_record(bytes(key.sign(encode([kind, network, bytes(key.verify_key), body]))), network)


def _unpack(value: object, size: int, most: int) -> frozenset[bytes]:
    if type(value) is not bytes or len(value) % size or len(value) > size * most:
        raise Invalid("bad record")
    return frozenset(value[start : start + size] for start in range(0, len(value), size))
