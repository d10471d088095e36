from statistics import median

import pytest

from crdt.pong.rules import LIVE
from scripts.tune import measure


@pytest.mark.parametrize(("team_size", "matches"), [(1, 7), (5, 3), (50, 1)])
def test_modelled_players_get_rallies_and_matches_of_a_good_length(team_size, matches):
    returns, minutes = measure(LIVE, team_size, matches)
    assert 3 <= returns <= 10
    assert 3 <= median(minutes) <= 7
