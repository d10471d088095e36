"""Who gets past the guests' listener: those with the room code, guests who are in, and moderators."""

import asyncio

from aiohttp import web
from aiohttp.typedefs import Handler

from ui.web.server import assets
from ui.web.server.app_state import LISTENER, REMOVED, Listener
from zomes.api.errors import Refusal

BODY_WITHIN_S = 5
LONGEST_TYPED_CODE = 40
WRONG_CODE = "That is not this room's code. The host may have changed it."


async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
    listener = request.app[LISTENER]
    room, query, page = listener.app.room, request.query, assets.wants_page(request)
    await _whole_body(request)
    if "moderator" in query:
        if not room.trusts(query["moderator"]):
            raise Refusal("Forbidden", "This moderator's link no longer works. Ask the host for the new one.")
        return _traded(request, listener, "moderator", room.settings.moderator_key)
    brings_code = room.admits(query.get("room", ""))
    if brings_code and not page:
        return _traded(request, listener, "room", room.settings.code)
    has_code = brings_code or room.admits(request.cookies.get(listener.cookie_name("room"), ""))
    if (page or not has_code) and not listener.moderates(request):
        guest = room.guest_from(request.cookies.get(listener.cookie_name("guest"), ""))
        if guest and guest[0] in room.removed and not request.path.startswith("/static/"):
            if page:
                return assets.page("problem", listener.root, 403, problem=REMOVED, shut_out=True)
            raise Refusal("Removed", REMOVED)
        if not (guest or has_code):
            if page:
                typed = query.get("room", "")[:LONGEST_TYPED_CODE]
                return assets.room_code_page(typed, WRONG_CODE if typed else "")
            raise Refusal("Forbidden", "Scan the host's code to get into this room.")
    if not (page and request.method == "GET"):
        return await handler(request)
    # A QR scanner's own browser hands only the address to the real one, so the code stays in it.
    if query.get("room") == room.settings.code:
        response = await handler(request)
    else:
        response = _here(listener, str(request.rel_url.update_query(room=room.settings.code)))
    listener.set_cookie(request, response, "room", room.settings.code)
    return response


def _traded(request: web.Request, listener: Listener, purpose: str, secret: str) -> web.Response:
    """Moves a secret from the address to a cookie."""
    response = _here(listener, str(request.rel_url.without_query_params(purpose)))
    listener.set_cookie(request, response, purpose, secret)
    return response


def _here(listener: Listener, address: str) -> web.Response:
    return assets.redirect(listener.root + address.lstrip("/\\"))


async def _whole_body(request: web.Request) -> None:
    """Hangs up on a request that stops halfway, which would otherwise hold its connection for good."""
    if request.content.is_eof():
        return
    if (request.content_length or 0) > request.client_max_size:
        raise web.HTTPRequestEntityTooLarge(request.client_max_size, request.content_length or 0)
    try:
        async with asyncio.timeout(BODY_WITHIN_S):
            await request.content.wait_eof()
    except TimeoutError:
        if request.transport:
            request.transport.abort()
        raise web.HTTPRequestTimeout from None
