"""One game's open pages: greets them, keeps them up to date, and notices those that vanish.

The owner's pages and a few projectors get every turn. Phones get what the pacer gives them.
"""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from time import monotonic

from aiohttp import WSCloseCode

from node.api.game import GameApi
from node.api.node import NodeApi
from node.errors import Problem
from node.rate_limit import RateLimit
from ui.web.guests.host_settings import Room
from ui.web.server.capacity import CROWD
from ui.web.stream.clients import Client
from ui.web.stream.frames import Json, describe, frame
from ui.web.stream.pacer import AT_ONCE, FramePacer
from ui.web.stream.presence import Presence
from ui.web.stream.view import GUESTS_ROSTER, GameView, shown_id
from zomes.api.errors import Refusal

TICK_MS = 33
RESTING_TICK_MS = 100
EMPTY_TICK_MS = 5000
MAX_FAST_SCREENS = 8
MAX_CLIENTS_PER_GUEST = 4
PING_AFTER_S = 2
LAPSE_AFTER_S = 5
CLOSE_AFTER_S = 30


class Channel:
    def __init__(self, node: NodeApi, game: GameApi, room: Room) -> None:
        self.node = node
        self.game = game
        self.room = room
        self.game_id = game.id.hex()
        self.presence = Presence(node, game, room)
        self.view = GameView(node, game, room)
        self.clients: set[Client] = set()
        self.chats = RateLimit(4, 30)
        self.hints = {"L": RateLimit(4, 16), "R": RateLimit(4, 16)}
        self._fast: set[Client] = set()
        self._pacer = FramePacer()
        self._serving = False
        self._ticked = monotonic()
        self._timer = asyncio.get_running_loop().call_later(0, self._tick)
        if game.found and (phase := room.settings.stopped.pop(self.game_id, None)):
            game.show.stop_room(phase)
            with suppress(Problem):
                room.save()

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

    def open(self, client: Client, seq: int | None, sent: str | None, added: Json | None) -> None:
        """Greet a client. `added` are the scripts' fields for its `pong/resume`, or None to turn it away."""
        if added is None:
            raise Refusal("TurnedAway", "The host's script turned this connection away.")
        resume = self.resume(client, seq, sent)
        greeting = [frame("pong/resume", added | resume)] if resume else []
        client.send(self.view.start(client), *greeting, *self.view.unsent_events(client))
        self._add(client)

    def resume(self, client: Client, seq: int | None, sent: str | None) -> Json | None:
        """The data of `pong/resume`, or None for a viewer's first page.

        `seq` is the last event that it saw, and `sent` its command in doubt.
        """
        events = self.view.events
        self.freshen(client)
        seen = client.viewer.seq if seq is None else seq
        client.seq = events.seq if seen is None else min(max(seen, events.rally_seq), events.seq)
        return None if seen is None else self._resume(client, sent, len(self.view.missed_events(client)))

    def drop(self, client: Client, why: Refusal | None = None) -> None:
        if why:
            client.send(frame("pong/error", describe(why)))
        client.close(WSCloseCode.POLICY_VIOLATION if why else WSCloseCode.GOING_AWAY)
        if client in self.clients:
            self.clients.remove(client)
            self._fast.discard(client)
            self._pacer.discard(client)
            self._count(client, -1)
            self.presence.depart(client)
            self.game.watchers.discard(client)

    def hear(self, client: Client, now: float) -> None:
        client.heard = now
        if client.lapsed:
            client.lapsed = False
            if client.move is not None:
                self.presence.send_move(client.viewer)

    def acknowledge(self, client: Client) -> None:
        self._pacer.acknowledged(client, client.heard)
        self.flush(client, client.viewer.aid)

    def flush(self, client: Client, aid: int | None = None) -> None:
        """Send a client what it lacks. An `aid` forces a frame."""
        view = self.view
        if client.seq != view.events.seq and (events := view.unsent_events(client)):
            client.send(*events)
        if client.compact and (diff := view.compact_diff(client, aid)):
            return client.write(diff)
        members = view.changes(client)
        if aid is not None:
            client.send(b'{"event":"pong/diff","data":{%b},"aid":%d}' % (members, aid))
        elif members:
            client.send(b'{"event":"pong/diff","data":{%b}}' % members)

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
        self._count(client, 1)
        self.presence.arrive(client)
        if client.hosts or (viewer.kind is None and len(self._fast) < MAX_FAST_SCREENS):
            self._fast.add(client)
        else:
            self._pacer.add(client, client.heard)

    def _count(self, client: Client, change: int) -> None:
        room, viewer = self.room, client.viewer
        room.connected += change * (not client.owners)
        if viewer.is_guest:
            room.pages_of[viewer.id] += change
            if not room.pages_of[viewer.id]:
                del room.pages_of[viewer.id]

    def _resume(self, client: Client, sent: str | None, missed: int) -> Json:
        viewer, game = client.viewer, self.game
        team, scene = viewer.side, game.scene() if game.found else None
        me = shown_id(self.node.agent, viewer.id)
        others = [player["name"] for player in self.view.roster.get(team or "", []) if player["id"] != me]
        return {
            "team": team,
            "teammates": others[:GUESTS_ROSTER],
            "rally": scene and scene["score"]["rally"],
            "serveInMs": max(scene["serve"]["inMs"], game.show.stage().starts_in_ms) if scene else 0,
            "aid": viewer.aid,
            # After a restart nobody knows, and null stops the page from risking a second count.
            "handled": sent in (None, viewer.last_command) or (False if viewer.remembered else None),
            "missed": missed,
        }

    def _tick(self) -> None:
        now = monotonic()
        elapsed, self._ticked = now - self._ticked, now
        self._timer = asyncio.get_running_loop().call_later(self._until_next_tick_ms() / 1000, self._tick)
        self.presence.tick(now)
        if not self.clients:
            return
        self.view.refresh()
        self._visit(list(self._fast), now)
        self._pacer.accrue(elapsed)
        if not self._serving:
            self._serve_phones()

    def _serve_phones(self) -> None:
        """A few at a time, to let waiting input in between."""
        now = monotonic()
        due = self._pacer.take(now)
        self._serving = len(due) == AT_ONCE
        if self._serving:
            asyncio.get_running_loop().call_soon(self._serve_phones)
        self._visit(due, now)

    def _until_next_tick_ms(self) -> int:
        if not self.clients:
            return RESTING_TICK_MS if self.presence.busy else EMPTY_TICK_MS
        if not self.game.found or (self.game.resting and not self._pacer):
            return RESTING_TICK_MS
        return self.game.until_next_frame_ms(TICK_MS)

    def _visit(self, clients: Iterable[Client], now: float) -> None:
        for client in clients:
            if client.ready:
                self.flush(client)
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
