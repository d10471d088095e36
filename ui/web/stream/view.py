"""What each viewer of one game may see: the state blocks and the events, filtered."""

import time
from time import monotonic

import orjson

from node.api.game import GameApi
from node.api.snapshots import Scene
from node.rate_limit import RateLimit
from ui.web.guests.host_settings import Room
from ui.web.stream.clients import Client, Viewer
from ui.web.stream.feed import EventLog, StateBlocks
from ui.web.stream.frames import Json
from zomes.api.events import ChatLine, Event, Hint, Point
from zomes.api.game import OWNER, Person, SeatKind

ROSTER_EVERY_S = 0.25
OWNERS_ROSTER = 24
GUESTS_ROSTER = 5
"""Names per team. Five of the longest, twice, leave a guest's whole state under 4 kB."""
HIDDEN_NAME = "Player"
NO_GAME: Json = dict.fromkeys(("game", *Scene.__annotations__, "roster"))


def shown_id(agent: bytes, seat_id: str) -> str:
    return agent.hex()[:12] if seat_id == OWNER else seat_id


class GameView:
    def __init__(self, game: GameApi, agent: bytes, room: Room) -> None:
        self._game = game
        self._agent = agent
        self._room = room
        self._person = game.seats.person
        self._blocks = StateBlocks(), StateBlocks()  # For the guests' listener, and for the owner's.
        self.refreshed = self._roster_refreshed = 0.0
        self.roster: dict[str, list[Json]] = {}
        # Numbers start from the time, so that a page from before a restart has missed them all.
        self.events = EventLog(time.time_ns() // 1_000_000)
        # Every event goes to every page, so in a crowd the counts must tell of most arrivals.
        self._news = {"join": RateLimit(1, 64), "leave": RateLimit(1, 64), "chat": RateLimit(10, 64)}
        self._recent_chat: list[ChatLine] | None = None
        game.listeners.append(self._hear)

    def close(self) -> None:
        self._game.listeners.remove(self._hear)

    def refresh(self, *, wholly: bool = False) -> None:
        now = self.refreshed = monotonic()
        game, room, settings = self._game, self._room, self._room.settings
        guests, owners = self._blocks
        shared: Json = {**(game.scene() if game.found else NO_GAME), "status": game.status()}
        if game.found and (wholly or now - self._roster_refreshed >= ROSTER_EVERY_S or not self.roster):
            self._roster_refreshed, self.roster, shared["game"] = now, self._read_roster(), game.info()
            owners.publish({"roster": self.roster})
            guests.publish({"roster": {team: few[:GUESTS_ROSTER] for team, few in self.roster.items()}})
        starts_in = game.countdown_ms()
        party = {
            "phase": settings.stopped.get(game.id.hex(), "starting" if starts_in else "playing"),
            "startsIn": -(-starts_in // 1000),
            "locked": settings.locked,
            "hideNames": settings.hide_names,
            "chat": settings.chat,
            "url": room.url,
            "movedTo": settings.moved.get(game.id.hex()),
        }
        guests.publish(shared | {"party": party})
        owners.publish(shared | {"party": party | {"guests": room.connected, "capacity": room.capacity}})

    def name_of(self, viewer: Viewer) -> str:
        return (self._person(viewer.id) or viewer).name

    def side_of(self, viewer: Viewer) -> str | None:
        person = self._person(viewer.id)
        return person.side if person else None

    def state(self, client: Client) -> bytes:
        """The whole state, as a JSON object. It leaves the client's place in the feed alone."""
        return b"{%b,%b}" % (self._blocks[client.owners].changed_since(0), self._own_block(client.viewer))

    def start(self, client: Client) -> bytes:
        """The `pong/state` frame, from which the client's diffs then follow."""
        client.version = self._blocks[client.owners].version
        client.shown = self._person(client.viewer.id) or client.viewer.name
        return b'{"event":"pong/state","data":%b,"seq":%d}' % (self.state(client), client.seq)

    def changes(self, client: Client) -> bytes:
        """The members of the client's next diff, which count as sent."""
        blocks, viewer = self._blocks[client.owners], client.viewer
        members, client.version = blocks.changed_since(client.version), blocks.version
        if (shown := self._person(viewer.id) or viewer.name) is client.shown:
            return members
        client.shown, own = shown, self._own_block(viewer)
        return b"%b,%b" % (members, own) if members else own

    def unsent_events(self, client: Client) -> tuple[bytes, ...]:
        frames = self.events.after(client.seq, self.side_of(client.viewer))
        client.seq = client.viewer.seq = self.events.seq
        return frames

    def recent_chat(self) -> list[Json]:
        if not (self._room.settings.chat and self._game.found):
            return []
        if self._recent_chat is None:
            self._recent_chat = self._game.recent_chat()
        return list(map(self._masked, self._recent_chat))

    def _read_roster(self) -> dict[str, list[Json]]:
        """Each team's first few players: nodes' owners and bots, then guests."""
        people = sorted(
            self._game.seats.people(unnamed=False), key=lambda person: person.kind is SeatKind.GUEST
        )
        return {side: [self._row(p) for p in people if p.side == side][:OWNERS_ROSTER] for side in "LR"}

    def _row(self, person: Person) -> Json:
        hidden = self._room.settings.hide_names and person.kind in (SeatKind.OWNER, SeatKind.GUEST)
        row = {"id": shown_id(person.agent, person.id), "name": HIDDEN_NAME if hidden else person.name}
        return row | {"kind": person.kind.value, "idle": person.idle}

    def _own_block(self, viewer: Viewer) -> bytes:
        if viewer.kind is None:
            return b'"you":null'
        person = self._person(viewer.id)
        you = {
            "id": shown_id(self._agent, viewer.id),
            "name": self.name_of(viewer),
            "role": viewer.kind.value,
        }
        seat = {"team": self.side_of(viewer), "idle": bool(person and person.idle)}
        seat["switching"] = bool(person and person.switching)
        seat["sittingOut"] = viewer.id in self._game.seats.sitting_out
        return b'"you":' + orjson.dumps(you | seat)

    def _masked(self, event: Event) -> Json:
        data = event.to_json()
        return data | {"name": HIDDEN_NAME} if self._room.settings.hide_names and "name" in data else data

    def _hear(self, event: Event) -> None:
        if isinstance(event, ChatLine):
            self._recent_chat = None
            if not self._room.settings.chat:
                return
        if event.type in self._news and not self._news[event.type].take(monotonic()):
            return
        self.events.add(
            f"pong/{event.type}", self._masked(event), event.team if isinstance(event, Hint) else None
        )
        if isinstance(event, Point):
            self.events.rally_seq = self.events.seq
