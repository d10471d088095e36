"""Passes stewards' records, and the passwords that go with them, from a node to the peers that it admits."""

import asyncio
from typing import Any

from crdt.codec import Invalid, array, blob, integer
from node.admission.stewardship import Stewardship
from node.invite import SECRET_BYTES
from node.net.link import Link, Message
from node.net.rpc import Rpc
from zomes.network.records import MAX_RECORD_BYTES, Naming, Record, read_record

PAGE_RECORDS = 24
MAX_PASSWORDS = 16
MAX_RECORDS = 16_384
PIECE_BYTES = 1024
PIECES_AT_ONCE = 64


def _read_page(value: object) -> tuple[list[tuple[bytes, int]], list[bytes]]:
    listed, passwords = array(value, "records", 2)
    pairs = (array(pair, "records", 2) for pair in array(listed, "records", 0, PAGE_RECORDS))
    return (
        [(blob(id, "records"), integer(size, "records", 1, MAX_RECORD_BYTES)) for id, size in pairs],
        [
            blob(password, "records", SECRET_BYTES)
            for password in array(passwords, "records", 0, MAX_PASSWORDS)
        ],
    )


def _read_piece(value: object) -> bytes:
    if type(value) is not bytes:
        raise Invalid("bad record")
    return value


class RecordExchange:
    def __init__(self, rpc: Rpc, stewardship: Stewardship) -> None:
        self._rpc, self._stewardship = rpc, stewardship
        rpc.handlers |= {Message.RECORDS: self._on_records, Message.RECORD: self._on_record}

    async def pull(self, link: Link) -> bool:
        """Take in all that a peer has and this node lacks, or nothing. False if it is worth asking again."""
        stewardship = self._stewardship
        fetched: dict[bytes, Record] = {}
        for start in range(0, MAX_RECORDS, PAGE_RECORDS):
            if (page := await self._rpc.ask(link, _read_page, Message.RECORDS, start)) is None:
                return False
            listed, passwords = page
            for id, size in listed:
                if id not in stewardship.authority.records and id not in fetched:
                    if (raw := await self._fetch(link, id, size)) is None:
                        return False
                    if (record := self._by_a_steward(raw, id, fetched)) is None:
                        return True
                    fetched[id] = record
            if len(listed) < PAGE_RECORDS:
                break
        if fetched:
            stewardship.add(fetched.values(), passwords)
        return True

    async def _fetch(self, link: Link, id: bytes, size: int) -> bytes | None:
        pieces: list[bytes] = []
        starts = range(0, size, PIECE_BYTES)
        while due := starts[len(pieces) : len(pieces) + PIECES_AT_ONCE]:
            asked = (self._rpc.ask(link, _read_piece, Message.RECORD, id, start) for start in due)
            if len(came := list(filter(None, await asyncio.gather(*asked)))) < len(due):
                return None
            pieces += came
        return b"".join(pieces)

    def _by_a_steward(self, raw: bytes, id: bytes, fetched: dict[bytes, Record]) -> Record | None:
        """Anyone may offer records, so the first that is not a steward's ends the pull."""
        try:
            record = read_record(raw, self._stewardship.network)
        except Invalid:
            return None
        authority = self._stewardship.authority
        held = [*authority.records.values(), *fetched.values()]
        named = [r.steward for r in held if isinstance(r, Naming) and r.author == authority.founder]
        return record if record.id == id and record.author in (authority.founder, *named) else None

    def _on_records(self, link: Link, args: list[Any]) -> list[Any]:
        start, stewardship = integer(array(args, "records", 1)[0], "records"), self._stewardship
        page = list(stewardship.authority.records.values())[start : start + PAGE_RECORDS]
        return [[[record.id, len(record.raw)] for record in page], stewardship.passwords[:MAX_PASSWORDS]]

    def _on_record(self, link: Link, args: list[Any]) -> bytes:
        id, start = array(args, "record", 2)
        record = self._stewardship.authority.records.get(blob(id, "record"))
        return record.raw[integer(start, "record") : start + PIECE_BYTES] if record else b""
