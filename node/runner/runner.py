"""A node's part in one game: one state machine, driven by entries, commands and ticks.

Entries come in by `add`, and commands by the action queue. A tick is given the time once. It takes in what
has come into effect, tells of what has happened, runs due commands and bots, and signs what is due.
"""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from crdt.entry import Entry
from crdt.pong.court import LEFT, RIGHT
from crdt.pong.marks import Mark
from crdt.pong.reducer import Position
from crdt.pong.rules import RECENT_MS
from node.bots.bot_seats import BotSeats
from node.clock import JUMP_MS
from node.errors import Problem
from node.runner.action_queue import ActionQueue
from node.runner.attestations import Want
from node.runner.attesting import Attester
from node.runner.balancing import Balancer
from node.runner.events import PlayEvents
from node.runner.game_state import GameState
from node.runner.moment import Moment
from node.runner.own_past import OwnPast
from node.runner.pacing import FASTEST_TICK_MS, RESTING_TICK_MS, SLOWEST_TICK_MS, Pacer
from node.runner.readiness import Readiness
from node.runner.result_signer import ResultSigner
from node.runner.roster import Roster
from node.runner.seats import Seats
from node.runner.show import Show
from node.runner.signing import Signer
from node.runner.ticker import Ticker
from node.runner.vote_signer import VoteSigner
from node.runner.waiting_tallies import WaitingTallies
from node.storage.positions import short_id
from node.storage.replica import Replica
from node.sync.catch_up import CatchUp
from node.sync.game_peers import GamePeers
from node.sync.peer_services import PeerServices
from node.tasks import Tasks, wait_for_event
from zomes.api.errors import Refusal
from zomes.api.events import Event, Removal, Rollback
from zomes.api.game import OWNER, Person, SeatKind
from zomes.api.keys import game_key
from zomes.lobby.founding import Founding
from zomes.voting.membership import MEMBERSHIP
from zomes.voting.votes import VOTE

HOUSEKEEPING_MS = 90  # Just under the slowest tick.
MAX_LEAD_MS = 170  # Stamping further ahead would hide more delay, but the keys would feel slow.
NEWS_MS = 10_000  # Older entries are history, and are not announced when they arrive.
ASK_HOLDERS_EVERY_S = 30.0
RENAMED = "renamed"
"""The setting with the owner's name and when they chose it, for the games that were closed at the time."""


class Runner:
    def __init__(
        self,
        game: bytes,
        replica: Replica,
        signer: Signer,
        network: PeerServices,
        tasks: Tasks,
        fills: bool,
        side: int | None,
    ) -> None:
        """`fills` offers to run the bot for an empty side. `tasks` are cancelled when the game closes."""
        self.id = game
        self.readiness = Readiness.SEARCHING
        self._store, self._signer, self._tasks, self._fills = replica.store, signer, tasks, fills
        self._clock, self._loop = network.clock, asyncio.get_running_loop()
        self._game: GameState | None = None
        self._events: PlayEvents | None = None  # Nothing is told until the node has first been ready.
        self.listeners: list[Callable[[Event], None]] = []
        self.on_tick: list[Callable[[], None]] = []
        self.watchers: set[object] = set()
        """While there are any, events are prompt and the game stays open."""
        self.rollbacks: Counter[str] = Counter()
        self.overruled_at = float("-inf")
        self.moment = Moment(replica, game, self._clock.now())
        self.peers = GamePeers(game, network, tasks, self._heads_digest, self.fall_behind)
        self.queue = ActionQueue(lambda: self.readiness, lambda: self._pacer.wake())
        self.roster = Roster(signer.agent, self.moment, self.peers.online)
        self.peers.on_met = self.roster.recall
        self._signers = [
            VoteSigner(game, team, signer, self.moment, self._players, fills) for team in (LEFT, RIGHT)
        ]
        self.seats = Seats(self.game, self.moment, self.roster, self._signers, self.queue, self._emit, side)
        self.bots = BotSeats(self.seats, network.random, fills)
        self._balancer = Balancer(self.roster, self.seats)
        self.show = Show(game, self.game, signer, self.seats, self.queue, self.peers, self._store)
        self.waiting = WaitingTallies(game, network.rpc, self.peers, self.roster, self.seats, self.moment)
        self._attester = Attester(signer)
        self._results = ResultSigner(signer, self.moment, self.seats, self.roster)
        self._past = OwnPast(game, signer, self.moment)
        self._played: Mark | None = None  # Where this node's play stood when the game was opened.
        self._catch_up = CatchUp(game, network, self.peers, tasks, self._wants)
        self._fell_behind = asyncio.Event()
        self._ticker = Ticker(self._clock, lambda: network.rpc.wire.traffic["bytes in"], self._tick)
        self._pacer: Pacer = Pacer(self._clock, self._ticker, self.seats.teams, self._answer)
        self._kept_house_ms, self._offset_ms = 0, self._clock.offset_ms
        self._kept_house_at: object = None
        if founding := replica.get(game):
            self.add(founding)
        for work in (
            self._keep_up,
            self._catch_up.watch,
            self.peers.keep_summarising,
            self.peers.keep_announcing,
        ):
            tasks.keep_running(work)

    def game(self) -> GameState:
        """As it is now. Raises Refusal until a peer has sent the founding entry."""
        if self._game is None:
            raise self.readiness.refusal()
        if self._ticker.ticking:
            return self._game
        if (now := self._clock.now()) < self.moment.now:
            now = self._clock.notice_jump(self._loop.time())
        if self._ticker.between_ticks(now):
            self._advance(self._game, now)
        return self._game

    @property
    def in_use(self) -> bool:
        """The owner's seat alone is no use: the next opening restores it."""
        return bool(self.watchers or self.queue or self.bots.bots) or any(
            team.presses or team.counts.people > (OWNER in team.seats) for team in self.seats.teams
        )

    @property
    def resting(self) -> bool:
        """Whether nothing is about to happen unless an entry or a command arrives."""
        return self._pacer.resting

    def add(self, entry: Entry) -> None:
        """Take in a newly stored entry of this game."""
        if self._game is None:
            if isinstance(entry.content, Founding):
                self._begin(entry)
        elif self.moment.admit(entry, self._clock.now()):
            self._apply(self._game, entry)
            if self._pacer.resting:
                self._pacer.wake()
        self.peers.stored(entry)

    def fall_behind(self) -> None:
        """After a sleep or a reconnection, nothing is signed until peers have been asked."""
        self.readiness = min(self.readiness, Readiness.CATCHING_UP)
        self._fell_behind.set()

    def reload(self, *, removal: bool) -> None:
        """After a change of stewards or, with `removal`, in whose entries count."""
        if self._game:
            self._load(self._game, self._clock.now())
            if removal:
                self._emit(Removal())
            self._pacer.wake()

    def close(self) -> None:
        self.readiness = Readiness.CLOSED
        self._tasks.cancel()
        self._pacer.stop()
        self.queue.close()
        self.peers.close()
        self._fail_presses(self.readiness.refusal())

    def _begin(self, founding: Entry) -> None:
        self._game = GameState(self.moment, founding)
        self._pacer.turn_ms = self._game.rules.turn_ms
        just_founded = founding.author == self._signer.agent and self.moment.count(game_key(self.id)) == 1
        self.readiness = Readiness.JOINING
        if just_founded or self._store.setting(f"joined {self.id.hex()}"):
            self._note_joined()
        self._load(self._game, self._clock.now())
        self._played = self._past.last_played(self._game)
        self._restore_owner()
        self._pacer.wake()

    def _note_joined(self) -> None:
        self.readiness = Readiness.CATCHING_UP
        with suppress(Problem):  # The next start then waits for a peer, as a newcomer does.
            self._store.set_setting(f"joined {self.id.hex()}", True)

    async def _keep_up(self) -> None:
        while True:
            while not await self._catch_up.attempt(required=self.readiness < Readiness.CATCHING_UP):
                await wait_for_event(self._fell_behind, 0.5)
                self._fell_behind.clear()
            if self.readiness is Readiness.JOINING:
                self._note_joined()
            self._clock.trusted, self.readiness = True, Readiness.READY
            if self._game:
                self._advance(self._game, self._clock.now())
            if self._events is None:
                self._restore_owner()
                self._events = PlayEvents(self.game(), self._played)
            self._leave_wrong_time(self.game())
            self._kept_house_ms = 0
            self._ticker.schedule(self._clock.now(), 0)
            self._fell_behind.clear()
            self.peers.lasting.ask_holders()
            while not await wait_for_event(self._fell_behind, ASK_HOLDERS_EVERY_S):
                if not self.peers.alive():
                    self.peers.lasting.ask_holders()
                await self._catch_up.if_lonely()

    def _load(self, game: GameState, now: int) -> None:
        self.moment.reset(now)
        game.reset()
        self.roster.reset()
        for entry in self.moment.heads():
            self._apply(game, entry)
        for agent in (self._signer.agent, *(link.agent for link in self.peers.parts)):
            self.roster.recall(agent)

    def _leave_wrong_time(self, game: GameState) -> None:
        if self._past.leave_wrong_time(game):
            for signer in self._signers:
                signer.start_from(None)
            if mark := self._past.last_attested():
                self._attester.stamped_ahead = True
                game.keep_settled(mark)
            self.show.repeat_lost_cue(game)

    def _advance(self, game: GameState, now: int) -> None:
        stepped_ms, self._offset_ms = self._clock.offset_ms - self._offset_ms, self._clock.offset_ms
        if now >= self.moment.now - RESTING_TICK_MS:
            # The offset also rises, and time does not, when it makes up for the machine's clock going back.
            if stepped_ms > JUMP_MS and now - self.moment.now > JUMP_MS:
                self.seats.follow_step(stepped_ms)
            for entry in self.moment.advance(now):
                self._apply(game, entry)
            return
        # The clock went back, and took entries out of effect.
        self.seats.follow_step(now - self.moment.now)
        told, self._events, played = self._events, None, game.timeline.settled
        self._load(game, now)
        game.keep_settled(played)
        self._events, self._kept_house_ms = told and PlayEvents(game, played), 0
        self._fail_presses(Refusal("NotReady", "The clock was corrected before the vote's turn; vote again."))
        for signer in self._signers:
            signer.start_from(None)

    def _apply(self, game: GameState, entry: Entry) -> None:
        game.add(entry)
        self.roster.saw(entry.author, entry.time)
        if entry.author == self._signer.agent:
            self._past.keep_era(entry.era)
        if entry.type == VOTE.name:
            self._results.note_vote(entry)
        else:
            events = self.roster.add(entry) if entry.type == MEMBERSHIP.name else [entry.content]
            for event in events if self._events and self.moment.now - entry.time < NEWS_MS else ():
                if isinstance(event, Event):
                    self._emit(event)

    def _restore_owner(self) -> None:
        """Seat the owner where this identity's newest memberships say; other seats were of that run."""
        heads = [self.roster.heads.get((self._signer.agent, team)) for team in (LEFT, RIGHT)]
        for head in sorted(filter(None, heads), key=MEMBERSHIP.rank, reverse=True):
            if (signer := self._signers[head.content.team]).membership is None:
                signer.start_from(head)
                for kind, name in head.content.named:
                    if kind is SeatKind.OWNER:
                        new_name, renamed_ms = self._store.setting(RENAMED, ("", 0))
                        owner = Person(
                            OWNER, new_name if renamed_ms > head.time else name, kind, signer.seats.team
                        )
                        self.seats.place(owner, head.content.joined)

    def _emit(self, event: Event) -> None:
        if isinstance(event, Rollback):
            self.rollbacks[event.what] += 1
            if event.what == "settled":
                self.overruled_at = self._loop.time()
        for listener in list(self.listeners):
            listener(event)

    def _wants(self) -> list[Want] | None:
        return self.game().wants() if self._game else None

    def _heads_digest(self, before_ms: int) -> tuple[int, list[bytes]]:
        """A sum of the recent nodes' heads from before a time, and this node's own memberships."""
        heads = [*(self._game.attestations.values() if self._game else ()), *self.roster.recent()]
        own = (self.roster.heads.get((self._signer.agent, team)) for team in (LEFT, RIGHT))
        total = sum(short_id(entry.id) for entry in heads if entry.time < before_ms) % 2**32
        return total, [entry.id for entry in own if entry and entry.time < before_ms]

    def _tick(self, now: int) -> None:
        try:
            if game := self._game:
                self._advance(game, now)
            if game and self._events and self.readiness is Readiness.READY:
                for event in self._events.news(game.position()):
                    self._emit(event)
                self.queue.cycle()
                self._play(game)
            else:
                self.queue.cycle()
            self._answer()
        except Exception as error:
            self._tasks.failed("playing a game", error)
        if self.readiness is not Readiness.CLOSED:
            self._pacer.plan(now, self._tick_every_ms(now))

    def _play(self, game: GameState) -> None:
        if self.bots:
            self.bots.play(game)
        for callback in self.on_tick:
            callback()
        position, (left, right) = game.position(), self.seats.teams
        state = position.legs[0].mark.id, position.mark.id, left.revision, right.revision
        try:
            if self.moment.now - self._kept_house_ms >= HOUSEKEEPING_MS or state != self._kept_house_at:
                self._kept_house_ms, self._kept_house_at = self.moment.now, state
                self._keep_house(game, position)
            if left.seats or right.seats:
                self._cast(game, position.mark)
        except Refusal as refusal:
            if refusal.code != "Busy":
                self._fail_presses(refusal)
        if game.forks.gaps:
            self._catch_up.needed.set()

    def _keep_house(self, game: GameState, position: Position) -> None:
        """All but the votes. It can wait for a few turns, unless a mark or this node's seats change."""
        seats = self.seats
        self._results.watch(game, position)
        self.roster.notice_absences()
        self.show.tend(game)
        seats.rest_the_idle(game)
        moved = self._balancer.balance(game, position)
        if self._fills:
            self._balancer.fill()
        for signer in self._signers:
            # Both halves of a move go together, so that nobody counts a seat twice.
            signer.announce(at_once=moved)
        left, right = seats.teams
        self._attester.attest(game, position, playing=bool(left.players or right.players))

    def _cast(self, game: GameState, mark: Mark) -> None:
        seats, rules, now = self.seats, game.rules, self.moment.now
        turn = now // rules.turn_ms
        if rules.live:
            turn += 1 + int(min(self.peers.delay_ms, MAX_LEAD_MS) / rules.turn_ms + 0.25)
        if not game.runs(mark, turn):
            self.waiting.share(briefly=not mark.rally.mode and turn < mark.rally.start)
        elif not seats.paused and now >= seats.opens_ms:
            for signer in self._signers:
                signer.cast(game, turn, mark, calm=self.peers.calm)
        else:
            for signer in self._signers:
                if signer.seats.stopped:
                    signer.fall_silent(game, turn, mark)

    def _players(self, team: int) -> int:
        return self.roster.counts(team).players + self.seats.teams[team].players

    def _fail_presses(self, refusal: Refusal) -> None:
        for signer in self._signers:
            signer.fail(refusal)

    def _answer(self) -> None:
        for signer in self._signers:
            if signer.seats.presses:
                signer.answer(self.game())

    def _tick_every_ms(self, now: int) -> int | None:
        left, right = self.seats.teams
        if self.queue or ((left.presses or right.presses) and any(signer.busy for signer in self._signers)):
            return 1 if self._game else SLOWEST_TICK_MS
        holding = not self.seats.paused and (left.holding or right.holding)
        if not holding and self._is_quiet(now):
            return None
        # With nothing to cast and nobody to tell, only attesting is left.
        return FASTEST_TICK_MS if holding or self.bots or self.watchers else SLOWEST_TICK_MS

    def _is_quiet(self, now: int) -> bool:
        game = self._game
        return game is None or (
            now - game.last_vote_ms > 2 * RECENT_MS + game.rules.turn_ms
            and self._balancer.uneven_since is None
            and all(signer.announced for signer in self._signers)
        )
