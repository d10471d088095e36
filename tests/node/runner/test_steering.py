"""A seat says where it wants the paddle, and the node votes for it."""

import asyncio
from dataclasses import replace

import pytest

from crdt.pong.rules import CLASSIC, LIVE, UNIT
from tests.conftest import virtually
from tests.zomes.test_functions import call, refusal, seated


async def paddle_over(machine, turns, rules):
    seen = []
    for _ in range(turns):
        await asyncio.sleep(rules.turn_ms / 1000)
        seen.append((await call(machine, "getState"))["paddleL"])
    return seen


@pytest.mark.parametrize("rules", [LIVE, CLASSIC])
@virtually
async def test_the_paddle_goes_to_its_place_and_never_past_it(rules):
    rules = replace(rules, v_ball=1)
    _, (machine, _) = await seated(2, rules)
    for wanted, reached in (72, 72), (0, rules.paddle_height / UNIT / 2):
        await call(machine, "goTo", y=wanted)
        seen = await paddle_over(machine, 100, rules)
        assert seen == sorted(seen, reverse=not wanted)
        assert abs(seen[-1] - reached) <= rules.v_paddle / UNIT / 2


@virtually
async def test_a_vote_ends_the_steering_and_a_silent_seat_goes_idle():
    rules = replace(LIVE, v_ball=1)
    _, (machine,) = await seated(1, rules)
    await call(machine, "goTo", y=50)
    await call(machine, "vote", move=1, hold=5)
    assert (await paddle_over(machine, 30, rules))[-1] == pytest.approx(50 + 5 * 1.9)
    await call(machine, "goTo", y=0)
    await asyncio.sleep(rules.idle_ms / 1000 + 1)
    assert (await call(machine, "getPlayers"))[0]["idle"]
    for y in (-1, 101, "top"):
        assert await refusal(machine, "goTo", y=y) == "BadRequest"
