"""Shares out frames among phones: whoever has waited longest is next.

A small room gets every turn. As it grows each phone gets fewer frames, so that those sent in one tick stay
few and an acknowledgement never waits long. An acknowledgement brings the state too, and counts as a frame.
"""

from collections import OrderedDict
from itertools import islice

from ui.web.stream.clients import Client

FRAMES_PER_S = 4000
"""For the whole room, until that leaves each phone too few."""
FEWEST_FRAMES_PER_S = 4.2
LONGEST_WAIT_S = 0.24
"""With a tick on top, this is still less than a page will guess the ball's way for."""
AT_ONCE = 200


class Pacer:
    def __init__(self) -> None:
        self._served: OrderedDict[Client, float] = OrderedDict()
        self._owed = 0.0

    def __len__(self) -> int:
        return len(self._served)

    def add(self, client: Client, now: float) -> None:
        self._served[client] = now

    def discard(self, client: Client) -> None:
        self._served.pop(client, None)

    def acknowledged(self, client: Client, now: float) -> None:
        served = self._served
        if client in served:
            served[client] = now
            served.move_to_end(client)
            self._owed -= 1

    def accrue(self, seconds: float) -> None:
        size = len(self._served)
        self._owed = min(max(self._owed + seconds * max(FRAMES_PER_S, size * FEWEST_FRAMES_PER_S), 0), size)

    def take(self, now: float) -> list[Client]:
        """Those to serve now. If there are AT_ONCE of them, more may be due."""
        served, owed, overdue, due = self._served, self._owed, now - LONGEST_WAIT_S, []
        for client, when in islice(served.items(), AT_ONCE):
            if owed <= 0 and when > overdue:
                break
            owed -= 1
            due.append(client)
        for client in due:
            served[client] = now
            served.move_to_end(client)
        self._owed = owed
        return due
