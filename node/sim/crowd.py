"""A host's guests: thousands of seats, each sending two inputs a second."""

import asyncio
from contextlib import suppress
from itertools import cycle
from typing import Any

from crdt.pong.court import LEFT, RIGHT
from crdt.pong.policies import WRONG_PRESSES, strong
from crdt.pong.sight import look
from node.sim.cluster import Machine, until
from zomes.api.errors import Refusal
from zomes.api.game import SeatKind

INPUT_EVERY_S = 0.5
BATCHES = 10


async def host_guests(machine: Machine, count: int) -> None:
    await until(lambda: machine.game.ready, float("inf"))
    seats, game, random = machine.runner.seats, machine.state, machine.world.random
    guests = [f"guest:{number}" for number in range(count)]
    for guest in guests:
        with suppress(Refusal):  # The rules' max_seats is reached.
            seats.join(guest, guest, SeatKind.GUEST)
    memory: dict[str, Any] = {}
    try:
        for batch in cycle(range(BATCHES)):
            court, now = machine.state.position().court, game.now
            moves = [strong(look(game.rules, court, team, now, random, memory)) for team in (LEFT, RIGHT)]
            for guest in guests[batch::BATCHES]:
                if seat := seats.person(guest):
                    seats.hold(guest, moves[seat.team] * (-1 if random.random() < WRONG_PRESSES else 1))
            await asyncio.sleep(INPUT_EVERY_S / BATCHES)
    finally:
        for guest in guests if seats.ready else ():
            seats.remove(guest)
