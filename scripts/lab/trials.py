"""What the lab proves of IPv4, routers and the local network."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from node.invite import Invite
from scripts.lab.network import MAPPING_LIFE_S, Host, Lab
from scripts.lab.steps import (
    LOCAL_ONLY,
    check,
    go_direct,
    hosts_in,
    invite_now,
    play,
    recovery_s,
    seat,
    trial,
    try_vote,
    two_homes,
)
from scripts.nodes import PANOPTIPONG, wait_until


@trial
def punch(lab: Lab) -> str:
    """Two homes find a direct path, and keep it through an idle spell with the server gone."""
    homes = lab.home(), lab.home()
    server, ann, bob = two_homes(lab, homes[0].machine(), homes[1].machine())
    check(homes[0].address in hosts_in(invite_now(ann)), "the outside address is learnt")
    wait_until(lambda: all(home.packets_from_other_homes() > 5 for home in homes))
    server.kill()
    time.sleep(MAPPING_LIFE_S + 5)
    slowest = play(ann, bob)
    check(slowest < 1, "the path is still open")
    return f"direct; after {MAPPING_LIFE_S + 5} s idle with no server, a vote took {slowest * 1000:.0f} ms"


@trial
def relay(lab: Lab) -> str:
    """Two homes that cannot be punched play through a relay, and move to another when it dies."""
    homes = lab.home(punchable=False), lab.home(punchable=False)
    server, ann, bob = two_homes(lab, homes[0].machine(), homes[1].machine())
    slowest = play(ann, bob)
    spare = lab.server().start(invite_now(ann))
    seat(spare)
    play(ann, bob, spare)
    status, words = homes[1].machine().doctor(invite_now(spare))
    check(status == 0 and "different port" in words, f"doctor knows the kind of router: {words}")
    server.kill()
    time.sleep(6)
    check(play(ann, bob) < 0.2, "votes are pushed through the other relay")
    check(not any(home.packets_from_other_homes() for home in homes), "nothing went direct")
    return f"a relayed vote took {slowest * 1000:.0f} ms"


@trial
def shared_router(lab: Lab) -> str:
    """Two machines in one home, whose router does not loop back, need no relay."""
    home = lab.home(punchable=False)
    server, ann, bob = two_homes(lab, home.machine(), home.machine())
    server.kill()
    play(ann, bob)
    return "played on without the server"


@trial
def move(lab: Lab) -> str:
    """Mid-game a laptop joins another network, and then its router gets a new address."""
    home, cafe = lab.home(), lab.home()
    server, ann, bob = two_homes(lab, home.machine(), lab.home().machine())
    old = ann.host.address

    def walk_to_the_cafe() -> None:
        ann.host.ip("link delete wlan0")
        try_vote(ann)  # Sending with no network at all must do no harm.
        cafe.connect(ann.host)

    go_direct(home, ann, bob)
    moved = recovery_s(walk_to_the_cafe, ann, bob)
    wait_until(lambda: {ann.host.address, cafe.address} <= set(hosts_in(invite_now(ann))))
    check({old, home.address}.isdisjoint(hosts_in(invite_now(ann))), "the invite drops the old addresses")
    go_direct(cafe, ann, bob)
    renumbered = recovery_s(cafe.renumber, ann, bob)
    wait_until(lambda: cafe.address in hosts_in(invite_now(ann)))
    go_direct(cafe, ann, bob)
    server.kill()
    play(ann, bob)
    return f"votes flowed {moved:.1f} s after the move and {renumbered:.1f} s after the new address"


@trial
def upnp(lab: Lab) -> str:
    """A founder at home is reachable by the first invite that it prints, and leaves no mapping behind."""
    home = lab.home(punchable=False, upnp=True)
    laptop = home.machine()
    status, words = laptop.doctor()
    check(status == 0 and "Friends anywhere" in words and not home.forwards(), f"doctor tries it: {words}")
    founder, output = laptop.spawn(*PANOPTIPONG, "node", "--data-dir", str(lab.folder / "founder"))
    invite = wait_until(lambda: re.findall(r"pong2\w+", output.read_text()))[0]
    check(hosts_in(invite)[0] == home.address, "the printed invite leads with the router's address")
    friends = [lab.home(punchable=False).machine().start(invite) for _ in range(2)]
    seat(*friends)
    play(*friends)
    check(LOCAL_ONLY not in output.read_text(), "no false warning")
    check(home.address in hosts_in(invite_now(friends[0])), "a friend's invite passes the address on")
    megabytes = psutil.Process(founder.pid).memory_info().rss / 1e6
    founder.terminate()
    check(founder.wait(10) == 0 and not home.forwards(), "the mapping is removed on exit")
    return f"three unpunchable homes played; the founder used {megabytes:.0f} MB"


@trial
def lan_withdrawn(lab: Lab) -> str:
    """A removal ends every member's offer, and what was offered lets nobody in."""
    home = lab.home()
    founder = home.machine().start("--lan")
    friend, troll = (home.machine().start("--lan") for _ in range(2))
    seat(founder, friend, troll)
    founder.call("network/removeMembers", agentHashes=[troll.agent])
    for node in (founder, friend, troll):
        wait_until(lambda: "offers this game no more" in node.log.read_text())  # noqa: B023
    check(home.machine().start("--lan").game != founder.game, "the game is no longer found")
    spare = home.machine().start(friend.invite)
    wait_until(lambda: "withdrawn" in spare.log.read_text())
    play(founder, friend)
    return "all three offers ended, and the other two played on"


@trial
def upnp_changes(lab: Lab) -> str:
    """Two nodes share a router, which then restarts with a new address."""
    home = lab.home(upnp=True)
    nodes = [home.machine().start() for _ in range(2)]
    wait_until(lambda: all("Friends now join" in node.log.read_text() for node in nodes))
    doors = {Invite.parse(invite_now(node)).addresses[0] for node in nodes}
    check(len(doors) == home.forwards() == 2, "each has a port of its own")
    home.renumber()
    home.start_upnp()
    started = time.monotonic()
    wait_until(lambda: all(home.address in hosts_in(invite_now(node)) for node in nodes), 60)
    took = time.monotonic() - started
    for node in nodes:
        wait_until(lambda: invite_now(node) in node.log.read_text())  # noqa: B023
        seat(lab.home().machine().start(invite_now(node)))
    return f"both ports were forwarded again, and new invites printed, after {took:.0f} s"


@trial
def adapters(lab: Lab) -> str:
    """A dead Wi-Fi adapter stays out of the QR code, and a VPN's default route does not hide the router."""
    home, laptop = lab.home(upnp=True), Host(lab, "laptop")
    for device, address in (("wlan0", "192.168.200.5"), ("tun0", "10.8.0.2")):
        laptop.ip(f"link add name {device} type veth peer name veth-{device}")
        laptop.ip(f"address add {address}/24 dev {device}")
    home.connect(laptop, "eth0")
    laptop.ip("link set veth-tun0 up")
    laptop.ip("link set tun0 up")
    laptop.ip("route replace default via 10.8.0.1")
    node = laptop.start("--crowd")
    check(
        f"//{laptop.address}:" in str(node.crowd_url),
        f"phones are sent to the cable's address: {node.crowd_url}",
    )
    wait_until(lambda: home.address in hosts_in(invite_now(node)))
    return "the QR code had the live address, and the router was found"


@trial
def local_only(lab: Lab) -> str:
    """An invite that cannot work from elsewhere says so, and doctor tells the friend why."""
    plain, willing = lab.home(), lab.home(upnp=True)
    cases = {
        "switch on UPnP": plain.machine().start(),
        "without --no-upnp": willing.machine().start("--no-upnp"),
        "behind another": lab.home(upnp=True, upstream=lab.home()).machine().start(),
    }
    for advice, node in cases.items():
        wait_until(lambda: advice in node.log.read_text())  # noqa: B023
        check(LOCAL_ONLY in node.log.read_text() and advice in node.get("invite")["caveat"], advice)
    check(not willing.forwards(), "--no-upnp asks for nothing")
    invite = cases["switch on UPnP"].invite
    status, words = lab.home().machine().doctor(invite)
    check(status == 1 and "only on the sender's own network" in words, f"doctor explains: {words}")
    status, words = plain.machine().doctor(invite)
    check(status == 0 and "You can join" in words, f"it works next door: {words}")
    return "no UPnP, --no-upnp and two routers each got their own advice"


@trial
def host_name(lab: Lab) -> str:
    """A port forwarded by hand, under a name that follows the router's address."""
    home = lab.home()
    laptop = home.machine()
    home.nft(f"add rule inet filter prerouting iifname wan udp dport 5000 dnat ip to {laptop.address}:47470")
    home.nft("add rule inet filter forward ct status dnat accept")
    lab.name("pong.example.org", home.address)
    founder = laptop.start("--advertise", "pong.example.org:5000", "--no-upnp")
    friend = lab.home(punchable=False).machine().start(founder.invite)
    seat(founder, friend)
    play(founder, friend)
    check("pong.example.org" in hosts_in(invite_now(friend)), "a friend's invite passes the name on")
    check(LOCAL_ONLY not in founder.log.read_text(), "no false warning")

    def renumber() -> None:
        home.renumber()
        lab.name("pong.example.org", home.address)

    return f"votes flowed {recovery_s(renumber, founder, friend):.1f} s after the only way in had moved"


@trial
def no_network(lab: Lab) -> str:
    """A node that starts with no network at all is found, and gets its port, once it has one."""
    home, laptop = lab.home(upnp=True), Host(lab, "laptop")
    check("on no network" in laptop.doctor()[1], "doctor says so")
    first = laptop.start("--lan")
    wait_until(lambda: "on no network" in first.log.read_text())
    home.connect(laptop)
    wait_until(lambda: home.address in hosts_in(invite_now(first)))
    second = home.machine().start("--lan")
    check(second.game == first.game, "the game is found")
    seat(first, second)
    play(first, second)
    return "found by --lan, and forwarded, after plugging in"


@trial
def lan(lab: Lab) -> str:
    """Nodes that start together with --lan end up in one game. Others stay out, and are not found."""
    home = lab.home()
    private = home.machine().start()
    with ThreadPoolExecutor() as pool:
        nodes = list(pool.map(lambda host: host.start("--lan"), [home.machine() for _ in range(3)]))
    late, started = home.machine(), time.monotonic()
    nodes.append(late.start("--lan"))
    took = time.monotonic() - started
    check(len({node.game for node in nodes}) == 1 and private.game != nodes[0].game, "one open game")
    check(lab.home().machine().start("--lan").game != nodes[0].game, "it is not seen next door")
    seat(*nodes)
    play(*nodes)
    megabytes = psutil.Process(nodes[-1].process.pid).memory_info().rss / 1e6
    return f"four nodes in one game; the last was ready in {took:.1f} s, and used {megabytes:.0f} MB"
