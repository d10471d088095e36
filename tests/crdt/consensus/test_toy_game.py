"""Consensus knows nothing of Pong: here it runs a tug of war, with a mark at every tenth point."""

from dataclasses import dataclass
from typing import NamedTuple

from crdt.codec import digest, encode
from crdt.consensus.forks import Stance
from crdt.consensus.marks import TreeMark
from crdt.consensus.timeline import END_OF_TIME, Timeline
from tests.crdt.oracle import Attested


class Pull(NamedTuple):
    turn: int
    force: int


@dataclass(slots=True)
class Knot(TreeMark):
    rope: int

    def __post_init__(self):
        self.id = digest(encode([self.depth, self.ancestors, self.turn, self.rope]))


class Pulls(set):
    def add(self, pull):
        super().add(pull)
        return True

    def forget_before(self, turn):
        self -= {pull for pull in self if pull.turn < turn}


class Heave:
    trace = 0

    def __init__(self, mark):
        self.mark, self.child, self.rope = mark, None, mark.rope

    def rewind(self, turn):
        self.child = None

    def advance(self, pulls, until):
        mark, self.rope = self.mark, self.mark.rope
        for pull in sorted(pull for pull in pulls if mark.turn < pull.turn <= until):
            self.rope += pull.force
            if abs(self.rope - mark.rope) >= 10:
                self.child = Knot(mark.depth + 1, mark.lineage_of_child(), pull.turn, self.rope)
                return


ROOT = Knot(0, (), 0, 0)


def tug(pulls, attestations=()):
    forks = Attested(attestations).forks()
    timeline = Timeline(ROOT, forks, Pulls(), Heave, lambda a, b: [p for p in pulls if a <= p.turn < b], 0)
    return timeline, forks


def rope(timeline):
    return timeline.legs(END_OF_TIME)[-1].rope


def test_a_late_input_changes_what_is_unsettled():
    timeline, _ = tug([Pull(turn, 4) for turn in (2, 4, 6, 8)])
    assert [leg.mark.rope for leg in timeline.legs(END_OF_TIME)] == [0, 12] and rope(timeline) == 16
    timeline.add(Pull(1, -3))
    assert [leg.mark.rope for leg in timeline.legs(END_OF_TIME)] == [0, 13]


def test_what_a_majority_attested_stays_and_a_lone_claim_counts_for_nothing():
    pulls = [Pull(turn, 4) for turn in (2, 4, 6, 8)]
    true = tug(pulls)[0].legs(END_OF_TIME)[1].mark
    false = Knot(1, ROOT.lineage_of_child(), 6, -99)
    timeline, forks = tug([Pull(1, -3), *pulls], [(9, b"a", true), (9, b"b", true)])
    forks.stand(b"cheat", Stance(10, false))
    assert (rope(timeline), timeline.settled) == (16, true)
