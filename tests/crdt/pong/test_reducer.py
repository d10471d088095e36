import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crdt.codec import digest
from crdt.consensus.forks import Stance
from crdt.consensus.timeline import END_OF_TIME
from crdt.pong.court import LEFT, RIGHT, TEAMS, Court, Push, step
from crdt.pong.marks import first_mark
from crdt.pong.rules import CLASSIC, LIVE, UNIT
from crdt.pong.tallies import ABSTAIN, DOWN, MOVES, SINGLE, STAY, UP, Tally, Vote
from tests.crdt.oracle import Attested, replay, timeline_of

VECTORS = json.loads(Path(__file__).with_name("classic.json").read_text())
WHOLE = Push(0, 0, ((1, 1),))
QUICK = [
    replace(LIVE, turn_ms=200, v_ball=25 * UNIT, v_paddle=9 * UNIT, paddle_height=50 * UNIT, points=2),
    replace(CLASSIC, turn_ms=300, v_ball=90 * UNIT, v_paddle=9 * UNIT, paddle_height=50 * UNIT, points=2),
]


def vote(rally, turn, team=LEFT, move=STAY, players=(1, 1), author=b"a", hold=1, tally=None):
    fields = author, team, rally, turn, hold, tally or SINGLE[move], players
    return Vote(digest(repr(fields).encode()), *fields)


def court_after(rules, make_votes):
    root = first_mark(bytes(20), rules)
    return timeline_of(rules, root, make_votes(root.rally_id)).position().court


@pytest.mark.parametrize("case", VECTORS, ids=lambda case: case["name"])
def test_classic_reproduces_the_vectors(case):
    court = court_after(
        CLASSIC,
        lambda rally: [
            vote(rally, turn, TEAMS.index(team), move, (left, right), team.encode())
            for turn, (team, move, left, right) in enumerate(case["votes"], 1)
        ],
    )
    state = case["state"]
    expected = state["ball"]["x"], state["ball"]["y"], state["paddleL"], state["paddleR"]
    assert [n / UNIT for n in (court.x, court.y, court.left, court.right)] == pytest.approx(
        expected, abs=1e-6
    )


def test_up_and_down_cancel_exactly_whatever_the_team_size():
    court = court_after(
        CLASSIC, lambda r: [vote(r, 1, LEFT, UP, (7, 0)), vote(r, 2, LEFT, DOWN, (7, 0), b"b")]
    )
    assert court.left == 50 * UNIT


@pytest.mark.parametrize("rules", [LIVE, CLASSIC])
def test_a_false_count_buys_no_weight(rules):
    def game(claimed):
        return lambda rally: [
            *(vote(rally, 1, LEFT, STAY, (4, 0), bytes([n])) for n in range(3)),
            vote(rally, 2, LEFT, DOWN, claimed, b"cheat"),
        ]

    assert court_after(rules, game((1, 0))) == court_after(rules, game((4, 0)))
    assert court_after(rules, game((1, 0))).left == 50 * UNIT + rules.v_paddle // 4


def test_a_hosts_tally_weighs_what_its_seats_would():
    tallied = court_after(CLASSIC, lambda r: [vote(r, 1, players=(5, 0), tally=Tally(1, 0, 3, 1))])
    moves = UP, DOWN, DOWN, DOWN, ABSTAIN
    apart = court_after(
        CLASSIC, lambda r: [vote(r, 1, LEFT, m, (5, 0), bytes([n])) for n, m in enumerate(moves)]
    )
    assert tallied == apart


def test_a_held_vote_counts_in_each_turn_until_the_next():
    court = court_after(LIVE, lambda r: [vote(r, 1, move=DOWN, hold=30), vote(r, 6, move=STAY)])
    assert court.left == 50 * UNIT + 5 * LIVE.v_paddle


def test_under_live_rules_one_voter_moves_the_ball_a_whole_step():
    court = court_after(LIVE, lambda r: [vote(r, 1, players=(9, 9))])
    assert court.x == LIVE.width // 5 + LIVE.serve_speed


def test_of_two_votes_for_one_turn_only_the_lowest_id_counts():
    def both(rally):
        return [vote(rally, 1, move=UP), vote(rally, 1, move=DOWN)]

    assert court_after(CLASSIC, both) == court_after(
        CLASSIC, lambda rally: [min(both(rally), key=lambda v: v.id)]
    )


def test_walls_reflect_and_paddles_stop_at_them():
    start = Court(*(n * UNIT for n in (100, 99, 3, 3, 16, 84)))
    court, loser = step(CLASSIC, start, Push(-9 * UNIT, 9 * UNIT, WHOLE.ball))
    assert (court, loser) == (Court(*(n * UNIT for n in (103, 98, 3, -3, 15, 85))), None)


@pytest.mark.parametrize(("y", "loser"), [(64, None), (34, None), (65, LEFT), (33, LEFT)])
def test_the_paddle_is_met_where_the_ball_crosses_the_end(y, loser):
    court, missed = step(CLASSIC, Court(*(n * UNIT for n in (1, y, -4, 4, 50, 50))), WHOLE)
    assert missed == loser
    assert court.returns == (loser is None)


def test_a_live_return_is_faster_and_aimed_by_the_paddle():
    high, low = (step(LIVE, Court(*(n * UNIT for n in (1, y, -4, 0, 50, 50))), WHOLE)[0] for y in (42, 58))
    assert high.vx == low.vx > 4 * UNIT
    assert high.vy == -low.vy < 0


def test_a_match_ends_at_its_points_and_the_next_starts_from_nothing():
    rules = QUICK[0]
    marks = [first_mark(bytes(20), rules)]
    for turn, loser in enumerate([LEFT, RIGHT, LEFT, RIGHT], 1):
        marks.append(marks[-1].after_miss(rules, 100 * turn, loser))
    assert [mark.rally[1:4] for mark in marks[1:]] == [(0, 0, 1), (0, 1, 1), (0, 1, 2), (1, 1, 0)]
    assert [mark.rally.winner(rules) for mark in marks[1:]] == [None, None, RIGHT, None]
    assert len({mark.court for mark in marks}) == len(marks)


@st.composite
def games(draw):
    """Votes cast turn by turn, each in the rally that the votes so far lead to."""
    rules = draw(st.sampled_from(QUICK))
    root, votes, turn = first_mark(bytes(20), rules), [], 1
    plan = st.tuples(st.integers(0, 3), st.integers(0, 3), st.sampled_from(MOVES), st.integers(1, 4))
    for gap, author, move, hold in draw(st.lists(plan, min_size=15, max_size=45)):
        turn += gap
        mark = timeline_of(rules, root, votes).position(turn).mark
        turn = max(turn, mark.rally.start)
        votes.append(vote(mark.rally_id, turn, author % 2, move, (hold % 2 + 1, 1), bytes([author]), hold))
    return rules, root, votes


@given(games(), st.randoms(use_true_random=True))
def test_order_and_duplication_never_matter_and_every_step_equals_a_replay_from_nothing(game, random):
    rules, root, votes = game
    deliveries = votes + random.choices(votes, k=5)
    random.shuffle(deliveries)
    stored = []
    timeline = timeline_of(rules, root, stored)
    for delivered in deliveries:
        stored.append(delivered)
        timeline.add(delivered)
        if random.random() < 0.3:
            turn = random.randint(0, votes[-1].turn + 5)
            position = timeline.position(turn)
            assert (position.mark, position.court) == replay(rules, root, stored, turn)
    position = timeline.position()
    assert (position.mark, position.court) == replay(rules, root, votes, END_OF_TIME)
    assert position.digest == timeline_of(rules, root, votes).position().digest
    assert timeline.desyncs == 0


@given(games(), st.data())
def test_starting_from_any_attested_mark_gives_the_same_end(game, data):
    rules, root, votes = game
    whole = timeline_of(rules, root, votes).position()
    attested = Attested((n, b"a", leg.mark) for n, leg in enumerate(whole.legs))
    forks = attested.forks()
    timeline = timeline_of(rules, root, votes, forks)
    for leg in data.draw(st.lists(st.sampled_from(whole.legs), min_size=1, max_size=4)):
        forks.stand(b"a", Stance(0, leg.mark))
        assert timeline.position().digest == whole.digest
        assert timeline.settled == leg.mark
