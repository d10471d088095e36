"""Which addresses go into an invite, and what to tell its sender if friends elsewhere cannot use it."""

from collections.abc import Iterable

from node.invite import MAX_ADDRESSES, Invite
from node.net.address import Address, is_loopback, is_public
from node.net.link import Link, Relayed
from node.net.own_addresses import OwnAddresses, RouterState

MAX_PEERS_NAMED = 2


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
    addresses = dict.fromkeys([*_doors(own, peers, names), *own.local, *spare])
    return tuple(address for address in addresses if address)[:MAX_ADDRESSES]


def is_outdated(invite: Invite, own: OwnAddresses, peers: Iterable[Link], names: Iterable[Address]) -> bool:
    """Whether a fresh invite would let in someone whom this one would not."""
    if own.bound_to_one:
        return False
    doors = _doors(own, peers, names)
    return any(found and found not in invite.addresses for found in (own.local[0], own.door)) or (
        bool(doors) and set(doors).isdisjoint(invite.addresses)
    )


def invite_caveat(own: OwnAddresses, peers: Iterable[Link], names: Iterable[Address]) -> str:
    """Empty if the invite should work from anywhere."""
    if any(map(is_public, invite_addresses(own, (), ()) if own.bound_to_one else _doors(own, peers, names))):
        return ""
    if own.loopback_only and all(map(is_loopback, own.advertised)):
        return "This invite works only on this machine. To let others in, start without --listen."
    if all(map(is_loopback, [*own.local, *own.advertised])):
        return "This invite works only on this machine, which is on no network. Connect it to one."
    return f"This invite works only on your local network. {next_step(own.router, own.local[0])}"


def next_step(router: RouterState, local: Address) -> str:
    """How to let in friends from elsewhere."""
    host, port = local
    by_hand = (
        f"forward UDP port {port} to {host} on the router and add --advertise YOUR_PUBLIC_ADDRESS:{port}, "
        "or join a friend's game instead."
    )
    match router:
        case RouterState.ASKING:
            return "The router is being asked to let in friends from elsewhere; copy it again in a moment."
        case RouterState.FORWARDS:
            return "For friends elsewhere, start with --listen 0.0.0.0:PORT, or without --listen."
        case RouterState.BEHIND_ANOTHER:
            return (
                "Your router is itself behind another, perhaps your provider's. To play with friends "
                "elsewhere, join a game of theirs, or one on an always-on node."
            )
        case RouterState.SILENT:
            return f"For friends elsewhere, switch on UPnP on the router, or {by_hand}"
        case RouterState.REFUSED:
            return f"The router refused to open a port. For friends elsewhere, {by_hand}"
        case RouterState.NOT_ASKED:
            return f"For friends elsewhere, start without --no-upnp, or {by_hand}"


def _doors(own: OwnAddresses, peers: Iterable[Link], names: Iterable[Address]) -> list[Address]:
    others = list(dict.fromkeys([*names, *(link.door for link in peers)]))
    doors = *own.advertised, own.door, *[door for door in others if door][:MAX_PEERS_NAMED]
    return [door for door in doors if door]
