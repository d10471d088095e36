"""What every request passes first: who may ask at all, and how a refusal is answered."""

import asyncio
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from node.errors import Problem
from ui.web.server import assets
from ui.web.server.admission import admit
from ui.web.server.app_state import LISTENER, Listener
from ui.web.server.owner_access import OWNER_ACCESS
from ui.web.stream.frames import STATUS_OF, describe, reply
from zomes.api.errors import Refusal, bad_request

HEADERS = {
    "Content-Security-Policy": assets.POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
PLAIN_FAILURES = {
    404: ("NotFound", "There is nothing at this address."),
    405: ("BadRequest", "This address does not take that method. Zome functions take POST."),
    413: ("TooLarge", "That request is too large."),
}


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    listener = request.app[LISTENER]
    try:
        _check_origin(request, listener)
        response = await (request.app[OWNER_ACCESS].admit if listener.owners else admit)(request, handler)
    except Refusal as refusal:
        response = _refuse(request, listener, refusal, STATUS_OF.get(refusal.code, 400))
    except Problem as problem:
        response = _refuse(request, listener, Refusal("StorageFailed", str(problem)), 400)
    except web.RequestPayloadError:
        response = _refuse(request, listener, bad_request("The body does not match its headers."), 400)
    except web.HTTPClientError as error:
        refusal_ = Refusal(*PLAIN_FAILURES.get(error.status, ("BadRequest", error.text or error.reason)))
        response = _refuse(request, listener, refusal_, error.status)
    except (web.HTTPException, ConnectionError):
        raise
    except Exception as error:
        asyncio.get_running_loop().call_exception_handler({"message": "A request failed", "exception": error})
        failure = Refusal("Failed", "That request failed on the node. Its log says why.")
        response = _refuse(request, listener, failure, 500)
    if not response.prepared:
        if response.content_type == "text/html":
            policy = assets.policy_with_sockets(*_own_hosts(request, listener))
            response.headers.setdefault("Content-Security-Policy", policy)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
    return response


def _refuse(request: web.Request, listener: Listener, refusal: Refusal, status: int) -> web.Response:
    if assets.wants_page(request):
        return assets.page("problem", listener.root, status, problem=refusal.message)
    return reply(describe(refusal), status)


def _own_hosts(request: web.Request, listener: Listener) -> set[str]:
    ours = [request.host]
    if not listener.owners:
        # A proxy may put its own name in Host. No page of another site can set these.
        ours += request.headers.get("X-Forwarded-Host", ""), urlsplit(listener.app.room.origin or "").netloc
    return {host.lower() for host in ours if host}


def _check_origin(request: web.Request, listener: Listener) -> None:
    origin = request.headers.get("Origin")
    foreign = origin is not None and origin.partition("://")[2].lower() not in _own_hosts(request, listener)
    embedded = request.headers.get("Sec-Fetch-Site") == "cross-site" and not assets.wants_page(request)
    if foreign or embedded:
        raise Refusal("Forbidden", "Requests from another site's pages are refused.")
