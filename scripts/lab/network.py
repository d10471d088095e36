"""A small internet: a bridge, with servers and home routers on it.

It is built inside the lab's own network, mount and process namespaces, so it all ends with the lab. Its
addresses look public because both miniupnpd and the node treat private ones differently.
"""

import ctypes
import json
import subprocess
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from panoptipong.process import CHILD
from scripts.nodes import PANOPTIPONG, ROOT, NodeProcess, wait_until

MAPPING_LIFE_S = 30
"""As short as in the more forgetful home routers."""
BACKBONE = "2a00:0"
"""How the IPv6 addresses of servers, and of routers' outsides, start."""
_CLONE_NEWNET = 0x40000000
_RULES = """
table inet filter {{
    counter from_other_homes {{ }}
    set homes {{ type ipv4_addr; flags interval; elements = {{ 11.0.0.100-11.0.0.254 }}; }}
    chain miniupnpd {{ }}
    chain prerouting_miniupnpd {{ }}
    chain postrouting_miniupnpd {{ }}
    chain input {{ type filter hook input priority 0; iifname wan drop; }}
    chain forward {{
        type filter hook forward priority 0; policy drop;
        iifname wan ip saddr @homes ct state established counter name from_other_homes
        iifname wan6 ip6 saddr != {backbone}::/64 ct state established counter name from_other_homes
        iifname lan accept
        ct state established,related accept
        jump miniupnpd
    }}
    chain provider {{ type filter hook postrouting priority 200; }}
    chain prerouting {{ type nat hook prerouting priority -100; jump prerouting_miniupnpd; }}
    chain postrouting {{ type nat hook postrouting priority 100; oifname wan masquerade {ports}; }}
}}
"""


def run(*words: str, stdin: str | None = None) -> str:
    done = subprocess.run(words, input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"`{' '.join(words)}` failed: {done.stderr.strip()}")
    return done.stdout


class Host:
    _numbers = count(1)

    def __init__(self, lab: "Lab", name: str) -> None:
        self.lab = lab
        self.name = f"{name}{next(self._numbers)}"
        self.prefix = "ip", "netns", "exec", self.name
        self.address = self.ipv6 = ""
        run("ip", "netns", "add", self.name)
        lab.stack.callback(run, "ip", "netns", "delete", self.name)
        self.ip("link set lo up")
        self.configure("ipv6/conf/default/accept_dad", 0)  # Or each new address is unusable for a second.

    def ip(self, command: str) -> str:
        return run("ip", "-n", self.name, *command.split())

    def plug(self, device: str, into: "Host", bridge: str, address: str, gateway: str | None = None) -> None:
        self.wire(device, into, bridge)
        self.ip(f"address add {address}/24 dev {device}")
        self.address = address
        if gateway:
            self.ip(f"route add default via {gateway}")

    def wire(self, device: str, into: "Host", bridge: str) -> None:
        port = f"port{next(self._numbers)}"
        self.ip(f"link add name {device} type veth peer name {port} netns {into.name}")
        into.ip(f"link set {port} master {bridge} up")
        self.ip(f"link set {device} up")

    def add_ipv6(self, device: str, prefix: str) -> None:
        """Two addresses, as with privacy extensions, of which the system sends from the later."""
        for _ in range(2):
            self.ipv6 = f"{prefix}::{next(self._numbers)}"
            self.ip(f"address add {self.ipv6}/64 dev {device}")
        self.ip(f"route add default via {prefix}::1")

    def configure(self, name: str, value: int) -> None:
        with self.inside():
            Path("/proc/sys/net", name).write_text(str(value))

    def add_bridge(self, name: str) -> None:
        self.ip(f"link add name {name} type bridge mcast_snooping 0")
        self.ip(f"link set {name} up")

    @contextmanager
    def inside(self) -> Iterator[None]:
        """Sockets that this thread opens meanwhile are the host's."""
        setns = ctypes.CDLL(None).setns
        with open("/proc/thread-self/ns/net") as outer, open(f"/run/netns/{self.name}") as inner:
            if setns(inner.fileno(), _CLONE_NEWNET):
                raise RuntimeError(f"Cannot enter the namespace {self.name}.")
            try:
                yield
            finally:
                setns(outer.fileno(), _CLONE_NEWNET)

    def start(self, *arguments: str) -> "LabNode":
        return self.lab.stack.enter_context(LabNode(self, *arguments))

    def spawn(self, *words: str) -> tuple[subprocess.Popen[bytes], Path]:
        """A process, and the file that takes its output."""
        path = self.lab.folder / f"{self.name}-{next(self._numbers)}.log"
        with path.open("wb") as log:
            process = subprocess.Popen([*self.prefix, *words], stdout=log, stderr=log, cwd=ROOT)
        self.lab.stack.callback(process.wait)
        self.lab.stack.callback(process.terminate)
        return process, path

    def doctor(self, *arguments: str) -> tuple[int, str]:
        process, path = self.spawn(*PANOPTIPONG, "doctor", *arguments)
        return process.wait(30), path.read_text()


class LabNode(NodeProcess):
    def __init__(self, host: Host, *arguments: str) -> None:
        self.host = host
        program = *host.prefix, *CHILD
        super().__init__(host.lab.folder / host.name, "--listen", "[::]:47470", *arguments, program=program)

    def _request(self, method: str, path: str, body: str | None) -> Any:
        with self.host.inside():
            return super()._request(method, path, body)


class Home(Host):
    """A router that lets in only replies. An unpunchable one gives each destination a random port."""

    def __init__(
        self, lab: "Lab", *, punchable: bool, upstream: "Home | None" = None, inside: str = "192.168"
    ) -> None:
        super().__init__(lab, "router")
        self._subnet, self._prefix = f"{inside}.{next(lab.subnets)}", ""
        self._machines = count(10)
        self._upnp: subprocess.Popen[bytes] | None = None
        self.add_bridge("lan")
        self.ip(f"address add {self._subnet}.1/24 dev lan")
        if upstream:
            upstream.connect(self, "wan")
        else:
            self.plug("wan", lab.internet, "backbone", lab.home_address())
        settings = {
            "ipv4/ip_forward": 1,
            "netfilter/nf_conntrack_udp_timeout": MAPPING_LIFE_S,
            "netfilter/nf_conntrack_udp_timeout_stream": MAPPING_LIFE_S,
        }
        self.nft("-f", "-", stdin=_RULES.format(ports="" if punchable else "fully-random", backbone=BACKBONE))
        for name, value in settings.items():
            self.configure(name, value)

    def nft(self, *words: str, stdin: str | None = None) -> str:
        return run(*self.prefix, "nft", *words, stdin=stdin)

    def connect(self, host: Host, device: str = "wlan0") -> Host:
        host.plug(device, self, "lan", f"{self._subnet}.{next(self._machines)}", f"{self._subnet}.1")
        if self._prefix:
            host.add_ipv6(device, self._prefix)
        return host

    def route_ipv6(self) -> None:
        """The provider routes a prefix here, past any NAT of its own. The firewall lets in only replies."""
        self._prefix = f"2a00:{next(self.lab.subnets)}"
        self.configure("ipv6/conf/all/forwarding", 1)
        self.configure("ipv4/conf/all/arp_ignore", 1)  # Or IPv4 would come in by this side too.
        self.wire("wan6", self.lab.internet, "backbone")
        self.add_ipv6("wan6", BACKBONE)
        self.ip(f"address add {self._prefix}::1/64 dev lan")
        self.lab.internet.ip(f"route add {self._prefix}::/64 via {self.ipv6}")

    def machine(self) -> Host:
        return self.connect(Host(self.lab, "laptop"))

    def renumber(self) -> None:
        """The provider gives the router a new address, and carries nothing more to or from the old one."""
        self.nft(f"add rule inet filter provider ip saddr {self.address} drop")
        self.ip("link delete wan")
        self.plug("wan", self.lab.internet, "backbone", self.lab.home_address())

    def packets_from_other_homes(self) -> int:
        listing = json.loads(self.nft("-j", "list", "counter", "inet", "filter", "from_other_homes"))
        return int(listing["nftables"][-1]["counter"]["packets"])

    def forwards(self) -> int:
        return self.nft("list", "chain", "inet", "filter", "prerouting_miniupnpd").count("dnat")

    def pinholes(self) -> int:
        return self.nft("list", "chain", "inet", "filter", "miniupnpd").count("ip6 daddr")

    def start_upnp(self) -> None:
        """Starts afresh, with no mappings, as after a power cut."""
        if self._upnp:
            self._upnp.kill()
            self._upnp.wait()
            for chain in ("miniupnpd", "prerouting_miniupnpd"):
                self.nft("flush", "chain", "inet", "filter", chain)
        config = self.lab.folder / f"{self.name}.conf"
        config.write_text(
            f"ext_ifname=wan\nlistening_ip=lan\nenable_upnp=yes\nsecure_mode=yes\nuuid={uuid.uuid4()}\n"
            f"allow 1024-65535 {self._subnet}.0/24 1024-65535\ndeny 0-65535 0.0.0.0/0 0-65535\n"
            + ("ext_ifname6=wan6\n" if self._prefix else "ipv6_disable=yes\n")
        )
        pid_file = self.lab.folder / f"{uuid.uuid4()}.pid"
        self._upnp, log = self.spawn(self.lab.miniupnpd, "-d", "-f", str(config), "-P", str(pid_file))
        wait_until(lambda: "HTTP listening" in log.read_text(), 10)
        time.sleep(0.1)  # It opens its other sockets without a word.


class Lab:
    def __init__(self, stack: ExitStack, folder: Path, miniupnpd: str) -> None:
        self.stack = stack
        self.folder = folder
        self.miniupnpd = miniupnpd
        self.subnets = count(1)
        self._servers, self._homes = count(2), count(100)
        self.internet = Host(self, "internet")
        self.internet.add_bridge("backbone")
        self.internet.ip(f"address add {BACKBONE}::1/64 dev backbone")
        self.internet.configure("ipv6/conf/all/forwarding", 1)

    def home_address(self) -> str:
        return f"11.0.0.{next(self._homes)}"

    def server(self, *, ipv6: bool = False) -> Host:
        host = Host(self, "server")
        host.plug("eth0", self.internet, "backbone", f"11.0.0.{next(self._servers)}")
        if ipv6:
            host.add_ipv6("eth0", BACKBONE)
        return host

    def home(
        self, *, punchable: bool = True, upnp: bool = False, upstream: Home | None = None, ipv6: bool = False
    ) -> Home:
        home = Home(self, punchable=punchable, upstream=upstream)
        if ipv6:
            home.route_ipv6()
        if upnp:
            home.start_upnp()
        return home

    def carrier(self) -> Home:
        """A provider's NAT, which cannot be punched."""
        return Home(self, punchable=False, inside="100.64")

    def name(self, name: str, address: str) -> None:
        """Point a host name at an address. The lab has its own /etc/hosts."""
        (self.folder.parent / "hosts").write_text(f"127.0.0.1 localhost\n{address} {name}\n")
