"""One open game, as the pages, the scripts and the zome functions use it."""

from asyncio import Future, get_running_loop
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from crdt.pong.court import LEFT, RIGHT, side_of
from crdt.pong.rules import UNIT, Rules
from crdt.pong.sight import GoTo
from crdt.pong.tallies import ABSTAIN, DOWN
from node.api import snapshots
from node.api.snapshots import GameInfo, Scene, Status
from node.runner.action_queue import Action
from node.runner.readiness import Readiness
from node.runner.runner import Runner
from node.storage.replica import Replica
from node.sync.peer_services import PeerServices
from zomes import chat
from zomes.api.arguments import whole_number
from zomes.api.errors import Refusal
from zomes.api.events import ChatLine
from zomes.api.game import SeatCommands
from zomes.api.host import Host
from zomes.api.keys import anchor_key
from zomes.api.schema import Call
from zomes.api.signatures import checked
from zomes.api.state import StateJson
from zomes.registry import ENTRY_TYPES, ZOMES
from zomes.voting.votes import vote_counts

ALONE, CATCHING_UP, LIVE, NOT_SAVING = "alone", "catching-up", "live", "not-saving"
NOTICE_S = 20
OVERRULED = "You played apart from the others, so that unfinished play was undone. Finished matches stay."
DISK_FULL = "The disk of this game's node is full or failing, so no vote counts. Its owner must free space."


class GameApi:
    """Commands raise Refusal, at once or through their future. So do snapshots until the game is `found`."""

    def __init__(self, runner: Runner, host: Host, replica: Replica, network: PeerServices) -> None:
        self._runner, self._host, self._replica, self._network = runner, host, replica, network
        self.id = runner.id
        self.seats: SeatCommands = runner.seats
        self.bots, self.queue, self.show = runner.bots, runner.queue, runner.show
        self.listeners, self.watchers = runner.listeners, runner.watchers

    @property
    def found(self) -> bool:
        return self._runner.readiness > Readiness.SEARCHING

    @property
    def ready(self) -> bool:
        return self._runner.readiness is Readiness.READY

    @property
    def resting(self) -> bool:
        return self._runner.resting

    @cached_property
    def rules(self) -> Rules:
        return self._runner.game().rules

    def info(self) -> GameInfo:
        return snapshots.game_info(self._runner.game())

    @property
    def founder_removed(self) -> bool:
        founding = self._replica.get(self.id)
        return founding is not None and self._replica.is_removed(founding.author)

    def settings(self) -> dict[str, Any]:
        """What `createGame` takes to found another like this."""
        return {"name": self._runner.game().name, "rules": self.rules.settings()}

    def summary(self) -> dict[str, Any]:
        """Shaped like a game in `listGames`, but exact, since this node reduces the game itself."""
        if not self.found:
            return {"game": self.id.hex(), "name": "", "rules": None, "scoreL": 0, "scoreR": 0}
        left, right = self._runner.game().view().score
        players = sum(self._runner.seats.counts(team).people for team in (LEFT, RIGHT))
        return {"game": self.id.hex(), **self.settings(), "players": players, "scoreL": left, "scoreR": right}

    def scene(self) -> Scene:
        return snapshots.scene(self._runner.game(), self._runner.seats, self._runner.waiting)

    def state(self) -> StateJson:
        """What `getState` gives."""
        view = (game := self._runner.game()).view()
        court, rules = view.court, game.rules
        pace = 1000 / rules.turn_ms / UNIT
        return {
            "ball": {"x": court.x / UNIT, "y": court.y / UNIT, "vx": court.vx * pace, "vy": court.vy * pace},
            "board": {
                "width": rules.width / UNIT,
                "height": rules.height / UNIT,
                "paddleHeight": rules.paddle_height / UNIT,
                "paddleSpeed": rules.v_paddle * pace,
                "turnMs": rules.turn_ms,
            },
            "paddleL": court.left / UNIT,
            "paddleR": court.right / UNIT,
            "scoreL": view.score[LEFT],
            "scoreR": view.score[RIGHT],
            "ballMovingLeft": court.hitter == RIGHT,
            "match": view.match,
            "rally": view.rally.hex(),
            "turn": view.turn,
            "voteCount": sum(vote_counts(self._host.count, self.id, view.rally)),
            "digest": game.digest(),
            "returns": court.returns,
            "winner": side_of(view.winner),
            "caughtUp": self.ready,
        }

    def status(self) -> Status:
        bootstrap, company = self._network.bootstrap, self._runner.peers.alive()
        if self._replica.disk_failing:
            return {"link": NOT_SAVING, "notice": DISK_FULL}
        if self.ready:
            link = LIVE if company else ALONE
        else:
            link = CATCHING_UP if bootstrap.peers() or not bootstrap.tried.is_set() else ALONE
        return {"link": link, "notice": self._notice(alone=not company)}

    def until_next_turn_ms(self) -> int:
        return self.rules.turn_ms - self._network.clock.now() % self.rules.turn_ms

    def until_next_frame_ms(self, frame_ms: int) -> int:
        """Just after a turn begins, so that each frame shows the ball equally far on."""
        turn_ms = self.rules.turn_ms
        period = turn_ms * max(frame_ms // turn_ms, 1) if turn_ms < 2 * frame_ms else frame_ms
        return period - self._network.clock.now() % period + 2

    def recent_chat(self) -> list[ChatLine]:
        self._runner.game()
        lines = self._runner.moment.query(anchor_key(chat.chat_anchor(self.id)), newest=chat.RECENT_ENTRIES)
        return [entry.content for entry in chat.standing(lines)]

    def key_down(self, seat_id: str, move: object, *, follows: bool = False) -> Future[Any]:
        """A held move or a single vote, whichever the rules make of a key."""
        if type(move) is GoTo:
            return self._runner.seats.hold(seat_id, move)
        seats, checked = self._runner.seats, whole_number(move, "move", ABSTAIN, DOWN)
        if self.rules.live:
            return seats.hold(seat_id, checked)
        return seats.press(seat_id, checked, follows=follows or seats.person(seat_id) is None)

    def keys_changed(self, seat_id: str, move: int | GoTo | None) -> None:
        """Say which key is still down, after a page has gone or come back."""
        with suppress(Refusal):  # The seat, or the game, has gone too.
            self._runner.seats.hold(seat_id, move if self.rules.live or isinstance(move, GoTo) else None)

    def say(self, seat_id: str, name: str, text: object) -> Future[Any]:
        return self._when_ready(lambda: chat.say(self._host, self, seat_id, name, text))

    def unsay(self, speakers: Sequence[str]) -> Future[Any]:
        """Take these guests' lines off every node's pages."""
        return self._when_ready(lambda: chat.unsay(self._host, self, speakers))

    def hint(self, seat_id: str, y: object) -> Future[Any]:
        return self._when_ready(lambda: chat.hint(self._host, self, seat_id, y))

    async def call(self, zome: str, function: str, args: Mapping[str, Any]) -> Any:
        """Run a zome's public function."""
        answer = await self.answer(zome, function, args)
        return [item async for item in answer] if hasattr(answer, "__anext__") else answer

    async def answer(self, zome: str, function: str, args: Mapping[str, Any]) -> Any:
        """As `call`, but a list that may be long is an async iterator."""
        if zome not in ZOMES or function not in ZOMES[zome].functions:
            zomes = {name: one.functions for name, one in ZOMES.items() if one.functions}
            known = ", ".join(zomes.get(zome, zomes))
            raise Refusal(
                "NotFound", f"No such {'function' if zome in zomes else 'zome'}; there are {known}."
            )
        arguments = checked(run := ZOMES[zome].functions[function], args)
        if function in ZOMES[zome].writes:
            await self._when_ready(lambda: None)
        elif ZOMES[zome].needs_game and not self.found:
            with suppress(Refusal):  # Some functions can answer without the game.
                await self.queue.submit(Action(lambda: None, needs=Readiness.JOINING))
        return await run(Call(self._host, self, ENTRY_TYPES), **arguments)

    def _when_ready(self, sign: Callable[[], object]) -> Future[Any]:
        return self.queue.submit(Action(sign, needs=Readiness.READY))

    def _notice(self, alone: bool) -> str:
        runner = self._runner
        if refusal := self._network.gate.notice:
            return refusal
        if get_running_loop().time() - runner.overruled_at < NOTICE_S:
            return OVERRULED
        if self.found and runner.game().timeline.desyncs:
            return "A node got a different result from the same votes. The majority's result stands."
        if notice := self._network.clock.notice():
            return notice
        if alone and (advice := self._network.rpc.wire.other_format.advice):
            return advice
        if self._network.bootstrap.unanswered and runner.readiness <= Readiness.JOINING:
            return "Nobody at the invite's addresses answers yet. Still trying."
        return self._replica.store.warning
