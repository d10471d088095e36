"""The chat zome: lines for everyone, and "aim here" hints for a team."""

from typing import Any

from crdt.codec import array, integer, text
from crdt.court import LEFT, RIGHT, TEAMS
from crdt.entry import Anchor, Entry
from crdt.rules import UNIT, Rules
from zomes.arguments import MAX_NAME_BYTES, only, tidy_name, tidy_text
from zomes.bench import Seat
from zomes.errors import Refusal, bad_request
from zomes.game import Game
from zomes.host import Host
from zomes.keys import anchor_key
from zomes.schema import Call, EntryType, Event, Lookup, Zome, require_anchor
from zomes.seats import OWNER

MAX_LINE_CHARS = 200
MAX_LINE_BYTES = 640
RECENT_LINES = 50


def _chat_anchor(game: bytes) -> Anchor:
    return Anchor(game, "chat")


def _hints_anchor(game: bytes, team: int) -> Anchor:
    return Anchor(game, "hints", TEAMS[team])


def _read_line(entry: Entry, _: Rules, __: Lookup) -> Event:
    require_anchor(entry, _chat_anchor(entry.anchor.game))
    name, team, line = array(entry.body, "chat", 3)
    data = {
        "name": text(name, "name", MAX_NAME_BYTES),
        "team": None if team is None else TEAMS[integer(team, "team", LEFT, RIGHT)],
        "text": text(line, "chat", MAX_LINE_BYTES),
    }
    return Event("chat", data)


def _read_hint(entry: Entry, rules: Rules, _: Lookup) -> Event:
    name, team, y = array(entry.body, "hint", 3)
    require_anchor(entry, _hints_anchor(entry.anchor.game, integer(team, "team", LEFT, RIGHT)))
    y = integer(y, "hint", 0, rules.height) / UNIT
    return Event("hint", {"name": text(name, "name", MAX_NAME_BYTES), "team": TEAMS[team], "y": y})


def _data(entry: Entry) -> dict[str, Any]:
    return dict(entry.content.data)


LINE = EntryType("chat", _read_line, _data, cell_ms=20)
HINT = EntryType("hint", _read_hint, _data, cell_ms=20, lane=lambda anchor: anchor.text)


def say(host: Host, game: Game, name: str, team: int | None, line: object) -> Entry:
    """Sign a line for anyone at this node; a spectator has no team."""
    if not (tidy := tidy_text(line, "message", MAX_LINE_CHARS, MAX_LINE_BYTES)):
        raise bad_request("The message is empty.")
    return host.commit(_chat_anchor(game.id), LINE.name, [tidy_name(name), team, tidy])


def hint(host: Host, game: Game, seat: Seat, y: object) -> Entry:
    height = game.rules.height
    if isinstance(y, bool) or not isinstance(y, int | float) or not 0 <= y * UNIT <= height:
        raise bad_request(f"y must be a number from 0 to {height / UNIT:g}.")
    return host.commit(_hints_anchor(game.id, seat.team), HINT.name, [seat.name, seat.team, int(y * UNIT)])


def recent(host: Host, game: Game) -> list[dict[str, Any]]:
    """The last lines that this node holds, oldest first."""
    return [_data(entry) for entry in host.query(anchor_key(_chat_anchor(game.id)), newest=RECENT_LINES)]


async def _say(call: Call) -> str:
    only(call.args, "text")
    seat = call.table.seats.get(OWNER)
    name, team = (seat.name, seat.team) if seat else (f"Node {call.host.agent.hex()[:4]}", None)
    return say(call.host, call.table.game, name, team, call.args.get("text")).id.hex()


async def _hint(call: Call) -> str:
    only(call.args, "y")
    if (seat := call.table.seats.get(OWNER)) is None:
        raise Refusal("NotRegistered", "Only a seated player can give a hint.")
    return hint(call.host, call.table.game, seat, call.args.get("y")).id.hex()


async def _get_messages(call: Call) -> list[dict[str, Any]]:
    lines = await call.host.get_links(_chat_anchor(call.table.game.id), RECENT_LINES)
    return [LINE.to_json(entry) for entry in lines]


ZOME = Zome((LINE, HINT), {"say": _say, "hint": _hint, "getMessages": _get_messages}, writes=("say", "hint"))
