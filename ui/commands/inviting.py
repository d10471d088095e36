"""Keeps the last invite in the terminal one that works, while the router answers and addresses change."""

import asyncio
import logging

from node.api.node import NodeApi
from node.tasks import wait_for_event
from ui.commands.common import command_line

log = logging.getLogger(__name__)

CHECK_EVERY_S = 1.0


async def invite_until(stop: asyncio.Event, node: NodeApi, *, upnp: bool, in_json: str | None) -> None:
    """`in_json` is the invite that --json has printed; anything further then goes to the log."""
    invites, say = node.invites, log.info if in_json else print
    async with invites.reachable(upnp=upnp):
        shown = in_json or invites.to(node.current.id)
        if not in_json:
            say(f"Friends join with:\n\n  {command_line('play', shown)}\n\nCtrl-C stops this node.")
        # A program that chose loopback needs no telling.
        told = {invites.caveat()} if in_json and invites.loopback_only else set()
        while True:
            if (withdrawn := invites.is_withdrawn(shown)) or invites.is_outdated(shown):
                shown, told = invites.to(node.current.id), set()
                command = command_line("play", shown)
                why = (
                    "A steward has withdrawn the invite" if withdrawn else "The way to this game has changed"
                )
                say(f"{why}. Friends now join with:\n\n  {command}\n")
            if (caveat := invites.caveat()) and caveat not in told:
                told.add(caveat)
                say(caveat)
            if await wait_for_event(stop, CHECK_EVERY_S):
                return
