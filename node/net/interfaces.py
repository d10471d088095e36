"""Which of this machine's addresses others are most likely to reach."""

import re
import socket
from collections.abc import Iterable
from ipaddress import ip_address, ip_network
from typing import NamedTuple

import ifaddr

from node.net.address import is_callable, is_ipv6

EVERY_INTERFACE = "::"
"""Of both families, or of IPv4 on a machine that has no IPv6."""
EVERY_IPV4_INTERFACE = "0.0.0.0"
FAR_IPV4, FAR_IPV6 = "203.0.113.1", "2001:db8::1"
"""Reserved for documentation, so only a default route leads there."""
MAX_LOCAL_HOSTS = 3
VIRTUAL = re.compile(
    r"^(docker|br-|bridge|veth|virbr|vbox|vmnet|lxc|lxd|cni|podman|tun|tap|utun|wg|zt|tailscale)"
    r"|virtual|vmware|hyper-v|vpn|wireguard|zerotier|wsl",
    re.IGNORECASE,
)
WIRELESS = re.compile(r"^(wl|en0$)|wi-?fi|wireless|802\.11", re.IGNORECASE)


class Interface(NamedTuple):
    address: str
    adapter: str


def source_towards(host: str) -> str | None:
    """The address that the system would send from; None if it has no route. Nothing is sent."""
    try:
        with socket.socket(socket.AF_INET6 if is_ipv6(host) else socket.AF_INET, socket.SOCK_DGRAM) as sock:
            sock.connect((host, 9))
            return str(sock.getsockname()[0])
    except OSError:
        return None


def ranked(adapters: Iterable[ifaddr.Adapter]) -> list[Interface]:
    """The IPv4 ones, best first. Names count too: a party's network often has no route to the internet."""
    default = source_towards(FAR_IPV4)
    found = {
        Interface(ip.ip, adapter.nice_name): ip.ip == default or _is_connected(ip.ip, ip.network_prefix)
        for adapter in adapters
        for ip in adapter.ips
        if isinstance(ip.ip, str)
    }

    def unlikeliness(candidate: Interface) -> tuple[bool, ...]:
        ip = ip_address(candidate.address)
        return (
            ip.is_loopback,
            ip.is_link_local,
            bool(VIRTUAL.search(candidate.adapter)),  # Even if a VPN has taken the default route.
            candidate.address != default,
            not found[candidate],
            not WIRELESS.search(candidate.adapter),
            not ip.is_private,
        )

    return sorted(found, key=unlikeliness)


def _is_connected(host: str, prefix: int) -> bool:
    """An adapter that is down is still listed with its last address, but no route leads through it."""
    others = (str(other) for other in ip_network((host, prefix), strict=False).hosts() if str(other) != host)
    return source_towards(next(others, FAR_IPV4)) == host


def local_hosts() -> list[str]:
    """The likeliest few of IPv4, then loopback for a second player on this machine."""
    hosts = [found.address for found in ranked(ifaddr.get_adapters())]
    return [*[host for host in hosts if not ip_address(host).is_loopback][:MAX_LOCAL_HOSTS], "127.0.0.1"]


def ipv6_host() -> str | None:
    """Of a machine's many, the one that its answers come from: a caller's firewall would drop any other."""
    host = source_towards(FAR_IPV6)
    return host if host and host != "::1" and is_callable((host, 1)) else None


def adapter_index(ipv6: str) -> int:
    """Of the adapter that has an IPv6 address; 0 if none does."""
    holders = (one for one in ifaddr.get_adapters() for ip in one.ips if ip.is_IPv6 and ip.ip[0] == ipv6)
    return next((adapter.index or 0 for adapter in holders), 0)
