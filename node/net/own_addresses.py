"""Where this node can be found: on its own network, and from the internet."""

from collections import Counter
from collections.abc import Callable
from enum import Enum, auto

from cachetools import FIFOCache

from node.net.address import MAX_ADDRESSES, Address, is_literal, is_loopback, is_public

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
        self.outside: Address | None = None
        """Where most peers last said that this node's datagrams come from."""
        self.on_moved: list[Callable[[], None]] = []
        self._witnesses: FIFOCache[bytes, Address] = FIFOCache(MAX_WITNESSES)
        self._called = False

    @property
    def loopback_only(self) -> bool:
        return self.bound_to_one and all(map(is_loopback, self.local))

    @property
    def door(self) -> Address | None:
        """An address at which a stranger on the internet can call, as far as this node can tell."""
        if self.loopback_only:
            return None
        called_at = self.outside if self._called else None
        candidates = *self.advertised, self.forwarded, *self.local, called_at
        return next(
            (found for found in candidates if found and is_literal(found[0]) and is_public(found)), None
        )

    @property
    def offered(self) -> list[Address]:
        """What peers should try, likeliest first."""
        candidates = dict.fromkeys([self.forwarded, self.outside, *self.local])
        return [address for address in candidates if address][:MAX_ADDRESSES]

    @property
    def ports_vary(self) -> bool:
        """Whether the router gives each peer a port of its own, which defeats hole punching."""
        seen = set(self._witnesses.values())
        return len(seen) > len({host for host, _ in seen})

    def listens_at(self, local: list[Address]) -> None:
        if local != self.local:
            lost, self.local = not set(self.local) <= set(local), local
            if lost:
                self._witnesses.clear()
                self.outside, self._called = None, False
            self._moved()

    def seen(self, witness: bytes, address: Address | None) -> None:
        """Take in where a peer sees this node; None withdraws its word."""
        if address == self._witnesses.get(witness):
            return
        if address is None or is_loopback(address) or (address in self.local and not is_public(address)):
            self._witnesses.pop(witness, None)
        else:
            self._witnesses.pop(witness, None)  # So that it comes last.
            self._witnesses[witness] = address
        newest_first = list(self._witnesses.values())[::-1]
        if tally := Counter([seen for seen in newest_first if is_public(seen)] or newest_first):
            before, self.outside = self.outside, tally.most_common(1)[0][0]
            if before and before[0] != self.outside[0]:
                self._called = False
                self._moved()

    def called_from(self, address: Address) -> None:
        """A peer got through without this node's having opened the way."""
        self._called |= is_public(address)

    def _moved(self) -> None:
        for callback in self.on_moved:
            callback()
