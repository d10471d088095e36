"""What each node's seats press while no votes are cast, so that the gauges still count every room.

These tallies move nothing, so they are neither signed nor stored: they go straight to the game's peers.
"""

from typing import Any

from crdt.codec import array, integer
from crdt.pong.court import LEFT, RIGHT
from crdt.pong.tallies import Tally
from node.net.link import Link, Message
from node.net.rpc import Rpc
from node.runner.moment import Moment
from node.runner.roster import Roster
from node.runner.seats import Seats
from node.sync.game_peers import GamePeers
from zomes.api.game import SeatKind
from zomes.voting.votes import MAX_PLAYERS

SOONEST_MS = 90
REPEAT_MS = 900
STALE_MS = 2500
Tallies = tuple[Tally, Tally]
NOBODY: Tallies = Tally(), Tally()


class WaitingTallies:
    def __init__(
        self, game: bytes, rpc: Rpc, peers: GamePeers, roster: Roster, seats: Seats, moment: Moment
    ) -> None:
        self._game, self._rpc, self._peers = game, rpc, peers
        self._roster, self._seats, self._moment = roster, seats, moment
        self._sent, self._sent_ms = NOBODY, 0
        self._heard: dict[bytes, tuple[int, Tallies]] = {}

    def share(self, *, briefly: bool) -> None:
        """`briefly` is for the wait before a serve, which is worth the traffic only if a crowd watches."""
        now, own = self._moment.now, self._own()
        age_ms = abs(now - self._sent_ms)
        if age_ms < (SOONEST_MS if own != self._sent else REPEAT_MS) or own == self._sent == NOBODY:
            return
        self._sent, self._sent_ms = own, now
        if not briefly or any(person.kind is SeatKind.GUEST for person in self._seats.people(unnamed=False)):
            for link in self._peers.alive():
                self._rpc.tell(link, Message.TALLIES, self._game, *own)

    def hear(self, link: Link, args: list[Any]) -> None:
        left, right = (
            Tally(*(integer(seats, "tally", 0, MAX_PLAYERS) for seats in array(tally, "tally", 4)))
            for tally in array(args, "tally", 2)
        )
        if link in self._peers.parts:
            if link.agent not in self._heard:
                self._heard = {agent: heard for agent, heard in self._heard.items() if self._fresh(heard[0])}
            self._heard[link.agent] = self._moment.now, (left, right)

    def total(self, team: int) -> Tally:
        """No node counts for more seats than it has declared."""
        total = self._seats.teams[team].tally
        for agent, membership in self._roster.present:
            time, theirs = self._heard.get(agent, (0, NOBODY))
            if membership.team == team and self._fresh(time) and sum(theirs[team]) <= membership.seats:
                total = total.plus(theirs[team])
        return total

    def _fresh(self, time: int) -> bool:
        return abs(self._moment.now - time) < STALE_MS

    def _own(self) -> Tallies:
        teams = self._seats.teams
        return NOBODY if self._seats.paused else (teams[LEFT].tally, teams[RIGHT].tally)
