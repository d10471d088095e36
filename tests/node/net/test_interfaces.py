"""Which of a machine's addresses is offered first."""

from ipaddress import ip_address, ip_network

import ifaddr
import pytest

from node.net import interfaces

ADAPTERS = {"lo": "127.0.0.1", "Wi-Fi": "192.168.1.20", "Ethernet": "10.0.0.5", "tun0": "10.8.0.2"}


@pytest.mark.parametrize(
    ("up", "default", "best"),
    [
        (["Ethernet"], "Ethernet", "Ethernet"),
        (["Ethernet"], None, "Ethernet"),
        (["Wi-Fi", "Ethernet"], "Ethernet", "Ethernet"),
        (["Wi-Fi", "Ethernet"], None, "Wi-Fi"),
        (["Wi-Fi", "tun0"], "tun0", "Wi-Fi"),
        (["Ethernet", "tun0"], "tun0", "Ethernet"),
    ],
)
def test_a_dead_or_virtual_adapter_is_not_offered_first(monkeypatch, up, default, best):
    def source_towards(host):
        near = (name for name in up if ip_address(host) in ip_network(f"{ADAPTERS[name]}/24", strict=False))
        return ADAPTERS.get(next(near, default))

    monkeypatch.setattr(interfaces, "source_towards", source_towards)
    listed = [ifaddr.Adapter(name, name, [ifaddr.IP(ip, 24, name)]) for name, ip in ADAPTERS.items()]
    assert interfaces.ranked(listed)[0].adapter == best
