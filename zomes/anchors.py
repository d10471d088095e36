"""The anchors zome: named places in the DHT, and what is linked under them.

An anchor needs no making to be linked under. Making one lists its text under its type, so that it can
be found while it is still empty.
"""

from collections.abc import AsyncIterator

from crdt.codec import Invalid, text
from crdt.entry import MAX_ANCHOR_TEXT_BYTES, MAX_ANCHOR_TYPE_BYTES, Anchor, Entry
from crdt.pong.rules import Rules
from zomes.api.errors import bad_request
from zomes.api.keys import tag_key
from zomes.api.schema import HOUR_MS, Call, EntryType, Lookup, Rate, Zome
from zomes.api.values import EntryJson, Hash

DIRECTORY = "anchors"
"""The type of the anchors that list the others: ("anchors", T) links the texts of type T."""
MAX_LINKS = 100_000


def _read(entry: Entry, _: Rules, __: Lookup) -> Anchor:
    if entry.anchor.type != DIRECTORY or not entry.anchor.text:
        raise Invalid("bad anchor")
    anchor_type = text(entry.anchor.text, "anchor", MAX_ANCHOR_TYPE_BYTES)
    return Anchor(entry.anchor.game, anchor_type, text(entry.body, "anchor", MAX_ANCHOR_TEXT_BYTES))


LISTING = EntryType(
    "anchor",
    _read,
    lambda entry: {"anchorType": entry.content.type, "anchorText": entry.content.text},
    tag=lambda entry: entry.content.id,
    outlasts_author=True,
    rate=Rate(2500, HOUR_MS, "anchors in a game in an hour"),
)


def _named(call: Call, anchor_type: str, anchor_text: str) -> Anchor:
    try:
        text(anchor_type, "anchorType", MAX_ANCHOR_TYPE_BYTES)
        text(anchor_text, "anchorText", MAX_ANCHOR_TEXT_BYTES)
    except Invalid:
        anchor_type = ""
    if not anchor_type:
        raise bad_request(
            f"anchorType must be 1 to {MAX_ANCHOR_TYPE_BYTES} bytes of text on one line, "
            f"and anchorText at most {MAX_ANCHOR_TEXT_BYTES}."
        )
    return Anchor(call.game.id, anchor_type, anchor_text)


def _directory(anchor: Anchor) -> Anchor:
    return Anchor(anchor.game, DIRECTORY, anchor.type)


def _is_listed(call: Call, anchor: Anchor) -> bool:
    return call.host.count(tag_key(anchor.game, anchor.id)) > 0


async def _listed_texts(call: Call, anchor: Anchor) -> set[str]:
    return {entry.content.text async for entry in call.host.get_links(_directory(anchor), MAX_LINKS)}


async def make(call: Call, anchor_type: str, anchor_text: str = "") -> Hash:
    """List an anchor under its type, and give its hash."""
    anchor = _named(call, anchor_type, anchor_text)
    if not _is_listed(call, anchor):
        call.host.commit(_directory(anchor), LISTING.name, anchor.text)
    return anchor.id.hex()


async def exists(call: Call, anchor_type: str, anchor_text: str = "") -> bool:
    """Whether an anchor was made, or has anything under it."""
    anchor = _named(call, anchor_type, anchor_text)
    if _is_listed(call, anchor) or [entry async for entry in call.host.get_links(anchor, 1)]:
        return True
    return anchor.text in await _listed_texts(call, anchor)


async def texts(call: Call, anchor_type: str, anchor_text: str = "") -> list[str]:
    """The texts of the anchors of one type."""
    anchor = _named(call, anchor_type, anchor_text)
    return sorted({*await _listed_texts(call, anchor), *call.host.anchor_texts(anchor.game, anchor.type)})


async def get_links(call: Call, anchor_type: str, anchor_text: str = "") -> AsyncIterator[EntryJson]:
    """The entries under an anchor, oldest first."""
    links = call.host.get_links(_named(call, anchor_type, anchor_text), MAX_LINKS, unknown=True)
    return (call.entry_types[entry.type].to_json(entry) async for entry in links)


ZOME = Zome(
    (LISTING,),
    {"anchor": make, "exists": exists, "anchors": texts, "getLinks": get_links},
    writes=("anchor",),
)
