"""The host's controls over who is in this node's room, and what they may say. Moderators have them too."""

from contextlib import suppress
from itertools import islice
from time import monotonic
from typing import Annotated, TypedDict

from aiohttp import web
from msgspec import UNSET, Meta, UnsetType

from ui.web.guests.host_settings import MAX_REMOVED, new_code
from ui.web.routes.typed import json_route
from ui.web.server.app_state import LISTENER, REMOVED, AppState, channel_of
from ui.web.stream.channel import Channel
from ui.web.stream.clients import Viewer
from zomes.api.errors import Refusal, bad_request
from zomes.api.game import OWNER
from zomes.api.values import Team

MOST_AT_ONCE = 200
"""Their ids fit in a moderator's request, and removing them does not hold up play."""
TAG_CHARS = 4

Guests = Annotated[list[str], Meta(max_length=MOST_AT_ONCE)]

routes = web.RouteTableDef()


class GuestJson(TypedDict):
    id: str
    name: str
    team: Team | None
    tag: str
    online: bool
    secondsHere: int
    address: str
    said: str | None


class NothingJson(TypedDict):
    pass


class UrlJson(TypedDict):
    url: str | None


@routes.get("/game/{game}/guests")
@json_route
async def list_guests(
    request: web.Request, q: str = "", limit: Annotated[int, Meta(ge=1, le=MOST_AT_ONCE)] = 50
) -> list[GuestJson]:
    """The newest guests whose name or last line contains `q`, or whose #tag or address it is."""
    channel, wanted, now = await channel_of(request), q.strip().casefold(), monotonic()
    lines = channel.view.recent_lines()
    said = {line.speaker[1]: line.text for line in lines if line.speaker[0] == channel.node.agent}

    def matches(guest: Viewer) -> bool:
        texts = f"{guest.name}\n{said.get(guest.id, '')}"
        return guest.is_guest and (wanted in texts.casefold() or wanted in (guest.address, _tag(guest)))

    return [
        {
            "id": guest.id,
            "name": guest.name,
            "team": guest.side,
            "tag": _tag(guest),
            "online": bool(guest.clients),
            "secondsHere": int(now - guest.came),
            "address": guest.address,
            "said": said.get(guest.id),
        }
        for guest in islice(filter(matches, reversed(channel.presence.viewers.values())), limit)
    ]


def _tag(guest: Viewer) -> str:
    return f"#{guest.id[-TAG_CHARS:]}"


@routes.post("/game/{game}/host/remove")
@json_route
async def remove(request: web.Request, guest: str | None = None, guests: Guests | None = None) -> NothingJson:
    """Put guests out, refuse their cookies, and take their names and lines off every page."""
    app, ids = request.app[LISTENER].app, await _named(request, guest, guests)
    found = {channel: here for channel in app.channels.values() if (here := _known(channel, ids))}
    new = {guest_id for here in found.values() for guest_id in here} - app.room.removed
    if not new and app.room.removed.isdisjoint(ids):
        raise Refusal("NotFound", "No guest in this room has that id.")
    app.room.change(removed=[*app.room.settings.removed, *new][-MAX_REMOVED:])
    for channel, here in found.items():
        channel.view.take_back_text()
        for viewer in filter(None, map(channel.presence.viewers.get, here)):
            for client in list(viewer.clients):
                channel.drop(client, Refusal("Removed", REMOVED))
            channel.presence.dismiss(viewer)
        with suppress(Refusal):  # This room's own pages are clear whether or not the node can sign.
            channel.game.unsay(here)
    return _shown(app)


def _known(channel: Channel, ids: list[str]) -> list[str]:
    """One who has long gone may still have lines in the chat."""
    spoke = {line.speaker[1] for line in channel.view.recent_lines() if line.speaker[0] == channel.node.agent}
    return [
        each
        for each in ids
        if each not in ("", OWNER) and (each in channel.presence.viewers or each in spoke)
    ]


@routes.post("/game/{game}/host/readmit")
@json_route
async def readmit(
    request: web.Request, guest: str | None = None, guests: Guests | None = None
) -> NothingJson:
    """Undo a removal. The guests come back by reloading; their lines do not."""
    room, ids = request.app[LISTENER].app.room, set(await _named(request, guest, guests))
    room.change(removed=[each for each in room.settings.removed if each not in ids])
    return {}


async def _named(request: web.Request, guest: str | None, guests: list[str] | None) -> list[str]:
    await channel_of(request)
    if not (ids := [*filter(None, [guest]), *(guests or ())]):
        raise bad_request("Send guest, an id, or guests, a list of them.")
    return list(dict.fromkeys(ids))


@routes.post("/game/{game}/host/set")
@json_route
async def set_switches(
    request: web.Request,
    locked: bool | UnsetType = UNSET,
    hide_names: bool | UnsetType = UNSET,
    chat: bool | UnsetType = UNSET,
    show_text: bool | UnsetType = UNSET,
    cap_seats: bool | UnsetType = UNSET,
) -> NothingJson:
    """Set any of the room's switches."""
    await channel_of(request)
    app = request.app[LISTENER].app
    given = {
        "locked": locked,
        "hide_names": hide_names,
        "chat": chat,
        "show_text": show_text,
        "cap_seats": cap_seats,
    }
    app.room.change(**{name: value for name, value in given.items() if value is not UNSET})
    if cap_seats is not UNSET:
        app.room.capped_address = None
    if hide_names is True or chat is False or show_text is not UNSET:
        for channel in app.channels.values():
            channel.view.take_back_text()
    return _shown(app)


@routes.post("/game/{game}/host/code")
@json_route
async def change_code(request: web.Request) -> UrlJson:
    """Give the room a new code. Guests who are in stay in."""
    await channel_of(request)
    app = request.app[LISTENER].app
    app.room.change(code=new_code())
    # A screen's state holds the code, and it may have had nothing but the old one to get in with.
    app.recheck(lambda client: client.viewer.kind is None and not client.hosts)
    _shown(app)
    return {"url": app.room.url}


def _shown(app: AppState) -> NothingJson:
    for channel in app.channels.values():
        channel.view.refresh(wholly=True)
    return {}
