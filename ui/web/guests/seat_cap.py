"""On a local network each phone has an address of its own, so one address needs only a few seats."""

from collections import defaultdict
from ipaddress import ip_address

from ui.web.guests.host_settings import Room
from ui.web.stream.clients import Viewer
from zomes.api.errors import Refusal

SEATS_PER_ADDRESS = 4
"""A phone may hold two or three by accident: a scanner's browser, its own, and a private tab."""
TOO_MANY = (
    f"This room gives one address {SEATS_PER_ADDRESS} seats, and yours has them. "
    "The host can lift that limit under Host."
)


def _is_one_device(address: str) -> bool:
    """A public IPv4 address may be a whole venue's, and loopback a tunnel's."""
    parsed = ip_address(address)
    return not parsed.is_loopback and (parsed.version == 6 or not parsed.is_global)


class SeatCap:
    """One game's seats by address."""

    def __init__(self, room: Room) -> None:
        self._room = room
        self._holders: defaultdict[str, set[Viewer]] = defaultdict(set)
        self._address_of: dict[Viewer, str] = {}

    def claim(self, viewer: Viewer) -> Viewer | None:
        """Count a seat at the viewer's address, or raise Refusal. Gives a guest who must make way."""
        address = viewer.address
        if self._room.proxied or not address or not _is_one_device(address):
            return None
        if self._address_of.get(viewer) == address and viewer.seated:
            return None
        self.release(viewer)
        absent = self._make_way(address) if self._room.settings.cap_seats else None
        self._holders[address].add(viewer)
        self._address_of[viewer] = address
        return absent

    def release(self, viewer: Viewer) -> None:
        if (address := self._address_of.pop(viewer, None)) is not None:
            self._holders[address].discard(viewer)
            if not self._holders[address]:
                del self._holders[address]

    def _make_way(self, address: str) -> Viewer | None:
        for unseated in [holder for holder in self._holders[address] if not holder.seated]:
            self.release(unseated)
        if len(self._holders[address]) < SEATS_PER_ADDRESS:
            return None
        for holder in self._holders[address]:
            if not holder.clients:
                return holder
        self._room.capped_address = address
        raise Refusal("TooManySeats", TOO_MANY)
