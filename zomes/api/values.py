"""Types for the input and answers of public functions. A description ends the sentence "It must be"."""

from typing import Annotated, Any, Literal, TypedDict

from msgspec import Meta

from crdt.codec import HASH_BYTES
from crdt.pong.tallies import ABSTAIN, DOWN

HASH_DIGITS = 2 * HASH_BYTES

Hash = Annotated[
    str,
    Meta(pattern=f"^[0-9a-fA-F]{{{HASH_DIGITS}}}$", description=f"a hash: {HASH_DIGITS} hexadecimal digits"),
]
AgentHash = Annotated[
    str, Meta(pattern="^[0-9a-fA-F]{64}$", description="an agent's key: 64 hexadecimal digits")
]
Team = Annotated[
    str,
    Meta(pattern="^[LR]$", max_length=1, description='"L" or "R"', extra_json_schema={"enum": ["L", "R"]}),
]
Move = Annotated[int, Meta(ge=ABSTAIN, le=DOWN, description="-1 up, 0 stay, 1 down or -2 to abstain")]
RulesInput = Annotated[
    str | dict[str, Any], Meta(description='"live", "classic" or an object with the keys of a rules file')
]
Done = Literal[True]


class EntryJson(TypedDict):
    """What every entry has. Each type of entry adds fields of its own."""

    hash: Hash
    type: str
    agentHash: AgentHash
    time: int
