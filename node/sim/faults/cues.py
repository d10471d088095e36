"""What hosts do: pause the game, or hold it for a warm-up, and start it again."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from node.runner.show import Show
from node.sim.checks.pauses import PausedMeansPaused
from node.sim.cluster import Machine
from node.sim.faults.kind import Begin, FaultKind
from node.sim.run import Run
from node.sim.scenario import Fault
from zomes.api.errors import Refusal

RETRY_S = 0.5
RETRIES = 60  # Twice as long as a host who has gone can keep the game waiting.


async def _as(machine: Machine, command: Callable[[Show], Awaitable[None]]) -> None:
    if machine.running and not machine.asleep and machine.node.runners:
        with suppress(Refusal):
            await asyncio.create_task(_awaited(command(machine.game.show)), context=machine.context.copy())


async def _awaited(command: Awaitable[None]) -> None:
    await command


async def _go_on(run: Run, hosts: list[Machine], stopping: list["asyncio.Task[None]"]) -> None:
    """The hosts press Start. So does anyone else who is kept waiting, as people would."""
    await asyncio.gather(*stopping)
    for host in hosts:
        await _as(host, lambda show: show.start(0, unattended=True))
    for _ in range(RETRIES):
        await asyncio.sleep(RETRY_S)
        for machine in [] if run.check(PausedMeansPaused).stops else run.honest:
            if machine.game.ready and machine.game.show.stage().waits:
                await _as(machine, lambda show: show.start(0, unattended=True))


def _stopping(command: Callable[[Show], Awaitable[None]]) -> Begin:
    @contextmanager
    def begin(run: Run, hosts: list[Machine], _: Fault) -> Iterator[None]:
        run.check(PausedMeansPaused).stops += 1
        stopping = [run.tasks.spawn(_as(host, command)) for host in hosts]
        yield
        run.check(PausedMeansPaused).stops -= 1
        run.tasks.spawn(_go_on(run, hosts, stopping))

    return begin


FAULTS = {
    "pause": FaultKind(_stopping(Show.pause), hinders=True),
    "warm-up": FaultKind(_stopping(Show.hold), harmless=True),
}
