"""Who gets a place when the guests' listener is full: players before those who only watch."""

from collections.abc import Iterable, Iterator
from time import monotonic

from ui.web.guests.host_settings import Room
from ui.web.stream.channel import Channel
from ui.web.stream.clients import Client, Viewer
from zomes.api.errors import Refusal

JOIN_WITHIN_S = 5
"""A page this new may be about to take a seat."""
LOOK_AGAIN_S = 0.5
"""The search is long in a large room, so one that finds nothing is not repeated at once."""


class Places:
    def __init__(self, room: Room, channels: Iterable[Channel]) -> None:
        self._room = room
        self._channels = channels
        self._none_until = {False: 0.0, True: 0.0}

    def find(self, viewer: Viewer) -> None:
        """Makes a place for another of the viewer's pages, or raises Refusal."""
        room, now = self._room, monotonic()
        if room.connected < room.capacity + bool(viewer.clients):
            return
        full = Refusal("Full", f"This room is full: {room.capacity} guests fit. Try again later.")
        seated = viewer.seated
        # A spectator who has just made way must not push out the next.
        if not (seated or (viewer.is_guest and not viewer.remembered)) or now < self._none_until[seated]:
            raise full
        for its_channel, spare in self._spare_pages(now if seated else now - JOIN_WITHIN_S):
            return its_channel.drop(spare, full)
        self._none_until[seated] = now + LOOK_AGAIN_S
        raise full

    def _spare_pages(self, watching_since: float) -> Iterator[tuple[Channel, Client]]:
        """Projectors, spectators, and a guest's further tabs."""
        for channel in self._channels:
            for client in channel.clients:
                viewer = client.viewer
                watches = not viewer.seated and viewer.came <= watching_since
                if not client.hosts and (watches or viewer.kind is None or client is not viewer.clients[-1]):
                    yield channel, client
