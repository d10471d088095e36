"""What each viewer of one game may see: the state blocks and the events, filtered."""

import time
from time import monotonic

import orjson
from cachetools import LRUCache

from node.api.game import GameApi
from node.api.node import NodeApi
from node.api.snapshots import Scene
from node.rate_limit import RateLimit
from ui.web.guests.host_settings import Room
from ui.web.stream.clients import Client, Viewer, audience
from ui.web.stream.feed import EventLog, StateBlocks
from ui.web.stream.frames import Json
from ui.web.stream.namesakes import Namesakes
from ui.web.stream.recent_chat import RecentChat
from ui.web.stream.show_blocks import ShowBlocks
from zomes.api.events import ChatLine, Event, Hint, Join, Leave, Point, Removal, Unsay
from zomes.api.game import OWNER, Person, SeatKind

ROSTER_EVERY_S = 0.25
OWNERS_ROSTER = 24
GUESTS_ROSTER = 5
"""Names per team. Five of the longest, twice, leave a guest's whole state under 4 kB."""
MAX_SPEAKERS = 512
HIDDEN_NAME = "Player"
PEOPLE = SeatKind.OWNER, SeatKind.GUEST
UNNAMED_LEAVES_S = 3
"""After a removal: other halls hear a moment later that the seat has gone, and must not name it then."""
NO_GAME: Json = dict.fromkeys(("game", *Scene.__annotations__, "roster"))


def shown_id(agent: bytes, seat_id: str) -> str:
    return agent.hex()[:12] if seat_id == OWNER else seat_id


def _safe(player: Json) -> Json:
    return player | {"name": HIDDEN_NAME} if player["kind"] == SeatKind.GUEST else player


class GameView:
    def __init__(self, node: NodeApi, game: GameApi, room: Room) -> None:
        self._game = game
        self._agent = node.agent
        self.show = ShowBlocks(node, game)
        self._room = room
        self._blocks = [StateBlocks() for _ in range(4)]
        """By audience."""
        self.refreshed = self._roster_refreshed = self._name_leaves_from = 0.0
        self.roster: dict[str, list[Json]] = {}
        # Numbers start from the time, so that a page from before a restart has missed them all.
        self.events = EventLog(time.time_ns() // 1_000_000)
        # Every event goes to every page, so in a crowd the counts must tell of most arrivals.
        self._news = {"join": RateLimit(1, 64), "leave": RateLimit(1, 64)}
        self._chat_news: LRUCache[bytes, RateLimit] = LRUCache(MAX_SPEAKERS)
        """For each key, so that one that floods drops only its own lines."""
        self._namesakes = Namesakes()
        self._chat = RecentChat(game, self._recap)
        game.listeners.append(self._hear)

    def close(self) -> None:
        self._game.listeners.remove(self._hear)
        self.show.close()

    def refresh(self, *, wholly: bool = False) -> None:
        now = self.refreshed = monotonic()
        game, room, settings = self._game, self._room, self._room.settings
        shared: Json = {**(game.scene() if game.found else NO_GAME), "status": game.status()}
        if game.found and (wholly or now - self._roster_refreshed >= ROSTER_EVERY_S or not self.roster):
            self._roster_refreshed, self.roster, shared["game"] = now, self._read_roster(), game.info()
            self._publish_roster()
            self._chat.keep_up()
        shared["result"] = self.show.result()
        party = {
            **self.show.party(),
            "oneSide": game.seats.side is not None,
            "locked": settings.locked,
            "hideNames": settings.hide_names,
            "chat": settings.chat,
            "showText": settings.show_text,
            "url": room.url_to(game.id.hex()),
            "movedTo": settings.moved.get(game.id.hex()),
        }
        for hosts, its_party in (False, party), (True, party | room.for_hosts()):
            for screen in False, True:
                self._blocks[audience(hosts=hosts, screen=screen)].publish(shared | {"party": its_party})

    def name_of(self, viewer: Viewer) -> str:
        return (viewer.person or viewer).name

    def state(self, client: Client) -> bytes:
        """The whole state, as a JSON object. It leaves the client's place in the feed alone."""
        return b"{%b,%b}" % (self._blocks[client.audience].changed_since(0), self._own_block(client.viewer))

    def start(self, client: Client) -> bytes:
        """The `pong/state` frame, from which the client's diffs then follow."""
        client.version = self._blocks[client.audience].version
        client.shown = client.viewer.person or client.viewer.name
        return b'{"event":"pong/state","data":%b,"seq":%d}' % (self.state(client), client.seq)

    def changes(self, client: Client) -> bytes:
        """The members of the client's next diff, which count as sent."""
        blocks, viewer = self._blocks[client.audience], client.viewer
        members, client.version = blocks.changed_since(client.version), blocks.version
        if (shown := viewer.person or viewer.name) is client.shown:
            return members
        client.shown, own = shown, self._own_block(viewer)
        return b"%b,%b" % (members, own) if members else own

    def compact_diff(self, client: Client, aid: int | None) -> bytes:
        """As `changes`, as a binary frame for the wire. It is empty if none is due, or if it must be JSON."""
        blocks, viewer, version = self._blocks[client.audience], client.viewer, client.version
        if (viewer.person or viewer.name) is not client.shown or not blocks.motion:
            return b""
        client.version = blocks.version
        return blocks.compact_since(version) if aid is None else blocks.compact_answer(version, aid)

    def missed_events(self, client: Client) -> tuple[bytes, ...]:
        safe = client.viewer.kind is None and not self._room.settings.show_text
        return self.events.after(client.seq, client.viewer.side, safe)

    def unsent_events(self, client: Client) -> tuple[bytes, ...]:
        """They count as sent."""
        frames = self.missed_events(client)
        client.seq = client.viewer.seq = self.events.seq
        return frames

    def recent_chat(self, *, screen: bool) -> list[Json]:
        if not self._room.settings.chat:
            return []
        safe = screen and not self._room.settings.show_text
        for line in (lines := self.recent_lines()):
            self._namesakes.note(line.name, line.speaker[0])
        return [self._masked(line) for line in lines if not safe or self._is_hosts(line)]

    def recent_lines(self) -> list[ChatLine]:
        return [line for line in self._chat.lines() if not self._is_removed(line)]

    def take_back_text(self) -> None:
        """Have every page drop the names and lines that it was sent, and read the chat again."""
        self._name_leaves_from = monotonic() + UNNAMED_LEAVES_S
        self.events.forget_typed()
        self._chat.forget()
        self._recap()

    def _recap(self) -> None:
        self.events.add("pong/recap", {})

    def _is_hosts(self, line: ChatLine) -> bool:
        return line.speaker == (self._agent, OWNER)

    def _is_removed(self, line: ChatLine) -> bool:
        return line.speaker[1] in self._room.removed and line.speaker[0] == self._agent

    def _publish_roster(self) -> None:
        for screen in False, True:
            roster = self.roster
            if screen and not self._room.settings.show_text:
                roster = {team: list(map(_safe, rows)) for team, rows in roster.items()}
            few = {team: rows[:GUESTS_ROSTER] for team, rows in roster.items()}
            self._blocks[audience(hosts=True, screen=screen)].publish({"roster": roster})
            self._blocks[audience(hosts=False, screen=screen)].publish({"roster": few})

    def _read_roster(self) -> dict[str, list[Json]]:
        """Each team's first few players: nodes' owners and bots, then guests."""
        people = sorted(
            self._game.seats.people(unnamed=False), key=lambda person: person.kind is SeatKind.GUEST
        )
        shown = {side: [person for person in people if person.side == side][:OWNERS_ROSTER] for side in "LR"}
        for person in (*shown["L"], *shown["R"]):
            if person.kind in PEOPLE:
                self._namesakes.note(person.name, person.agent)
        return {side: list(map(self._row, few)) for side, few in shown.items()}

    def _row(self, person: Person) -> Json:
        hidden = self._room.settings.hide_names and person.kind in PEOPLE
        row = {"id": shown_id(person.agent, person.id), "name": HIDDEN_NAME if hidden else person.name}
        if person.kind in PEOPLE and not hidden:
            row |= self._namesakes.marker(person.name, person.agent)
        return row | {"kind": person.kind.value, "idle": person.idle}

    def _own_block(self, viewer: Viewer) -> bytes:
        if viewer.kind is None:
            return b'"you":null'
        person = viewer.person
        you = {
            "id": shown_id(self._agent, viewer.id),
            "name": self.name_of(viewer),
            "role": viewer.kind.value,
        }
        seat = {"team": viewer.side, "idle": bool(person and person.idle)}
        seat["switching"] = bool(person and person.switching)
        seat["sittingOut"] = viewer.id in self._game.seats.sitting_out
        return b'"you":' + orjson.dumps(you | seat)

    def _masked(self, event: Event) -> Json:
        data = event.to_json()
        if self._room.settings.hide_names and "name" in data:
            return data | {"name": HIDDEN_NAME}
        return (
            data | self._namesakes.marker(event.name, event.speaker[0])
            if isinstance(event, ChatLine)
            else data
        )

    def _hear(self, event: Event) -> None:
        if isinstance(event, Removal):
            self._namesakes.clear()
            return self.take_back_text()
        if isinstance(event, Unsay):
            return self.take_back_text()
        if isinstance(event, ChatLine):
            self._chat.told(event)
            if not self._room.settings.chat or self._is_removed(event):
                return
            if not self._chat_news.setdefault(event.speaker[0], RateLimit(10, 100)).take(monotonic()):
                return
            self._namesakes.note(event.name, event.speaker[0])
        if isinstance(event, Leave) and event.kind == SeatKind.GUEST and monotonic() < self._name_leaves_from:
            return
        if event.type in self._news and not self._news[event.type].take(monotonic()):
            return
        name, data = f"pong/{event.type}", self._masked(event)
        if isinstance(event, Join):
            self.events.add_typed(name, data, _safe(data))
        elif isinstance(event, ChatLine):
            self.events.add_typed(name, data, data if self._is_hosts(event) else None)
        elif isinstance(event, Hint):
            self.events.add_typed(name, data, None, event.team)
        else:
            self.events.add(name, data)
        if isinstance(event, Point):
            self.events.rally_seq = self.events.seq
