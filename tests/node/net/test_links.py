"""What a link promises, whoever else is on the network."""

import asyncio
from hashlib import blake2b
from random import Random

import pytest
from nacl.secret import SecretBox

from crdt.codec import encode
from node.net import wire
from node.net.address import Contact
from node.net.link import (
    MAX_DATAGRAM_BYTES,
    MAX_MESSAGE_BYTES,
    MAX_SESSIONS,
    WORK_PER_SECOND,
    Message,
    Relayed,
)
from node.net.seal import WIRE_FORMAT, Hello
from tests.conftest import virtually
from tests.node.net.ends import SECRET, End, delivered, ends


async def start_of_a_second():
    await asyncio.sleep(1.001 - asyncio.get_running_loop().time() % 1)


@virtually
async def test_probes_that_lead_nowhere_are_no_loss_but_a_lost_message_is():
    network, ann, bob = ends(2)
    link = await ann.call(bob)
    for _ in range(3):
        assert not await ann.paths.ping(link, ("11.0.9.9", 47470))
    assert await ann.paths.ping(link) and bob.wire.links[ann.wire.peer].loss == 0
    network.loss = 1
    assert not await ann.paths.ping(link)
    network.loss = 0
    assert await ann.paths.ping(link) and bob.wire.links[ann.wire.peer].loss > 0.01


@virtually
async def test_outsiders_get_no_reply():
    network, ann, bob = ends(2)
    await ann.call(bob)
    outsider, random = End(network, 9, secret=b"a wrong guess..."), Random(0)
    assert await outsider.wire.dial([bob.address]) is None
    for size in range(1300):
        outsider.socket.sendto(random.randbytes(size), bob.address)
    for recorded in network.to(bob)[:2]:
        for at in range(len(recorded)):
            outsider.socket.sendto(recorded[:at], bob.address)
            outsider.socket.sendto(
                recorded[:at] + bytes([recorded[at] ^ 1]) + recorded[at + 1 :], bob.address
            )
    await delivered()
    assert network.to(outsider) == []
    assert list(bob.wire.links) == [ann.wire.peer]


@virtually
async def test_a_replay_earns_nothing_larger_than_itself_and_does_nothing():
    network, ann, bob, outsider = ends(3)
    link = await ann.call(bob)
    ann.rpc.tell(link, Message.ENTRIES, "once")
    assert await ann.rpc.ask(link, len, Message.GET, 1000) == 1000
    for recorded in network.to(bob):
        network.sent.clear()
        outsider.socket.sendto(recorded, bob.address)
        await delivered()
        assert sum(map(len, network.to(outsider))) <= len(recorded)
    assert bob.heard == [(ann.wire.peer, "once")]
    assert bob.wire.links[ann.wire.peer].route == ann.address


@virtually
async def test_a_lost_request_replayed_from_elsewhere_does_not_draw_the_reply_there():
    network, ann, bob, outsider = ends(3)
    link = await ann.call(bob)
    network.loss = 1
    await ann.rpc.ask(link, len, Message.GET, 1000, tries=1)
    lost, network.loss = network.to(bob)[-1], 0
    await ann.paths.ping(link)
    outsider.socket.sendto(lost, bob.address)
    await delivered()
    assert network.to(outsider) == []
    assert bob.wire.links[ann.wire.peer].route == ann.address


@virtually
async def test_a_flood_of_one_recorded_hello_keeps_nobody_out():
    network, ann, bob, newcomer, outsider = ends(4)
    await ann.call(bob)
    hello = network.to(bob)[0]
    await start_of_a_second()
    for _ in range(2 * wire.HELLOS_PER_SECOND):
        outsider.socket.sendto(hello, bob.address)
    await delivered()
    assert len(network.to(outsider)) < wire.ANSWERS_PER_HELLO
    assert await asyncio.wait_for(newcomer.call(bob), 0.1)


@virtually
async def test_a_peer_cannot_call_or_answer_under_the_key_of_another():
    _, ann, bob, liar = ends(3)
    await ann.call(bob)
    liar.sealer.peer = liar.wire.peer = ann.wire.peer
    assert await bob.wire.dial([liar.address], ann.wire.peer[:32]) is None
    assert await liar.wire.dial([bob.address]) is None

    # Nor by going on although the answer's proof does not fit.
    session_id = liar.sealer.new_id()
    answers = []
    liar.wire.datagram_received = lambda data, _: answers.append(liar.sealer.open_hello(data))
    liar.socket.sendto(
        liar.sealer.seal_hello(Hello(WIRE_FORMAT, False, ann.wire.peer, session_id)), bob.address
    )
    await delivered()
    session = liar.sealer.session(session_id, answers[0])
    liar.socket.sendto(session.seal(encode([Message.ENTRIES, 0, "forged"])), bob.address)
    await delivered()
    assert bob.heard == []
    assert bob.wire.links[ann.wire.peer].route == ann.address


@virtually
async def test_a_relay_can_neither_read_nor_speak_for_those_it_serves():
    _, ann, bob, relay = ends(3)
    await bob.call(relay)
    link = await ann.paths.connect(Contact(bob.wire.peer, ()), await ann.call(relay))
    passed = []
    relay.rpc.handlers[Message.RELAY] = lambda source, args: (
        passed.append(args[1]) or relay.wire.relay(source, args)
    )
    ann.rpc.tell(link, Message.ENTRIES, "private")
    await delivered()
    assert len(passed) == 1 and b"private" not in passed[0]

    to_bob = relay.wire.links[bob.wire.peer]
    own_words = to_bob.sessions[-1].seal(encode([Message.ENTRIES, 0, "the relay's"]))
    for datagram in (own_words, passed[0], passed[0][:-1] + b"x"):
        relay.rpc.tell(to_bob, Message.RELAYED, ann.wire.peer, datagram)
    await delivered()
    assert bob.heard == [(ann.wire.peer, "private"), (relay.wire.peer, "the relay's")]
    assert await relay.rpc.ask(to_bob, len, Message.GET, 1) == 1


@virtually
async def test_the_largest_message_fits_a_datagram_even_through_a_relay():
    network, ann, bob, relay = ends(3)
    await bob.call(relay)
    link = await ann.paths.connect(Contact(bob.wire.peer, ()), await ann.call(relay))
    assert isinstance(link.route, Relayed)
    largest = encode([Message.ENTRIES, 0, bytes(MAX_MESSAGE_BYTES - 6)])
    assert len(largest) == MAX_MESSAGE_BYTES
    ann.wire.send(link, largest)
    await delivered()
    assert len(bob.heard) == 1
    assert max(len(datagram) for *_, datagram in network.sent) == MAX_DATAGRAM_BYTES == 1200


@pytest.mark.parametrize(("theirs", "advice"), [(WIRE_FORMAT + 1, "upgrade this one"), (0, "ask its owner")])
@virtually
async def test_a_peer_of_another_wire_format_gets_one_line(caplog, theirs, advice):
    _, ann, other = ends(2)
    other.wire.datagram_received = lambda data, address: None
    for _ in range(5):
        other.socket.sendto(other.sealer.seal_hello(Hello(theirs, False)), ann.address)
    await delivered()
    assert len(caplog.messages) == 1 and advice in caplog.messages[0]
    assert not ann.wire.links
    assert advice in ann.wire.other_format.advice
    await asyncio.sleep(60)
    assert not ann.wire.other_format.advice


@pytest.mark.parametrize("is_answer", [False, True])
@virtually
async def test_the_shorter_hello_of_format_1_is_understood_and_gets_no_more_bytes_back(is_answer):
    network, ann, old = ends(2)
    old.wire.datagram_received = lambda data, address: None
    box = SecretBox(blake2b(SECRET, person=b"panoptipong", digest_size=32).digest())
    old.socket.sendto(hello := bytes(box.encrypt(bytes([1, is_answer]) + bytes(72))), ann.address)
    await delivered()
    assert "ask its owner to upgrade" in ann.wire.other_format.advice
    answers = [(len(answer), *box.decrypt(answer)[:2]) for answer in network.to(old)]
    assert answers == ([] if is_answer else [(len(hello), WIRE_FORMAT, True)])


@virtually
async def test_a_flooding_peer_is_cut_off_for_the_second_and_others_are_not():
    _, flooder, bob, ann = ends(3)
    flooding, polite = await flooder.call(bob), await ann.call(bob)
    await start_of_a_second()
    for _ in range(WORK_PER_SECOND + 500):
        flooder.wire.send(flooding, encode([Message.ENTRIES, 0, 0]))
        await asyncio.sleep(0)
    ann.rpc.tell(polite, Message.ENTRIES, "polite")
    await delivered()
    assert len(bob.heard) <= WORK_PER_SECOND + 1 and (ann.wire.peer, "polite") in bob.heard
    await start_of_a_second()
    assert await flooder.paths.ping(flooding)


@virtually
async def test_relaying_is_limited_for_each_peer_and_in_all(monkeypatch):
    monkeypatch.setattr("node.net.link.WORK_PER_SECOND", 500)
    monkeypatch.setattr(wire, "RELAYED_PER_SECOND", 250)
    _, relay, bob, *flooders = ends(5)
    await bob.call(relay)
    links = [await flooder.call(relay) for flooder in flooders]
    await asyncio.sleep(1)

    async def relayed_from(senders):
        before = relay.wire.traffic["relayed"]
        for flooder, link in senders * 300:
            flooder.rpc.tell(link, Message.RELAY, bob.wire.peer, b"noise")
        await asyncio.sleep(2)
        return relay.wire.traffic["relayed"] - before

    senders = list(zip(flooders, links, strict=True))
    assert await relayed_from(senders[:1]) == 100
    assert await relayed_from(senders) == 250
    assert await relay.paths.ping(relay.wire.links[bob.wire.peer])


@virtually
async def test_hellos_are_answered_only_so_fast():
    network, flooder, bob = ends(2)
    for _ in range(wire.HELLOS_PER_SECOND + 100):
        hello = Hello(WIRE_FORMAT, False, flooder.wire.peer, flooder.sealer.new_id())
        flooder.socket.sendto(flooder.sealer.seal_hello(hello), bob.address)
    await delivered()
    assert len(network.to(flooder)) == pytest.approx(wire.HELLOS_PER_SECOND, abs=2)  # It refills meanwhile.
    assert not bob.wire.links


@virtually
async def test_new_keys_and_sessions_do_not_push_out_those_who_are_playing(monkeypatch):
    monkeypatch.setattr(wire, "MAX_LINKS", 4)
    _, ann, bob, *crowd = ends(12)
    link = await ann.call(bob)
    for newcomer in crowd + [crowd[-1]] * 10:
        await newcomer.call(bob)
    assert len(bob.wire.links) == 4
    assert len(bob.wire.links[crowd[-1].wire.peer].sessions) == MAX_SESSIONS
    assert await ann.paths.ping(link)


@virtually
async def test_a_distant_peer_cannot_direct_a_node_to_its_own_loopback():
    network, ann, bob = ends(2)
    link = await ann.call(bob)
    await ann.paths.connect(Contact(bytes(40), (("127.0.0.1", 53),)), link)
    assert {target for _, target, _ in network.sent} == {ann.address, bob.address}


@virtually
async def test_nothing_is_queued_while_the_line_is_full():
    _, ann, bob = ends(2)
    link = await ann.call(bob)
    ann.wire.pause_writing()
    ann.rpc.tell(link, Message.ENTRIES, "dropped")
    ann.wire.resume_writing()
    ann.rpc.tell(link, Message.ENTRIES, "sent")
    await delivered()
    assert bob.heard == [(ann.wire.peer, "sent")]
