"""What invites hold, and what people are told about them."""

import asyncio
import subprocess

import pytest

from crdt.pong.rules import LIVE
from node.errors import Problem
from node.invite import Invite
from node.net.address import is_callable, is_public
from node.net.doctor import Doctor
from node.net.invite_addresses import invite_addresses, invite_caveat
from node.net.own_addresses import OwnAddresses, RouterState
from node.sim.cluster import Cluster, until
from node.sim.network import SimSocket
from scripts.nodes import PANOPTIPONG, ROOT
from tests.conftest import virtually
from ui.commands.inviting import invite_until

HOME, LOOPBACK, OUTSIDE = ("192.168.1.7", 47470), ("127.0.0.1", 47470), ("11.0.0.1", 47470)
IPV6 = "2a00:1::7", 47470


def whereabouts(**changes):
    own = OwnAddresses()
    vars(own).update({"local": [HOME, LOOPBACK], "bound_to_one": False} | changes)
    return own


@pytest.mark.parametrize(
    "host", ["10.0.0.1", "100.64.0.1", "169.254.1.1", "laptop", "pi.local", "a.Home.Arpa."]
)
def test_some_hosts_mean_nothing_elsewhere(host):
    assert is_callable((host, 1)) and not is_public((host, 1))


@pytest.mark.parametrize("host", ["11.0.0.1", "pong.example.org", "127.example.org", "bücher.example"])
def test_an_invite_carries_public_addresses_and_names(host):
    invite = Invite(bytes(16), bytes(20), ((host, 5),))
    assert Invite.parse(str(invite)) == invite and is_public((host, 5))


@pytest.mark.parametrize(
    "host", ["", "0.0.0.0", "224.0.0.1", "255.255.255.255", "a b", "a..b", "1.2.3", "a/b"]
)
def test_an_invite_naming_what_no_node_can_have_is_refused(host):
    with pytest.raises(Problem):
        Invite.parse(str(Invite(bytes(16), bytes(20), ((host, 5),))))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (
            {"router": RouterState.SILENT},
            "switch on UPnP on the router, or forward UDP port 47470 to 192.168.1.7",
        ),
        ({"router": RouterState.REFUSED}, "refused"),
        ({"router": RouterState.BEHIND_ANOTHER}, "behind another"),
        ({"router": RouterState.ASKING}, "in a moment"),
        ({"outside": OUTSIDE}, "only on your local network"),
        ({"advertised": [("pi.local", 1)]}, "only on your local network"),
        ({"local": [HOME, IPV6]}, "who have IPv6 if your router lets in UDP port 47470"),
        ({"local": [HOME, IPV6], "pinhole": IPV6}, "who have IPv6. For friends without IPv6"),
        ({"local": [IPV6, LOOPBACK]}, "both IPv4 and IPv6"),
        ({"local": [LOOPBACK]}, "on no network"),
        ({"local": [LOOPBACK], "bound_to_one": True}, "start without --listen"),
        (
            {"local": [HOME], "bound_to_one": True, "router": RouterState.FORWARDS, "forwarded": OUTSIDE},
            "--listen",
        ),
    ],
)
def test_an_invite_that_will_not_travel_says_so_with_the_next_step(changes, words):
    assert words in invite_caveat(whereabouts(**changes), [], [])


@pytest.mark.parametrize(
    "changes", [{"forwarded": OUTSIDE}, {"local": [OUTSIDE]}, {"advertised": [("pong.example.org", 1)]}]
)
def test_an_invite_that_will_travel_leads_with_the_way_in(changes):
    own = whereabouts(**changes)
    assert invite_caveat(own, [], []) == "" and is_public(invite_addresses(own, [], [])[0])


def test_a_node_bound_to_one_address_names_only_that_one():
    assert invite_addresses(whereabouts(local=[HOME], bound_to_one=True, outside=OUTSIDE), [], []) == (HOME,)


def test_one_peer_cannot_outvote_the_others_on_where_this_node_is():
    own = whereabouts()
    for witness, address in (
        (b"a", OUTSIDE),
        (b"b", OUTSIDE),
        (b"liar", ("11.6.6.6", 1)),
        (b"next door", HOME),
    ):
        own.seen(witness, address)
    assert own.outside == OUTSIDE and not own.doors
    own.called_from(("11.2.2.2", 5))
    assert own.doors == [OUTSIDE]


def test_only_a_call_from_another_site_shows_that_ipv6_is_open():
    own = whereabouts(local=[HOME, IPV6, LOOPBACK])
    own.seen(b"a", OUTSIDE)
    own.seen(b"b", IPV6)
    own.called_from(("2a00:1::8", 5))
    assert own.outside == OUTSIDE and not own.doors and IPV6 in invite_addresses(own, [], [])
    own.called_from(("2a00:2::8", 5))
    assert own.doors == [IPV6]
    own.listens_at([HOME, ("2a00:1::9", 47470), LOOPBACK])
    assert own.outside == OUTSIDE and not own.doors


@virtually
async def test_the_terminal_ends_with_the_invite_that_works(capsys):
    machine, stop = Cluster().found(LIVE), asyncio.Event()
    own = machine.node.wire.own
    own.bound_to_one = False
    inviting = asyncio.create_task(invite_until(stop, machine.api, upnp=False, in_json=None))
    await asyncio.sleep(10)
    first = capsys.readouterr().out
    assert first.count("pong2") == first.count("only on your local network") == 1
    own.forwarded = OUTSIDE
    await asyncio.sleep(10)
    stop.set()
    await inviting
    second = capsys.readouterr().out
    assert second.count("pong2") == 1 and "local network" not in second
    assert Invite.parse(second.split()[-1]).addresses[0] == OUTSIDE


def doctor_in(cluster, invite, lines):
    machine = cluster.add()
    doctor = Doctor(invite, machine.world, lines.append)
    doctor.wire.own.local = [machine.address]
    SimSocket(cluster.network, machine.address, doctor.wire)
    return doctor


@pytest.mark.parametrize(
    ("addresses", "loss", "reachable", "words"),
    [
        (None, 0, True, ["answers", "0 of 20 were lost", "The game has 2 nodes", "You can join"]),
        (None, 0.25, True, ["Play will stutter"]),
        ((HOME,), 0, False, ["does not answer", "only on the sender's own network"]),
        ((IPV6, HOME), 0, False, ["[2a00:1::7]:47470 cannot be tried without IPv6", "needs IPv6"]),
        ((OUTSIDE,), 0, False, ["UDP port 47470 gets through"]),
        ((("typo.example.org", 5),), 0, False, ["typo.example.org:5 cannot be looked up"]),
    ],
)
@virtually
async def test_doctor_says_what_it_found(addresses, loss, reachable, words):
    cluster = Cluster(latency_ms=10)
    founder = cluster.found()
    cluster.join(founder)
    await until(founder.runner.peers.alive)
    cluster.network.loss, lines = loss, []
    invite = Invite(cluster.secret, founder.runner.id, addresses or (founder.address,))
    doctor = doctor_in(cluster, invite, lines)
    assert await doctor.check_invite() is reachable
    assert [phrase for phrase in words if phrase not in "\n".join(lines)] == []
    assert doctor.wire.peer not in [link.peer for link in founder.runner.peers.parts]


@virtually
async def test_doctor_says_that_an_invite_to_the_founder_was_withdrawn():
    cluster = Cluster(latency_ms=10)
    founder, lines = cluster.found(), []
    old = Invite(cluster.secret, founder.runner.id, (founder.address,), bytes(founder.key.verify_key))
    await founder.game.call("network", "renewInvite", {})
    assert not await doctor_in(cluster, old, lines).check_invite()
    assert "does not accept the invite" in lines[-2] and "withdrawn" in lines[-1]


def command(*words):
    done = subprocess.run([*PANOPTIPONG, *words], cwd=ROOT, capture_output=True, text=True, timeout=60)
    return done.returncode, done.stdout + done.stderr


def test_doctor_tries_a_real_node(start_node):
    node = start_node("node")
    assert "only on this machine" in node.get("invite")["caveat"]
    status, words = command("doctor", node.invite, "--listen", "127.0.0.1:0")
    assert status == 0 and "You can join" in words
    node.stop()
    status, words = command("doctor", node.invite, "--listen", "127.0.0.1:0")
    assert status == 1 and "does not answer" in words


def test_lan_on_loopback_is_refused(tmp_path):
    loopback = "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"
    status, words = command("node", "--lan", "--data-dir", str(tmp_path), *loopback)
    assert status == 1 and words.count("\n") == 1 and "leave out --listen" in words
