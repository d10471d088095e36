"""Routes that take and give JSON, defined by their annotations as zome functions are."""

from collections.abc import Awaitable, Callable
from functools import wraps

from aiohttp import web
from aiohttp.typedefs import Handler

from ui.web.stream.frames import read_object, reply
from zomes.api.signatures import checked, input_of


def json_route(function: Callable[..., Awaitable[object]]) -> Handler:
    """The parameters after the request come from a POST's body or a GET's query. The result is the answer."""

    @wraps(function)
    async def handler(request: web.Request) -> web.Response:
        if request.method == "POST":
            arguments = checked(function, await read_object(request))
        else:  # A query may also hold what is meant for others, such as the room code.
            names = input_of(function).__struct_encode_fields__
            query = {name: request.query[name] for name in names if name in request.query}
            arguments = checked(function, query, from_text=True)
        return reply(await function(request, **arguments))

    return described(handler)


def described(handler: Handler) -> Handler:
    """Put a route in /openapi.json. One that makes its own response is listed as giving any object."""
    vars(handler)["described"] = True
    return handler


def takes_game(handler: Handler) -> Handler:
    """Say in /openapi.json that `?game=ID` chooses the game."""
    vars(handler)["takes_game"] = True
    return handler
