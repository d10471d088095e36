"""Who is in a game, across all its nodes."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from crdt.consensus.recent import MOST, outdated
from crdt.entry import Entry
from crdt.pong.court import LEFT, RIGHT, TEAMS
from node.runner.moment import Moment
from zomes.api.events import Event, Join, Leave
from zomes.api.game import OWNER, Person, SeatKind
from zomes.voting.membership import MEMBERSHIP, Membership

GONE_MS = 3000
"""A node with no link and no entry for this long stops counting."""
FORGOTTEN_MS = 120_000


class Counts(NamedTuple):
    """One team's seats."""

    people: int = 0
    active: int = 0
    fillers: int = 0

    @property
    def players(self) -> int:
        """Those who share the paddle."""
        return self.active + self.fillers

    def plus(self, other: "Counts | Membership") -> "Counts":
        return Counts(self.people + other.people, self.active + other.active, self.fillers + other.fillers)


class Roster:
    """The other nodes' memberships. This node's own seats are in Seats."""

    def __init__(self, agent: bytes, moment: Moment, online: Callable[[bytes], bool]) -> None:
        self.agent = agent
        self._moment = moment
        self._online = online
        self.revision = 0
        """Rises whenever the counts may have changed."""
        self.reset()

    def reset(self) -> None:
        self.heads: dict[tuple[bytes, int], Entry] = {}
        self._seen_ms: dict[bytes, int] = {}
        self._present_ms: dict[bytes, int] = {}
        self._stale = True
        self._all_present_until = 0
        self._present: list[tuple[bytes, Membership]] = []
        self._counts = Counts(), Counts()
        self.guests_away = [0, 0]
        """For each team, the seats of hosts that have gone but are not yet forgotten."""
        self.changed_ms = 0
        """When the number of people on a team last changed."""

    def saw(self, agent: bytes, time: int) -> None:
        before = self._seen_ms.get(agent, -1)
        if time > before:
            self._seen_ms[agent] = time
            self._stale |= time - before > GONE_MS

    def add(self, entry: Entry) -> list[Event]:
        membership: Membership = entry.content
        head = self.heads.get((entry.author, membership.team))
        if head and MEMBERSHIP.rank(head) >= MEMBERSHIP.rank(entry):
            return []
        if other := self.heads.get((entry.author, 1 - membership.team)):
            # What an author said before its clock went back is void, on both teams.
            if other.era > max(entry.era, 1):
                return []
            if entry.era > max(other.era, 1):
                del self.heads[entry.author, 1 - membership.team]
        self.heads[entry.author, membership.team] = entry
        self._forget_visitors()
        self._stale = True
        if entry.author == self.agent:
            return []
        before: Membership = head.content if head else Membership(membership.team)
        if before.people != membership.people:
            self.changed_ms = self._moment.now
        return [*_difference(Leave, before, membership), *_difference(Join, membership, before)]

    def recall(self, agent: bytes) -> None:
        """A node that is here has its seats, however many others have come and gone since it took them."""
        for entry in self._moment.heads_of(agent):
            if entry.type == MEMBERSHIP.name:
                self.saw(agent, entry.time)
                self.add(entry)

    def recent(self) -> list[Entry]:
        """The heads that every node of the game holds."""
        old = set(self._outdated())
        return [entry for key, entry in self.heads.items() if key not in old]

    def _outdated(self) -> list[tuple[bytes, int]]:
        return outdated({key: entry.time for key, entry in self.heads.items()})

    def _forget_visitors(self) -> None:
        crowded = len(self.heads) > MOST
        for agent, team in self._outdated():
            if agent != self.agent and not self._online(agent) and (crowded or not self._remembers(agent)):
                del self.heads[agent, team]
                if (agent, 1 - team) not in self.heads:
                    del self._seen_ms[agent]
                    self._present_ms.pop(agent, None)

    def notice_absences(self) -> None:
        if self._stale or self._moment.now >= self._all_present_until:
            self._refresh()

    def _refresh(self) -> None:
        now = self._moment.now
        self._stale, self._all_present_until = False, now + GONE_MS
        self.revision += 1
        self._present = []
        counts, self.guests_away = [Counts(), Counts()], [0, 0]
        for (agent, team), entry in self.heads.items():
            if not entry.content.seats or agent == self.agent:
                continue
            self._all_present_until = min(self._all_present_until, self._seen_ms[agent] + GONE_MS)
            if now - self._seen_ms[agent] < GONE_MS or self._online(agent):
                self._present_ms[agent] = now
                self._present.append((agent, entry.content))
                counts[team] = counts[team].plus(entry.content)
            elif self._remembers(agent) and any(kind is SeatKind.GUEST for kind, _ in entry.content.named):
                self.guests_away[team] += entry.content.people
        self._counts = counts[LEFT], counts[RIGHT]

    @property
    def present(self) -> list[tuple[bytes, Membership]]:
        if self._stale:
            self._refresh()
        return self._present

    def counts(self, team: int) -> Counts:
        if self._stale:
            self._refresh()
        return self._counts[team]

    def people(self, *, unnamed: bool) -> Iterator[Person]:
        """Each seat whose name is known and, with `unnamed`, a host's other guests as well."""
        present = {agent for agent, _ in self.present}
        for (agent, team), entry in sorted(self.heads.items()):
            membership: Membership = entry.content
            if agent == self.agent or not self._remembers(agent):
                continue
            seats = list(membership.named)
            if unnamed:
                seats += [(SeatKind.GUEST, f"Guest {n + 1}") for n in range(len(seats), membership.seats)]
            playing = membership.active + membership.fillers if agent in present else 0
            for index, (kind, name) in enumerate(seats):
                seat_id = (
                    OWNER if kind is SeatKind.OWNER else f"{agent.hex()[:12]}{zlib.crc32(name.encode()):x}"
                )
                yield Person(seat_id, name, kind, team, index >= playing, agent)

    def _remembers(self, agent: bytes) -> bool:
        return self._moment.now - max(self._seen_ms[agent], self._present_ms.get(agent, 0)) <= FORGOTTEN_MS


def _difference(event: type[Join], more: Membership, fewer: Membership) -> Iterator[Event]:
    if more.seats > fewer.seats:
        for kind, name in Counter(more.named) - Counter(fewer.named):
            yield event(TEAMS[more.team], kind.value, name)
