import cbor2
import pytest
from nacl.signing import SigningKey

from crdt.codec import Invalid, decode, encode, integer, text
from crdt.entry import Anchor, check_signature, parse, sign

KEY = SigningKey(bytes(32))
ANCHOR = Anchor(bytes(range(20)), "chat")


def test_an_entry_reads_back_as_it_was_signed():
    entry = parse(sign(KEY, ANCHOR, 5, "chat", ["é", 1]))
    check_signature(entry)
    assert (entry.anchor, entry.author, entry.time, entry.body) == (
        ANCHOR,
        bytes(KEY.verify_key),
        5,
        ["é", 1],
    )


def test_the_id_leaves_out_the_signature():
    raw = sign(KEY, ANCHOR, 5, "chat", 1)
    assert parse(bytes(64) + raw[64:]).id == parse(raw).id != parse(sign(KEY, ANCHOR, 6, "chat", 1)).id


def test_no_byte_can_change():
    raw = sign(KEY, ANCHOR, 5, "chat", [1, "x"])
    for index in range(len(raw)):
        with pytest.raises(Invalid):
            check_signature(parse(raw[:index] + bytes([raw[index] ^ 1]) + raw[index + 1 :]))


def test_a_newer_format_is_named_as_such():
    with pytest.raises(Invalid, match="newer format"):
        parse(bytes(KEY.sign(encode([3, "anything"]))))


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\x01\x00",  # trailing byte
        b"\x18\x01",  # over-long integer
        b"\x9f\x01\xff",  # indefinite length
        b"\xa2\x61a\x01\x61a\x02",  # duplicate key
        b"\x81" * 50 + b"\x01",
        b"\xd8\x1c\x81\xd8\x1d\x00",  # a list that holds itself
        cbor2.dumps(2**70),
        cbor2.dumps({1, 2}),
        cbor2.dumps(cbor2.CBORTag(35, "(a+)+")),
        cbor2.dumps(cbor2.CBORTag(99999, 1)),
    ],
)
def test_only_plain_canonical_cbor_is_read(data):
    with pytest.raises(Invalid):
        decode(data)


@pytest.mark.parametrize("value", [True, 1.0, "1", None, 2**63, -1])
def test_lookalikes_are_not_integers(value):
    with pytest.raises(Invalid):
        integer(value, "count")


@pytest.mark.parametrize("value", ["a\nb", "\x1b[2J", "\u202eevil", "\ud800", "é" * 11, b"x"])
def test_text_is_one_harmless_line_within_its_size(value):
    with pytest.raises(Invalid):
        text(value, "name", 20)


@pytest.mark.parametrize("value", ["李小龙", "می\u200cخواهم", "👩\u200d🚀", "<b>&"])
def test_text_may_be_in_any_script(value):
    assert text(value, "name", 64) == value
