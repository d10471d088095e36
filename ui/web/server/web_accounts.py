"""Tells, on Linux, whether a loopback connection was made by a web server's account.

Since 1.29.7, nginx's default `proxy_pass` sends exactly what a client on this machine would. Only the owner
of its socket gives it away. The kernel is asked for that one (sock_diag(7)): reading the table of all of
them, as libraries do, takes too long beside thousands of guests.
"""

import os
import socket
import struct
import sys
from functools import cache
from typing import Any

from node.net.address import is_ipv6, pack_address

ACCOUNTS = "www-data", "nginx", "http", "www", "wwwrun", "apache", "caddy", "haproxy", "nobody"
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _REQUEST, _ANY = 4, 20, 1, 0xFFFFFFFF
_ASK = struct.Struct("=IHH8x BB2xI 2s2s16s16s4xII")
"""nlmsghdr, then inet_diag_req_v2."""
_ANSWER = struct.Struct("=4xH10x 64xI")
"""The type from nlmsghdr, then the user from inet_diag_msg."""


def is_web_server(peer: Any, own: Any) -> bool:
    """Takes the two ends as a socket names them; None once it has closed."""
    return bool(peer and own and _web_users()) and _user_of(peer, own) in _web_users()


@cache
def _web_users() -> frozenset[int]:
    if sys.platform != "linux":
        return frozenset()
    import pwd

    return frozenset(user.pw_uid for user in pwd.getpwall() if user.pw_name in ACCOUNTS) - {os.geteuid()}


def _user_of(peer: Any, own: Any) -> int | None:
    family = socket.AF_INET6 if is_ipv6(peer[0]) else socket.AF_INET
    source, target = pack_address(peer[:2]), pack_address(own[:2])
    ends = source[-2:], target[-2:], source[:-2], target[:-2]
    ask = _ASK.pack(
        _ASK.size, _SOCK_DIAG_BY_FAMILY, _REQUEST, family, socket.IPPROTO_TCP, _ANY, *ends, _ANY, _ANY
    )
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
            kernel.send(ask)
            kind, user = _ANSWER.unpack_from(kernel.recv(1024, socket.MSG_DONTWAIT))
    except (OSError, struct.error):  # A sandbox, or a kernel built without it.
        return None
    return int(user) if kind == _SOCK_DIAG_BY_FAMILY else None
