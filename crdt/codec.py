"""Strict CBOR, hashing, and the checks that turn decoded values into typed ones."""

import hashlib
import unicodedata
from typing import Any, NoReturn

import cbor2

HASH_BYTES = 20  # Kademlia's key size, so that any hash is a place in the DHT.
MAX_INT = 2**63 - 1  # SQLite's largest.
MAX_DEPTH = 8


class Invalid(Exception):
    """Input that can never become acceptable. The reason is a fixed phrase, so it can be counted."""


def _refuse_tag(*_: object) -> NoReturn:
    raise Invalid("bad encoding")


class _NoTags(dict[int, Any]):
    """Answers for every tag, so that cbor2 never builds a regex, a date or a huge integer."""

    def __missing__(self, tag: int) -> Any:
        return _refuse_tag


_NO_TAGS = _NoTags()


def encode(value: object) -> bytes:
    return cbor2.dumps(value, canonical=True)


def decode(data: bytes) -> Any:
    """The value whose one canonical encoding is `data`."""
    value, canonical = first_item(data)
    if canonical != data:
        raise Invalid("bad encoding")
    return value


def first_item(data: bytes) -> tuple[Any, bytes]:
    """The value with which `data` begins, and its canonical encoding."""
    value = decode_loosely(data)
    try:
        return value, encode(value)
    except cbor2.CBORError as error:
        raise Invalid("bad encoding") from error


def decode_loosely(data: bytes) -> Any:
    """The value with which `data` begins, for bytes that are neither signed nor hashed."""
    try:
        return cbor2.loads(
            data,
            semantic_decoders=_NO_TAGS,
            max_depth=MAX_DEPTH,
            allow_indefinite=False,
            allow_duplicate_keys=False,
            strict_hashable_types=True,
            value_sharing=False,
        )
    except cbor2.CBORError as error:
        raise Invalid("bad encoding") from error


def digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=HASH_BYTES).digest()


def integer(value: object, what: str, low: int = 0, high: int = MAX_INT) -> int:
    # Not isinstance: True equals 1 but encodes differently.
    if type(value) is not int or not low <= value <= high:
        raise Invalid(f"bad {what}")
    return value


def blob(value: object, what: str, size: int = HASH_BYTES) -> bytes:
    if type(value) is not bytes or len(value) != size:
        raise Invalid(f"bad {what}")
    return value


def array(value: object, what: str, least: int, most: int | None = None) -> list[Any]:
    if type(value) is not list or not least <= len(value) <= (least if most is None else most):
        raise Invalid(f"bad {what}")
    return value


def is_printable(character: str) -> bool:
    """False for what could drive a terminal, break a line or reorder the text around it."""
    return unicodedata.category(character) not in ("Cc", "Cs", "Zl", "Zp") and not (
        "\u202a" <= character <= "\u202e" or "\u2066" <= character <= "\u2069"
    )


def text(value: object, what: str, max_bytes: int) -> str:
    if (
        type(value) is not str
        or len(value) > max_bytes
        or not (value.isprintable() or all(map(is_printable, value)))
        or len(value.encode()) > max_bytes
    ):
        raise Invalid(f"bad {what}")
    return value
