"""Signed, immutable records. A replica is a grow-only set of them, and merging is union."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from nacl.bindings import crypto_sign_open
from nacl.exceptions import BadSignatureError
from nacl.signing import SigningKey

from crdt.codec import Invalid, array, blob, decode, digest, encode, integer, text

ENTRY_FORMAT = 2
KEY_BYTES = 32
SIGNATURE_BYTES = 64
MAX_ENTRY_BYTES = 1000  # One entry fits a relayed datagram.
MAX_TIME = 2**42 - 1  # Milliseconds since 1970, until the year 2109.
MAX_ERA = 2**32
MAX_ANCHOR_TYPE_BYTES = 64
MAX_ANCHOR_TEXT_BYTES = 256
NO_GAME = bytes(20)  # The scope of anchors that belong to the whole network.


class Anchor(NamedTuple):
    """A named place in the DHT under which entries are linked."""

    game: bytes
    type: str
    text: str = ""

    @property
    def id(self) -> bytes:
        return _anchor_id(self)


@lru_cache(maxsize=1024)
def _anchor_id(anchor: Anchor) -> bytes:
    return digest(encode(["anchor", *anchor]))


@dataclass(slots=True)
class Entry:
    id: bytes
    anchor: Anchor = field(compare=False)
    author: bytes = field(compare=False)
    time: int = field(compare=False)
    type: str = field(compare=False)
    body: Any = field(compare=False)
    raw: bytes = field(compare=False, repr=False)
    """The signature, then the signed bytes."""
    content: Any = field(default=None, compare=False, repr=False)
    """The body as its zome read it, once the entry is valid."""
    era: int = field(default=1, compare=False)
    """Orders an author's entries before their times do. It rises when the author's clock has gone back.

    Entries of format 1 have none, and are of era 0.
    """
    game: bytes = field(init=False, compare=False, repr=False)
    """That of its anchor, or the one that it founds."""

    def __post_init__(self) -> None:
        self.game = self.id if self.anchor.game == NO_GAME else self.anchor.game

    def __hash__(self) -> int:
        return hash(self.id)


def entry_id(raw: bytes) -> bytes:
    # Without the signature, because an author can make several for one message.
    return digest(raw[SIGNATURE_BYTES:])


def sign(key: SigningKey, anchor: Anchor, time: int, type: str, body: object, era: int = 1) -> bytes:
    return bytes(key.sign(encode([ENTRY_FORMAT, [*anchor], bytes(key.verify_key), time, type, body, era])))


def parse(raw: bytes) -> Entry:
    """Check an entry's form. The signature is checked apart, because that costs far more."""
    if len(raw) > MAX_ENTRY_BYTES:
        raise Invalid("bad size")
    fields = array(decode(raw[SIGNATURE_BYTES:]), "entry", 1, 32)
    if integer(fields[0], "format", 1) > ENTRY_FORMAT:
        raise Invalid("newer format")
    era = 0 if fields[0] == 1 else integer(fields.pop(), "entry", 1, MAX_ERA)
    _, anchor, author, time, kind, body = array(fields, "entry", 6)
    try:
        anchor, author, kind = _labels(*array(anchor, "anchor", 3), author, kind)
    except TypeError as error:  # A list where text belongs cannot even be looked up.
        raise Invalid("bad entry") from error
    return Entry(
        entry_id(raw), anchor, author, integer(time, "time", 0, MAX_TIME), kind, body, raw, None, era
    )


@lru_cache(maxsize=2048)
def _labels(
    game: object, anchor_type: object, anchor_text: object, author: object, kind: object
) -> tuple[Anchor, bytes, str]:
    """Checked once, since an author's votes in one rally all have the same."""
    anchor = Anchor(
        blob(game, "anchor"),
        text(anchor_type, "anchor", MAX_ANCHOR_TYPE_BYTES),
        text(anchor_text, "anchor", MAX_ANCHOR_TEXT_BYTES),
    )
    return anchor, blob(author, "author", KEY_BYTES), text(kind, "type", 32)


def check_signature(entry: Entry) -> None:
    try:
        crypto_sign_open(entry.raw, entry.author)
    except BadSignatureError as error:
        raise Invalid("bad signature") from error
