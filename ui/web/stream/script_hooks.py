"""Offers the scripts' commands and callbacks to the pages."""

import logging
from asyncio import Future
from functools import partial
from typing import Any, Literal

import orjson

from node.scripting import Game, Player
from node.scripting.library import Library
from node.scripting.slot import Slot
from ui.web.stream.channel import Channel
from ui.web.stream.clients import Client, Viewer
from ui.web.stream.frames import Json, frame
from ui.web.stream.hooks import Command, Hooks
from zomes.api.errors import Refusal

MAX_SENT_BYTES = 4000  # What a guest's frames are promised to fit in.
MAX_RESUME_BYTES = 3900  # With the frame around it, still within that.
DECLINED = {
    "name": "That name is not allowed here. Choose another.",
    "line": "That line is not allowed here.",
}

log = logging.getLogger(__name__)


def follow_scripts(hooks: Hooks, library: Library) -> None:
    built_in = dict(hooks.commands)

    def refresh() -> None:
        hooks.commands, hooks.chat_commands = dict(built_in), {}
        for slot, script in library.scripts():
            for name, handler in script.commands.items():
                command = Command(partial(_handle, slot, handler), spectators=True)
                _offer(hooks.commands, f"script/{name}", command, slot)
            for name, chat_handler in script.chat_commands.items():
                _offer(hooks.chat_commands, name, partial(_handle, slot, chat_handler), slot)
        scripts = [script for _, script in library.scripts()]
        hooks.reconnect = partial(_reconnect, library) if any(s.on_reconnect for s in scripts) else None
        hooks.moderate = partial(_moderate, library) if any(s.on_moderate for s in scripts) else None

    library.on_change = refresh
    refresh()


def _offer(offered: dict[str, Any], name: str, handler: object, slot: Slot) -> None:
    if offered.setdefault(name, handler) is not handler:
        log.warning("Script %s cannot have the command %s, which another has. Rename one.", slot.name, name)


def _player(slot: Slot, channel: Channel, viewer: Viewer) -> Player:
    def send(event: str, data: object) -> None:
        if len(encoded := frame(event, data)) > MAX_SENT_BYTES:
            raise ValueError(f"a frame must fit in {MAX_SENT_BYTES} bytes")
        for client in viewer.clients:
            client.send(encoded)

    return Player(Game(channel.game, slot), viewer.id, channel.view.name_of(viewer), send)


def _handle(slot: Slot, handler: Any, channel: Channel, client: Client, argument: Json | str) -> Future[Any]:
    return slot.start(handler, _player(slot, channel, client.viewer), argument)


async def _reconnect(library: Library, channel: Channel, viewer: Viewer, resume: Json) -> Json | None:
    added: Json = {}
    for slot, script in library.scripts():
        if script.on_reconnect and viewer.kind is not None:  # A projector is nobody.
            player = _player(slot, channel, viewer)
            try:
                fields = await slot.ask(
                    script.on_reconnect, player, _copy(resume), read=partial(_fields, resume | added)
                )
            except Refusal:
                continue  # A broken script must not lock people out.
            if fields is False:
                return None
            added |= fields
    return added


async def _moderate(library: Library, kind: Literal["name", "line"], text: str) -> None:
    for slot, script in library.scripts():
        if script.on_moderate is None:
            continue
        try:
            if await slot.ask(script.on_moderate, kind, text, read=lambda answer: answer is False):
                raise Refusal("Declined", DECLINED[kind])
        except Refusal as refusal:
            if refusal.code not in ("ScriptFailed", "ScriptOff"):  # A broken script must not lock people out.
                raise Refusal("Declined", refusal.message) from None


def _fields(resume: Json, value: object) -> Json | Literal[False]:
    if value is False:
        return False
    if value is None or value is True:
        return {}
    if not isinstance(value, dict) or len(orjson.dumps(value | resume)) > MAX_RESUME_BYTES:
        raise ValueError(f"return None, False, or a dict that keeps pong/resume to {MAX_RESUME_BYTES} bytes")
    return _copy(value)


def _copy(data: Json) -> Json:
    return dict(orjson.loads(orjson.dumps(data)))
