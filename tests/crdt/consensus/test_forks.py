from hypothesis import given, settings
from hypothesis import strategies as st

from crdt.codec import decode, encode
from crdt.pong.marks import first_mark, mark_from_wire
from crdt.pong.rules import LIVE
from tests.crdt.oracle import Attested

ROOT = first_mark(bytes(20), LIVE)


def chain(top, length, branch=0):
    marks = [top]
    for _ in range(length):
        marks.append(marks[-1].child(top.rally, marks[-1].turn + 1, top.court._replace(returns=branch)))
    return marks[1:]


def played(authors, marks, start_ms=0):
    return [(start_ms + 1000 * n, bytes([a]), mark) for n, mark in enumerate(marks) for a in authors]


def test_the_larger_side_wins_however_long_the_smaller_plays_on():
    shared = chain(ROOT, 3)
    ours, theirs = chain(shared[-1], 2, 1), chain(shared[-1], 50, 2)
    history = played(range(5), shared) + played(range(3), ours, 5000) + played([3, 4], theirs, 5000)
    assert Attested(history).forks().follow(ROOT) == ours[-1]


def test_a_claim_by_one_of_two_players_settles_nothing():
    shared = chain(ROOT, 3)
    history = played([0, 1], shared) + played([1], chain(shared[-1], 1), 20_000)
    assert Attested(history, {b"\0": 19_000}).forks().follow(ROOT) == shared[-1]


def test_the_last_player_settles_alone_once_the_others_have_gone():
    marks = chain(ROOT, 12)
    history = played(range(1, 10), marks[:3]) + played([0], marks)
    assert Attested(history).forks().follow(ROOT) == marks[-1]


def test_one_against_one_a_cheater_is_held_to_what_it_attested():
    marks = chain(ROOT, 9)
    history = played([0, 1], marks) + played([1], chain(marks[1], 20, 1), 9000)
    assert Attested(history, {b"\0": 28_000}).forks().follow(ROOT) == marks[-1]


def test_a_long_history_costs_a_few_lookups():
    marks = chain(ROOT, 20_000)
    long_gone = [(n, bytes([n]), marks[37 * n]) for n in range(1, 6)]
    attested = Attested([*long_gone, (10**6, b"last", marks[-1])])
    attested.marks = {mark.id: mark for mark in marks}
    assert attested.forks().follow(ROOT) == marks[-1]
    assert attested.lookups < 200


def test_missing_marks_are_named_and_do_not_hide_a_majority():
    marks = chain(ROOT, 100)
    forks = Attested(
        [(0, b"old", marks[5]), *played([0], marks[-1:], 10**5), *played([1], marks[-2:-1], 10**5)]
    ).forks()
    assert forks.follow(ROOT) == marks[-2]
    forks = Attested([(0, b"old", marks[5]), *played([0], marks[-1:], 10**5)]).forks()
    forks.follow(ROOT)
    assert forks.gaps and forks.gaps <= {mark.id for mark in marks}


def test_marks_survive_the_wire_at_every_depth():
    for mark in [ROOT, *chain(ROOT, 600)]:
        assert mark_from_wire(decode(encode(mark.to_wire())), LIVE) == mark


@st.composite
def disputes(draw):
    """Nodes that attest anywhere in a random tree, with every mark attested by someone."""
    marks, history, time = [ROOT], [], 0
    moves = st.tuples(
        st.integers(0, 4), st.integers(1, 6), st.integers(0, 9), st.sampled_from([1, 900, 4000])
    )
    for author, back, length, pause in draw(st.lists(moves, min_size=1, max_size=14)):
        start = marks[-min(back, len(marks))]
        added = chain(start, length % 5 * (length % 2 + 1), len(marks))
        marks += added
        for mark in added or [start]:
            time += pause
            history.append((time, bytes([author]), mark))
    voted = draw(st.dictionaries(st.sampled_from([bytes([n]) for n in range(5)]), st.integers(0, time + 1)))
    return history, voted


@settings(max_examples=400)
@given(disputes())
def test_shortcuts_reach_what_a_plain_walk_reaches(dispute):
    attested = Attested(*dispute)
    assert attested.forks().follow(ROOT) == attested.walk(ROOT)
