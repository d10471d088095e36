"""The JSON that pages and programs exchange with the node."""

from typing import Any

import orjson
from aiohttp import web

from zomes.api.errors import Refusal

MAX_FRAME_BYTES = 2048
"""From a client. The longest chat line fits, in any script."""

Json = dict[str, Any]

STATUS_OF = {
    "Forbidden": 403,
    "Locked": 403,
    "Removed": 403,
    "TurnedAway": 403,
    "Declined": 403,
    "NotFound": 404,
    "Busy": 409,
    "RateLimited": 429,
}


def frame(event: str, data: object, **top_level: object) -> bytes:
    return orjson.dumps({"event": event, "data": data, **top_level})


def describe(refusal: Refusal) -> Json:
    return {"error": refusal.code, "message": refusal.message}


def parse_object(text: str | bytes) -> Json:
    """Unlike the standard parser, orjson refuses NaN, lone surrogates and deep nesting."""
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise Refusal("BadRequest", f"That is not JSON ({error}). Send a JSON object.") from None
    if type(value) is not dict:
        raise Refusal("BadRequest", 'Send a JSON object, such as {"move": 1}.')
    return value


async def read_object(request: web.Request) -> Json:
    """The body, whatever type it claims to be, so that plain `curl -d` works."""
    return parse_object((await request.read()).strip() or b"{}")


def reply(value: object, status: int = 200) -> web.Response:
    return json_reply(orjson.dumps(value), status)


def json_reply(body: bytes, status: int = 200) -> web.Response:
    return web.Response(body=body, status=status, content_type="application/json")
