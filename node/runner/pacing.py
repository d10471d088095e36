"""When a runner's next tick comes: in whole turns while anything is happening, and seldom at rest."""

import asyncio
from collections.abc import Callable

from node.clock import Clock
from node.runner.team_seats import TeamSeats
from node.runner.ticker import Ticker

RESTING_TICK_MS = 500
FASTEST_TICK_MS, SLOWEST_TICK_MS = 30, 100


class Pacer:
    def __init__(
        self, clock: Clock, ticker: Ticker, teams: list[TeamSeats], answer: Callable[[], None]
    ) -> None:
        """`answer` ends the single votes whose turn has come."""
        self._clock, self._ticker, self._answer = clock, ticker, answer
        self._left, self._right = teams
        self.turn_ms = 1
        self.resting = True
        self._stride_ms = self._woken_turn = 0
        self._answer_timer: asyncio.Handle | None = None
        self._stopped = False
        self._woken = False  # Since the last tick. A crowd's further inputs then need not read the clock.

    def stop(self) -> None:
        self._stopped = True
        self._ticker.cancel()

    def wake(self) -> None:
        """Tick now, unless that was already done in this turn: then the next turn is soon enough."""
        if self._woken:
            return
        now, turn_ms = self._clock.now(), self.turn_ms
        if not self._stopped and self._ticker.between_ticks(now):
            self._woken = True
            if self.resting or now // turn_ms != self._woken_turn:
                self._woken_turn, self._stride_ms, self.resting = now // turn_ms, turn_ms, False
                self._ticker.schedule(now, 0)
            elif self._stride_ms > turn_ms:
                self._stride_ms = turn_ms
                self._ticker.schedule(now, min(turn_ms - now % turn_ms, SLOWEST_TICK_MS))

    def plan(self, ticked_ms: int, every_ms: int | None) -> None:
        """After a tick, go on about so often; None is rest."""
        now = self._clock.now()
        self._woken, self.resting = False, every_ms is None
        if every_ms is None:
            return self._ticker.schedule(now, RESTING_TICK_MS)
        stride = self._stride_ms = self.turn_ms * -(-every_ms // self.turn_ms)
        # Not at multiples of the stride, or nodes that share a machine would all tick at once.
        self._ticker.schedule(now, min(stride - now % self.turn_ms, SLOWEST_TICK_MS))
        if stride > self.turn_ms:
            self._plan_answer(ticked_ms, now)

    def _plan_answer(self, answered_ms: int, now: int) -> None:
        """A signed vote is answered in its turn, which needs no whole tick, and may have begun already."""
        if not self._answer_timer and (self._left.presses or self._right.presses):
            next_turn_ms = (min(answered_ms, now) // self.turn_ms + 1) * self.turn_ms
            delay_ms = max(next_turn_ms - now, 0)
            self._answer_timer = asyncio.get_running_loop().call_later(delay_ms / 1000, self._answer_now)

    def _answer_now(self) -> None:
        self._answer_timer, now = None, self._clock.now()
        self._answer()
        self._plan_answer(now, now)
        if not self._answer_timer and (self._left.holding or self._right.holding):
            self.wake()  # The move that the vote overrode counts again.
