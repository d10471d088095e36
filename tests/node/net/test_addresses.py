"""Addresses of both families, in messages and on real sockets."""

import asyncio
import socket
from argparse import ArgumentTypeError
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crdt.codec import Invalid, encode
from node.dht.directory import PAGE_CONTACTS, READY
from node.invite import Invite
from node.net.address import MAX_ADDRESSES, PEER_BYTES, Contact, is_callable, pack_addresses, unpack_addresses
from node.net.link import MAX_MESSAGE_BYTES, Link, Message
from node.net.sockets import attach, bind
from scripts.nodes import wait_until
from ui.commands.common import address

IPV4 = [(f"192.0.2.{n}", 47470) for n in range(1, 5)]
IPV6 = [("2001:db8::1", 1), ("fd00::2", 65535), ("::1", 256)]


@given(st.lists(st.sampled_from(IPV4 + IPV6), max_size=MAX_ADDRESSES))
def test_addresses_of_both_families_keep_their_order_in_a_message(addresses):
    packed = pack_addresses(addresses)
    assert unpack_addresses(packed) == tuple(addresses)
    with pytest.raises(Invalid):
        unpack_addresses(packed + b"\1\1")


@pytest.mark.parametrize("host", ["::", "ff02::1", "fe80::1", "::ffff:127.0.0.1", "224.0.0.1", "0.0.0.0"])
def test_a_peer_cannot_name_an_address_at_which_no_single_node_can_be(host):
    assert not is_callable((host, 1))
    assert unpack_addresses(pack_addresses([(host, 1), IPV6[0]])) == (IPV6[0],)


@pytest.mark.parametrize("addresses", [IPV4, IPV6, IPV4 + IPV6[:2]])
def test_a_full_page_of_contacts_fits_a_message_and_keeps_each_family(addresses):
    link = Link(bytes(PEER_BYTES), None, addresses[0], 0)
    link.addresses = addresses
    packed = link.contact(SimpleNamespace(meaningful=tuple)).pack()
    assert len(encode([Message.REPLY, 2**32 - 1, [READY, [packed] * PAGE_CONTACTS]])) <= MAX_MESSAGE_BYTES
    assert {IPV4[0], IPV6[0]} & set(addresses) <= set(Contact.unpack(packed).addresses)


class Inbox(asyncio.DatagramProtocol):
    def connection_made(self, transport):
        self.transport, self.received = transport, asyncio.Queue()

    def datagram_received(self, data, address):
        self.received.put_nowait((data, address))


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_one_socket_answers_both_families_under_their_plain_addresses(host, needs_ipv6):
    async def main():
        ends = [(Inbox(), bind(socket.SOCK_DGRAM, (at, 0), None, "")) for at in ("::", host)]
        for end in ends:
            await attach(*end)
        (both, both_at), (one, one_at) = [(inbox, (host, sock.getsockname()[1])) for inbox, sock in ends]
        one.transport.sendto(b"ping", both_at)
        assert await both.received.get() == (b"ping", one_at)
        both.transport.sendto(b"pong", one_at)
        assert await one.received.get() == (b"pong", both_at)
        one.transport.close()
        both.transport.close()

    asyncio.run(main())


def test_every_interface_means_ipv4_on_a_machine_without_ipv6(monkeypatch):
    monkeypatch.setattr(socket, "has_dualstack_ipv6", lambda: False)
    with bind(socket.SOCK_DGRAM, None, ("::", 0), "") as sock:
        assert sock.family == socket.AF_INET


def test_two_nodes_play_over_ipv6(start_node, needs_ipv6):
    over_ipv6 = "--listen", "[0:0::1]:0"
    ann = start_node("ann", *over_ipv6)
    assert Invite.parse(ann.invite).addresses[0][0] == "::1"
    bob = start_node("bob", ann.invite, *over_ipv6)
    wait_until(lambda: bob.get("state")["status"]["link"] == "live")


@pytest.mark.parametrize("text", ["::1:80", "[::1]", "[fe80::1%eth0]:80", "[127.0.0.1:]:80", "[::1:80"])
def test_an_ipv6_address_without_its_brackets_or_port_is_refused(text):
    with pytest.raises(ArgumentTypeError):
        address(text)
