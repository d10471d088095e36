"""Invites, rules files and identities, as people paste and save them."""

import os
from dataclasses import replace

import pytest

from crdt.pong.rules import CLASSIC, LIVE, UNIT, rules_from_wire
from node.errors import Problem
from node.invite import Invite
from node.storage.folder import DataFolder
from node.toml_files import read_rules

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
    assert rules_in(tmp_path, b"") == read_rules("live") == LIVE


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
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_rules_file_gets_one_line_that_says_why(tmp_path, data, message):
    with pytest.raises(Problem, match=message) as caught:
        rules_in(tmp_path, data)
    assert "rules.toml" in str(caught.value) and "\n" not in str(caught.value)


def test_the_identity_is_kept_private_and_never_overwritten(tmp_path):
    folder, path = DataFolder(tmp_path / "data"), tmp_path / "data" / "identity"
    folder.claim()
    assert folder.identity() == folder.identity()
    assert os.name == "nt" or path.stat().st_mode & 0o077 == 0
    path.write_text(damaged := path.read_text()[:40])
    with pytest.raises(Problem, match="damaged"):
        folder.identity()
    assert path.read_text() == damaged
