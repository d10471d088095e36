"""The routes that carry frames: the WebSocket, and polling for where that is blocked."""

from time import monotonic

from aiohttp import WSMsgType, web

from ui.web import assets, commands
from ui.web.channel import Channel
from ui.web.frames import MAX_FRAME_BYTES, json_reply, reply
from ui.web.hall import DOOR, channel_of
from ui.web.links import Link, SocketLink, Viewer
from zomes.errors import Refusal, bad_request
from zomes.membership import Kind
from zomes.seats import OWNER

FASTEST_POLL_MS = 50
POLLS_PER_S = 1000
"""What all guests together may ask for, were they all polling."""
SLOWEST_POLL_MS = 2000

routes = web.RouteTableDef()


def _viewer(request: web.Request, channel: Channel, *, anonymous: bool = False) -> Viewer:
    door = request.app[DOOR]
    guest = None if door.owners else door.guest(request)
    if "screen" in request.query or (anonymous and not door.owners and not guest):
        return Viewer("", "", None)
    if door.owners:
        return channel.seating.viewer(OWNER, door.hall.owner_name, Kind.OWNER)
    if guest is None:
        raise Refusal("Forbidden", "Give your name first, on the room's front page.")
    return channel.seating.viewer(guest.id, guest.name, Kind.GUEST)


def _check_capacity(request: web.Request, viewer: Viewer) -> None:
    hall, owners, _ = request.app[DOOR]
    if not owners and hall.party.connected >= hall.party.capacity + bool(viewer.links):
        raise Refusal("Full", f"This room is full: {hall.party.capacity} guests fit. Try again later.")


def _seq(request: web.Request) -> int | None:
    try:
        return int(request.query["seq"]) if "seq" in request.query else None
    except ValueError:
        raise bad_request("seq must be the number of the last event received.") from None


@routes.get("/game/{game}/ws")
async def websocket(request: web.Request) -> web.StreamResponse:
    hall, owners, _ = request.app[DOOR]
    channel = await channel_of(request)
    viewer, seq = _viewer(request, channel), _seq(request)
    _check_capacity(request, viewer)
    socket = web.WebSocketResponse(
        timeout=1, autoping=False, compress=False, max_msg_size=MAX_FRAME_BYTES + 1
    )
    await socket.prepare(request)
    if request.transport is None:
        return socket
    link = SocketLink(viewer, owners, monotonic(), socket, request.transport)
    try:
        channel.open(link, seq, request.query.get("sent"))
        while not link.closed:
            kind, data, _ = await socket.receive()
            if kind is WSMsgType.TEXT or kind is WSMsgType.BINARY:
                commands.handle(channel, link, data)
            elif kind is not WSMsgType.PING and kind is not WSMsgType.PONG:
                break
            elif commands.admit(channel, link) and kind is WSMsgType.PING:
                link.pong(bytes(data))
    except Refusal as refusal:
        channel.drop(link, refusal)
    finally:
        channel.drop(link)
        hall.collector.departures += 1
    await socket.close()
    if error := socket.exception():
        # Its traceback holds the socket that holds it, and a crowd's frozen cycles are seldom collected.
        error.__traceback__ = error.__context__ = None
    return socket


def _polling_link(viewer: Viewer) -> Link | None:
    return next((link for link in viewer.links if not isinstance(link, SocketLink)), None)


def _opened(request: web.Request, channel: Channel, viewer: Viewer) -> Link:
    _check_capacity(request, viewer)
    link = Link(viewer, request.app[DOOR].owners, monotonic())
    channel.open(link, _seq(request), request.query.get("sent"))
    return link


def _outbox(link: Link) -> web.Response:
    frames, link.outbox = link.outbox, []
    return json_reply(b"[%b]" % b",".join(frames))


@routes.post("/game/{game}/resume")
async def begin_polling(request: web.Request) -> web.Response:
    """The frames that a new socket would start with."""
    channel = await channel_of(request)
    viewer = _viewer(request, channel)
    if earlier := _polling_link(viewer):
        channel.drop(earlier)
    link = _opened(request, channel, viewer)
    if viewer.kind is None:
        channel.drop(link)  # A projector has no seat to keep alive.
    return _outbox(link)


@routes.post("/game/{game}/command")
async def command(request: web.Request) -> web.Response:
    body = await request.read()
    if len(body) > MAX_FRAME_BYTES:
        raise web.HTTPRequestEntityTooLarge(MAX_FRAME_BYTES, len(body))
    channel = await channel_of(request)
    viewer = _viewer(request, channel)
    link = _polling_link(viewer) or _opened(request, channel, viewer)
    link.seq = max(link.seq, _seq(request) or 0)
    commands.handle(channel, link, body)
    return _outbox(link)


@routes.get("/game/{game}/state")
async def state(request: web.Request) -> web.Response:
    hall, owners, _ = request.app[DOOR]
    channel, now = await channel_of(request), monotonic()
    viewer = _viewer(request, channel, anonymous=True)
    link = _polling_link(viewer) or Link(viewer, owners, now)
    channel.hear(link, now)
    channel.freshen(link)
    body = channel.view.state(link)
    response = assets.unless_unchanged(request, json_reply(body), assets.tag_of(body))
    crowded_ms = 0 if owners else min(hall.party.connected * 1000 // POLLS_PER_S, SLOWEST_POLL_MS)
    response.headers["Pong-Poll-Ms"] = str(max(FASTEST_POLL_MS, crowded_ms))
    if link.outbox or channel.view.events.seq > (_seq(request) or 0):
        response.headers["Pong-Events"] = "waiting"
    return response


@routes.get("/game/{game}/events")
async def events(request: web.Request) -> web.Response:
    channel = await channel_of(request)
    viewer = _viewer(request, channel, anonymous=True)
    link = _polling_link(viewer) or Link(viewer, request.app[DOOR].owners, monotonic())
    link.seq = _seq(request) or channel.view.events.rally_seq
    link.send(*channel.view.unsent_events(link))
    response = _outbox(link)
    response.headers["Pong-Seq"] = str(link.seq)
    return response


@routes.get("/game/{game}/chat")
async def recent_chat(request: web.Request) -> web.Response:
    request.app[DOOR].guest(request)  # Refuses one who was removed.
    view = (await channel_of(request)).view
    return reply({"seq": view.events.seq, "lines": view.recent_chat()})
