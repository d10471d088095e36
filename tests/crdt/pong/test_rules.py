import pytest

from crdt.codec import Invalid, decode, encode
from crdt.pong.rules import CLASSIC, LIVE, RulesError, rules_from_settings, rules_from_wire

SHOW = {"minutes": 2.5, "team_names": ["  Sales ", "Süpport"], "team_colours": ["#F00", "green"]}


def test_rules_without_a_show_keep_the_bytes_of_format_1():
    unit = 10**9
    live = [1, "live", 33, 180 * unit, 100 * unit, 22 * unit, 1_350_000_000, 1_900_000_000, 10, 10_000]
    assert LIVE.to_wire() == live
    assert rules_from_settings({"minutes": 0, "team_names": ["Blue", "Orange"]}).to_wire() == live
    assert "minutes" not in CLASSIC.settings()


def test_a_show_survives_the_wire_and_a_rules_file():
    rules = rules_from_settings(SHOW)
    assert (rules.limit_ms, rules.team_names) == (150_000, ("Sales", "Süpport"))
    assert rules.team_colours == ("#ff0000", "#3ddc84")
    assert rules_from_wire(decode(encode(rules.to_wire()))) == rules == rules_from_settings(rules.settings())


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("minutes", value) for value in (-1, 1441, "3", True, False, float("nan"))),
        *(
            ("team_names", value)
            for value in ("ab", ["A"], ["A", " "], ["A", "a"], ["A", "x" * 25], ["A", 1])
        ),
        ("team_names", ["A", "\x1b[2J"]),
        *(("team_colours", value) for value in (["red", "url(x)"], ["#f00", "#FF0000"], ["#12345", "red"])),
    ],
)
def test_a_wrong_setting_is_named_with_what_to_use(key, value):
    with pytest.raises(RulesError, match=f"^{key} is .*; use "):
        rules_from_settings({key: value})


@pytest.mark.parametrize(("place", "value"), [(-3, -1), (-2, ["", "B"]), (-1, ["red", "#000000"]), (0, 1)])
def test_a_peer_cannot_found_a_game_with_an_unsound_show(place, value):
    wire = rules_from_settings(SHOW).to_wire()
    wire[place] = value
    with pytest.raises(Invalid, match="bad rules"):
        rules_from_wire(wire)
