import asyncio

import pytest

from node.runner.action_queue import Action, ActionQueue
from node.runner.readiness import Readiness
from tests.conftest import virtually
from zomes.api.errors import Refusal


class Desk:
    def __init__(self):
        self.done, self.open = [], False
        self.queue = ActionQueue(lambda: Readiness.READY if self.open else Readiness.JOINING, lambda: None)

    def submit(self, seat, label, **options):
        return self.queue.submit(
            Action(lambda: self.done.append(label) or label, seat, Readiness.READY, **options)
        )

    async def cycle_after(self, seconds=0):
        await asyncio.sleep(seconds)
        self.queue.cycle()
        return self.done


@virtually
async def test_first_come_first_served_and_a_replacement_goes_to_the_back():
    desk = Desk()
    replaced = desk.submit("a", "a up", cancellable=True)
    desk.submit("b", "b join")
    desk.submit("a", "a down", cancellable=True)
    desk.open = True
    assert await desk.cycle_after() == ["b join", "a down"]
    assert await replaced is None


@virtually
async def test_an_action_that_cannot_be_cancelled_makes_the_next_busy():
    desk = Desk()
    desk.submit("a", "join")
    with pytest.raises(Refusal, match="not finished"):
        desk.submit("a", "leave")


@virtually
async def test_leaving_beats_a_held_vote_and_is_not_beaten_by_one():
    desk = Desk()
    desk.submit("a", "hold", cancellable=True)
    desk.submit(
        "a",
        "leave",
    )
    with pytest.raises(Refusal):
        desk.submit("a", "hold", cancellable=True)
    desk.open = True
    assert await desk.cycle_after() == ["leave"]


@virtually
async def test_delays_hold_up_only_their_own_seat():
    desk = Desk()
    desk.open = True
    desk.submit("a", "a serve", delay_ms=500)
    desk.submit("b", "b leave", cooldown_ms=1000)
    desk.submit("b", "b join")
    assert await desk.cycle_after(0.4) == ["b leave"]
    assert await desk.cycle_after(0.2) == ["b leave", "a serve"]
    assert await desk.cycle_after(0.5) == ["b leave", "a serve", "b join"]


@virtually
async def test_waiting_too_long_or_failing_frees_the_seat():
    desk = Desk()
    waiting = desk.submit("a", "join")
    failing = desk.queue.submit(Action(lambda: 1 / 0, "b", delay_ms=1))
    await desk.cycle_after(6)
    assert waiting.exception().code == "NotReady"
    assert isinstance(failing.exception(), ZeroDivisionError)
    desk.open = True
    assert [await desk.submit(seat, "again") for seat in "ab"] == ["again", "again"]


@virtually
async def test_only_the_newest_action_follows_a_busy_seat():
    desk = Desk()
    desk.submit("a", "join")
    replaced, _ = (desk.submit("a", move, follows=True) for move in ("up", "down"))
    desk.open = True
    assert await desk.cycle_after() == ["join", "down"]
    assert await replaced is None
