"""The network zome's public functions."""

from typing import Annotated, TypedDict

from msgspec import Meta

from zomes.api.schema import Call, Zome
from zomes.api.values import AgentHash, Done
from zomes.network.member import MEMBER
from zomes.network.records import MAX_KEYS

AgentHashes = Annotated[
    list[AgentHash],
    Meta(
        min_length=1, max_length=MAX_KEYS, description="a list of agents' keys, of 64 hexadecimal digits each"
    ),
]


class MemberJson(TypedDict):
    agentHash: AgentHash
    name: str
    steward: bool
    founder: bool
    you: bool
    online: bool
    seats: int
    firstSeen: int


class NewInviteJson(TypedDict):
    invite: str


async def get_members(call: Call) -> list[MemberJson]:
    """Every key that is in the network, in the order in which they came."""
    host = call.host
    return [
        {
            "agentHash": member.agent.hex(),
            "name": member.name,
            "steward": host.is_steward(member.agent),
            "founder": member.agent == host.members.founder,
            "you": member.agent == host.agent,
            "online": member.online,
            "seats": member.seats,
            "firstSeen": member.first_seen,
        }
        for member in await host.members.listing()
    ]


async def remove_members(call: Call, agent_hashes: AgentHashes, undo: bool = False) -> NewInviteJson:
    """Put keys out for good, and withdraw the invite. `undo` also voids what removed stewards did."""
    await call.host.members.remove(set(map(bytes.fromhex, agent_hashes)), undo=undo)
    return {"invite": call.host.invite(call.game.id)}


async def renew_invite(call: Call) -> NewInviteJson:
    """Withdraw every invite so far. All members stay in."""
    await call.host.members.renew()
    return {"invite": call.host.invite(call.game.id)}


async def add_steward(call: Call, agent_hash: AgentHash) -> Done:
    """Let a member remove others and renew the invite. Only the founder can."""
    await call.host.members.add_steward(bytes.fromhex(agent_hash))
    return True


async def set_founder(call: Call, agent_hash: AgentHash) -> Done:
    """Correct whom this node, and no other, takes for the network's founder."""
    call.host.members.set_founder(bytes.fromhex(agent_hash))
    return True


ZOME = Zome(
    (MEMBER,),
    {
        "getMembers": get_members,
        "removeMembers": remove_members,
        "renewInvite": renew_invite,
        "addSteward": add_steward,
        "setFounder": set_founder,
    },
    needs_game=False,
)
