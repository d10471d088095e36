"""Which of this machine's addresses others are most likely to reach."""

import re
from collections.abc import Iterable
from ipaddress import ip_address
from typing import NamedTuple

import ifaddr

EVERY_INTERFACE = EVERY_IPV4_INTERFACE = "0.0.0.0"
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


def ranked(adapters: Iterable[ifaddr.Adapter]) -> list[Interface]:
    """Best first. Goes by name, because a party's network often has no route to the internet to go by."""
    found = [
        Interface(ip.ip, adapter.nice_name)
        for adapter in adapters
        for ip in adapter.ips
        if isinstance(ip.ip, str)
    ]
    return sorted(found, key=_unlikeliness)


def _unlikeliness(candidate: Interface) -> tuple[bool, ...]:
    ip = ip_address(candidate.address)
    return (
        ip.is_loopback,
        ip.is_link_local,
        bool(VIRTUAL.search(candidate.adapter)),
        not WIRELESS.search(candidate.adapter),
        not ip.is_private,
    )


def local_hosts() -> list[str]:
    """The likeliest few, then loopback for a second player on this machine."""
    hosts = [found.address for found in ranked(ifaddr.get_adapters())]
    return [*[host for host in hosts if not ip_address(host).is_loopback][:MAX_LOCAL_HOSTS], "127.0.0.1"]
