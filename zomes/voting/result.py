"""The entry in which a node says that a match has ended, and what part it had in it."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from crdt.codec import Invalid, array, blob, encode, integer, text
from crdt.entry import KEY_BYTES, MAX_TIME, Anchor, Entry
from crdt.pong.court import LEFT, RIGHT
from crdt.pong.marks import Mark, mark_from_wire
from crdt.pong.rules import Rules
from zomes.api.arguments import MAX_NAME_BYTES
from zomes.api.results import Lineup
from zomes.api.schema import EntryType, Lookup, Waiting, require_anchor
from zomes.voting.attestation import ATTESTATION

BODY_BUDGET_BYTES = 820  # What an entry has room for.
MAX_OTHERS = 24


class Signature(NamedTuple):
    """One node's word on a match."""

    mark: Mark
    """The match's last."""
    started: int
    agent: bytes
    side: int | None = None
    """The team for which the node wins or loses. None if it watched, or hosted both teams alike."""
    own: tuple[Lineup, ...] = ()
    others: tuple[Lineup, ...] = ()
    """Who else it saw playing, as many as fit."""
    attestation: bytes | None = None
    """Format 1 had no results. For its matches, the agent's attestation of the mark, passed on by anyone."""
    saw_more: bool = False
    """Whether it saw others who did not fit."""
    passed_on: bool = False
    """Whether the entry's author is not the agent."""

    def saw(self, agent: bytes) -> bool:
        return self.saw_more or any(other.agent == agent for other in self.others)

    def to_wire(self) -> list[Any]:
        others: list[Any] = []
        own = [lineup[1:] for lineup in self.own]
        body = [self.mark.to_wire(), self.started, self.side, own, others, self.attestation]
        room = BODY_BUDGET_BYTES - len(encode(body))
        for lineup in self.others[:MAX_OTHERS]:
            if (room := room - len(encode(lineup))) < 0:
                break
            others.append(lineup)
        return [*body, int(self.saw_more or len(others) < len(self.others))]


def results_anchor(game: bytes) -> Anchor:
    return Anchor(game, "results")


def result_tag(mark: Mark) -> bytes:
    return b"result" + mark.id


def side_of_node(own: Iterable[Lineup], owners_team: int | None) -> int | None:
    """Its owner's team, or else that on which it has more seats."""
    lead = sum(lineup.seats if lineup.team == LEFT else -lineup.seats for lineup in own)
    return owners_team if owners_team is not None or not lead else LEFT if lead > 0 else RIGHT


def _lineup(rules: Rules, agent: object, team: object, seats: object, name: object) -> Lineup:
    try:
        return _checked_lineup(rules.max_seats, agent, team, seats, name)
    except TypeError as error:  # A list cannot even be looked up.
        raise Invalid("bad result") from error


@lru_cache(maxsize=1024, typed=True)
def _checked_lineup(max_seats: int, agent: object, team: object, seats: object, name: object) -> Lineup:
    """Checked and held once, since every signer of match after match names the same."""
    return Lineup(
        blob(agent, "agent", KEY_BYTES),
        integer(team, "team", LEFT, RIGHT),
        integer(seats, "count", 1, max_seats),
        text(name, "name", MAX_NAME_BYTES),
    )


def _attester(entry: Entry, attestation: bytes, mark: Mark, lookup: Lookup) -> bytes:
    if (named := lookup(attestation)) is None:
        raise Waiting(attestation)
    if named.type != ATTESTATION.name or named.era or named.anchor.game != entry.anchor.game:
        raise Invalid("bad attestation")
    if named.content.mark.id != mark.id:
        raise Invalid("bad attestation")
    return named.author


def _read(entry: Entry, rules: Rules, lookup: Lookup) -> Signature:
    require_anchor(entry, results_anchor(entry.anchor.game))
    mark, started, side, own, others, attestation, saw_more = array(entry.body, "result", 7)
    mark, agent = mark_from_wire(mark, rules), entry.author
    if not mark.ends_match(rules) or mark.turn * rules.turn_ms > MAX_TIME:
        raise Invalid("bad result")
    if attestation is not None:
        agent = _attester(entry, blob(attestation, "attestation"), mark, lookup)
    signature = Signature(
        mark,
        integer(started, "time", 0, mark.turn * rules.turn_ms),
        agent,
        None if side is None else integer(side, "team", LEFT, RIGHT),
        tuple(_lineup(rules, agent, *array(lineup, "result", 3)) for lineup in array(own, "result", 0, 2)),
        tuple(_lineup(rules, *array(other, "result", 4)) for other in array(others, "result", 0, MAX_OTHERS)),
        attestation,
        bool(integer(saw_more, "result", 0, 1)),
        agent != entry.author,
    )
    teams = {lineup.team for lineup in signature.own}
    if len(teams) < len(signature.own) or signature.side not in (None, *teams):
        raise Invalid("bad result")
    return signature


def _describe(entry: Entry) -> dict[str, Any]:
    mark: Mark = entry.content.mark
    return {"id": mark.id.hex(), "scoreL": mark.rally.score_left, "scoreR": mark.rally.score_right}


RESULT = EntryType("result", _read, _describe, tag=lambda entry: result_tag(entry.content.mark))
