"""Carries out the frames that pages send, and answers every locking one with its action id."""

import logging
from time import monotonic

from crdt.ballots import ABSTAIN, DOWN
from node.node import Node
from ui.web.channel import Channel
from ui.web.frames import Json, describe, frame, parse_object
from ui.web.hooks import Command
from ui.web.links import Link
from zomes import chat
from zomes.arguments import whole_number
from zomes.errors import Refusal, bad_request
from zomes.game import Game
from zomes.seats import OWNER

FLOOD = 500
"""A viewer that has this many frames refused for their rate is disconnected."""
MAX_ID_CHARS = 32

log = logging.getLogger(__name__)


def admit(channel: Channel, link: Link) -> bool:
    """Note a sign of life, and say whether it is within the viewer's rate."""
    now = monotonic()
    channel.hear(link, now)
    allowance = link.viewer.frames
    if allowance.take(now):
        return True
    if allowance.refused > FLOOD:
        channel.drop(link, Refusal("RateLimited", "Too many frames; this connection is closed."))
    return False


def handle(channel: Channel, link: Link, text: str | bytes) -> None:
    within_rate = admit(channel, link)
    if link.closed:
        return
    viewer, locks = link.viewer, False
    try:
        message = parse_object(text)
        event, data = message.get("event"), message.get("data")
        command = channel.hooks.commands.get(event) if type(event) is str else None
        if command is None and type(event) is str and event.startswith("script/"):
            command = NO_SCRIPT
        if command is None:
            raise bad_request(f"Unknown event. Send one of: {', '.join(channel.hooks.commands)}.")
        locks = command.locks and viewer.kind is not None
        if locks and not _is_new(link, message.get("id")):
            return _acknowledge(channel, link)
        if not within_rate:
            raise Refusal("RateLimited", "Too many commands; slow down.")
        if viewer.kind is None and command is not PING:
            raise Refusal("Spectator", "A projector only watches. Open the game's own page to play.")
        if not (command.spectators or viewer.joining or channel.seating.seat_of(viewer)):
            raise Refusal("NotRegistered", "Spectators can join and chat. Join first to do that.")
        if data is not None and type(data) is not dict:
            raise bad_request("data must be a JSON object.")
        command.run(channel, link, data or {})
    except Exception as error:
        if not isinstance(error, Refusal):
            log.exception("A command from a page failed")
            error = Refusal("Failed", "That command failed on the node. Its log says why.")
        link.send(frame("pong/error", describe(error), **({"aid": viewer.aid} if locks else {})))
    else:
        if locks:
            _acknowledge(channel, link)


def _is_new(link: Link, command_id: object) -> bool:
    """Count a locking command, unless it is the last one again."""
    viewer = link.viewer
    known_as = command_id[:MAX_ID_CHARS] if type(command_id) is str else None
    if known_as is not None and known_as == viewer.last_command:
        return False
    viewer.aid += 1
    viewer.last_command = known_as
    return True


def _acknowledge(channel: Channel, link: Link) -> None:
    link.acked = True
    channel.flush(link, b',"aid":%d}' % link.viewer.aid)


def _game(channel: Channel) -> Game:
    return channel.seating.table.game


def _signer(channel: Channel) -> Node:
    if not channel.node.clock.trusted:  # What it signed now might not show for hours.
        raise Refusal("NotReady", "The node is still catching up with the game. Send that again in a moment.")
    return channel.node


def _join(channel: Channel, link: Link, _: Json) -> None:
    channel.seating.join(link)
    if link.viewer.id == OWNER and channel.game_id in channel.party.kept.moved:
        del channel.party.kept.moved[channel.game_id]
        channel.party.save()  # The host is back, so guests are no longer sent on.


def _leave(channel: Channel, link: Link, _: Json) -> None:
    channel.seating.leave(link)


def _vote(channel: Channel, link: Link, data: Json) -> None:
    move = whole_number(data.get("move"), "move", ABSTAIN, DOWN)
    if _game(channel).rules.live:
        channel.seating.hold(link, move)
    else:
        channel.seating.press(link, move)


def _away(channel: Channel, link: Link, _: Json) -> None:
    link.away = True
    channel.seating.fall_silent(link)


def _hint(channel: Channel, link: Link, data: Json) -> None:
    seat, now = channel.seating.seat_of(link.viewer), monotonic()
    if seat is None:
        raise Refusal("NotRegistered", "Only a seated player can give a hint.")
    if not (link.viewer.hints.take(now) and channel.hints[seat.team].take(now)):
        raise Refusal("RateLimited", "Your team has hints enough for now.")
    chat.hint(_signer(channel), _game(channel), seat, data.get("y"))


def _chat(channel: Channel, link: Link, data: Json) -> None:
    text, now = data.get("text"), monotonic()
    if not (link.owners or link.viewer.chats.take(now)):
        raise Refusal("RateLimited", "You are sending too fast. Wait a moment.")
    if isinstance(text, str) and text.startswith("/"):
        name, _, rest = text[1:].partition(" ")
        if chat_command := channel.hooks.chat_commands.get(name):
            chat_command(channel, link, rest.strip())
            return
    if not channel.party.kept.chat:
        raise Refusal("ChatOff", "The host has switched chat off.")
    if not (link.owners or channel.chats.take(now)):
        raise Refusal("RateLimited", "The chat is busy. Try again in a moment.")
    name, team, _ = channel.view.standing(link.viewer)
    chat.say(_signer(channel), _game(channel), name, team, text)


def _no_script(_: Channel, __: Link, ___: Json) -> None:
    raise Refusal("NotFound", "None of the host's scripts has that command.")


NO_SCRIPT = Command(_no_script, spectators=True)
"""Locks as a script's command would, since its sender cannot know that the script has gone."""
PING = Command(
    lambda _, link, __: link.send(b'{"event":"pong/pong","data":{}}'), locks=False, spectators=True
)
COMMANDS = {
    "pong/join": Command(_join, spectators=True),
    "pong/leave": Command(_leave),
    "pong/vote": Command(_vote),
    "pong/away": Command(_away),
    "pong/hint": Command(_hint, locks=False),
    "pong/chat": Command(_chat, locks=False, spectators=True),
    "pong/ping": PING,
}
