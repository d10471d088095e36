"""Takes a room to a fresh game: its host's own, or the one to which a cue moves everybody."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from node.api.game import GameApi
from node.api.node import NodeApi
from node.errors import Problem
from ui.web.guests.host_settings import Room
from ui.web.stream.channel import Channel
from zomes.api.errors import Refusal
from zomes.api.game import OWNER, SeatKind

LOOK_EVERY_S = 0.05
CARRIED_AT_ONCE = 250

log = logging.getLogger(__name__)


class Moves:
    def __init__(self, node: NodeApi, room: Room, channel: Callable[[GameApi], Channel]) -> None:
        self._node, self._room, self._channel = node, room, channel
        self._founding = asyncio.Lock()
        self._changes: dict[str, Any] = {}  # Those that the last fresh game was asked for with.
        self._following: dict[bytes, asyncio.Task[None]] = {}
        room.forget_deleted_games()
        # A restart with the first invite opens the first game.
        node.open(room.destination(node.current.id), make_current=True)
        for game in node.games.values():
            self.watch(game)

    def watch(self, game: GameApi) -> None:
        game.show.on_move = partial(self._told, game)

    def close(self) -> None:
        for task in self._following.values():
            task.cancel()

    async def fresh(self, asked_in: GameApi, changes: dict[str, Any], countdown_ms: int) -> bytes:
        """Found a game like this one, and take everyone there. Asked twice, it gives the same game."""
        async with self._founding:
            old = self._node.open(self._room.destination(asked_in.id))
            if old is not asked_in and changes in ({}, self._changes):
                return old.id
            founded = await old.call("lobby", "createGame", old.settings() | changes)
            new = self._node.open(bytes.fromhex(founded))
            if old.show.between_matches:
                await new.show.hold()
            else:
                await new.show.start(countdown_ms, unattended=not old.show.hosted, anew=True)
            self._changes = changes
            await self._carry(old, new)
            self._node.open(new.id, make_current=True)
            await old.show.move(new.id)
            return new.id

    def _told(self, old: GameApi, to: bytes) -> None:
        if earlier := self._following.pop(old.id, None):
            earlier.cancel()
        if self._room.settings.followed.get(old.id.hex()) != to.hex():
            self._following[old.id] = asyncio.create_task(self._follow(old, to))

    async def _follow(self, cued_in: GameApi, to: bytes) -> None:
        try:
            while not (new := self._node.open(self._room.destination(to))).found:
                await asyncio.sleep(LOOK_EVERY_S)
            # Of two stewards' moves the later one holds, so the room may be in the other's game by now.
            for old in dict.fromkeys([self._node.open(self._room.destination(cued_in.id)), cued_in]):
                if old is not new:
                    await self._carry(old, new)
            self._room.settings.followed[cued_in.id.hex()] = to.hex()
            self._room.save()
        except (Problem, Refusal) as error:
            log.warning("Could not follow the host to a fresh game: %s", error)

    async def _carry(self, old: GameApi, new: GameApi) -> None:
        """Everyone keeps their team, and whoever had left their seat stays out."""
        leaving, arriving = self._channel(old), self._channel(new)
        for bot in map(old.bots.remove, list(old.bots.bots)):
            new.bots.add(bot.brain, bot.name, bot.team)
        while self._carry_some(leaving, arriving) == CARRIED_AT_ONCE:
            await asyncio.sleep(0)
        new.seats.sitting_out.update(old.seats.sitting_out)
        self._room.settings.moved[leaving.game_id] = arriving.game_id
        self._node.open(new.id, make_current=old is self._node.current)
        leaving.view.refresh(wholly=True)
        with suppress(Problem):  # The room has moved, whether or not a restart will know.
            self._room.save()

    def _carry_some(self, leaving: Channel, arriving: Channel) -> int:
        ours = (person for person in leaving.game.seats.people() if person.agent == self._node.agent)
        for person in (some := list(islice(ours, CARRIED_AT_ONCE))):
            if person.kind is SeatKind.GUEST:
                arriving.presence.reserve(person._replace(idle=True))
                leaving.presence.saved.strike(person.id)
            elif person.id == OWNER:
                with suppress(Refusal):  # The new rules have no room on that team.
                    arriving.game.seats.place(person._replace(idle=False))
            leaving.game.seats.remove(person.id)
        return len(some)
