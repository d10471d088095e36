"""One game's open pages: greets them, keeps them up to date, and notices those that vanish.

The owner's pages and a few projectors get every turn. Phones take turns in a ring, which goes round more
slowly as it grows, so the frames sent in one tick stay few and an acknowledgement never waits long.
"""

import asyncio
from collections import deque
from time import monotonic

from aiohttp import WSCloseCode

from node.node import Node
from node.room import Room
from ui.web import blocks
from ui.web.allowance import Allowance
from ui.web.capacity import CROWD
from ui.web.frames import Json, describe, frame
from ui.web.hooks import Hooks
from ui.web.links import Link
from ui.web.party import Party
from ui.web.seating import Seating
from ui.web.view import GameView
from zomes.errors import Refusal

TICK_MS = 33
RESTING_TICK_MS = 100
EMPTY_TICK_MS = 5000
RING_FRAMES_PER_S = 4000
FEWEST_FRAMES_PER_S = 4.2
VISITS_AT_ONCE = 200
MAX_FAST_SCREENS = 8
MAX_LINKS_PER_GUEST = 4
PING_AFTER_S = 2
LAPSE_AFTER_S = 5
CLOSE_AFTER_S = 30


class Channel:
    def __init__(self, node: Node, room: Room, party: Party, hooks: Hooks) -> None:
        self.node = node
        self.room = room
        self.party = party
        self.hooks = hooks
        self.game_id = room.id.hex()
        self.seating = Seating(room, node.store)
        self.view = GameView(node, room, party)
        self.links: set[Link] = set()
        self.chats = Allowance(4, 30)
        self.hints = Allowance(4, 16), Allowance(4, 16)
        self._fast: deque[Link] = deque()
        self._ring: deque[Link] = deque()
        self._owed = 0.0  # Visits of the ring that are due.
        self._crowded = self._turning = False
        self._ticked = monotonic()
        self._timer = asyncio.get_running_loop().call_later(0, self._tick)
        if room.table and self.game_id in party.kept.stopped:
            room.table.seats.pause()

    def close(self) -> None:
        for link in list(self.links):
            self.drop(link)
        self._timer.cancel()
        self.view.close()
        self.seating.tick(monotonic())

    def freshen(self, link: Link) -> None:
        """The owner reads their own writes. A crowd that arrives at once shares one reading."""
        if link.owners or len(self.links) < CROWD or monotonic() - self.view.refreshed > TICK_MS / 1000:
            self.view.refresh(wholly=True)

    def open(self, link: Link, seq: int | None = None, sent: str | None = None) -> None:
        """Greet a link, or turn it away. `seq` is the last event it saw, `sent` its command in doubt."""
        viewer, events = link.viewer, self.view.events
        self.freshen(link)
        seen = viewer.seq if seq is None else seq
        link.seq = events.seq if seen is None else min(max(seen, events.rally_seq), events.seq)
        greeting = [self.view.start(link)]
        missed = self.view.unsent_events(link)
        if seen is not None:
            greeting.append(frame("pong/resume", self._resume(link, sent, len(missed))))
        link.send(*greeting, *missed)
        self._add(link)

    def drop(self, link: Link, why: Refusal | None = None) -> None:
        if why:
            link.send(frame("pong/error", describe(why)))
        link.close(WSCloseCode.POLICY_VIOLATION if why else WSCloseCode.GOING_AWAY)
        if link in self.links:
            self.links.remove(link)
            self.party.connected -= not link.owners
            self.seating.depart(link)

    def hear(self, link: Link, now: float) -> None:
        link.heard = now
        if link.lapsed:
            link.lapsed = False
            if link.move is not None:
                self.seating.send_move(link.viewer)

    def flush(self, link: Link, ending: bytes = b"}") -> None:
        """Send a link what it lacks. Another `ending` adds top-level fields, and forces a frame."""
        view = self.view
        standing = link.standing
        members = view.changes(link)
        events = view.unsent_events(link) if link.seq != view.events.seq else ()
        if members or ending != b"}":
            link.send(*events, b'{"event":"pong/diff","data":{%b}%b' % (members, ending))
        elif events:
            link.send(*events)
        if standing is not link.standing:
            self.seating.note(link.viewer)

    def _add(self, link: Link) -> None:
        viewer = link.viewer
        if viewer.is_guest and len(viewer.links) >= MAX_LINKS_PER_GUEST:
            oldest = min(viewer.links, key=lambda each: each.heard)
            self.drop(oldest, Refusal("Replaced", "You opened the game in another tab. Reload to play here."))
        if not self.links:
            self._timer.cancel()
            self._ticked = monotonic()
            self._timer = asyncio.get_running_loop().call_later(0, self._tick)
        self.links.add(link)
        self.party.connected += not link.owners
        self.seating.arrive(link)
        fast = link.owners or (viewer.kind is None and len(self._fast) < MAX_FAST_SCREENS)
        (self._fast if fast else self._ring).append(link)

    def _resume(self, link: Link, sent: str | None, missed: int) -> Json:
        viewer, table = link.viewer, self.room.table
        team = blocks.letter(self.view.standing(viewer)[1])
        now = table.game.view() if table else None
        me = blocks.player_id(self.node.agent, viewer.id)
        others = [player["name"] for player in self.view.roster.get(team or "", []) if player["id"] != me]
        resume = {
            "team": team,
            "teammates": others[: blocks.GUESTS_ROSTER],
            "rally": now and now.rally.hex(),
            "serveInMs": max(now.serve_in_ms if now else 0, self.view.countdown_ms()),
            "aid": viewer.aid,
            # After a restart nobody knows, and null stops the page from risking a second count.
            "handled": sent in (None, viewer.last_command) or (False if viewer.remembered else None),
            "missed": missed,
        }
        return self.hooks.on_reconnect(self, viewer, resume)

    def _tick(self) -> None:
        now = monotonic()
        elapsed, self._ticked = now - self._ticked, now
        self._timer = asyncio.get_running_loop().call_later(self._until_next_tick_ms() / 1000, self._tick)
        self.seating.tick(now)
        if not self.links:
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
        table = self.room.table
        if not self.links:
            return RESTING_TICK_MS if self.seating.busy else EMPTY_TICK_MS
        if table is None or (table.resting and not self._ring):
            return RESTING_TICK_MS
        # Just after a turn begins, so that each frame shows the ball equally far on.
        turn_ms = table.game.rules.turn_ms
        period = turn_ms * max(TICK_MS // turn_ms, 1) if turn_ms < 2 * TICK_MS else TICK_MS
        return period - self.node.now() % period + 2

    def _visit(self, ring: deque[Link], count: int, now: float, crowded: bool) -> None:
        for _ in range(count):
            link = ring.popleft()
            if link.closed:
                continue
            ring.append(link)
            # In a crowd, the state that came with an acknowledgement stands in for this frame.
            if not (link.acked and crowded) and link.ready():
                self.flush(link)
            link.acked = False
            if now - link.heard > PING_AFTER_S:
                self._mind_silence(link, now)

    def _mind_silence(self, link: Link, now: float) -> None:
        silence = now - link.heard
        if silence > CLOSE_AFTER_S:
            self.drop(link)
            return
        if now - link.pinged > PING_AFTER_S:
            link.pinged = now
            link.ping()
        if silence > LAPSE_AFTER_S and not link.lapsed:
            link.lapsed = True
            self.seating.fall_silent(link)
