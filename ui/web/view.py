"""What each viewer of one game may see: the state blocks and the events, filtered."""

import time
from time import monotonic

import orjson

from node.node import Node
from node.room import Room
from ui.web import blocks
from ui.web.allowance import Allowance
from ui.web.feed import Board, Events
from ui.web.frames import Json
from ui.web.links import Link, Standing, Viewer
from ui.web.party import Party
from zomes import chat
from zomes.schema import Event

ROSTER_EVERY_S = 0.25


class GameView:
    def __init__(self, node: Node, room: Room, party: Party) -> None:
        self._node = node
        self._room = room
        self._party = party
        self._game_id = room.id.hex()
        self._boards = Board(), Board()  # For the guests' listener, and for the owner's.
        self.refreshed = self._roster_refreshed = 0.0
        self.roster: dict[str, list[Json]] = {}
        # Numbers start from the time, so that a page from before a restart has missed them all.
        self.events = Events(time.time_ns() // 1_000_000)
        # Every event goes to every page, so in a crowd the counts must tell of most arrivals.
        self._news = {"join": Allowance(1, 64), "leave": Allowance(1, 64), "chat": Allowance(10, 64)}
        self._recent_chat: list[Json] | None = None
        room.listeners.append(self._hear)

    def close(self) -> None:
        self._room.listeners.remove(self._hear)

    def refresh(self, *, wholly: bool = False) -> None:
        now = self.refreshed = monotonic()
        table, party, kept = self._room.table, self._party, self._party.kept
        guests, owners = self._boards
        shared = blocks.play_blocks(table) if table else dict(blocks.NO_GAME)
        shared["status"] = {"link": self._room.status, "notice": self._room.notice}
        if table and (wholly or now - self._roster_refreshed >= ROSTER_EVERY_S or not self.roster):
            self._roster_refreshed = now
            shared["game"] = blocks.game_block(table.game)
            self.roster = blocks.roster_block(table, self._node.agent, kept.hide_names)
            owners.publish({"roster": self.roster})
            guests.publish(
                {"roster": {team: few[: blocks.GUESTS_ROSTER] for team, few in self.roster.items()}}
            )
        starts_in = self.countdown_ms()
        room = {
            "phase": kept.stopped.get(self._game_id, "starting" if starts_in else "playing"),
            "startsIn": -(-starts_in // 1000),
            "locked": kept.locked,
            "hideNames": kept.hide_names,
            "chat": kept.chat,
            "url": party.url,
            "movedTo": kept.moved.get(self._game_id),
        }
        guests.publish(shared | {"party": room})
        owners.publish(shared | {"party": room | {"guests": party.connected, "capacity": party.capacity}})

    def countdown_ms(self) -> int:
        table = self._room.table
        return max(table.seats.opens_ms - self._node.now(), 0) if table else 0

    def standing(self, viewer: Viewer) -> Standing:
        table = self._room.table
        seat = table.seats.get(viewer.id) if table else None
        return (seat.name, seat.team, seat.idle) if seat else (viewer.name, None, False)

    def state(self, link: Link) -> bytes:
        """The whole state, as a JSON object. It leaves the link's place in the feed alone."""
        own = self._own_block(link.viewer, self.standing(link.viewer))
        return b"{%b,%b}" % (self._boards[link.owners].changed_since(0), own)

    def start(self, link: Link) -> bytes:
        """The `pong/state` frame, from which the link's diffs then follow."""
        link.version, link.standing = self._boards[link.owners].version, self.standing(link.viewer)
        return b'{"event":"pong/state","data":%b,"seq":%d}' % (self.state(link), link.seq)

    def changes(self, link: Link) -> bytes:
        """The members of the link's next diff, which count as sent."""
        board = self._boards[link.owners]
        members = board.changed_since(link.version)
        link.version = board.version
        standing = self.standing(link.viewer)
        if standing == link.standing:
            return members
        link.standing = standing
        own = self._own_block(link.viewer, standing)
        return b"%b,%b" % (members, own) if members else own

    def unsent_events(self, link: Link) -> tuple[bytes, ...]:
        frames = self.events.after(link.seq, blocks.letter(self.standing(link.viewer)[1]))
        link.seq = link.viewer.seq = self.events.seq
        return frames

    def recent_chat(self) -> list[Json]:
        if not (self._party.kept.chat and self._room.table):
            return []
        if self._recent_chat is None:
            self._recent_chat = chat.recent(self._node, self._room.table.game)
        return [self._masked(line) for line in self._recent_chat]

    def _own_block(self, viewer: Viewer, standing: Standing) -> bytes:
        if viewer.kind is None:
            return b'"you":null'
        name, team, idle = standing
        you = {"id": blocks.player_id(self._node.agent, viewer.id), "name": name, "role": viewer.kind.value}
        return b'"you":' + orjson.dumps(you | {"team": blocks.letter(team), "idle": idle})

    def _masked(self, data: Json) -> Json:
        return data | {"name": blocks.HIDDEN_NAME} if self._party.kept.hide_names and "name" in data else data

    def _hear(self, event: Event) -> None:
        name, data = event.name, dict(event.data)
        if name == "chat":
            self._recent_chat = None
            if not self._party.kept.chat:
                return
        if name in self._news and not self._news[name].take(monotonic()):
            return
        self.events.add(f"pong/{name}", self._masked(data), data["team"] if name == "hint" else None)
        if name == "point":
            self.events.rally_seq = self.events.seq
