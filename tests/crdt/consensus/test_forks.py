from hypothesis import given, settings
from hypothesis import strategies as st

from crdt.codec import decode, encode
from crdt.consensus.forks import Stance
from crdt.pong.marks import first_mark, mark_from_wire
from crdt.pong.rules import LIVE, RECENT_MS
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
    assert Attested(history).forks().settle(ROOT) == ours[-1]


def test_a_claim_by_one_of_two_players_settles_nothing():
    shared = chain(ROOT, 3)
    history = played([0, 1], shared) + played([1], chain(shared[-1], 1), 20_000)
    assert Attested(history, {b"\0": 19_000}).forks().settle(ROOT) == shared[-1]


def test_the_last_player_settles_alone_once_the_others_have_gone():
    marks = chain(ROOT, 12)
    history = played(range(1, 10), marks[:3]) + played([0], marks)
    assert Attested(history).forks().settle(ROOT) == marks[-1]


def test_one_against_one_a_cheater_is_held_to_what_it_attested():
    marks = chain(ROOT, 9)
    history = played([0, 1], marks) + played([1], chain(marks[1], 20, 1), 9000)
    assert Attested(history, {b"\0": 28_000}).forks().settle(ROOT) == marks[-1]


def test_a_long_history_costs_a_few_lookups():
    marks = chain(ROOT, 20_000)
    long_gone = [(n, bytes([n]), marks[37 * n]) for n in range(1, 6)]
    attested = Attested([*long_gone, (10**6, b"last", marks[-1])])
    attested.marks = {mark.id: mark for mark in marks}
    assert attested.forks().settle(ROOT) == marks[-1]
    assert attested.lookups < 200


def test_missing_marks_are_named_and_do_not_hide_a_majority():
    marks = chain(ROOT, 100)
    forks = Attested(
        [(0, b"old", marks[5]), *played([0], marks[-1:], 10**5), *played([1], marks[-2:-1], 10**5)]
    ).forks()
    assert forks.settle(ROOT) == marks[-2]
    forks = Attested([(0, b"old", marks[5]), *played([0], marks[-1:], 10**5)]).forks()
    forks.settle(ROOT)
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


def followed(history, voted=None):
    return Attested(history, voted).forks().settle(ROOT)


@settings(max_examples=300)
@given(disputes())
def test_a_mark_that_most_nodes_stand_on_or_below_is_settled(dispute):
    attested = Attested(*dispute)
    paths = {author: attested.path(mark) for _, author, mark in attested.all}
    settled = attested.path(attested.forks().settle(ROOT))
    for mark in attested.marks.values():
        if mark.depth and 2 * sum(mark.id in path for path in paths.values()) > len(paths):
            assert mark.id in settled


@settings(max_examples=300)
@given(disputes())
def test_nothing_is_settled_against_a_larger_group_that_is_playing(dispute):
    attested = Attested(*dispute)
    stances = {author: (time, attested.path(mark)) for time, author, mark in attested.all}
    settled, newest = attested.forks().settle(ROOT), attested.all[-1][0]
    backers = {author for author, (_, path) in stances.items() if settled.id in path}
    playing = {author for author, (time, _) in stances.items() if time > newest - RECENT_MS}
    assert settled == ROOT or len(backers) >= max(len(playing - backers), 1)


@settings(max_examples=300)
@given(disputes(), st.sets(st.integers(0, 5), min_size=1), st.sampled_from([10_000, 150_000, 10**8]))
def test_any_group_that_plays_on_together_settles_whatever_the_others_left(dispute, group, pause):
    """Each round they play two marks from where the rule puts them, as nodes do."""
    history, voted = dispute
    for round_number in range(4):
        marks = chain(followed(history, voted), 2, 1000 + round_number)
        history = history + played(group, marks, history[-1][0] + (4000 if round_number else pause))
    assert followed(history, voted) == marks[-1]


@settings(max_examples=100)
@given(disputes(), st.randoms())
def test_the_order_in_which_stances_arrive_does_not_matter(dispute, random):
    attested = Attested(*dispute)
    forks = Attested([], dispute[1]).forks(attested)
    newest = list({author: Stance(time, mark) for time, author, mark in attested.all}.items())
    for author, stance in random.sample(newest, len(newest)):
        forks.stand(author, stance)
        forks.settle(ROOT)
    assert forks.settle(ROOT) == attested.forks().settle(ROOT)


def test_rivals_that_have_stopped_do_not_add_up():
    ours = chain(ROOT, 20)
    history = played([0, 1], ours)
    for loner in (2, 3, 4):
        history += played([loner], chain(ROOT, 30, loner), loner * 40_000)
    assert followed(history) == ours[-1]


def test_of_equal_camps_that_with_more_play_wins_and_not_that_touched_last():
    longer, shorter = chain(ROOT, 9, 1), chain(ROOT, 2, 2)
    assert followed(played([0], longer) + played([1], shorter, 10**8)) == longer[-1]


def later_match(top, length, branch=0):
    opening = top.child(top.rally._replace(match=top.rally.match + 1), top.turn + 1, top.court)
    return [opening, *chain(opening, length, branch)]


def test_between_matches_only_the_last_ten_minutes_count():
    theirs, ours = later_match(ROOT, 20), chain(ROOT, 2, 1)
    assert followed(played(range(4), theirs) + played([4], ours, 100_000)) == theirs[-1]
    assert followed(played(range(4), theirs) + played([4], ours, 700_000)) == ours[-1]


def test_within_a_match_its_players_count_however_long_ago_they_played():
    shared = later_match(ROOT, 3)
    theirs, ours = chain(shared[-1], 2, 1), chain(shared[-1], 9, 2)
    history = played(range(3), shared) + played([0, 1], theirs, 9000) + played([2], ours, 10**9)
    assert followed(history) == theirs[-1]


def test_three_who_meet_in_different_matches_need_no_old_votes_to_choose():
    branches = later_match(ROOT, 40), chain(ROOT, 2, 1), chain(ROOT, 2, 2)
    history = [step for n, marks in enumerate(branches) for step in played([n], marks)]
    history += [(10**6, bytes([n]), marks[-1]) for n, marks in enumerate(branches)]
    assert followed(history) == branches[0][-1]
