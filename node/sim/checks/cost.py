"""Cost follows the present: after a long past, a turn, a start and a join cost what they do in a new game.

Cost is the number of calls made in the code that reads and plays a game, which unlike time is the same on
every run. Work in the background, by the DHT and by repair, is not counted.
"""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from cProfile import Profile
from pathlib import Path
from types import CodeType

from crdt.pong.court import LEFT, RIGHT
from node.sim.checks.check import Check
from node.sim.cluster import Cluster, Machine, until

ROOT = Path(__file__).parents[3]
COUNTED = tuple(
    str(ROOT / folder)
    for folder in ("crdt/consensus", "crdt/entry.py", "crdt/pong", "node/runner", "node/sim/shared_checks.py")
)
LONG_PAST_VISITORS, LONG_PAST_EVENINGS = 10, 5
NEXT_DAY_MS = 86_400_000
PLAY_S = 5.0
MOST_TIMES = 4
"""A node remembers its last few dozen fellow players, which a new game lacks."""
FEWEST_CALLS = 6000
"""A cost below this, a few milliseconds' worth, is small whatever it is compared with."""


class Cost(Check):
    async def close(self, honest: list[Machine]) -> None:
        """This uses the machines up, so it comes last."""
        run = self.run
        long_past = (
            len(run.visitors) >= LONG_PAST_VISITORS or len(run.scenario.evenings) >= LONG_PAST_EVENINGS
        )
        if run.broken or not (honest and long_past):
            return
        for machine in run.cluster.running:
            if machine is not honest[0]:
                machine.quit()
        run.over = True
        aged = await _costs(run.cluster, honest[0])
        new = Cluster(run.seed, run.scenario.latency)
        for what, calls in (await _costs(new, new.found(run.scenario.rules))).items():
            if aged[what] > max(MOST_TIMES * calls, FEWEST_CALLS):
                run.broke(
                    "flat-cost", f"{what} costs {aged[what] / calls:.0f} times what it does in a new game"
                )


async def _costs(cluster: Cluster, host: Machine) -> dict[str, int]:
    """A day later, with the past still in the host's memory, and then read from its disk."""
    host.sleep()
    cluster.skipped_ms += NEXT_DAY_MS
    cluster.network.behind.clear()
    host.wake()
    host.runner.seats.resume(0)
    await _play(host)
    costs = {"a turn": await _calls(asyncio.sleep(PLAY_S))}
    host.quit()
    costs["a start"] = await _calls(_play(host, starting=True))
    costs["a join"] = await _calls(_play(cluster.join(host)))
    for machine in cluster.running:
        machine.quit()
    return costs


async def _play(machine: Machine, *, starting: bool = False) -> None:
    """Until the node is ready, and has seated a bot on each side."""
    if starting:
        machine.start()
    with suppress(TimeoutError):  # What it has cost by then tells.
        await until(lambda: machine.game.ready)
    for seat_id in list(machine.runner.bots.bots):
        machine.context.copy().run(machine.runner.bots.remove, seat_id)
    for team in (LEFT, RIGHT):
        machine.add_bot("strong", team)


async def _calls(work: Awaitable[None]) -> int:
    with Profile(builtins=False) as profile:
        await work
    return sum(
        entry.callcount
        for entry in profile.getstats()
        if isinstance(entry.code, CodeType) and entry.code.co_filename.startswith(COUNTED)
    )
