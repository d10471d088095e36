import io
from random import Random

import pytest

from node.archive import file
from node.archive.file import BadFile, BlockKind, Header, Reader

HEADER = Header(1_800_000_000_000, b"founding")


def written(records, votes):
    out = io.BytesIO()
    file.write(out, HEADER, records, votes)
    return out.getvalue()


def read(data):
    reader = Reader(io.BytesIO(data))
    return reader.header, list(reader.blocks())


SMALL = written([b"one", b"two"], [bytes([n]) * 3 for n in range(70)])


def test_what_was_written_is_read_back_in_order_and_by_offset():
    random = Random(1)
    records, votes = ([random.randbytes(random.randint(1, 1000)) for _ in range(n)] for n in (64, 200))
    data = written(records, votes)
    header, blocks = read(data)
    assert header == HEADER
    for kind, expected in ((BlockKind.RECORDS, records), (BlockKind.VOTES, votes)):
        assert [raw for block in blocks if block.kind == kind for raw in block.entries] == expected
    assert Reader(io.BytesIO(data)).entries_at(blocks[2].offset) == blocks[2].entries


def test_every_changed_bit_is_found():
    for at in range(len(SMALL)):
        for bit in range(8):
            with pytest.raises(BadFile):
                read(SMALL[:at] + bytes([SMALL[at] ^ 1 << bit]) + SMALL[at + 1 :])


def test_every_cut_and_any_addition_is_found():
    for data in (*(SMALL[:size] for size in range(len(SMALL))), SMALL + b"\0", SMALL + SMALL):
        with pytest.raises(BadFile):
            read(data)


def test_a_dropped_block_is_found():
    _, blocks = read(SMALL)
    with pytest.raises(BadFile, match="changed"):
        read(SMALL[: blocks[1].offset] + SMALL[blocks[2].offset :])


def test_a_newer_format_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(file, "FILE_FORMAT", 3)
        data = written([], [])
    with pytest.raises(BadFile, match=r"format 3.*upgrade"):
        read(data)
