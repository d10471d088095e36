from statistics import median

import pytest

from crdt.pong.rules import LIVE
from scripts.tune import main, measure


@pytest.mark.parametrize(("team_size", "matches"), [(1, 7), (5, 3), (50, 1)])
def test_modelled_players_get_rallies_and_matches_of_a_good_length(team_size, matches):
    returns, minutes = measure(LIVE, team_size, matches)
    assert 3 <= returns <= 10
    assert 3 <= median(minutes) <= 7


@pytest.mark.parametrize(("words", "cause"), [(["typo"], "No rules called"), (["live", "0"], "1 or more")])
def test_the_tuner_names_a_mistake(words, cause, capsys):
    with pytest.raises(SystemExit):
        main(words)
    assert cause in capsys.readouterr().err


def test_the_tuner_gives_up_on_a_rally_that_never_ends(tmp_path, capsys):
    (rules := tmp_path / "wall.toml").write_text("paddle_height = 100\nv_ball = 20\n")
    main([str(rules), "1"])
    assert capsys.readouterr().out.count("hardly ever miss") == 3
