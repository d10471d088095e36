"""The host's controls over who is in this node's room, and what they may say."""

from ui.web.guests.host_settings import MAX_REMOVED
from ui.web.server.app_state import REMOVED, AppState
from ui.web.stream.channel import Channel
from ui.web.stream.frames import Json
from zomes.api.arguments import only
from zomes.api.errors import Refusal, bad_request

SWITCHES = {"locked": "locked", "hideNames": "hide_names", "chat": "chat"}


async def remove(app: AppState, _: Channel, arguments: Json) -> None:
    only(arguments, "guest")
    guest = str(arguments.get("guest"))
    found = [(c, v) for c in app.channels.values() if (v := c.presence.viewers.get(guest)) and v.is_guest]
    if not found:
        raise Refusal("NotFound", "No guest in this room has that id.")
    app.room.change(removed=[*app.room.settings.removed, guest][-MAX_REMOVED:])
    for channel, viewer in found:
        for client in list(viewer.clients):
            channel.drop(client, Refusal("Removed", REMOVED))
        channel.presence.dismiss(viewer)


async def set_switches(app: AppState, _: Channel, arguments: Json) -> None:
    only(arguments, *SWITCHES)
    if not all(isinstance(value, bool) for value in arguments.values()):
        raise bad_request("Each switch must be true or false.")
    app.room.change(**{SWITCHES[name]: value for name, value in arguments.items()})
    if arguments.get("hideNames") or arguments.get("chat") is False:
        # What the host wants off the pages must not come back with a phone that reconnects.
        for channel in app.channels.values():
            channel.view.take_back_text()


ACTIONS = {"remove": remove, "set": set_switches}
