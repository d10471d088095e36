"""Carries out the frames that pages send, and answers every locking one with its action id."""

import logging
import re
from asyncio import Future, create_task
from collections.abc import Awaitable
from functools import partial
from time import monotonic

from ui.web.stream.channel import Channel
from ui.web.stream.clients import Client
from ui.web.stream.frames import Json, describe, frame, parse_object
from ui.web.stream.hooks import Command, Hooks
from ui.web.stream.presence import report_failure
from zomes.api.arguments import court_y, tidy_text
from zomes.api.errors import Refusal, bad_request
from zomes.api.game import OWNER, GoTo
from zomes.chat import MAX_LINE_BYTES, MAX_LINE_CHARS

FLOOD = 500
"""A viewer that has this many frames refused for their rate is disconnected."""
MAX_ID_CHARS = 32

log = logging.getLogger(__name__)


def admit(channel: Channel, client: Client) -> bool:
    """Note a sign of life, and say whether it is within the viewer's rate."""
    now = monotonic()
    channel.hear(client, now)
    allowance = client.viewer.frames
    if client.owners or allowance.take(now):  # The owner's program may be far quicker than a person.
        return True
    if allowance.refused > FLOOD:
        channel.drop(client, Refusal("RateLimited", "Too many frames; this connection is closed."))
    return False


def handle(hooks: Hooks, channel: Channel, client: Client, text: str | bytes) -> None:
    within_rate = admit(channel, client)
    if client.closed:
        return
    viewer, locks = client.viewer, False
    about: Json = {}  # An unlocked command's id, by which its sender can tell that a refusal is for it.
    try:
        message = parse_object(text)
        event, data = message.get("event"), message.get("data")
        command = hooks.commands.get(event) if type(event) is str else None
        if command is None and type(event) is str and event.startswith("script/"):
            command = NO_SCRIPT
        if command is None:
            raise bad_request(f"Unknown event. Send one of: {', '.join(hooks.commands)}.")
        locks = command.locks and viewer.kind is not None
        if not locks and type(message.get("id")) is str:
            about = {"id": message["id"][:MAX_ID_CHARS]}
        if locks and not _is_new(client, message.get("id")):
            return channel.acknowledge(client)
        if not within_rate:
            raise Refusal("RateLimited", "Too many commands; slow down.")
        if viewer.kind is None and command is not PING:
            raise Refusal("Spectator", "A projector only watches. Open the game's own page to play.")
        if not (command.spectators or viewer.person or viewer.joining):
            raise Refusal("NotRegistered", "Spectators can join and chat. Join first to do that.")
        if data is not None and type(data) is not dict:
            raise bad_request("data must be a JSON object.")
        if isinstance(outcome := command.run(channel, client, data or {}), Future):
            report_failure(outcome, client, **about)
    except Exception as error:
        if not isinstance(error, Refusal):
            log.exception("A command from a page failed")
            error = Refusal("Failed", "That command failed on the node. Its log says why.")
        client.send(frame("pong/error", describe(error), **({"aid": viewer.aid} if locks else about)))
    else:
        if locks:
            channel.acknowledge(client)


def _is_new(client: Client, command_id: object) -> bool:
    """Count a locking command, unless it is the last one again."""
    viewer = client.viewer
    known_as = command_id[:MAX_ID_CHARS] if type(command_id) is str else None
    if known_as is not None and known_as == viewer.last_command:
        return False
    viewer.aid += 1
    viewer.last_command = known_as
    return True


def _join(channel: Channel, client: Client, _: Json) -> None:
    channel.presence.join(client)
    _note_owner_plays(channel, client)
    if client.viewer.id == OWNER and channel.game_id in channel.room.settings.moved:
        del channel.room.settings.moved[channel.game_id]
        channel.room.save()  # The host is back, so guests are no longer sent on.


def _leave(channel: Channel, client: Client, _: Json) -> None:
    channel.presence.leave(client)


def _vote(channel: Channel, client: Client, data: Json) -> None:
    channel.presence.key_down(client, data.get("move"), follows=_flag(data, "follow"))
    _note_owner_plays(channel, client)


def _hold(channel: Channel, client: Client, data: Json) -> None:
    """For programs: held under any rules."""
    move = GoTo(court_y(data["y"], channel.game.rules)) if "y" in data else data.get("move", "")
    channel.presence.hold(client, move)
    _note_owner_plays(channel, client)


def _switch(channel: Channel, client: Client, data: Json) -> Future[None]:
    return channel.game.seats.ask_to_switch(client.viewer.id, not _flag(data, "cancel"))


def _flag(data: Json, name: str) -> bool:
    if not isinstance(value := data.get(name, False), bool):
        raise bad_request(f"{name} must be true or false.")
    return value


def _ping(channel: Channel, client: Client, _: Json) -> None:
    game = channel.game
    by_turns = game.found and not game.rules.live
    client.send(frame("pong/pong", {"nextTurnInMs": game.until_next_turn_ms()} if by_turns else {}))


def _note_owner_plays(channel: Channel, client: Client) -> None:
    if client.viewer.id == OWNER:
        channel.node.open(channel.game.id, make_current=True)


def _away(channel: Channel, client: Client, _: Json) -> None:
    client.away = True
    channel.presence.fall_silent(client)


def _hint(channel: Channel, client: Client, data: Json) -> None:
    seat, now = client.viewer.person, monotonic()
    if seat is None:
        raise Refusal("NotRegistered", "Only a seated player can give a hint.")
    if not (client.viewer.hints.take(now) and channel.hints[seat.side].take(now)):
        raise Refusal("RateLimited", "Your team has hints enough for now.")
    report_failure(channel.game.hint(seat.id, data.get("y")), client)


def _chat(hooks: Hooks, channel: Channel, client: Client, data: Json) -> object:
    text, now = data.get("text"), monotonic()
    if not (client.owners or client.viewer.chats.take(now)):
        raise Refusal("RateLimited", "You are sending too fast. Wait a moment.")
    if isinstance(text, str) and text.startswith("/"):
        name, _, rest = text[1:].partition(" ")
        if chat_command := hooks.chat_commands.get(name):
            return chat_command(channel, client, rest.strip())
        if re.fullmatch(r"\w[\w-]*", name):
            known = ", ".join(f"/{command}" for command in hooks.chat_commands)
            advice = f"There are: {known[:MAX_LINE_CHARS]}." if known else "This room has no commands."
            raise Refusal("NotFound", f"There is no command /{name[:MAX_ID_CHARS]}. {advice}")
    if not channel.room.settings.chat:
        raise Refusal("ChatOff", "The host has switched chat off.")
    if hooks.moderate and client.viewer.is_guest:
        line = tidy_text(text, "message", MAX_LINE_CHARS, MAX_LINE_BYTES)
        return create_task(_say_once_allowed(hooks.moderate("line", line), channel, client, line))
    return _say(channel, client, text)


async def _say_once_allowed(allowed: Awaitable[None], channel: Channel, client: Client, line: str) -> None:
    await allowed
    if client.viewer.id not in channel.room.removed:
        await _say(channel, client, line)


def _say(channel: Channel, client: Client, text: object) -> Future[object]:
    if not (client.owners or channel.chats.take(monotonic())):
        raise Refusal("RateLimited", "The chat is busy. Try again in a moment.")
    return channel.game.say(client.viewer.id, client.viewer.name, text)


def _no_script(_: Channel, __: Client, ___: Json) -> None:
    raise Refusal("NotFound", "None of the host's scripts has that command.")


NO_SCRIPT = Command(_no_script, spectators=True)
"""Locks as a script's command would, since its sender cannot know that the script has gone."""
PING = Command(_ping, locks=False, spectators=True)


def built_in_hooks() -> Hooks:
    hooks = Hooks()
    hooks.commands = {
        "pong/join": Command(_join, spectators=True),
        "pong/leave": Command(_leave),
        "pong/vote": Command(_vote),
        "pong/hold": Command(_hold),
        "pong/switch": Command(_switch),
        "pong/away": Command(_away),
        "pong/hint": Command(_hint, locks=False),
        "pong/chat": Command(partial(_chat, hooks), locks=False, spectators=True),
        "pong/ping": PING,
    }
    return hooks
