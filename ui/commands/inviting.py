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
        game = node.current.id
        shown = in_json or invites.to(game)
        if not in_json:
            say(f"Friends join with:\n\n  {command_line('play', shown)}\n\nCtrl-C stops this node.")
        # A program that chose loopback needs no telling.
        told = {invites.caveat()} if in_json and invites.loopback_only else set()
        while True:
            if why := _why_replaced(node, game, shown):
                game = node.current.id
                shown, told = invites.to(game), set()
                say(f"{why}. Friends now join with:\n\n  {command_line('play', shown)}\n")
            if (caveat := invites.caveat()) and caveat not in told:
                told.add(caveat)
                say(caveat)
            if await wait_for_event(stop, CHECK_EVERY_S):
                return


def _why_replaced(node: NodeApi, game: bytes, invite: str) -> str:
    if node.invites.is_withdrawn(invite):
        return "A steward has withdrawn the invite"
    if not (game in node.games or node.holds(game)):
        return "That game is no longer here"
    return "The way to this game has changed" if node.invites.is_outdated(invite) else ""
