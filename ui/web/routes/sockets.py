"""The routes that carry frames: the WebSocket, and polling for where that is blocked."""

import logging
from time import monotonic

from aiohttp import web

from ui.web.routes.typed import described
from ui.web.server import assets
from ui.web.server.app_state import LISTENER, channel_of
from ui.web.stream import commands
from ui.web.stream.channel import Channel
from ui.web.stream.clients import Client, SocketClient, Viewer
from ui.web.stream.frames import MAX_FRAME_BYTES, Json, json_reply, reply
from ui.web.stream.page_socket import PageSocket
from ui.web.stream.websocket import Handshake
from zomes.api.errors import Refusal, bad_request
from zomes.api.game import OWNER, SeatKind

FASTEST_POLL_MS = 50
POLLS_PER_S = 1000
"""What all guests together may ask for, were they all polling."""
SLOWEST_POLL_MS = 2000
NO_UPGRADE = (
    "The proxy does not pass WebSockets on, so phones poll, which suits a few dozen at most. "
    "It must speak HTTP/1.1 to the node, and forward the Upgrade and Connection headers."
)

log = logging.getLogger(__name__)
routes = web.RouteTableDef()


def _viewer(request: web.Request, channel: Channel, *, anonymous: bool = False) -> Viewer:
    listener, screen = request.app[LISTENER], "screen" in request.query
    if screen and listener.moderates(request):
        return Viewer("", "", None)
    if listener.owners:
        return channel.presence.viewer(OWNER, listener.app.owner_name, SeatKind.OWNER)
    guest = listener.guest(request)
    if screen or (anonymous and not guest):
        return Viewer("", "", None)
    if guest is None:
        raise Refusal("Forbidden", "Give your name first, on the room's front page.")
    return channel.presence.viewer(*guest, SeatKind.GUEST)


def _moderates(request: web.Request, viewer: Viewer) -> bool:
    """A moderator who plays does so as a guest."""
    return viewer.kind is None and request.app[LISTENER].moderates(request)


def _make_place(request: web.Request, viewer: Viewer) -> None:
    listener = request.app[LISTENER]
    if not (listener.owners or _moderates(request, viewer)):
        listener.app.places.find(viewer)
        listener.app.collector.note_arrival(listener.app.room.connected)
        viewer.address = listener.address_of(request)


def _note_lost_upgrade(request: web.Request) -> None:
    """The sign of a proxy that drops the Upgrade header, as nginx does unless told otherwise."""
    room = request.app[LISTENER].app.room
    if room.proxied and "Sec-WebSocket-Key" in request.headers:
        lost = "Upgrade" not in request.headers
        if lost and not room.proxy_drops_upgrade:
            log.warning(NO_UPGRADE)
        room.proxy_drops_upgrade = lost


def _client(request: web.Request, viewer: Viewer) -> Client:
    return Client(viewer, request.app[LISTENER].owners, monotonic(), moderates=_moderates(request, viewer))


def _seq(request: web.Request) -> int | None:
    try:
        return int(request.query["seq"]) if "seq" in request.query else None
    except ValueError:
        raise bad_request("seq must be the number of the last event received.") from None


async def _ask_scripts(request: web.Request, channel: Channel, viewer: Viewer) -> Json | None:
    """The fields that they add to `pong/resume`, or None if they turn the viewer away."""
    listener = request.app[LISTENER]
    if (reconnect := listener.app.hooks.reconnect) is None:
        return {}
    resume = channel.resume(_client(request, viewer), _seq(request), request.query.get("sent"))
    added = await reconnect(channel, viewer, resume) if resume else {}
    if viewer.is_guest:
        listener.guest(request)  # Refuses one who was removed meanwhile.
    return added


@routes.get("/game/{game}/ws")
async def websocket(request: web.Request) -> web.StreamResponse:
    app, owners, _ = request.app[LISTENER]
    channel = await channel_of(request)
    viewer, seq = _viewer(request, channel), _seq(request)
    if not owners:
        _note_lost_upgrade(request)
    added = await _ask_scripts(request, channel, viewer)
    _make_place(request, viewer)
    handshake = Handshake()
    transport = await handshake.take_connection(request)
    moderates, compact = _moderates(request, viewer), "compact" in request.query
    client = SocketClient(
        viewer, owners, monotonic(), transport, app.batches, moderates=moderates, compact=compact
    )
    transport.set_protocol(PageSocket(app.hooks, channel, client, app.sockets))
    try:
        channel.open(client, seq, request.query.get("sent"), added)
    except Refusal as refusal:
        channel.drop(client, refusal)
    except Exception:
        channel.drop(client)
        raise
    return handshake


def _polling_client(viewer: Viewer) -> Client | None:
    return next(
        (client for client in viewer.clients if not isinstance(client, SocketClient)),
        None,
    )


async def _opened(request: web.Request, channel: Channel, viewer: Viewer) -> Client:
    added = await _ask_scripts(request, channel, viewer)
    _make_place(request, viewer)
    client = _client(request, viewer)
    channel.open(client, _seq(request), request.query.get("sent"), added)
    return client


def _outbox(client: Client) -> web.Response:
    frames, client.outbox = client.outbox, []
    return json_reply(b"[%b]" % b",".join(frames))


@routes.post("/game/{game}/resume")
async def begin_polling(request: web.Request) -> web.Response:
    """The frames that a new socket would start with."""
    channel = await channel_of(request)
    viewer = _viewer(request, channel)
    if earlier := _polling_client(viewer):
        channel.drop(earlier)
    client = await _opened(request, channel, viewer)
    if viewer.kind is None:
        channel.drop(client)  # A projector has no seat to keep alive.
    return _outbox(client)


@routes.post("/game/{game}/command")
async def command(request: web.Request) -> web.Response:
    body = await request.read()
    if len(body) > MAX_FRAME_BYTES:
        raise web.HTTPRequestEntityTooLarge(MAX_FRAME_BYTES, len(body))
    channel = await channel_of(request)
    viewer = _viewer(request, channel)
    client = _polling_client(viewer) or await _opened(request, channel, viewer)
    client.seq = max(client.seq, _seq(request) or 0)
    commands.handle(request.app[LISTENER].app.hooks, channel, client, body)
    return _outbox(client)


@routes.get("/game/{game}/state")
@described
async def state(request: web.Request) -> web.Response:
    """Every state block, as the WebSocket's first frame has them."""
    app, owners, _ = request.app[LISTENER]
    channel, now = await channel_of(request), monotonic()
    viewer = _viewer(request, channel, anonymous=True)
    client = _polling_client(viewer) or _client(request, viewer)
    channel.hear(client, now)
    channel.freshen(client)
    body = channel.view.state(client)
    response = assets.unless_unchanged(request, json_reply(body), assets.tag_of(body))
    crowded_ms = 0 if owners else min(app.room.connected * 1000 // POLLS_PER_S, SLOWEST_POLL_MS)
    response.headers["Pong-Poll-Ms"] = str(max(FASTEST_POLL_MS, crowded_ms))
    if client.outbox or channel.view.events.seq > (_seq(request) or 0):
        response.headers["Pong-Events"] = "waiting"
    return response


@routes.get("/game/{game}/events")
async def events(request: web.Request) -> web.Response:
    channel = await channel_of(request)
    viewer = _viewer(request, channel, anonymous=True)
    client = _polling_client(viewer) or _client(request, viewer)
    client.seq = _seq(request) or channel.view.events.rally_seq
    client.send(*channel.view.unsent_events(client))
    response = _outbox(client)
    response.headers["Pong-Seq"] = str(client.seq)
    return response


@routes.get("/game/{game}/chat")
@described
async def recent_chat(request: web.Request) -> web.Response:
    """Recent `lines`, as of the event `seq`."""
    request.app[LISTENER].guest(request)  # Refuses one who was removed.
    view = (await channel_of(request)).view
    lines = view.recent_chat(screen="screen" in request.query)
    return reply({"seq": view.events.seq, "lines": lines})
