"""The address at which guests reach this node."""

from ipaddress import ip_address
from socket import socket

import ifaddr

from node.net.address import spelled
from node.net.interfaces import Interface, ranked
from ui.web.guests.host_settings import Room


def http_origin(host: str, port: int) -> str:
    return f"http://{spelled((host, port))}"


class GuestUrl:
    """Sets where the QR code points: at a tunnel, at the one address bound, or at the best of them all."""

    def __init__(self, room: Room, sock: socket, public_url: str | None) -> None:
        self._room = room
        self._host, self._port = sock.getsockname()[:2]
        self._public_url = public_url
        room.proxied = bool(public_url)
        self.choose()

    def choices(self) -> list[Interface]:
        if self._public_url or not ip_address(self._host).is_unspecified:
            return []
        return ranked(ifaddr.get_adapters())

    def choose(self) -> None:
        """Call again when the network may have changed."""
        addresses = [choice.address for choice in self.choices()] or [self._host]
        wish = self._room.settings.address
        self.address = wish if wish in addresses else addresses[0]
        self._room.origin = (self._public_url or http_origin(self.address, self._port)).rstrip("/") + "/"
