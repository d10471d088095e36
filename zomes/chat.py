"""The chat zome: lines for everyone, and "aim here" hints for a team."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from crdt.codec import array, integer, text
from crdt.entry import Anchor, Entry
from crdt.pong.court import LEFT, RIGHT, TEAMS
from crdt.pong.rules import UNIT, Rules
from zomes.api.arguments import MAX_NAME_BYTES, court_y, tidy_name, tidy_text
from zomes.api.errors import Refusal, bad_request
from zomes.api.events import ChatLine, Hint, Unsay
from zomes.api.game import OWNER, OpenGame
from zomes.api.host import Host
from zomes.api.schema import Call, EntryType, Lookup, Rate, Zome, require_anchor
from zomes.api.values import EntryJson, Hash, Team

MAX_LINE_CHARS = 200
MAX_LINE_BYTES = 640
MAX_SPEAKER_BYTES = 16
MAX_UNSAID = 40
"""Speakers in one entry."""
RECENT_LINES = 50
RECENT_ENTRIES = 300
"""How far back the recent lines are looked for."""
CHAT_RATE = Rate(50, 10_000, "lines of chat in 10 s")
"""A host lets all its guests together say 4 a second."""


def chat_anchor(game: bytes) -> Anchor:
    return Anchor(game, "chat")


def _hints_anchor(game: bytes, team: int) -> Anchor:
    return Anchor(game, "hints", TEAMS[team])


def _read_line(entry: Entry, _: Rules, __: Lookup) -> ChatLine:
    require_anchor(entry, chat_anchor(entry.anchor.game))
    name, team, line, *speaker = array(entry.body, "chat", 3, 4)  # Format 1 names no speaker.
    side = None if team is None else TEAMS[integer(team, "team", LEFT, RIGHT)]
    said_by = entry.author, text(speaker[0], "speaker", MAX_SPEAKER_BYTES) if speaker else ""
    return ChatLine(text(name, "name", MAX_NAME_BYTES), side, text(line, "chat", MAX_LINE_BYTES), said_by)


def _read_unsay(entry: Entry, _: Rules, __: Lookup) -> Unsay:
    require_anchor(entry, chat_anchor(entry.anchor.game))
    speakers = array(entry.body, "unsay", 1, MAX_UNSAID)
    return Unsay(tuple(text(speaker, "speaker", MAX_SPEAKER_BYTES) for speaker in speakers))


def _read_hint(entry: Entry, rules: Rules, _: Lookup) -> Hint:
    name, team, y = array(entry.body, "hint", 3)
    require_anchor(entry, _hints_anchor(entry.anchor.game, integer(team, "team", LEFT, RIGHT)))
    y = integer(y, "hint", 0, rules.height) / UNIT
    return Hint(text(name, "name", MAX_NAME_BYTES), TEAMS[team], y)


def _data(entry: Entry) -> dict[str, Any]:
    return dict(entry.content.to_json())


LINE = EntryType("chat", _read_line, _data, cell_ms=20, rate=CHAT_RATE)
UNSAY = EntryType("unsay", _read_unsay, _data, cell_ms=20, rate=CHAT_RATE)
HINT = EntryType(
    "hint",
    _read_hint,
    _data,
    cell_ms=20,
    lane=lambda anchor: anchor.text,
    rate=Rate(60, 10_000, "hints in 10 s"),
)


def say(host: Host, game: OpenGame, seat_id: str, name: str, line: object) -> Entry:
    """Sign a line for anyone at this node; `name` is for one without a seat."""
    if not (tidy := tidy_text(line, "message", MAX_LINE_CHARS, MAX_LINE_BYTES)):
        raise bad_request("The message is empty.")
    seat = game.seats.person(seat_id)
    name, team = (seat.name, seat.team) if seat else (tidy_name(name), None)
    return host.commit(chat_anchor(game.id), LINE.name, [name, team, tidy, seat_id])


def unsay(host: Host, game: OpenGame, speakers: Sequence[str]) -> None:
    for first in range(0, len(speakers), MAX_UNSAID):
        host.commit(chat_anchor(game.id), UNSAY.name, list(speakers[first : first + MAX_UNSAID]))


def standing(entries: Sequence[Entry]) -> list[Entry]:
    """Of the chat's newest entries, oldest first, the recent lines that were not taken back.

    If there are too many, the key that said most loses its oldest first, so nobody can talk the rest away.
    """
    unsaid: set[tuple[bytes, str]] = set()
    said: Counter[bytes] = Counter()
    lines: list[tuple[int, int, Entry]] = []
    for entry in reversed(entries):
        if entry.type == UNSAY.name:
            unsaid.update((entry.author, speaker) for speaker in entry.content.speakers)
        elif entry.content.speaker not in unsaid:
            said[entry.author] += 1
            lines.append((said[entry.author], len(lines), entry))
    return [entry for *_, entry in sorted(sorted(lines)[:RECENT_LINES], key=lambda line: -line[1])]


def hint(host: Host, game: OpenGame, seat_id: str, y: object) -> Entry:
    if (seat := game.seats.person(seat_id)) is None:
        raise Refusal("NotRegistered", "Only a seated player can give a hint.")
    y = court_y(y, game.rules)
    return host.commit(_hints_anchor(game.id, seat.team), HINT.name, [seat.name, seat.team, int(y * UNIT)])


class LineJson(EntryJson):
    name: str
    team: Team | None
    text: str


async def _say(call: Call, text: str) -> Hash:
    """Say a line in the game's chat."""
    return say(call.host, call.game, OWNER, f"Node {call.host.agent.hex()[:4]}", text).id.hex()


async def _hint(call: Call, y: float) -> Hash:
    """Show the team where to aim."""
    return hint(call.host, call.game, OWNER, y).id.hex()


async def _get_messages(call: Call) -> list[LineJson]:
    """The newest lines, oldest first."""
    entries = [entry async for entry in call.host.get_links(chat_anchor(call.game.id), RECENT_ENTRIES)]
    return [LINE.to_json(entry) for entry in standing(entries)]


ZOME = Zome(
    (LINE, UNSAY, HINT), {"say": _say, "hint": _hint, "getMessages": _get_messages}, writes=("say", "hint")
)
