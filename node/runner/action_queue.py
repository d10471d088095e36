"""The queue through which every command passes: first come, first served, one action for each seat.

It is also the one place in which anything waits for the node to be ready.
"""

from asyncio import Future, get_running_loop
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from node.runner.readiness import Readiness
from zomes.api.errors import Refusal

PATIENCE_S = 5.0
"""How long a due action waits for the readiness that it needs."""


@dataclass(slots=True)
class Action:
    run: Callable[[], Any]
    """If this returns a future, the seat stays busy until that is done."""
    seat: Hashable = field(default_factory=object)
    """Whose one place in the queue it takes; by default nobody's."""
    needs: Readiness = Readiness.SEARCHING
    cancellable: bool = False
    """Whether the seat's next action replaces this one, and so is not Busy."""
    follows: bool = False
    """Whether it waits for a busy seat, until a newer action replaces it."""
    is_vote: bool = False
    """Whether it is pointless without the seat, and so must not keep the seat from leaving."""
    delay_ms: int = 0
    cooldown_ms: int = 0
    """How long the seat's next action must wait after this one."""


@dataclass(slots=True)
class _Queued:
    action: Action
    due: float
    outcome: Future[Any]


class ActionQueue:
    def __init__(self, readiness: Callable[[], Readiness], wake: Callable[[], None]) -> None:
        """`wake` is called before an action runs or waits. It must see to a `cycle` soon after."""
        self.readiness = readiness
        self._wake = wake
        self._loop = get_running_loop()
        self._waiting: dict[Hashable, _Queued] = {}
        self._following: dict[Hashable, _Queued] = {}
        self._running: dict[Hashable, Future[Any]] = {}
        self._cooling: dict[Hashable, float] = {}
        self.done: Future[None] = self._loop.create_future()
        self.done.set_result(None)

    def __len__(self) -> int:
        return len(self._waiting) + len(self._following)

    def is_busy(self, seat: Hashable) -> bool:
        earlier, running = self._waiting.get(seat), self._running.get(seat)
        return bool((running and not running.done()) or (earlier and not earlier.action.cancellable))

    def lets_through(self, seat: Hashable) -> bool:
        """Whether a seat's action would run at once. If so the caller may run it itself, and give `done`.

        That spares a crowd's commonest command the cost of an Action and a future.
        """
        if seat in self._waiting or seat in self._following or seat in self._running or seat in self._cooling:
            return False
        self._wake()
        return self.readiness() is Readiness.READY

    def submit(self, action: Action) -> Future[Any]:
        """Raises Refusal if the action is refused, or fails, at once. One that is replaced ends with None."""
        seat, readiness, now = action.seat, self.readiness(), self._loop.time()
        if readiness is Readiness.CLOSED:
            raise readiness.refusal()
        if (busy := self.is_busy(seat)) and not action.follows:
            raise Refusal("Busy", "This seat's last command is not finished; wait for it, then try again.")
        self._wake()
        due = max(now + action.delay_ms / 1000, self._cooling.get(seat, 0))
        queued = _Queued(action, due, self._loop.create_future())
        if busy:
            _end(self._following.pop(seat, None))
            self._following[seat] = queued
            return queued.outcome
        self.withdraw(seat)
        if due <= now and readiness >= action.needs:
            self._run(queued)
        else:
            self._waiting[seat] = queued
        return queued.outcome

    def withdraw(self, seat: Hashable, only: Future[Any] | None = None) -> None:
        """Take back what a seat has waiting, or `only` the action with that outcome."""
        for line in (self._waiting, self._following):
            if seat in line and only in (None, line[seat].outcome):
                _end(line.pop(seat))

    def refuse_votes(self, seat: Hashable, why: Refusal) -> None:
        for line in (self._waiting, self._following):
            if seat in line and line[seat].action.is_vote:
                _end(line.pop(seat), error=why)

    def cycle(self) -> None:
        """Run what has become due, in order of arrival."""
        if not (self._waiting or self._following or self._cooling):
            return
        now = self._loop.time()
        if self._cooling:
            self._cooling = {seat: until for seat, until in self._cooling.items() if until > now}
        self._run_due(self._waiting, now)
        self._run_due(self._following, now)

    def close(self) -> None:
        for line in (self._waiting, self._following):
            while line:
                _end(line.popitem()[1], error=Readiness.CLOSED.refusal())

    def _run_due(self, line: dict[Hashable, _Queued], now: float) -> None:
        for seat, queued in list(line.items()):
            if line is self._following and self.is_busy(seat):
                queued.due = max(queued.due, now)
            elif queued.due <= now and line.get(seat) is queued:
                try:
                    if self.readiness() >= queued.action.needs:
                        self._run(line.pop(seat))
                    elif now > queued.due + PATIENCE_S:
                        _end(line.pop(seat), error=self.readiness().refusal())
                except Exception as error:
                    _end(queued, error=error)

    def _run(self, queued: _Queued) -> None:
        seat, result = queued.action.seat, queued.action.run()
        if queued.action.cooldown_ms:
            self._cooling[seat] = self._loop.time() + queued.action.cooldown_ms / 1000
        if not isinstance(result, Future):
            _end(queued, result)
            return

        def finish(work: Future[Any]) -> None:
            if self._running.get(seat) is work:
                del self._running[seat]
            error = work.exception()
            _end(queued, None if error else work.result(), error)

        self._running[seat] = result
        result.add_done_callback(finish)


def _end(queued: _Queued | None, result: object = None, error: BaseException | None = None) -> None:
    if queued is None or queued.outcome.done():  # The caller may have stopped waiting.
        return
    if error:
        queued.outcome.set_exception(error)
        queued.outcome.exception()  # Callers may ignore the outcome, so a refusal counts as seen.
    else:
        queued.outcome.set_result(result)
