"""One game as this node's entries show it."""

from collections.abc import Iterator
from typing import NamedTuple

from crdt.consensus.forks import Forks, Stance
from crdt.consensus.timeline import END_OF_TIME
from crdt.entry import MAX_TIME, Entry
from crdt.pong.court import LEFT, RIGHT, Court
from crdt.pong.cues import CueKind, Cues
from crdt.pong.marks import Mark, first_mark
from crdt.pong.reducer import Position, Reducer
from crdt.pong.rules import RECENT_MS, Rules
from crdt.pong.tallies import Tally, Vote
from node.runner.attestations import AttestationIndex, EntrySource, Want
from node.runner.cue_reader import CueReader
from zomes.api.keys import anchor_key, game_key, tag_key
from zomes.cues import CUE, cues_anchor
from zomes.voting.attestation import ATTESTATION
from zomes.voting.result import result_tag, results_anchor
from zomes.voting.votes import VOTE, votes_anchor

AHEAD_MS = 2000  # Only a clock that has since gone back stamps anything this far ahead.
GAP_PATIENCE_MS = 5000
DOUBT_PATIENCE_MS = 1000
"""Repair can bring a node's older attestation before its newest, which for a moment looks like dissent."""


class View(NamedTuple):
    """The game in one turn. The court is in UNITs, and its velocity is for a turn with votes."""

    turn: int
    rally: bytes
    match: int
    score: tuple[int, int]
    court: Court
    moving: bool
    serve_in_ms: int
    winner: int | None
    """Set in the pause after a match, while `match` and `score` still show its result."""


class GameState:
    def __init__(self, entries: EntrySource, founding: Entry) -> None:
        self._entries = entries
        self.id = founding.id
        self._founded_ms = founding.time
        self.name: str = founding.content.name
        self.rules: Rules = founding.content.rules
        self.root = first_mark(self.id, self.rules)
        self.cue_reader = CueReader(entries, founding)
        self.reset()

    def reset(self) -> None:
        self.attestations: dict[bytes, Entry] = {}
        """The newest of each recent node."""
        self.marks = AttestationIndex(self._entries, self.id, self.rules, self.attestations)
        self.forks = Forks(self.marks, RECENT_MS, self.rules.turn_ms, lambda mark: mark.match(self.rules))
        self.cues = Cues(self.cue_reader.load)
        self.timeline = Reducer(self.rules, self.root, self.forks, self.load_votes, self.cues)
        self.last_vote_ms = self._person_voted_ms = 0
        self._whole_at = self._sure_at = self.now
        self._held_until = 0
        self.awaiting_resumption = False
        self._asked: tuple[int, int] | None = None  # The time and turn for which `_position` holds.
        self._position: Position

    def keep_settled(self, mark: Mark) -> None:
        """After the clock has gone back, hold a mark until it is attested again or play resumes from it."""
        if not (self.awaiting_resumption and self.is_ahead(self.timeline.settled)):
            self._asked = None
            self.timeline.settle(mark)
            self.awaiting_resumption = self.is_ahead(mark)
            self._held_until = self.now + GAP_PATIENCE_MS

    def is_ahead(self, mark: Mark) -> bool:
        return mark.turn * self.rules.turn_ms > self.now + AHEAD_MS

    def add(self, entry: Entry) -> None:
        self._asked = None
        if entry.type == VOTE.name:
            time = entry.time
            self.timeline.add(entry.content.vote)
            self.forks.voted(entry.author, time)
            if time > self.last_vote_ms:
                self.last_vote_ms = time
            if time > self._person_voted_ms and not entry.content.by_filler:
                self._person_voted_ms = time
        elif entry.type == ATTESTATION.name:
            mark, trace = entry.content
            self.marks.remember(mark)
            self.marks.consulted.clear()
            self.timeline.witness(mark, trace)
            head = self.attestations.get(entry.author)
            if head is None or ATTESTATION.rank(entry) > ATTESTATION.rank(head):
                self.attestations[entry.author] = entry
                serve_ms = mark.rally.start * self.rules.turn_ms
                self.forks.stand(entry.author, Stance(entry.time, mark, serve_ms))
                for author in self.attestations.keys() - self.forks.stances.keys():
                    del self.attestations[author]
            else:
                self.forks.reconsider()
        elif entry.type == CUE.name and self.cue_reader.may_matter(entry.content):
            self.cues.forget()
            self.timeline.rewind(entry.time // self.rules.turn_ms)

    def load_votes(self, first_turn: int, end_turn: int, *, every: bool = False) -> Iterator[Vote]:
        """Those in effect or, for a replay, `every` one that is held."""
        since, until = (min(turn * self.rules.turn_ms, MAX_TIME) for turn in (first_turn, end_turn))
        entries = (self._entries.held if every else self._entries.query)(game_key(self.id), since, until)
        return (entry.content.vote for entry in entries if entry.type == VOTE.name)

    @property
    def now(self) -> int:
        return self._entries.now

    @property
    def turn(self) -> int:
        return self._entries.now // self.rules.turn_ms

    @property
    def person_playing(self) -> bool:
        return self.now - self._person_voted_ms < RECENT_MS

    def position(self, turn: int | None = None) -> Position:
        now = self._entries.now
        asked = now, now // self.rules.turn_ms if turn is None else turn
        if asked != self._asked:
            self._position, self._asked = self._find_position(*asked), asked
        return self._position

    def _find_position(self, now: int, turn: int) -> Position:
        if not self.timeline.in_doubt:
            self._sure_at = now
        position = self.timeline.position(turn, patient=now == self._sure_at or self._is_patient(now))
        self.awaiting_resumption = self.awaiting_resumption and self.is_ahead(self.timeline.settled)
        if not self.forks.gaps:
            self._whole_at = now
        return position

    def _is_patient(self, now: int) -> bool:
        self.forks.settle(self.root)  # It finds the gaps.
        patience_ms = GAP_PATIENCE_MS if self.forks.gaps else DOUBT_PATIENCE_MS
        return self.awaiting_resumption or now < max(self._sure_at + patience_ms, self._held_until)

    def started_ms(self, end: Mark) -> int:
        """About when play began in the match that a mark ends, going by the marks that are held."""
        rules, ancestry = self.rules, self.forks.ancestry
        first = ancestry.earliest(
            end, lambda mark: mark.match(rules) == end.rally.match and not mark.waits(rules)
        )
        if first.depth > 1 and first is not end:  # Its opening, after which play may have rested for days.
            first = ancestry.ancestor(end, first.depth + 1)
        serve = self.marks.mark(first.ancestors[0]) if first.depth > 1 else None
        serve = first if first.opens_match() else serve
        turn = max(first.turn - rules.mark_turns, serve.next_turn if serve else 0)
        return min(max(turn * rules.turn_ms, self._founded_ms), end.turn * rules.turn_ms)

    def serve_in_ms(self) -> int:
        mark = self.position().mark
        wait_ms = mark.rally.start * self.rules.turn_ms - self.now
        return 0 if wait_ms <= 0 or self.is_ahead(mark) or mark.is_result(self.rules) else wait_ms

    def view(self) -> View:
        turn = self.turn
        position = self.position(turn)
        leg = position.legs[-1]
        rally = leg.mark.rally
        if (serve_in_ms := self.serve_in_ms()) or leg.mark.is_result(self.rules):
            (match, left, right), winner = rally[1:4], rally.winner(self.rules)
        else:
            (match, left, right), winner = rally.score_in_play(self.rules), None
        moving = (
            not serve_in_ms
            and (leg.mark.turn == turn or leg.moved_in(turn))
            and self.runs(leg.mark, turn + 1)
        )
        return View(
            turn, leg.mark.rally_id, match, (left, right), position.court, moving, serve_in_ms, winner
        )

    def runs(self, mark: Mark, turn: int) -> bool:
        """Whether votes would count in a turn that follows a mark."""
        return (
            turn >= mark.rally.start and self.cues.running(turn)[0] == turn and not mark.is_result(self.rules)
        )

    def ms_left(self) -> int | None:
        """Of the match's time limit, if it has one. The clock stops whenever the ball waits for anyone."""
        rules, turn = self.rules, self.turn
        if not rules.limit_ms:
            return None
        leg = self.position(turn).legs[-1]
        mark, clock = leg.mark, leg.clock_at(turn)
        if mark.ends_match(rules) and (turn < mark.rally.start or mark.is_result(rules)):
            clock = mark.clock
        elif clock:  # It already includes the whole wait for the serve.
            if self.cues.running(turn)[0] != turn:
                turn = min(turn, self.cues.running(mark.turn)[1])
            clock -= max(mark.rally.start - 1 - turn, 0)
        return min(max(rules.limit_ms - clock * rules.turn_ms, 0), rules.limit_ms)

    def gauges(self) -> tuple[Tally, Tally]:
        """Each team's seats for each move, among the votes in force."""
        turn = self.turn
        return self.timeline.ballots.tallies(self.position(turn).mark.rally_id, turn)

    def digest(self) -> str:
        return self.position(END_OF_TIME).digest.hex()

    def vote_wants(self, mark: Mark) -> list[Want]:
        since = self.timeline.first_needed_turn(mark) * self.rules.turn_ms
        since = since or min(self._founded_ms, self.now)
        anchors = (votes_anchor(self.id, team, mark.rally_id) for team in (LEFT, RIGHT))
        return [Want(anchor, anchor_key(anchor), since) for anchor in anchors]

    def wants(self) -> list[Want]:
        """What the state depends on beyond the heads. Missing marks come first: they decide the rest."""
        legs = self.position().legs
        wants = [self.marks.want(mark_id) for mark_id in sorted(self.forks.gaps)]
        if not wants or self.now - self._whole_at >= GAP_PATIENCE_MS:
            wants += self.marks.consulted.values()
            first_marks = {leg.mark.rally_id: leg.mark for leg in reversed(legs)}
            wants += [want for mark in first_marks.values() for want in self.vote_wants(mark)]
            if self.cues.last(self.turn):  # The heads hold only each host's newest.
                anchor = cues_anchor(self.id, CueKind.START)
                wants.append(Want(anchor, anchor_key(anchor), legs[0].mark.turn * self.rules.turn_ms))
            if (settled := legs[0].mark).ends_match(self.rules):
                wants.append(Want(results_anchor(self.id), tag_key(self.id, result_tag(settled))))
        return wants
