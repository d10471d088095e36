import asyncio

import pytest

from node.invite import Invite
from node.sim.cluster import until
from zomes.api.errors import Refusal


def key(machine):
    return bytes(machine.key.verify_key).hex()


async def network(machine, function, **args):
    return await machine.game.call("network", function, args)


async def remove(steward, *machines, **args):
    return (await network(steward, "removeMembers", agentHashes=list(map(key, machines)), **args))["invite"]


async def members(machine):
    return {member["agentHash"]: member for member in await network(machine, "getMembers")}


async def refused(call):
    with pytest.raises(Refusal) as refusal:
        await call
    return refusal.value.code


def start_with(machine, invite, *seeds):
    invite = Invite.parse(invite)
    machine.start(*seeds, game=invite.game)
    machine.node.stewardship.accept(invite)
    machine.node.bootstrap.add(invite.addresses)
    return machine


def invite_of(machine):
    return machine.api.invites.to(machine.runner.id)


def notice(machine):
    return machine.game.status()["notice"]


async def hears(listener, speaker, seconds=10):
    """Whether a line said now reaches a node."""
    line = bytes.fromhex(await speaker.game.call("chat", "say", {"text": "Anyone there?"}))
    try:
        await until(lambda: listener.store.has(line), seconds)
    except TimeoutError:
        return False
    return True


async def settle():
    await asyncio.sleep(3)  # Virtual time.
