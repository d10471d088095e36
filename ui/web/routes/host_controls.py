"""The host's controls. They act on this node's room; other nodes in the game play on."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import web

from ui.web.server.app_state import LISTENER, AppState, channel_of
from ui.web.stream.channel import Channel
from ui.web.stream.frames import Json, read_object, reply
from zomes.api.arguments import only, whole_number
from zomes.api.errors import Refusal
from zomes.api.game import OWNER, SeatKind

COUNTDOWN_S = 3
LONGEST_COUNTDOWN_S = 60

routes = web.RouteTableDef()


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


ACTIONS: dict[str, Callable[[AppState, Channel, Json], Awaitable[Json | None]]] = {
    "hold": hold,
    "start": start,
    "pause": pause,
    "fresh": fresh,
}


@routes.post("/game/{game}/host/{action}")
async def host_action(request: web.Request) -> web.Response:
    if (action := ACTIONS.get(request.match_info["action"])) is None:
        raise Refusal("NotFound", "The host has no such action.")
    app, channel = request.app[LISTENER].app, await channel_of(request)
    result = await action(app, channel, await read_object(request))
    channel.view.refresh(wholly=True)
    app.room.save()
    return reply(result or {})
