"""Invites, rules files and identities, as people paste and save them."""

import os
from dataclasses import replace

import pytest

from crdt.pong.rules import CLASSIC, LIVE, UNIT, RulesError, rules_from_settings, rules_from_wire
from node.errors import Problem
from node.invite import Invite
from node.sim.scenario_file import read_scenario
from node.storage.folder import DataFolder
from node.toml_files import read_rules
from zomes.api.arguments import tidy_name

ADDRESSES = ("192.0.2.7", 47470), ("pong.example.org", 1), ("2001:db8::7", 47470)
INVITE = Invite(bytes(range(16)), bytes(range(20)), ADDRESSES)
TEXT = str(INVITE)
FORMAT_1 = (
    "pong1qniaaaicamcakbqhbaequcymbuha6vaaaebagbafaydqqcikbmga2dqpcairee4ci3aaaaqhxfx"
    "ie4dqn5xgoltfpbqw24dmmuxg64thaepa73yr"
)


@pytest.mark.parametrize(
    "pasted",
    [
        TEXT,
        f"  {TEXT}\r\n",
        f'"{TEXT}"',
        f"“{TEXT}”.",
        f"`{TEXT.upper()}`",
        f"<{TEXT[:40]}\n> {TEXT[40:]}>",
        f"{TEXT[:9]}\u200b{TEXT[9:]}\u00a0",
        f"panoptipong play {TEXT}",
        f"{TEXT} see you there",
        f"{TEXT}seeyouthere at 8",
        f"Pong 2night? {TEXT}",
        f"pong 3 quick games, or pong2{TEXT}",
        f"Not {TEXT[:70]}, but\n{TEXT[:30]}\n{TEXT[30:]}\nПока! 再见",
        pytest.param("A long letter. " * 2000 + TEXT + " More of it." * 2000, id="letter"),
    ],
)
def test_an_invite_survives_pasting(pasted):
    assert Invite.parse(pasted) == INVITE


def test_a_cut_or_mistyped_invite_is_never_misread():
    typos = [TEXT[:at] + ("b" if TEXT[at] == "q" else "q") + TEXT[at + 1 :] for at in range(len(TEXT))]
    for pasted in [TEXT[:length] for length in range(len(TEXT))] + typos:
        with pytest.raises(Problem, match="again"):
            Invite.parse(pasted)


def test_talk_of_pong_is_no_invite():
    with pytest.raises(Problem, match="not an invite"):
        Invite.parse("Pong 3night? We could meet at the usual place and play until somebody gives up")


def test_an_invite_of_format_1_still_opens():
    assert Invite.parse(f"{FORMAT_1} see you") == Invite(INVITE.secret, INVITE.game, ADDRESSES[:2])


def test_an_invite_of_a_newer_format_says_to_upgrade():
    with pytest.raises(Problem, match="upgrade"):
        Invite.parse(TEXT.replace("pong2", "pong3"))


def rules_in(tmp_path, data):
    path = tmp_path / "rules.toml"
    path.write_bytes(data)
    return read_rules(str(path))


def test_a_rules_file_changes_its_base(tmp_path):
    rules = rules_in(tmp_path, b'\xef\xbb\xbfbase = "classic"\r\nv_ball = 4.6 # fast\r\npoints = 3.0\r\n')
    assert rules == replace(CLASSIC, v_ball=46 * UNIT // 10, points=3) == rules_from_wire(rules.to_wire())
    assert rules_in(tmp_path, b'base = "live"') == read_rules("live") == LIVE


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"pionts = 3", r"unknown key 'pionts'; perhaps you meant points\.$"),
        (b'base = "modern"', '"live" or "classic"'),
        (b"turn_ms = 0", "turn_ms is 0; use a whole number from 1"),
        (b"turn_ms = 1.5", "whole number"),
        (b"v_ball = 0", "above 0"),
        (b"v_ball = nan", "v_ball is nan"),
        (b"v_ball = inf", "v_ball is inf"),
        (b"points = true", "points is True"),
        (b'points = "3"', "without quotes"),
        (b"paddle_height = 101", "more than height"),
        (b"points: 3", "not valid TOML"),
        (b"a = " + b"[" * 5000, "not valid TOML"),
        ("points = 3".encode("utf-16"), "save it as UTF-8"),
        (b"#" * 70_000, "too large"),
        (b"", "empty"),
        (b"\xef\xbb\xbf# points = 3\r\n", "empty"),
        (b"points" + b".a" * 5000 + b" = 1", "levels deep"),
        (b"points" + b" . 'a'.\"b\"" * 6000 + b" = 1", "levels deep"),
        (b"[" + b"a." * 30_000 + b"a]", "levels deep"),
        (b"points = {b = 1, " + b"a." * 30_000 + b"a = 1}", "levels deep"),
        (b"points = " + b"[" * 200 + b"]" * 200, "levels deep"),
        (b"points = " + b"9" * 5000, "number that is too large"),
        (b"points = 0x" + b"f" * 5000, "number that is too large"),
        (b"a" * 60_000 + b" = 1", "unknown key"),
        (b"base = '" + b"a" * 60_000 + b"'", "base is"),
        ((b"[" + b"a" * 30_000 + b"]\n") * 2, "not valid TOML"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_rules_file_gets_one_line_that_says_why(tmp_path, data, message):
    with pytest.raises(Problem, match=message) as caught:
        rules_in(tmp_path, data)
    assert "rules.toml" in str(caught.value) and "\n" not in str(caught.value)
    assert len(str(caught.value)) < len(str(tmp_path)) + 250


@pytest.mark.parametrize("read", [read_rules, read_scenario])
def test_rules_and_scenarios_are_refused_alike(tmp_path, read):
    for name in ("", "a" * 5000, "~nobody-of-that-name/x"):
        with pytest.raises(Problem, match="called"):
            read(name)
    for text in ("", "rules" + ".a" * 30_000 + " = 1", "seconds = 0x" + "f" * 5000):
        (path := tmp_path / "file.toml").write_text(text)
        with pytest.raises(Problem, match=r"file\.toml"):
            read(str(path))


@pytest.mark.parametrize("key", ["base", "points", "minutes", "team_names", "team_colours"])
async def test_a_deep_or_long_value_for_a_new_game_is_a_bad_request(venue, key):
    host = await venue.host()
    for value in ("[" * 1010 + "]" * 1010, "9" * 5000, f'"{"a" * 60_000}"'):
        body = f'{{"rules": {{"{key}": {value}}}}}'
        response = await host.http.post(f"{host.url}/fn/lobby/createGame", data=body)
        assert response.status == 400 and len(await response.text()) < 400
    with pytest.raises(RulesError, match=key):
        rules_from_settings({key: 10**5000})


@pytest.mark.parametrize(
    "name", ["\u200b", " \u200d\u2060\ufeff ", "\u3164", "\u2800\u2800", "\xad\ufe0f", "\U000e0041", "\u0301"]
)
def test_a_name_with_nothing_visible_is_empty(name):
    assert tidy_name(name) == ""
    with pytest.raises(RulesError):
        rules_from_settings({"team_names": [name, "Support"]})


@pytest.mark.parametrize(
    "name",
    [
        "\u0639\u0644\u06cc\u200c\u0631\u0636\u0627",
        "\u0dc1\u0dca\u200d\u0dbb\u0dd3",
        "\U0001f469\u200d\U0001f680",
        "\u2764\ufe0f",
        "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
        "\U0001fae9",
    ],
    ids=["Persian", "Sinhala", "astronaut", "heart", "flag", "an emoji newer than Python"],
)
def test_joiners_in_real_names_and_emoji_stay(name):
    assert tidy_name(name) == name


def test_the_identity_is_kept_private_and_never_overwritten(tmp_path):
    folder, path = DataFolder(tmp_path / "data"), tmp_path / "data" / "identity"
    folder.claim()
    assert folder.identity() == folder.identity()
    assert os.name == "nt" or path.stat().st_mode & 0o077 == 0
    path.write_text(damaged := path.read_text()[:40])
    with pytest.raises(Problem, match="damaged"):
        folder.identity()
    assert path.read_text() == damaged
