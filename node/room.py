"""A node's part in one game: catching up, taking in entries, and ticking."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from crdt.entry import MAX_TIME, Entry
from node.bots.squad import Squad
from node.catch_up import CatchUp
from node.errors import Problem
from node.mesh import Mesh
from node.positions import TIME_SHIFT, short_id
from node.world import wait_for_event
from zomes.founding import Founding
from zomes.keys import game_key
from zomes.schema import Event
from zomes.table import Table

if TYPE_CHECKING:
    from node.node import Node

ALONE, CATCHING_UP, LIVE = "alone", "catching-up", "live"
CATCH_UP_PATIENCE_S = 3.0
"""A node that has played this game before plays on after this long, caught up or not."""
RESTING_TICK_MS = 500
FASTEST_TICK_MS, SLOWEST_TICK_MS = 30, 100
NOTICE_MS = 20_000
OVERRULED = "Your side was cut off from the others for a while, so its play in that time was undone."


class Room:
    def __init__(self, node: "Node", game: bytes) -> None:
        self.node = node
        self.id = game
        self.table: Table | None = None
        """None until the game's founding entry has arrived."""
        self.opened = asyncio.Event()
        self.listeners: list[Callable[[Event], None]] = []
        self.on_tick: list[Callable[[], None]] = []
        self.rollbacks: Counter[str] = Counter()
        self.mesh = Mesh(node, game, self._old_heads, self.catch_up_again)
        self.bots = Squad(self)
        self.in_step = asyncio.Event()
        """Set while the node is caught up."""
        self.has_joined: bool = node.store.setting(self._joined_setting, False)
        """Whether this node founded the game, or has ever caught up with it."""
        self._catch_up = CatchUp(self)
        self._behind = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.Handle | None = None
        self._answer_timer: asyncio.Handle | None = None
        self._resting = self._unhurried = self._ticking = False
        self._woken_turn = -1
        self._early_ms = MAX_TIME
        self._ticked_ms = node.now()
        self._overruled_ms = -NOTICE_MS
        self._closed = False
        if founding := node.get(game):
            self.add(founding)
        for work in (
            self._run,
            self._catch_up.watch_forever,
            self.mesh.summarise_forever,
            self.mesh.announce_forever,
        ):
            node.tasks.spawn(work())

    @property
    def caught_up(self) -> bool:
        return self.in_step.is_set()

    @property
    def status(self) -> str:
        if self.caught_up:
            return LIVE if self.mesh.alive() else ALONE
        return CATCHING_UP if self.node.seeds.peers() or not self.node.seeds.tried.is_set() else ALONE

    @property
    def notice(self) -> str:
        """What the players should be told, if anything."""
        if self.node.now() - self._overruled_ms < NOTICE_MS:
            return OVERRULED
        if self.table and self.table.game.timeline.desyncs:
            return "A node got a different result from the same votes. The majority's result stands."
        if self.node.wire.other_format is not None and not self.mesh.alive():
            return "A peer runs another version of Panoptipong. Upgrade both to play together."
        if self.node.seeds.unanswered and not self.has_joined:
            return "Nobody at the invite's addresses answers yet. Still trying."
        return ""

    def add(self, entry: Entry) -> None:
        """Take in a newly stored entry of this game."""
        if self.table is None:
            if isinstance(entry.content, Founding):
                self.table = Table(self.node, entry, fills=self.node.fills, emit=self._emit, wake=self.wake)
                self._find_early()
                self.opened.set()
                self.wake()
        elif entry.time >= self.node.horizon() >> TIME_SHIFT:
            self._early_ms = min(self._early_ms, entry.time)
        else:
            self.table.add(entry)
            if self._resting:
                self.wake()
        self.mesh.stir()

    def wake(self) -> None:
        """Tick now, unless that was already done in this turn: then the next turn is soon enough."""
        if self.table and not self._closed and not self._ticking:
            turn = self.table.game.turn
            if self._resting or turn != self._woken_turn:
                self._woken_turn, self._resting = turn, False
                self._unhurried = False
                self._schedule(0)
            elif self._unhurried:
                self._plan_next_tick(self.table)

    def catch_up_again(self) -> None:
        self._set_caught_up(False)
        self._behind.set()

    def mark_joined(self) -> None:
        if not self.has_joined:
            self.has_joined = True
            with suppress(Problem):  # The next start then waits for a peer, as a newcomer does.
                self.node.store.set_setting(self._joined_setting, True)

    def close(self) -> None:
        self._closed = True
        for timer in filter(None, (self._timer, self._answer_timer)):
            timer.cancel()

    @property
    def _joined_setting(self) -> str:
        return f"joined {self.id.hex()}"

    def _set_caught_up(self, caught_up: bool) -> None:
        (self.in_step.set if caught_up else self.in_step.clear)()
        if self.table:
            self.table.seats.caught_up = False  # Until the next tick has looked at what arrived.
            if caught_up:
                self._tick()

    async def _run(self) -> None:
        """After a start, a sleep or a reconnection, catch up before signing, if any peer answers."""
        node = self.node
        while True:
            await node.seeds.tried.wait()
            self._behind.clear()
            whole = False
            if node.seeds.peers():
                attempt = node.tasks.spawn(self._catch_up.run())
                await asyncio.wait([attempt], timeout=CATCH_UP_PATIENCE_S if self.has_joined else None)
                whole = attempt.done() and attempt.result()
            if whole:
                self.mark_joined()
            if not self.has_joined:
                await wait_for_event(self._behind, 0.5)
                continue
            node.clock.trusted = True
            # What raised the flag during a whole catch-up was that catch-up's own first contact.
            if whole or not self._behind.is_set() or self.mesh.alive():
                self._behind.clear()
                self._set_caught_up(True)
            while not await wait_for_event(self._behind, 30.0):
                if node.seeds.peers() and not self.mesh.alive():
                    await self._catch_up.from_holders()

    def _emit(self, event: Event) -> None:
        if event.name == "rollback":
            self.rollbacks[event.data["what"]] += 1
            if event.data["what"] == "settled":
                self._overruled_ms = self.node.now()
        for listener in list(self.listeners):
            listener(event)
        self.node.scripts.hear(self, event)

    def _old_heads(self, before_ms: int) -> int:
        if self.table is None:
            return 0
        heads = [*self.table.game.attestations.values(), *self.table.roster.heads.values()]
        return sum(short_id(entry.id) for entry in heads if entry.time < before_ms) % 2**32

    def _find_early(self) -> None:
        first = self.node.store.first(game_key(self.id), self.node.horizon())
        self._early_ms = MAX_TIME if first is None else first >> TIME_SHIFT

    def _schedule(self, delay_ms: int) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = (
            self._loop.call_later(delay_ms / 1000, self._tick)
            if delay_ms
            else self._loop.call_soon(self._tick)
        )

    def _tick(self) -> None:
        node, table = self.node, self.table
        if table is None or self._closed:
            return
        self._ticking = True
        try:
            node.notice_sleep()
            self._follow_clock(table)
            table.observe(self.caught_up)
            node.actions.cycle()
            if self.caught_up:
                if self.bots:
                    self.bots.play(table)
                for callback in self.on_tick:
                    callback()
            table.act(self.mesh.delay_ms)
            if table.game.forks.gaps:
                self._catch_up.needed.set()
        finally:
            self._ticking = False
            self._plan_next_tick(table)

    def _follow_clock(self, table: Table) -> None:
        now, went_back = self.node.now(), self.node.now() < self._ticked_ms - RESTING_TICK_MS
        self._ticked_ms = now
        if went_back:
            self._overruled_ms = -NOTICE_MS
            table.reload()
            self._find_early()
        elif self._early_ms < self.node.horizon() >> TIME_SHIFT:
            for entry in self.node.query(game_key(self.id), self._early_ms):
                table.add(entry)
            self._find_early()

    def _plan_next_tick(self, table: Table) -> None:
        turn_ms, now = table.game.rules.turn_ms, self.node.now()
        urgent = table.pressing or len(self.node.actions) > 0
        self._resting = not urgent and table.resting
        if urgent:
            stride = turn_ms
        elif table.holding or self.bots or self.listeners:
            stride = turn_ms * -(-FASTEST_TICK_MS // turn_ms)
        else:  # With nothing to cast and nobody to tell, only attesting is left.
            stride = turn_ms * -(-SLOWEST_TICK_MS // turn_ms)
        self._unhurried = stride > turn_ms
        if self._resting:
            self._schedule(RESTING_TICK_MS)
        else:
            self._schedule(min(stride - now % stride, SLOWEST_TICK_MS))
        if self._unhurried:
            self._plan_answer(table)

    def _plan_answer(self, table: Table) -> None:
        """A signed vote is answered in its turn, which needs no whole tick."""
        if table.owes_answer and not self._answer_timer:
            turn_ms = table.game.rules.turn_ms
            wait_ms = turn_ms - self.node.now() % turn_ms
            self._answer_timer = self._loop.call_later(wait_ms / 1000, self._answer, table)

    def _answer(self, table: Table) -> None:
        self._answer_timer = None
        table.answer(table.game.turn)
        self._plan_answer(table)
        if not table.owes_answer and table.holding:  # The move that the vote overrode counts again.
            self.wake()
