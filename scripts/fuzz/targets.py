"""One function for each reader. It takes any bytes, and raises only if the product has a fault."""

import asyncio
from base64 import b32encode
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from nacl.bindings import crypto_secretbox_easy

from crdt.codec import Invalid, decode, digest, encode
from crdt.entry import SIGNATURE_BYTES, Entry, parse
from node.admission.credentials import Introduction
from node.admission.record_exchange import RecordExchange
from node.archive.file import Header, write
from node.archive.report import report
from node.archive.verify import verified
from node.errors import Problem
from node.invite import CHECK_BYTES, Invite
from node.net.address import is_public
from node.net.link import Message
from node.net.seal import CREDENTIALS_BYTES, NONCE_BYTES, WIRE_FORMAT
from node.storage.positions import horizon
from scripts.fuzz.damage import Dice, damage, damage_bytes
from scripts.fuzz.rig import STEP_S, Rig
from zomes.api.keys import game_key

READS = [("voting", name) for name in ("getState", "getPlayers", "getVotesAfterVote")]


def datagram(rig: Rig, dice: Dice) -> None:
    """Noise, damaged recordings, and damaged hellos from someone who has the secret."""
    wire = rig.rogue.node.wire
    match dice.below(3):
        case 0:
            data = dice.rest()
        case 1:
            data = damage_bytes(dice.pick(rig.datagrams), dice)
        case _:
            nonce = rig.rogue.world.random.randbytes(NONCE_BYTES)
            hello = damage_bytes(
                bytes([WIRE_FORMAT, dice.below(2)]) + wire.peer + nonce + bytes(8 + CREDENTIALS_BYTES), dice
            )
            data = nonce + crypto_secretbox_easy(hello, nonce, wire._sealer._network_key)

    async def deliver() -> None:
        rig.victim.node.wire.datagram_received(data, ("10.9.9.9", 1 + dice.below(65535)))
        await asyncio.sleep(STEP_S / 10)

    rig.run(deliver())


def message(rig: Rig, dice: Dice) -> None:
    """Well-sealed messages of every kind, with damaged contents."""
    kind, request_id, *args = dice.pick(rig.messages[dice.pick(list(Message))])
    damaged = damage(args, dice)
    whole = [kind, request_id, *damaged] if isinstance(damaged, list) else damaged
    rig.run(rig.send(damage(whole, dice) if dice.below(16) == 15 else whole))


def reply(rig: Rig, dice: Dice) -> None:
    """Damaged replies to each request that a node makes."""
    node, game, which = rig.victim.node, rig.game, dice.below(9)

    async def ask() -> None:
        await rig.link()
        await asyncio.sleep(STEP_S)
        link, rig.spoil_replies = node.wire.links[rig.rogue.node.wire.peer], dice
        requests = [
            lambda: node.paths.ping(link),
            lambda: node.dht.lookup(game),
            lambda: node.current.peers.explore([link]),
            lambda: node.repair.pull(link, game_key(game), newest=200),
            lambda: node.repair.pull(link, 1),
            lambda: node.repair.get(link, [bytes(20)]),
            lambda: node.repair.pull_heads(link, game, horizon(node.clock.now())),
            lambda: RecordExchange(node.rpc, node.stewardship).pull(link),
            lambda: node.rpc.ask(link, Introduction.read, Message.INTRODUCE, node.wire.credentials, 0, None),
        ]
        try:
            await requests[which]()  # type: ignore[no-untyped-call]
        finally:
            rig.spoil_replies = None

    rig.run(ask())


def _forge(rig: Rig, original: Entry, dice: Dice, later_ms: int = 0) -> bytes:
    """A damaged entry with a good signature."""
    fields = decode(original.raw[SIGNATURE_BYTES:])
    fields[3] += later_ms
    if dice.below(4) < 3:
        fields[5] = damage(fields[5], dice)
    else:
        fields = damage(fields, dice)
    key = rig.rogue.key if original.author == rig.rogue.node.agent else rig.victim.key
    return bytes(key.sign(encode(fields)))


def entry(rig: Rig, dice: Dice) -> None:
    """Damaged bytes and signed nonsense, after which the game must still tick and be read."""
    original, node = dice.pick(rig.entries), rig.victim.node
    if dice.below(8) == 7:
        raw = damage_bytes(original.raw, dice)
    else:
        raw = _forge(rig, original, dice, dice.pick([node.clock.now() - original.time, 0]))

    async def deliver() -> None:
        before = node.store.count(game_key(rig.game))
        await rig.send([Message.ENTRIES, 0, [raw]])
        if node.store.count(game_key(rig.game)) > before:
            await rig.victim.game.call(*dice.pick(READS), {})

    rig.run(deliver())


def invite(rig: Rig, dice: Dice) -> None:
    """Any text, damaged invites, and damaged contents under a good checksum."""
    good = Invite(bytes(16), rig.game, (("192.168.1.2", 47470), ("pong.example.org", 5)))
    match dice.below(3):
        case 0:
            pasted = dice.rest().decode(errors="surrogateescape")
        case 1:
            pasted = damage_bytes(str(good).encode(), dice).decode(errors="replace")
        case _:
            payload = encode(damage([good.secret, good.game, [b"\xc0\xa8\1\2\1\1", ["a.example", 5]]], dice))
            pasted = "pong2" + b32encode(payload + digest(payload)[:CHECK_BYTES]).decode()
    try:
        parsed = Invite.parse(pasted)
    except Problem as problem:
        assert str(problem).isprintable()
    else:
        assert Invite.parse(str(parsed)) == parsed
        assert all(type(is_public(address)) is bool for address in parsed.addresses)


def game_file(rig: Rig, dice: Dice) -> None:
    """Changed bytes, which must be refused, and damaged entries under good checksums."""
    entries = sorted(rig.history[:24], key=lambda found: (found.time, found.id))
    raws, header = {found: found.raw for found in entries}, Header(rig.founded_ms, entries[0].raw)
    if not (bytewise := dice.below(2) == 0):
        chosen = dice.pick(entries)
        raws[chosen] = _forge(rig, chosen, dice)[:1000]
        header = Header(dice.pick([header.moment] * 6 + [0, 2**42 - 1, 2**63]), raws[entries[0]])
    records, votes = (
        sorted((raws[found] for found in entries[1:] if (found.type == "vote") == voting), key=_order)
        for voting in (False, True)
    )
    write(out := BytesIO(), header, records, votes)
    data = damage_bytes(out.getvalue(), dice) if bytewise else out.getvalue()
    with TemporaryDirectory() as folder:
        path = Path(folder, "game.pong")
        path.write_bytes(data)
        try:
            with verified(path, cores=1) as result:
                assert data == out.getvalue(), "a changed file was accepted"
                report(result)
        except Problem as problem:
            assert str(problem).isprintable()
            assert not (bytewise and data == out.getvalue()), f"a good file was refused: {problem}"


def _order(raw: bytes) -> tuple[int, bytes]:
    with suppress(Invalid):
        parsed = parse(raw)
        return parsed.time, parsed.id
    return 0, b""


TARGETS: dict[str, Callable[[Rig, Dice], None]] = {
    target.__name__.replace("_", "-"): target
    for target in (datagram, message, reply, entry, invite, game_file)
}
