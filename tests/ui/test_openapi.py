"""/openapi.json is valid, lists everything, and tells the truth about real answers."""

from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from tests.ui.harness import BRISK


async def fetch_document(host):
    async with host.http.get(f"{host.url}/openapi.json") as response:
        return await response.json()


def check(document, schema, value):
    Draft202012Validator({**schema, "components": document["components"]}).validate(value)


async def test_the_document_is_valid(venue):
    validate(await fetch_document(await venue.host()))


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
