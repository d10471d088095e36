"""What the lab proves of IPv6, mostly between homes whose IPv4 is behind carrier-grade NAT."""

from dataclasses import replace
from http.client import HTTPConnection
from urllib.parse import urlsplit

from node.invite import Invite
from node.net.sockets import DEFAULT_UDP_PORT
from scripts.lab.network import Home, Lab
from scripts.lab.steps import check, go_direct, hosts_in, invite_now, play, recovery_s, seat, trial, two_homes
from scripts.nodes import wait_until


def behind_a_carrier(lab: Lab, *, upnp: bool = False) -> Home:
    return lab.home(upstream=lab.carrier(), ipv6=True, upnp=upnp)


@trial
def ipv6_pinhole(lab: Lab) -> str:
    """Two homes behind carriers play with no third node: the founder's router opens its IPv6 firewall."""
    home = behind_a_carrier(lab, upnp=True)
    laptop, friends = home.machine(), behind_a_carrier(lab).machine()
    words = laptop.doctor()[1]
    check("opens its firewall" in words and not home.pinholes(), f"doctor tries it: {words}")
    ann = laptop.start()
    wait_until(lambda: "who have IPv6. Your" in ann.get("invite")["caveat"])
    status, words = friends.doctor(ann.invite)
    check(status == 0 and f"[{laptop.ipv6}]:47470 answers" in words, f"doctor gets through: {words}")
    status, words = lab.home().machine().doctor(ann.invite)
    check(status == 1 and "needs IPv6" in words, f"doctor tells a friend without IPv6: {words}")
    bob = friends.start(ann.invite)
    seat(ann, bob)
    go_direct(home, ann, bob)
    slowest = play(ann, bob)
    check(ann.stop() == 0 and not home.pinholes(), "the pinhole is closed on exit")
    return f"direct; a vote took {slowest * 1000:.0f} ms"


@trial
def ipv6_swap(lab: Lab) -> str:
    """Two homes behind carriers, with no UPnP and no third node, get through by using each other's invite."""
    home = behind_a_carrier(lab)
    ann = home.machine().start()
    laptop = behind_a_carrier(lab).machine()
    status, words = laptop.doctor(ann.invite)
    check(status == 1 and "You both have IPv6" in words, f"doctor suggests it: {words}")
    bob = laptop.start(ann.invite)
    wait_until(lambda: "No answer" in bob.log.read_text())
    ann.stop()
    ann = ann.host.start(bob.invite)
    seat(ann, bob)
    go_direct(home, ann, bob)
    return "direct, through two firewalls"


@trial
def ipv6_punch(lab: Lab) -> str:
    """Two homes behind carriers meet on an IPv4 server, go direct over IPv6, and follow a new address."""
    home = behind_a_carrier(lab)
    server, ann, bob = two_homes(lab, home.machine(), behind_a_carrier(lab).machine())
    go_direct(home, ann, bob)

    def new_privacy_address() -> None:
        ann.host.ip(f"address delete {ann.host.ipv6}/64 dev wlan0")

    took = recovery_s(new_privacy_address, ann, bob)
    go_direct(home, ann, bob)
    server.kill()
    slowest = play(ann, bob)
    return f"direct; votes flowed {took:.1f} s after a new address; then one took {slowest * 1000:.0f} ms"


@trial
def ipv6_mixed(lab: Lab) -> str:
    """Machines with only IPv4, only IPv6 and both play together, directly wherever they share a family."""
    host = lab.server(ipv6=True)
    server = host.start("--crowd")
    old_home, dual_home = lab.home(), lab.home(ipv6=True)
    old, dual, new = old_home.machine(), dual_home.machine(), lab.home(ipv6=True).machine()
    old.configure("ipv6/conf/all/disable_ipv6", 1)
    new.ip(f"address delete {new.address}/24 dev wlan0")
    # So that this one first meets the server over IPv6, and has yet to learn its outside address.
    both = dual.start(str(replace(Invite.parse(server.invite), addresses=((host.ipv6, DEFAULT_UDP_PORT),))))
    seat(both)
    wait_until(lambda: dual_home.address in hosts_in(invite_now(both)), 6)
    only_ipv4 = old.start(server.invite)
    seat(only_ipv4)
    go_direct(old_home, only_ipv4, both)
    only_ipv6 = new.start(server.invite)
    seat(only_ipv6)
    slowest = play(only_ipv4, both, only_ipv6)
    for phone, address in ((old, host.address), (new, host.ipv6)):
        with phone.inside():
            connection = HTTPConnection(address, urlsplit(str(server.crowd_url)).port, timeout=10)
            connection.request("GET", f"/?{urlsplit(str(server.crowd_url)).query}")
            check(connection.getresponse().status == 303, f"a phone gets in at {address}")
            connection.close()
    return f"all three played, and phones got in over both; the slowest vote took {slowest * 1000:.0f} ms"
