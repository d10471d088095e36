"""The host's controls. They act on this node's room; other nodes in the game play on."""

from collections.abc import Awaitable, Callable

from ui.web.channel import Channel
from ui.web.frames import Json
from ui.web.hall import REMOVED, Hall
from zomes.arguments import only, whole_number
from zomes.errors import Refusal, bad_request
from zomes.membership import Kind
from zomes.seats import OWNER

COUNTDOWN_S = 3
LONGEST_COUNTDOWN_S = 60
SWITCHES = {"locked": "locked", "hideNames": "hide_names", "chat": "chat"}


def _stop(channel: Channel, phase: str) -> None:
    channel.seating.seats.pause()
    channel.party.kept.stopped[channel.game_id] = phase


async def hold(_: Hall, channel: Channel, __: Json) -> None:
    _stop(channel, "held")


async def pause(_: Hall, channel: Channel, __: Json) -> None:
    _stop(channel, "paused")


async def start(hall: Hall, channel: Channel, arguments: Json) -> None:
    only(arguments, "seconds")
    seconds = whole_number(arguments.get("seconds", COUNTDOWN_S), "seconds", 0, LONGEST_COUNTDOWN_S)
    channel.seating.seats.resume(seconds * 1000)
    hall.party.kept.stopped.pop(channel.game_id, None)


async def fresh(hall: Hall, old: Channel, arguments: Json) -> Json:
    """Found a game, with the same name and rules unless others are given, and move every seat to it."""
    game, seats = old.seating.table.game, old.seating.seats
    founding = {"name": game.name, "rules": game.rules.settings()} | arguments
    game_id = await hall.node.call("lobby", "createGame", founding, old.room)
    new = hall.channel(hall.node.open(bytes.fromhex(game_id), make_current=True))
    old.room.bots.move_to(new.room.bots)
    for seat in list(seats):
        if seat.kind is Kind.GUEST:
            new.seating.reserve(seat.id, seat.name, seat.team)
            old.seating.book.strike(seat.id)
        elif seat.id == OWNER:
            new.seating.seats.seat(OWNER, seat.name, seat.kind, seat.team)
        seats.unseat(seat)
    if hall.party.kept.stopped.get(old.game_id) == "held":
        _stop(new, "held")
    else:
        await start(hall, new, {})
    hall.party.kept.moved[old.game_id] = game_id
    return {"game": game_id}


async def remove(hall: Hall, _: Channel, arguments: Json) -> None:
    only(arguments, "guest")
    guest = str(arguments.get("guest"))
    found = [(c, v) for c in hall.channels.values() if (v := c.seating.viewers.get(guest)) and v.is_guest]
    if not found:
        raise Refusal("NotFound", "No guest in this room has that id.")
    hall.party.kept.removed.append(guest)
    for channel, viewer in found:
        for link in list(viewer.links):
            channel.drop(link, Refusal("Removed", REMOVED))
        channel.seating.dismiss(viewer)


async def set_switches(hall: Hall, _: Channel, arguments: Json) -> None:
    only(arguments, *SWITCHES)
    if not all(isinstance(value, bool) for value in arguments.values()):
        raise bad_request("Each switch must be true or false.")
    for name, value in arguments.items():
        setattr(hall.party.kept, SWITCHES[name], value)
    if arguments.get("hideNames") or arguments.get("chat") is False:
        # What the host wants off the pages must not come back with a phone that reconnects.
        for channel in hall.channels.values():
            channel.view.events.forget()


ACTIONS: dict[str, Callable[[Hall, Channel, Json], Awaitable[Json | None]]] = {
    "hold": hold,
    "start": start,
    "pause": pause,
    "fresh": fresh,
    "remove": remove,
    "set": set_switches,
}
