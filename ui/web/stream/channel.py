"""One game's open pages: greets them, keeps them up to date, and notices those that vanish.

The owner's pages and a few projectors get every turn. Phones take turns in a ring, which goes round more
slowly as it grows, so the frames sent in one tick stay few and an acknowledgement never waits long.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from time import monotonic

from aiohttp import WSCloseCode

from node.api.game import GameApi
from node.api.node import NodeApi
from node.rate_limit import RateLimit
from ui.web.guests.host_settings import Room
from ui.web.server.capacity import CROWD
from ui.web.stream.clients import Client, Viewer
from ui.web.stream.frames import Json, describe, frame
from ui.web.stream.presence import Presence
from ui.web.stream.view import GUESTS_ROSTER, GameView, shown_id
from zomes.api.errors import Refusal

TICK_MS = 33
RESTING_TICK_MS = 100
EMPTY_TICK_MS = 5000
RING_FRAMES_PER_S = 4000
FEWEST_FRAMES_PER_S = 4.2
VISITS_AT_ONCE = 200
MAX_FAST_SCREENS = 8
MAX_CLIENTS_PER_GUEST = 4
PING_AFTER_S = 2
LAPSE_AFTER_S = 5
CLOSE_AFTER_S = 30


class Channel:
    def __init__(
        self,
        node: NodeApi,
        game: GameApi,
        room: Room,
        on_reconnect: Callable[["Channel", Viewer, Json], Json],
    ) -> None:
        self.node = node
        self.game = game
        self.room = room
        self._on_reconnect = on_reconnect
        self.game_id = game.id.hex()
        self.presence = Presence(node, game)
        self.view = GameView(game, node.agent, room)
        self.clients: set[Client] = set()
        self.chats = RateLimit(4, 30)
        self.hints = {"L": RateLimit(4, 16), "R": RateLimit(4, 16)}
        self._fast: deque[Client] = deque()
        self._ring: deque[Client] = deque()
        self._owed = 0.0  # Visits of the ring that are due.
        self._crowded = self._turning = False
        self._ticked = monotonic()
        self._timer = asyncio.get_running_loop().call_later(0, self._tick)
        if self.game_id in room.settings.stopped:
            game.pause()

    def close(self) -> None:
        for client in list(self.clients):
            self.drop(client)
        self._timer.cancel()
        self.view.close()
        self.presence.save()

    def freshen(self, client: Client) -> None:
        """The owner reads their own writes. A crowd that arrives at once shares one reading."""
        if client.owners or len(self.clients) < CROWD or monotonic() - self.view.refreshed > TICK_MS / 1000:
            self.view.refresh(wholly=True)

    def open(self, client: Client, seq: int | None = None, sent: str | None = None) -> None:
        """Greet a client, or turn it away. `seq` is the last event it saw, `sent` its command in doubt."""
        viewer, events = client.viewer, self.view.events
        self.freshen(client)
        seen = viewer.seq if seq is None else seq
        client.seq = events.seq if seen is None else min(max(seen, events.rally_seq), events.seq)
        greeting = [self.view.start(client)]
        missed = self.view.unsent_events(client)
        if seen is not None:
            greeting.append(frame("pong/resume", self._resume(client, sent, len(missed))))
        client.send(*greeting, *missed)
        self._add(client)

    def drop(self, client: Client, why: Refusal | None = None) -> None:
        if why:
            client.send(frame("pong/error", describe(why)))
        client.close(WSCloseCode.POLICY_VIOLATION if why else WSCloseCode.GOING_AWAY)
        if client in self.clients:
            self.clients.remove(client)
            self.room.connected -= not client.owners
            self.presence.depart(client)
            self.game.watchers.discard(client)

    def hear(self, client: Client, now: float) -> None:
        client.heard = now
        if client.lapsed:
            client.lapsed = False
            if client.move is not None:
                self.presence.send_move(client.viewer)

    def flush(self, client: Client, ending: bytes = b"}") -> None:
        """Send a client what it lacks. Another `ending` adds top-level fields, and forces a frame."""
        view = self.view
        shown = client.shown
        members = view.changes(client)
        events = view.unsent_events(client) if client.seq != view.events.seq else ()
        if members or ending != b"}":
            client.send(*events, b'{"event":"pong/diff","data":{%b}%b' % (members, ending))
        elif events:
            client.send(*events)
        if shown is not client.shown:
            self.presence.note(client.viewer)

    def _add(self, client: Client) -> None:
        viewer = client.viewer
        if viewer.is_guest and len(viewer.clients) >= MAX_CLIENTS_PER_GUEST:
            oldest = min(viewer.clients, key=lambda each: each.heard)
            self.drop(oldest, Refusal("Replaced", "You opened the game in another tab. Reload to play here."))
        if not self.clients:
            self._timer.cancel()
            self._ticked = monotonic()
            self._timer = asyncio.get_running_loop().call_later(0, self._tick)
        self.clients.add(client)
        self.game.watchers.add(client)
        self.room.connected += not client.owners
        self.presence.arrive(client)
        fast = client.owners or (viewer.kind is None and len(self._fast) < MAX_FAST_SCREENS)
        (self._fast if fast else self._ring).append(client)

    def _resume(self, client: Client, sent: str | None, missed: int) -> Json:
        viewer, game = client.viewer, self.game
        team, scene = self.view.side_of(viewer), game.scene() if game.found else None
        me = shown_id(self.node.agent, viewer.id)
        others = [player["name"] for player in self.view.roster.get(team or "", []) if player["id"] != me]
        resume = {
            "team": team,
            "teammates": others[:GUESTS_ROSTER],
            "rally": scene and scene["score"]["rally"],
            "serveInMs": max(scene["serve"]["inMs"] if scene else 0, game.countdown_ms()),
            "aid": viewer.aid,
            # After a restart nobody knows, and null stops the page from risking a second count.
            "handled": sent in (None, viewer.last_command) or (False if viewer.remembered else None),
            "missed": missed,
        }
        return self._on_reconnect(self, viewer, resume)

    def _tick(self) -> None:
        now = monotonic()
        elapsed, self._ticked = now - self._ticked, now
        self._timer = asyncio.get_running_loop().call_later(self._until_next_tick_ms() / 1000, self._tick)
        self.presence.tick(now)
        if not self.clients:
            self._fast.clear()
            self._ring.clear()
            return
        self.view.refresh()
        self._visit(self._fast, len(self._fast), now, False)
        size = len(self._ring)
        self._owed = min(self._owed + elapsed * max(RING_FRAMES_PER_S, size * FEWEST_FRAMES_PER_S), size)
        self._crowded = self._owed < size
        if not self._turning:
            self._turn_ring()

    def _turn_ring(self) -> None:
        """Pay the visits owed a few at a time, and let waiting input in between."""
        visits = min(int(self._owed), VISITS_AT_ONCE, len(self._ring))
        self._owed -= visits
        self._turning = visits == VISITS_AT_ONCE
        if self._turning:
            asyncio.get_running_loop().call_soon(self._turn_ring)
        self._visit(self._ring, visits, monotonic(), self._crowded)

    def _until_next_tick_ms(self) -> int:
        if not self.clients:
            return RESTING_TICK_MS if self.presence.busy else EMPTY_TICK_MS
        if not self.game.found or (self.game.resting and not self._ring):
            return RESTING_TICK_MS
        return self.game.until_next_frame_ms(TICK_MS)

    def _visit(self, ring: deque[Client], count: int, now: float, crowded: bool) -> None:
        for _ in range(count):
            client = ring.popleft()
            if client.closed:
                continue
            ring.append(client)
            # In a crowd, the state that came with an acknowledgement stands in for this frame.
            if not (client.acked and crowded) and client.ready():
                self.flush(client)
            client.acked = False
            if now - client.heard > PING_AFTER_S:
                self._mind_silence(client, now)

    def _mind_silence(self, client: Client, now: float) -> None:
        silence = now - client.heard
        if silence > CLOSE_AFTER_S:
            self.drop(client)
            return
        if now - client.pinged > PING_AFTER_S:
            client.pinged = now
            client.ping()
        if silence > LAPSE_AFTER_S and not client.lapsed:
            client.lapsed = True
            self.presence.fall_silent(client)
