"""Keeps the last invite in the terminal one that works, while the router answers and addresses change."""

import asyncio
import logging
from contextlib import AsyncExitStack

from node.invite import Invite
from node.node import Node
from node.reach import is_outdated
from node.world import wait_for_event
from ui.commands.common import command_line

log = logging.getLogger(__name__)

PATIENCE_S = 2.0
CHECK_EVERY_S = 1.0


async def invite_until(stop: asyncio.Event, node: Node, *, upnp: bool, in_json: str | None) -> None:
    """`in_json` is the invite that --json has printed; anything further then goes to the log."""
    own, say = node.wire.own, log.info if in_json else print
    async with AsyncExitStack() as stack:
        # People copy the first invite that they see, so it waits a moment for the router and the peers.
        pending = [] if own.bound_to_one else [_hear_from_peers(node)]
        if upnp and not own.loopback_only:
            from node.net.upnp import port_forwarded

            pending.append(wait_for_event(await stack.enter_async_context(port_forwarded(own)), PATIENCE_S))
        await asyncio.gather(*pending)
        shown = in_json or node.invite(node.current)
        if not in_json:
            say(f"Friends join with:\n\n  {command_line('play', shown)}\n\nCtrl-C stops this node.")
        # A program that chose loopback needs no telling.
        told = {node.invite_caveat()} if in_json and own.loopback_only else set()
        while True:
            if is_outdated(Invite.parse(shown), own, node.seeds.peers(), node.seeds.names):
                shown, told = node.invite(node.current), set()
                command = command_line("play", shown)
                say(f"The way to this game has changed. Friends now join with:\n\n  {command}\n")
            if (caveat := node.invite_caveat()) and caveat not in told:
                told.add(caveat)
                say(caveat)
            if await wait_for_event(stop, CHECK_EVERY_S):
                return


async def _hear_from_peers(node: Node) -> bool:
    """They say where they can be called, and where they see this node."""
    if await wait_for_event(node.seeds.tried, PATIENCE_S):
        return any(await asyncio.gather(*map(node.paths.ping, node.seeds.peers()[:3])))
    return False
