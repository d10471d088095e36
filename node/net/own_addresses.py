"""Where this node can be found: on its own network, and from the internet."""

from collections import Counter
from collections.abc import Callable
from enum import Enum, auto

from cachetools import FIFOCache

from node.net.address import MAX_ADDRESSES, Address, is_ipv6, is_literal, is_loopback, is_public, same_site

MAX_WITNESSES = 8


class RouterState(Enum):
    """What came of asking the router for a port."""

    NOT_ASKED = auto()
    ASKING = auto()
    SILENT = auto()
    REFUSED = auto()
    BEHIND_ANOTHER = auto()
    FORWARDS = auto()


class OwnAddresses:
    def __init__(self) -> None:
        self.local: list[Address] = []
        self.bound_to_one = True
        self.advertised: list[Address] = []
        """Addresses or host names that the owner says lead here."""
        self.router = RouterState.NOT_ASKED
        self.forwarded: Address | None = None
        self.pinhole: Address | None = None
        """The IPv6 address for which the router has opened its firewall."""
        self.outside: Address | None = None
        """Where most peers last said that this node's IPv4 datagrams come from."""
        self.on_moved: list[Callable[[], None]] = []
        self._witnesses: FIFOCache[bytes, Address] = FIFOCache(MAX_WITNESSES)
        self._called = self._called_over_ipv6 = False

    @property
    def loopback_only(self) -> bool:
        return self.bound_to_one and all(map(is_loopback, self.local))

    @property
    def ipv6(self) -> Address | None:
        """Its public IPv6 address. Nothing translates that, but a firewall may guard it."""
        return next((found for found in self.local if is_ipv6(found[0]) and is_public(found)), None)

    @property
    def doors(self) -> list[Address]:
        """Where a stranger on the internet can call, as far as this node can tell: one for each family."""
        if self.loopback_only:
            return []
        public = [found for found in self.local if not is_ipv6(found[0]) and is_public(found)]
        # A machine with a public IPv4 address of its own is behind no home router.
        ipv6_is_open = public or self._called_over_ipv6 or self.pinhole == self.ipv6
        called_at = self.outside if self._called else None
        doors: dict[bool, Address] = {}
        for found in (
            *self.advertised,
            self.forwarded,
            *public,
            called_at,
            self.ipv6 if ipv6_is_open else None,
        ):
            if found and is_literal(found[0]) and is_public(found):
                doors.setdefault(is_ipv6(found[0]), found)
        return list(doors.values())

    @property
    def has_witness(self) -> bool:
        """Whether some peer is hearing from this node over IPv4, which keeps `outside` true."""
        return bool(self._witnesses)

    @property
    def offered(self) -> list[Address]:
        """What peers should try, likeliest first."""
        candidates = dict.fromkeys([self.forwarded, self.ipv6, self.outside, *self.local])
        return [address for address in candidates if address][:MAX_ADDRESSES]

    @property
    def ports_vary(self) -> bool:
        """Whether the router gives each peer a port of its own, which defeats hole punching."""
        seen = set(self._witnesses.values())
        return len(seen) > len({host for host, _ in seen})

    def listens_at(self, local: list[Address]) -> None:
        if local != self.local:
            lost, self.local = set(self.local) - set(local), local
            if any(is_ipv6(host) for host, _ in lost):  # Privacy addresses change daily.
                self._called_over_ipv6 = False
            if not all(is_ipv6(host) for host, _ in lost):
                self._witnesses.clear()
                self.outside, self._called = None, False
            self._moved()

    def seen(self, witness: bytes, address: Address | None) -> None:
        """Take in where a peer sees this node; None withdraws its word."""
        if address == self._witnesses.get(witness):
            return
        self._witnesses.pop(witness, None)  # So that its new word comes last.
        if address and self._shows_the_outside(address):
            self._witnesses[witness] = address
        newest_first = list(self._witnesses.values())[::-1]
        if tally := Counter([seen for seen in newest_first if is_public(seen)] or newest_first):
            before, self.outside = self.outside, tally.most_common(1)[0][0]
            if before and before[0] != self.outside[0]:
                self._called = False
                self._moved()

    def called_from(self, address: Address) -> None:
        """A peer got through without this node's having opened the way."""
        if is_ipv6(address[0]):
            # A neighbour has a public address too, but does not come through the router.
            own = self.ipv6
            self._called_over_ipv6 |= bool(own and is_public(address) and not same_site(own[0], address[0]))
        else:
            self._called |= is_public(address)

    def _shows_the_outside(self, seen_at: Address) -> bool:
        next_door = seen_at in self.local and not is_public(seen_at)
        return not (next_door or is_loopback(seen_at) or is_ipv6(seen_at[0]))

    def _moved(self) -> None:
        for callback in self.on_moved:
            callback()
