"""GET /openapi.json, made from the definitions that check the input."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypedDict

import msgspec
from aiohttp import web

from node.api.functions import public_functions
from ui import VERSION
from ui.web.routes.typed import json_route
from ui.web.stream.frames import Json
from zomes.api.signatures import answer_of, input_of, purpose_of
from zomes.api.values import Hash

ABOUT = "A node's owner's listener. Hashes and keys are hexadecimal; lengths are board units, y downwards."
TOKEN = {"type": "http", "scheme": "bearer", "description": "Needed when --http is beyond loopback."}

routes = web.RouteTableDef()


class Failure(TypedDict):
    """A refusal. Programs read the code in `error`, and people the message."""

    error: str
    message: str


class Operation(NamedTuple):
    method: str
    path: str
    definition: Callable[..., object]
    takes_game: bool


@routes.get("/openapi.json")
@json_route
async def openapi(request: web.Request) -> Json:
    """This document."""
    return document(list(_operations(request.app)))


def _operations(app: web.Application) -> Iterator[Operation]:
    for zome, name, function in public_functions():
        yield Operation("post", f"/fn/{zome}/{name}", function, True)
    for route in app.router.routes():
        marks = getattr(route.handler, "__dict__", {})
        if "described" in marks and route.resource and route.method != "HEAD":
            path = route.resource.canonical
            yield Operation(route.method.lower(), path, route.handler, "takes_game" in marks)


def document(operations: list[Operation]) -> Json:
    fields = [msgspec.structs.fields(input_of(operation.definition)) for operation in operations]
    answers = [answer_of(operation.definition) for operation in operations]
    answers = [Json if answer is web.Response else answer for answer in answers]
    types = [Failure, Hash, *answers, *(field.type for its_fields in fields for field in its_fields)]
    schemas, components = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    failure, game, *rest = schemas
    answer_schemas, field_schemas = rest[: len(answers)], iter(rest[len(answers) :])
    paths: dict[str, Json] = {}
    for operation, its_fields, answer in zip(operations, fields, answer_schemas, strict=True):
        inputs = {field.encode_name: next(field_schemas) | _default(field) for field in its_fields}
        required = [field.encode_name for field in its_fields if field.required]
        paths.setdefault(operation.path, {})[operation.method] = {
            "operationId": "_".join([operation.method, *re.findall(r"\w+", operation.path)]),
            "description": purpose_of(operation.definition),
            **_input(operation, inputs, required, game),
            "responses": {
                "200": {"description": "Done.", **_json(answer)},
                "4XX": {"description": "Refused.", **_json(failure)},
            },
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Panoptipong", "version": VERSION, "description": ABOUT},
        "paths": paths,
        "security": [{}, {"token": []}],
        "components": {"schemas": components, "securitySchemes": {"token": TOKEN}},
    }


def _input(operation: Operation, inputs: Json, required: list[str], game: Json) -> Json:
    parameters = [
        _parameter(name, "path", {"type": "string"}, True) for name in re.findall("{(.+?)}", operation.path)
    ]
    if operation.takes_game:
        parameters.append(_parameter("game", "query", game, False))
    if operation.method == "get" or not inputs:
        query = [_parameter(name, "query", schema, name in required) for name, schema in inputs.items()]
        return {"parameters": parameters + query}
    body = {"type": "object", "properties": inputs, "required": required, "additionalProperties": False}
    return {"parameters": parameters, "requestBody": {"required": bool(required), **_json(body)}}


def _parameter(name: str, place: str, schema: Json, required: bool) -> Json:
    return {"name": name, "in": place, "required": required, "schema": schema}


def _default(field: msgspec.structs.FieldInfo) -> Json:
    return {} if field.default in (msgspec.NODEFAULT, msgspec.UNSET, None) else {"default": field.default}


def _json(schema: Any) -> Json:
    return {"content": {"application/json": {"schema": schema}}}
