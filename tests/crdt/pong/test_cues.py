from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from crdt.codec import decode, encode
from crdt.pong.court import LEFT, RIGHT
from crdt.pong.cues import Cue, CueKind, Cues
from crdt.pong.marks import first_mark, mark_from_wire
from crdt.pong.rules import LIVE

TIMED = replace(LIVE, limit_ms=100 * LIVE.turn_ms)
KINDS = CueKind.PAUSE, CueKind.RESUME, CueKind.START, CueKind.WARM_UP, CueKind.MOVE


@given(st.lists(st.tuples(st.integers(1, 30), st.sampled_from(KINDS), st.integers(0, 8)), max_size=8))
def test_a_turn_is_played_unless_the_last_cue_is_a_pause_or_is_counting_down_from_one(drawn):
    given_cues = sorted(Cue(turn, n, b"", b"", kind, wait) for n, (turn, kind, wait) in enumerate(drawn))

    def played(turn):
        last = [cue for cue in given_cues if cue.turn <= turn and cue.kind is not CueKind.MOVE][-1:]
        return not any(
            cue.kind is CueKind.PAUSE or (cue.kind is CueKind.RESUME and turn < cue.turn + cue.countdown)
            for cue in last
        )

    cues = Cues(lambda turn: given_cues)
    for turn in range(40):
        first, end = cues.running(turn)
        assert not any(map(played, range(turn, min(first, 45))))
        assert all(map(played, range(first, min(end, 45))))


def test_at_the_time_limit_the_leader_wins_and_a_tie_goes_to_the_next_point():
    ahead = first_mark(bytes(20), TIMED).after_miss(TIMED, 1000, RIGHT, clock=99)
    assert ahead.rally.winner(TIMED) is None
    assert ahead.after_miss(TIMED, 1100, RIGHT, clock=200).rally.winner(TIMED) == LEFT
    tied = ahead.after_miss(TIMED, 1100, LEFT, clock=200)
    assert tied.rally.winner(TIMED) is None
    end = tied.after_miss(TIMED, 1200, LEFT, clock=300)
    assert (end.rally.winner(TIMED), end.match(TIMED), end.clock_after(TIMED, 5)) == (RIGHT, 1, 5)
    assert mark_from_wire(decode(encode(end.to_wire())), TIMED).id == end.id
