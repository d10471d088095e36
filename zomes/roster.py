"""Who is in a game, across all its nodes."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from crdt.court import LEFT, RIGHT, TEAMS
from crdt.entry import Entry
from zomes.host import Host
from zomes.membership import MEMBERSHIP, Kind, Membership
from zomes.schema import Event

GONE_MS = 3000
"""A node with no link and no entry for this long stops counting."""
FORGOTTEN_MS = 120_000


class Player(NamedTuple):
    team: int
    agent: bytes
    kind: Kind
    name: str
    idle: bool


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

    def __init__(self, host: Host) -> None:
        self._host = host
        self.reset()

    def reset(self) -> None:
        self.heads: dict[tuple[bytes, int], Entry] = {}
        self._seen_ms: dict[bytes, int] = {}
        self._present_ms: dict[bytes, int] = {}
        self._stale = True
        self._present: list[tuple[bytes, Membership]] = []
        self._counts = Counts(), Counts()
        self.changed_ms = 0
        """When the number of people on a team last changed."""

    def saw(self, agent: bytes, time: int) -> None:
        before = self._seen_ms.get(agent, 0)
        if time > before:
            self._seen_ms[agent] = time
            self._stale |= time - before > GONE_MS

    def add(self, entry: Entry) -> list[Event]:
        membership: Membership = entry.content
        head = self.heads.get((entry.author, membership.team))
        if head and MEMBERSHIP.rank(head) >= MEMBERSHIP.rank(entry):
            return []
        self.heads[entry.author, membership.team] = entry
        self._stale = True
        if entry.author == self._host.agent:
            return []
        before: Membership = head.content if head else Membership(membership.team)
        if before.people != membership.people:
            self.changed_ms = self._host.now()
        return [*_difference("leave", before, membership), *_difference("join", membership, before)]

    def refresh(self) -> None:
        """Notice the nodes that have come or gone."""
        host, now = self._host, self._host.now()
        self._stale = False
        self._present = []
        counts = [Counts(), Counts()]
        for (agent, team), entry in self.heads.items():
            if not entry.content.seats or agent == host.agent:
                continue
            if now - self._seen_ms[agent] < GONE_MS or host.online(entry.anchor.game, agent):
                self._present_ms[agent] = now
                self._present.append((agent, entry.content))
                counts[team] = counts[team].plus(entry.content)
        self._counts = counts[LEFT], counts[RIGHT]

    @property
    def present(self) -> list[tuple[bytes, Membership]]:
        if self._stale:
            self.refresh()
        return self._present

    def counts(self, team: int) -> Counts:
        if self._stale:
            self.refresh()
        return self._counts[team]

    def players(self, *, unnamed: bool) -> Iterator[Player]:
        """Each seat whose name is known and, with `unnamed`, a host's other guests as well."""
        present = {agent for agent, _ in self.present}
        since = self._host.now() - FORGOTTEN_MS
        for (agent, team), entry in sorted(self.heads.items()):
            membership: Membership = entry.content
            if agent == self._host.agent or max(self._seen_ms[agent], self._present_ms.get(agent, 0)) < since:
                continue
            seats = list(membership.named)
            if unnamed:
                seats += [(Kind.GUEST, f"Guest {n + 1}") for n in range(len(seats), membership.seats)]
            playing = membership.active + membership.fillers if agent in present else 0
            for index, (kind, name) in enumerate(seats):
                yield Player(team, agent, kind, name, index >= playing)


def _difference(event: str, more: Membership, fewer: Membership) -> Iterator[Event]:
    if more.seats > fewer.seats:
        for kind, name in Counter(more.named) - Counter(fewer.named):
            yield seat_event(event, more.team, kind, name)


def seat_event(event: str, team: int, kind: Kind, name: str) -> Event:
    return Event(event, {"team": TEAMS[team], "kind": kind.value, "name": name})
