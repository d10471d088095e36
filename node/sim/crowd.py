"""A host's guests: thousands of seats, each sending two inputs a second."""

import asyncio
from contextlib import suppress
from itertools import cycle
from typing import Any

from crdt.court import LEFT, RIGHT
from node.bots.builtin import WRONG_PRESSES, strong
from node.bots.sight import look
from node.sim.cluster import Machine, until
from zomes.errors import Refusal
from zomes.membership import Kind

INPUT_EVERY_S = 0.5
BATCHES = 10


async def host_guests(machine: Machine, count: int) -> None:
    await until(lambda: machine.room.caught_up and machine.table.seats.caught_up, float("inf"))
    seats, game, random = machine.table.seats, machine.table.game, machine.world.random
    guests = [f"guest:{number}" for number in range(count)]
    for guest in guests:
        with suppress(Refusal):  # The rules' max_seats is reached.
            seats.join(guest, guest, Kind.GUEST)
    memory: dict[str, Any] = {}
    for batch in cycle(range(BATCHES)):
        court, now = game.position().court, machine.node.now()
        moves = [strong(look(game.rules, court, team, now, random, memory)) for team in (LEFT, RIGHT)]
        for guest in guests[batch::BATCHES]:
            if seat := seats.get(guest):
                seats.hold(guest, moves[seat.team] * (-1 if random.random() < WRONG_PRESSES else 1))
        await asyncio.sleep(INPUT_EVERY_S / BATCHES)
