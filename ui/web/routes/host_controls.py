"""The host's controls. They act on this node's room; other nodes in the game play on."""

from contextlib import suppress

from ui.web.server.app_state import AppState
from ui.web.stream.channel import Channel
from ui.web.stream.frames import Json
from zomes.api.arguments import only, whole_number
from zomes.api.errors import Refusal
from zomes.api.game import OWNER, SeatKind

COUNTDOWN_S = 3
LONGEST_COUNTDOWN_S = 60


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


ACTIONS = {"hold": hold, "start": start, "pause": pause, "fresh": fresh}
