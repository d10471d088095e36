"""Checks the promises about entries and votes: same-state, kept, one-share, no-claim and bounded."""

from collections import Counter
from itertools import chain, pairwise

from crdt.consensus.timeline import END_OF_TIME
from crdt.entry import Entry
from crdt.pong.court import LEFT, RIGHT
from crdt.pong.marks import Mark
from node.runner.game_state import GameState
from node.sim.cluster import Machine
from node.sim.run_state import RunState
from node.storage.filing import MAX_PER_CELL
from node.storage.lists import Fingerprint
from node.storage.positions import short_id
from node.storage.replica import MAX_WAITING
from node.storage.store import Store
from node.sync.game_peers import WINDOW_MS
from zomes.api.keys import game_key
from zomes.api.network import NETWORK

MAX_UNSETTLED_MARKS = 4
"""Reading the state replays from the settled mark, so that must keep up."""


class Referee:
    def __init__(self, run: RunState) -> None:
        self._run = run
        self.signed: dict[bytes, tuple[Entry, Machine, Store, float]] = {}
        self.forgeries: list[Entry] = []
        self._claims: set[bytes] = set()
        self._derived: set[bytes] = set()
        self._read: dict[Store, tuple[Fingerprint, set[int]]] = {}

    def claimed(self, mark: Mark) -> None:
        if mark.id not in self._derived:
            self._claims.add(mark.id)
        self._run.history.note([mark])

    def acknowledged(self, machine: Machine, entry: Entry) -> None:
        self.signed[entry.id] = entry, machine, machine.store, self._run.time
        if not (machine.store.holds(entry) and machine.store.is_saved(entry.id)):
            self._run.broke(
                "kept", f"node {machine.number} acknowledged an entry before it was safely stored"
            )

    def showing(self, machine: Machine, mark: Mark) -> None:
        """An honest node has moved to another mark."""
        spared = (
            machine not in self._run.troubled
        )  # One that is cut off with the cheaters may be outnumbered.
        if self._claims and spared and any(m.id in self._claims for m in self._run.history.line(mark)):
            self._run.broke(
                "no-claim", f"node {machine.number} showed a point that a minority only announced"
            )

    def derived(self, mark: Mark) -> None:
        """An honest node reached this mark from votes, so a cheater that claims it has guessed right."""
        self._derived.add(mark.id)
        self._claims.discard(mark.id)

    def look(self, honest: list[Machine]) -> None:
        """The checks that are cheap enough for every sample."""
        for machine in honest:
            game = machine.state
            if game.timeline.desyncs:
                self._run.broke("same-state", f"node {machine.number} saw the same votes give two results")
            if machine.node.replica.waiting > MAX_WAITING:
                self._run.broke("bounded", f"node {machine.number} has too many entries waiting")

    def audit(self, machine: Machine, *, every_entry: bool = False) -> None:
        """The dearer checks: replay one node's entries afresh, and weigh each turn's movement."""
        game, moment = machine.state, machine.runner.moment
        founding = machine.node.replica.get(game.id)
        assert founding is not None
        fresh = GameState(moment, founding)
        entries = moment.query(game_key(game.id)) if every_entry else moment.heads()
        for entry in self._run.random.sample(entries, len(entries)):
            fresh.add(entry)
        turn = END_OF_TIME if every_entry else game.turn
        position, replayed = game.position(turn), fresh.position(turn)
        if position.digest != replayed.digest and not (
            game.timeline.in_doubt or game.forks.gaps or fresh.forks.gaps
        ):
            self._run.broke("same-state", f"node {machine.number} differs from a fresh replay of its entries")
        for leg in position.legs:
            for moved, (before, after) in zip(
                leg.turns, pairwise([leg.mark.court, *leg.courts]), strict=True
            ):
                votes, _ = game.timeline.ballots.in_force(leg.mark.rally_id, moved)
                fair = abs(after.x - before.x) <= abs(before.vx)
                for team, step in ((LEFT, after.left - before.left), (RIGHT, after.right - before.right)):
                    tallies = {vote.author: vote.tally for vote in votes if vote.team == team}.values()
                    pushing = sum(tally.down if step > 0 else tally.up for tally in tallies)
                    fair &= abs(step) * max(sum(map(sum, tallies)), 1) <= game.rules.v_paddle * pushing
                if not fair:
                    self._run.broke(
                        "one-share", f"on node {machine.number}, votes moved more than their seats could"
                    )

    def missing(self, honest: list[Machine]) -> set[bytes]:
        """Acknowledged entries that some node lacks, although they survive on a node or should have."""
        held = {machine: self._shorts(machine.store) for machine in honest}
        holders = Counter(chain.from_iterable(held.values()))
        since = max((machine.node.clock.now() for machine in honest), default=0) - WINDOW_MS + 2000
        missing = set()
        copies = Counter(machine.key for machine in self._run.cluster.machines)
        cheating = {machine.key for machine in self._run.cheaters}
        for entry, author, disk, _ in self.signed.values():
            if author.key in cheating or copies[author.key] > MAX_PER_CELL:
                continue  # A flood under its own key may rightly push it out.
            count = holders[short := short_id(entry.id)]
            of_the_game = entry.anchor.game != NETWORK
            owed = (
                of_the_game and entry.time > since and (count or (author in honest and author.store is disk))
            )
            lost = author.store is disk and short not in held.get(author, ()) and not disk.holds(entry)
            if lost or (owed and count < len(honest)):
                missing.add(entry.id)
        return missing

    def _shorts(self, store: Store) -> set[int]:
        """Of the game's entries. They are read again only if they have changed."""
        fingerprint = store.fingerprint(key := game_key(self._run.game))
        if store not in self._read or self._read[store][0] != fingerprint:
            self._read[store] = fingerprint, {short for _, short in store.links(key)}
        return self._read[store][1]

    def close(self, honest: list[Machine]) -> None:
        for machine in honest:
            position = machine.state.position(END_OF_TIME)
            if len(position.legs) > MAX_UNSETTLED_MARKS and "settles" not in self._run.waived:
                self._run.broke(
                    "flat-cost", f"node {machine.number} replays {len(position.legs)} marks to read"
                )
            if any(map(machine.store.holds, self.forgeries)):
                self._run.broke("one-share", f"node {machine.number} stored a vote under a forged signature")
        for machine in honest[:1] + honest[1:][-1:]:
            self.audit(machine, every_entry=True)
