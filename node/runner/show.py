"""A host's controls in one game. Those of its founder or a steward are cues, which every node obeys.

Anyone else's stop only this node's seats, except that any host may start a game whose leaders have gone.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from crdt.pong.cues import Cue, CueKind
from crdt.pong.marks import Mode
from node.errors import Problem
from node.runner.action_queue import Action, ActionQueue
from node.runner.game_state import GameState
from node.runner.phase import Phase, Stage, between_matches, stage_of
from node.runner.readiness import Readiness
from node.runner.seats import Seats
from node.runner.signing import Signer
from node.storage.store import Store
from node.sync.game_peers import GamePeers
from zomes.api.errors import Refusal
from zomes.cues import CUE, MAX_AHEAD_MS, cue_body, cues_anchor

RENEW_EVERY_MS = 4000
RENEW_FOR_MS = 3_600_000  # Renewals are stored, so a show that was forgotten must stop signing them.
MAX_LEAD_MS = 400
LEAD_MARGIN_MS = 40
SOONER_MS = 500  # A second Start shortens a countdown, but only if it asks for a clearly shorter one.
LONGEST_TURN_AWAITED_MS = 1000
LEADERS_ONLY = (
    "The whole game is waiting for its founder or a steward. If they go, any host can start after 15 seconds."
)


def _shows_early(game: GameState) -> bool:
    """Whether a cue shows in the turn before its own. That is too long to wait, and nothing moves in it."""
    return game.rules.turn_ms > LONGEST_TURN_AWAITED_MS


class Show:
    def __init__(
        self,
        game_id: bytes,
        game: Callable[[], GameState],
        signer: Signer,
        seats: Seats,
        queue: ActionQueue,
        peers: GamePeers,
        store: Store,
    ) -> None:
        self._game, self._signer, self._seats = game, signer, seats
        self._queue, self._peers, self._store = queue, peers, store
        self._setting = f"stopped {game_id.hex()}"
        self._stopped: tuple[Phase, int] | None = None  # How and when this node alone was stopped.
        self._renewed_ms = 0
        self._told_move: bytes | None = None
        self.on_move: Callable[[bytes], None] | None = None
        """Told once of each cue that moves everyone to another game."""
        if stored := store.setting(self._setting):
            self._stopped = Phase(stored[0]), stored[1]
            seats.pause(announced=True)

    @property
    def leads(self) -> bool:
        return self._game().cue_reader.leads(self._signer.agent)

    @property
    def room_only(self) -> bool:
        """Whether this node is stopped while the others play on."""
        return self._stopped is not None

    @property
    def can_start(self) -> bool:
        game = self._game()
        return self.room_only or self.leads or (self.stage().waits and game.cue_reader.lapsed(game.now))

    @property
    def hosted(self) -> bool:
        """Whether the match in play was started by a host, and so ends on its result."""
        return self._game().position().mark.rally.mode is Mode.HOSTED

    @property
    def between_matches(self) -> bool:
        game = self._game()
        return between_matches(game, game.turn + 1) or self.stage().phase is Phase.HELD

    @property
    def ending(self) -> bytes | None:
        """The id of the result that is showing."""
        mark = (game := self._game()).position().mark
        return mark.id if mark.is_result(game.rules) else None

    def stage(self) -> Stage:
        game = self._game()
        stage = stage_of(game, game.turn + _shows_early(game))
        if self._stopped:
            return Stage(self._stopped[0])
        if stage.phase is Phase.PLAYING and self._seats.opens_ms > game.now:
            return Stage(Phase.STARTING, self._seats.opens_ms - game.now)
        return stage

    async def hold(self) -> None:
        """Warm up: the ball and the paddles move, and nobody scores."""
        await self._run(lambda game: self._stop(game, Phase.HELD, CueKind.WARM_UP))

    async def pause(self) -> None:
        await self._run(lambda game: self._stop(game, Phase.PAUSED, CueKind.PAUSE))

    async def start(self, countdown_ms: int, *, unattended: bool = False, anew: bool = False) -> None:
        """End a pause, or follow a warm-up or a result with a new match. `anew` begins one in any case."""

        def start(game: GameState) -> Cue | None:
            turn = self._coming_turn(game)
            own_stop, stage = self._stopped and self._stopped[0], stage_of(game, turn)
            if own_stop or self._seats.opens_ms > game.now + countdown_ms:
                self._set_stopped(None)
                self._seats.resume(countdown_ms)
            if not (self.leads or (stage.waits and game.cue_reader.lapsed(game.now))):
                if stage.waits and not own_stop:
                    raise Refusal("Forbidden", LEADERS_ONLY)
                return None
            sooner = stage.starts_in_ms > countdown_ms + SOONER_MS
            resuming = game.cues.running(turn)[0] > turn
            if anew or between_matches(game, turn) or own_stop is Phase.HELD or (sooner and not resuming):
                return self._give(game, CueKind.PLAY_ON if unattended else CueKind.START, countdown_ms)
            return self._give(game, CueKind.RESUME, countdown_ms) if stage.waits or sooner else None

        await self._run(start)

    async def move(self, to: bytes) -> None:
        await self._run(lambda game: self._give(game, CueKind.MOVE, to=to) if self.leads else None)

    def stop_room(self, phase: str) -> None:
        self._set_stopped((Phase(phase), self._game().now))
        self._seats.pause(announced=True)

    def tend(self, game: GameState) -> None:
        """Follow the newest cue, and renew it if it is this node's. Raises Refusal."""
        if self._stopped and self._stopped[1] > game.now + MAX_AHEAD_MS:  # The clock has gone back since.
            self._set_stopped((self._stopped[0], game.now))
        if (cue := self._last_cue(game)) is None:
            return
        if self._stopped and cue.time > self._stopped[1] and not cue.stand_in:
            self._set_stopped(None)
            self._seats.resume()
        if cue.game and self.on_move and cue.id != self._told_move:
            self._told_move = cue.id
            self.on_move(cue.game)
        stage = stage_of(game, game.turn + 1)
        if stage.phase is not Phase.PLAYING:
            self._seats.excuse_idleness(game.now)
        if stage.waits and not cue.game and self.leads and (cue.author == self._signer.agent or cue.stand_in):
            self._renew(game, cue, stage)

    def repeat_lost_cue(self, game: GameState) -> None:
        """Stop or free play again if this node's cue to do so was lost to a step back of the clock."""
        overtaken = game.cue_reader.overtaken(game.now)
        if overtaken is None or overtaken.author != self._signer.agent:
            return
        pauses = overtaken.content.kind is CueKind.PAUSE
        if pauses != (stage_of(game, self._coming_turn(game)).phase is Phase.PAUSED):
            with suppress(Refusal):  # A full disk shows in the status.
                self._give(game, CueKind.PAUSE if pauses else CueKind.RESUME)

    def _renew(self, game: GameState, cue: Cue, stage: Stage) -> None:
        ended = stage.phase is Phase.RESULT
        since_ms = game.position().mark.turn * game.rules.turn_ms if ended else cue.time
        if (
            not 0 <= game.now - max(cue.time, self._renewed_ms) < RENEW_EVERY_MS
            and game.now - since_ms < RENEW_FOR_MS
            and self._peers.alive()
        ):
            self._renewed_ms = game.now
            self._signer.commit(cues_anchor(game.id, CueKind.RENEW), CUE.name, cue_body(CueKind.RENEW, 0))

    async def _run(self, command: Callable[[GameState], Cue | None]) -> None:
        """Returns once the cue, if one was given, shows in the state."""
        action = Action(lambda: command(self._game()), needs=Readiness.READY)
        if cue := await self._queue.submit(action):
            game = self._game()
            shows_ms = (cue.turn - _shows_early(game)) * game.rules.turn_ms
            await asyncio.sleep(min(shows_ms - game.now + 2, 2 * MAX_AHEAD_MS) / 1000)

    def _stop(self, game: GameState, phase: Phase, kind: CueKind) -> Cue | None:
        stage = stage_of(game, self._coming_turn(game))
        if self.leads:
            return None if stage.phase is phase else self._give(game, kind)
        if not stage.waits:
            self.stop_room(phase)
        elif stage.phase is not phase:
            raise Refusal("Forbidden", LEADERS_ONLY)
        return None

    def _give(self, game: GameState, kind: CueKind, countdown_ms: int = 0, to: bytes | None = None) -> Cue:
        """It names a turn that the other nodes have yet to play when it reaches them."""
        rules, last = game.rules, self._last_cue(game)
        lead_ms = min(2 * self._peers.delay_ms + LEAD_MARGIN_MS, MAX_LEAD_MS) if self._peers.alive() else 0
        turn = max((game.now + int(lead_ms)) // rules.turn_ms + 1, last.turn if last else 0)
        ahead = min(turn - game.turn, rules.turns(MAX_AHEAD_MS))
        countdown = max((game.now + countdown_ms) // rules.turn_ms - turn, 0)
        entry = self._signer.commit(
            cues_anchor(game.id, kind), CUE.name, cue_body(kind, ahead, countdown, to)
        )
        cue: Cue = entry.content
        return cue

    def _last_cue(self, game: GameState) -> Cue | None:
        return game.cues.last(game.turn)

    def _coming_turn(self, game: GameState) -> int:
        """The first with every cue under way in effect, so that a command given twice acts once."""
        last = self._last_cue(game)
        return max(game.turn + 1, last.turn if last else 0)

    def _set_stopped(self, stopped: tuple[Phase, int] | None) -> None:
        self._stopped = stopped
        with suppress(Problem):  # A full disk must not keep a host from pausing.
            self._store.set_setting(self._setting, stopped and [stopped[0].value, stopped[1]])
