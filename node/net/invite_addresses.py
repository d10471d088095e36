"""Which addresses go into an invite, and what to tell its sender if friends elsewhere cannot use it."""

from collections.abc import Iterable

from node.invite import MAX_ADDRESSES, Invite
from node.net.address import Address, is_ipv6, is_loopback, is_public
from node.net.link import Link, Relayed
from node.net.own_addresses import OwnAddresses, RouterState

MAX_PEERS_NAMED = 2
MAX_PEERS_DOORS = 3


def invite_addresses(
    own: OwnAddresses, peers: Iterable[Link], names: Iterable[Address]
) -> tuple[Address, ...]:
    """This node's own addresses and, unless it is bound to one, other ways in. `names` have answered."""
    if own.bound_to_one:
        return tuple(dict.fromkeys([*own.advertised, *own.local]))
    peers = list(peers)
    routes = (link.route for link in peers if not isinstance(link.route, Relayed))
    neighbours = [route for route in routes if not is_public(route) and not is_loopback(route)]
    # The outside address is of use where a port has been forwarded by hand, and no one has called yet.
    spare = [own.outside, *neighbours[:MAX_PEERS_NAMED]]
    addresses = dict.fromkeys([*_doors(own, peers, names), own.local[0], own.ipv6, *own.local, *spare])
    return tuple(address for address in addresses if address)[:MAX_ADDRESSES]


def is_outdated(invite: Invite, own: OwnAddresses, peers: Iterable[Link], names: Iterable[Address]) -> bool:
    """Whether a fresh invite would let in someone whom this one would not."""
    if own.bound_to_one:
        return False
    doors = _doors(own, peers, names)
    return any(found and found not in invite.addresses for found in (own.local[0], own.ipv6, *own.doors)) or (
        bool(doors) and set(doors).isdisjoint(invite.addresses)
    )


def invite_caveat(own: OwnAddresses, peers: Iterable[Link], names: Iterable[Address]) -> str:
    """Empty if the invite should work from anywhere."""
    ways_in = invite_addresses(own, (), ()) if own.bound_to_one else _doors(own, peers, names)
    hosts = [address[0] for address in ways_in if is_public(address)]
    if not all(map(is_ipv6, hosts)):
        return ""
    if hosts:
        return f"This invite works on your local network, and for friends who have IPv6. {_for_the_rest(own)}"
    if own.loopback_only and all(map(is_loopback, own.advertised)):
        return "This invite works only on this machine. To let others in, start without --listen."
    if all(map(is_loopback, [*own.local, *own.advertised])):
        return "This invite works only on this machine, which is on no network. Connect it to one."
    if own.ipv6:
        return (
            "This invite works on your local network, and for friends who have IPv6 if your router lets in "
            f"UDP port {own.ipv6[1]}. {_for_the_rest(own)}"
        )
    return f"This invite works only on your local network. {next_step(own.router, own.local[0])}"


def _for_the_rest(own: OwnAddresses) -> str:
    return next_step(own.router, own.local[0], "friends without IPv6")


def next_step(router: RouterState, local: Address, friends: str = "friends elsewhere") -> str:
    """How to let in friends over IPv4."""
    host, port = local
    if is_ipv6(host):
        return f"To play with {friends}, join a game on an always-on node that has both IPv4 and IPv6."
    by_hand = (
        f"forward UDP port {port} to {host} on the router and add --advertise YOUR_PUBLIC_ADDRESS:{port}, "
        "or join a friend's game instead."
    )
    match router:
        case RouterState.ASKING:
            return f"The router is being asked to let in {friends}; copy it again in a moment."
        case RouterState.FORWARDS:
            return f"For {friends}, start without --listen."
        case RouterState.BEHIND_ANOTHER:
            return (
                f"Your router is itself behind another, perhaps your provider's. To play with {friends}, "
                "join a game of theirs, or one on an always-on node."
            )
        case RouterState.SILENT:
            return f"For {friends}, switch on UPnP on the router, or {by_hand}"
        case RouterState.REFUSED:
            return f"The router refused to open a port. For {friends}, {by_hand}"
        case RouterState.NOT_ASKED:
            return f"For {friends}, start without --no-upnp, or {by_hand}"


def _doors(own: OwnAddresses, peers: Iterable[Link], names: Iterable[Address]) -> list[Address]:
    others = list(dict.fromkeys([*names, *(door for link in peers for door in link.doors)]))
    return [*own.advertised, *own.doors, *others[:MAX_PEERS_DOORS]]
