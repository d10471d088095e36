"""The queue through which every command passes: first come, first served, one action for each seat."""

from asyncio import Future, get_running_loop
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from zomes.errors import Refusal
from zomes.host import Action

PATIENCE_S = 5.0
"""How long a due action waits for the node to catch up."""


@dataclass(slots=True)
class _Queued:
    action: Action
    due: float
    outcome: Future[Any]


class ActionQueue:
    def __init__(self, wake: Callable[[], None]) -> None:
        """`wake` asks for cycles, when an action cannot run at once."""
        self._wake = wake
        self._loop = get_running_loop()
        self._waiting: dict[Hashable, _Queued] = {}
        self._running: dict[Hashable, Future[Any]] = {}
        self._cooling: OrderedDict[Hashable, float] = OrderedDict()

    def __len__(self) -> int:
        return len(self._waiting)

    def submit(self, seat: Hashable, action: Action) -> Future[Any]:
        earlier, running = self._waiting.get(seat), self._running.get(seat)
        if (running and not running.done()) or (
            earlier and (not earlier.action.cancellable or earlier.action.priority > action.priority)
        ):
            raise Refusal("Busy", "This seat's last command is not finished; wait for it, then try again.")
        if earlier:
            del self._waiting[seat]
            _settle(earlier.outcome, None)
        now = self._loop.time()
        due = max(now + action.delay_ms / 1000, self._cooling.get(seat, 0))
        queued = _Queued(action, due, self._loop.create_future())
        if due <= now and action.ready():
            self._run(seat, queued)
        else:
            self._waiting[seat] = queued
            self._wake()
        return queued.outcome

    def withdraw(self, seat: Hashable, outcome: Future[Any]) -> None:
        """Take back an action that is still waiting. Like one that was replaced, it ends with None."""
        if (queued := self._waiting.get(seat)) and queued.outcome is outcome:
            del self._waiting[seat]
            _settle(outcome, None)

    def cycle(self) -> None:
        """Run what has become due, in order of arrival."""
        now = self._loop.time()
        while self._cooling and next(iter(self._cooling.values())) <= now:
            self._cooling.popitem(last=False)
        for seat, queued in list(self._waiting.items()):
            if queued.due > now or self._waiting.get(seat) is not queued:
                continue
            try:
                if queued.action.ready():
                    del self._waiting[seat]
                    self._run(seat, queued)
                elif now > queued.due + PATIENCE_S:
                    del self._waiting[seat]
                    raise Refusal(
                        "NotReady", "The node is still catching up with the game; try again shortly."
                    )
            except Exception as error:
                _settle(queued.outcome, None, error)

    def _run(self, seat: Hashable, queued: _Queued) -> None:
        result = queued.action.run()
        if queued.action.cooldown_ms:
            self._cooling[seat] = self._loop.time() + queued.action.cooldown_ms / 1000
            self._cooling.move_to_end(seat)
        if not isinstance(result, Future):
            _settle(queued.outcome, result)
            return

        def finish(work: Future[Any]) -> None:
            if self._running.get(seat) is work:
                del self._running[seat]
            error = work.exception()
            _settle(queued.outcome, None if error else work.result(), error)

        self._running[seat] = result
        result.add_done_callback(finish)


def _settle(outcome: Future[Any], result: object, error: BaseException | None = None) -> None:
    if outcome.done():  # The caller stopped waiting.
        return
    if error:
        outcome.set_exception(error)
        outcome.exception()  # Callers may ignore the outcome, so a refusal counts as seen.
    else:
        outcome.set_result(result)
