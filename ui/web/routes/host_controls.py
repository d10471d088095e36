"""The host's controls. They act on this node's room; other nodes in the game play on."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from ui.web.server.app_state import REMOVED, AppState
from ui.web.stream.channel import Channel
from ui.web.stream.frames import Json
from zomes.api.arguments import only, whole_number
from zomes.api.errors import Refusal, bad_request
from zomes.api.game import OWNER, SeatKind

COUNTDOWN_S = 3
LONGEST_COUNTDOWN_S = 60
SWITCHES = {"locked": "locked", "hideNames": "hide_names", "chat": "chat"}


def _stop(channel: Channel, phase: str) -> None:
    channel.game.pause()
    channel.room.settings.stopped[channel.game_id] = phase


async def hold(_: AppState, channel: Channel, __: Json) -> None:
    _stop(channel, "held")


async def pause(_: AppState, channel: Channel, __: Json) -> None:
    _stop(channel, "paused")


async def start(app: AppState, channel: Channel, arguments: Json) -> None:
    only(arguments, "seconds")
    seconds = whole_number(arguments.get("seconds", COUNTDOWN_S), "seconds", 0, LONGEST_COUNTDOWN_S)
    channel.game.resume(seconds * 1000)
    app.room.settings.stopped.pop(channel.game_id, None)


async def fresh(app: AppState, old: Channel, arguments: Json) -> Json:
    """Found a game, with the same name and rules unless others are given, and move every seat to it."""
    game_id = await old.game.call("lobby", "createGame", old.game.settings() | arguments)
    new = app.channel(app.node.open(bytes.fromhex(game_id), make_current=True))
    for bot in map(old.game.bots.remove, list(old.game.bots.bots)):
        new.game.bots.add(bot.brain, bot.name, bot.team)
    for person in [person for person in old.game.seats.people() if person.agent == app.node.agent]:
        if person.kind is SeatKind.GUEST:
            new.presence.reserve(person._replace(idle=True))
            old.presence.saved.strike(person.id)
        elif person.id == OWNER:
            with suppress(Refusal):  # The new rules have no room on that team.
                new.game.seats.place(person._replace(idle=False))
        old.game.seats.remove(person.id)
    if app.room.settings.stopped.get(old.game_id) == "held":
        _stop(new, "held")
    else:
        await start(app, new, {})
    app.room.settings.moved[old.game_id] = game_id
    return {"game": game_id}


async def remove(app: AppState, _: Channel, arguments: Json) -> None:
    only(arguments, "guest")
    guest = str(arguments.get("guest"))
    found = [(c, v) for c in app.channels.values() if (v := c.presence.viewers.get(guest)) and v.is_guest]
    if not found:
        raise Refusal("NotFound", "No guest in this room has that id.")
    app.room.settings.removed.append(guest)
    for channel, viewer in found:
        for client in list(viewer.clients):
            channel.drop(client, Refusal("Removed", REMOVED))
        channel.presence.dismiss(viewer)


async def set_switches(app: AppState, _: Channel, arguments: Json) -> None:
    only(arguments, *SWITCHES)
    if not all(isinstance(value, bool) for value in arguments.values()):
        raise bad_request("Each switch must be true or false.")
    for name, value in arguments.items():
        setattr(app.room.settings, SWITCHES[name], value)
    if arguments.get("hideNames") or arguments.get("chat") is False:
        # What the host wants off the pages must not come back with a phone that reconnects.
        for channel in app.channels.values():
            channel.view.events.forget()


ACTIONS: dict[str, Callable[[AppState, Channel, Json], Awaitable[Json | None]]] = {
    "hold": hold,
    "start": start,
    "pause": pause,
    "fresh": fresh,
    "remove": remove,
    "set": set_switches,
}
