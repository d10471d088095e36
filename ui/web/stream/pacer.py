"""Shares out frames among phones: whoever has waited longest is next.

A small room gets every turn. As it grows each phone gets fewer frames, so that those sent in one tick stay
few and an acknowledgement never waits long. An acknowledgement brings the state too, and counts as a frame.
"""

from collections import deque

from ui.web.stream.clients import Client

FRAMES_PER_S = 4000
"""For the whole room, until that leaves each phone too few."""
FEWEST_FRAMES_PER_S = 4.1
LONGEST_WAIT_S = 0.25
"""With a tick on top, this is still less than a page will guess the ball's way for."""
AT_ONCE = 200


class FramePacer:
    def __init__(self) -> None:
        self._size = 0
        # Oldest first. A place whose time is not the client's `served` was given up for a later one.
        self._line: deque[Client] = deque()
        self._times: deque[float] = deque()
        self._owed = 0.0

    def __len__(self) -> int:
        return self._size

    def add(self, client: Client, now: float) -> None:
        self._size += 1
        self._line_up(client, now)

    def discard(self, client: Client) -> None:
        self._size -= client.served is not None
        client.served = None
        if not self._size:
            self._line.clear()
            self._times.clear()

    def acknowledged(self, client: Client, now: float) -> None:
        if client.served is not None and client.served < now:
            self._line_up(client, now)
            self._owed -= 1

    def accrue(self, seconds: float) -> None:
        size = self._size
        self._owed = min(max(self._owed + seconds * max(FRAMES_PER_S, size * FEWEST_FRAMES_PER_S), 0), size)

    def take(self, now: float) -> list[Client]:
        """Those to serve now. If there are AT_ONCE of them, more may be due."""
        line, times, overdue, owed = self._line, self._times, now - LONGEST_WAIT_S, self._owed
        due: list[Client] = []
        while line and len(due) < AT_ONCE and (owed > 0 or times[0] <= overdue):
            if (client := line.popleft()).served == times.popleft():
                due.append(client)
                owed -= 1
        for client in due:
            self._line_up(client, now)
        self._owed = owed
        return due

    def _line_up(self, client: Client, now: float) -> None:
        client.served = now
        self._line.append(client)
        self._times.append(now)
