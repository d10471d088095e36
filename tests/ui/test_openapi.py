"""/openapi.json is valid, lists everything, and tells the truth about real answers."""

import asyncio

from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from node.api.functions import public_functions
from tests.ui.harness import BRISK

FORMS_AND_FRAMES = {"/fn/{zome}/{function}", "/login", "/game/{game}/resume", "/game/{game}/command"}
LAST = [
    "/fn/voting/unRegister",
    "/game/{game}/host/remove",
    "/game/{game}/host/readmit",
    "/fn/network/removeMembers",
    "/fn/network/setFounder",
    "/game/{game}/host/fresh",
]
"""These take away what others need."""
MAY_REFUSE = {"/addresses"}
"""A listener on loopback has no address to choose."""


async def fetch_document(host):
    async with host.http.get(f"{host.url}/openapi.json") as response:
        return await response.json()


def closed(document):
    """Its schemas, made to refuse any field that they do not declare. An entry's own fields vary."""
    schemas = document["components"]["schemas"]
    return {
        "schemas": {name: {**s, "additionalProperties": name == "EntryJson"} for name, s in schemas.items()}
    }


async def test_the_document_is_valid_and_lists_everything_that_gives_json(venue):
    host = await venue.host()
    validate(document := await fetch_document(host))
    listed = {(method, path) for path, methods in document["paths"].items() for method in methods}
    assert {("post", f"/fn/{zome}/{name}") for zome, name, _ in public_functions()} <= listed
    routes = [route for route in host.site._runners[0].app.router.routes() if route.method != "HEAD"]
    unlisted = {(route.method.lower(), route.resource.canonical) for route in routes} - listed
    # Pages and pictures only read, so any other POST must be in the document.
    assert {path for method, path in unlisted if method == "post"} == FORMS_AND_FRAMES
    for _, path in (
        unlisted - {("post", path) for path in FORMS_AND_FRAMES} - {("get", "/game/{game}/events")}
    ):
        async with host.http.get(host.url + path.replace("{game}", host.game)) as response:
            assert response.status != 200 or response.content_type != "application/json", path
    assert all(operation["description"] for path in document["paths"].values() for operation in path.values())
    assert not [name for name in document["components"]["schemas"] if "." in name], "two types share a name"


async def test_every_real_answer_is_as_the_document_says(venue):
    """On a node with a friend, a guest, a bot and a finished match, so that few lists are empty."""
    host = await venue.host(BRISK | {"points": 1})
    friend = await venue.host(invite=host.invite)
    await host.post("/fn/voting/register", name="Ada")
    await friend.post("/fn/voting/register", name="Bo")
    guest, bot = await host.guest("Cy"), await host.post("/bots/add")
    while not await host.post("/fn/voting/getMatches"):
        await asyncio.sleep(0.1)
    await host.post("/fn/chat/say", text="Hello")
    document = await fetch_document(host)
    samples = {
        "anchorType": "members",
        "anchorText": "L",
        "move": 0,
        "y": 50,
        "text": "Hello",
        "id": bot["id"],
        "guest": guest.state["you"]["id"],
        "agentHash": friend.node.agent.hex(),
        "agentHashes": [friend.node.agent.hex()],
        "address": "127.0.0.1",
        "games": [await host.post("/fn/lobby/createGame")],
    }
    operations = [
        (method, path, o) for path, methods in document["paths"].items() for method, o in methods.items()
    ]
    operations.sort(key=lambda each: (LAST.index(each[1]) if each[1] in LAST else -1, each[0]))
    game, components = host.game, closed(document)
    for method, path, operation in operations:
        body = (
            operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
        )
        given = {name: samples[name] for name in body.get("properties", ()) if name in samples}
        query = {p["name"]: samples[p["name"]] for p in operation["parameters"] if p["name"] in samples}
        if path == "/fn/network/setFounder":
            given["agentHash"] = host.node.agent.hex()
        Draft202012Validator({**body, "components": components}).validate(given)
        url = host.url + path.format(game=game, match=0, leg=0)
        async with host.http.request(method, url, json=given, params=query) as response:
            answer = await response.json()
        assert response.status == 200 or path in MAY_REFUSE, (path, answer)
        schema = operation["responses"]["200" if response.ok else "4XX"]["content"]["application/json"][
            "schema"
        ]
        errors = Draft202012Validator({**schema, "components": components}).iter_errors(answer)
        assert not [error.message for error in errors], path


async def test_bad_input_is_told_what_is_wanted(venue):
    host = await venue.host(BRISK)
    document = await fetch_document(host)
    for path, given, message in [
        ("/fn/voting/vote", {}, "move is missing. It must be -1 up, 0 stay, 1 down or -2 to abstain."),
        ("/fn/voting/vote", {"move": 1, "hlod": 2}, "Unknown field 'hlod'; this function takes move, hold."),
        ("/fn/voting/register", {"team": "X"}, 'team must be "L" or "R".'),
        ("/fn/anchors/exists", {"anchorType": 1}, "anchorType must be text."),
        ("/fn/chat/hint", {"y": True}, "y must be a number."),
        ("/bots/remove", {"id": None}, "id must be text."),
    ]:
        assert await host.post(path, 400, **given) == {"error": "BadRequest", "message": message}
        body = document["paths"][path]["post"]["requestBody"]["content"]["application/json"]["schema"]
        assert not Draft202012Validator(body).is_valid(given)
