"""Files of format 1. If one of these fails, mend the code and leave the files alone."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.nodes import ROOT
from tests.node.archive.helpers import panoptipong, result_of

FIXTURES = ROOT / "tests" / "fixtures" / "format-1"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())
GAMES = EXPECTED["games"]
STATE = ("digest", "match", "scoreL", "scoreR")


def only(keys, values):
    return {key: values[key] for key in keys}


@pytest.mark.parametrize("base", GAMES)
def test_a_game_file_of_format_1_opens_whole(base):
    result, keys = result_of(FIXTURES / f"{base}.pong"), ("game", "entries", *STATE)
    assert only(keys, result) == only(keys, GAMES[base])
    assert result["marks"]["replayed"] > 10
    assert result["marks"]["settledDifferently"] == result["marks"]["withoutVotes"] == 0


def test_a_data_folder_of_format_1_opens_whole(tmp_path, start_node):
    folder = shutil.copytree(FIXTURES / "data", tmp_path / "old")
    node = start_node("old")
    assert (node.agent, node.game) == (EXPECTED["agent"], GAMES["live"]["game"])
    for game in GAMES.values():
        assert only(STATE, node.call(f"getState?game={game['game']}")) == only(STATE, game)
    said = [line["text"] for line in node.call("chat/getMessages")]
    assert said == ["良い試合", "last words"]
    node.stop()
    for game in GAMES.values():
        panoptipong("export", "--data-dir", folder, "--game", game["game"], "--out", tmp_path / "again")
        again = result_of(tmp_path / "again")
        assert only(STATE, again) == only(STATE, game)
        assert again["entries"] >= game["entries"]


def pythons():
    """This one, those on the PATH, and any that TEST_PYTHONS lists in the manner of a PATH."""
    others = [shutil.which(f"python3.{minor}") for minor in range(11, 20) if minor != sys.version_info.minor]
    return [sys.executable, *filter(None, others + os.environ.get("TEST_PYTHONS", "").split(os.pathsep))]


@pytest.mark.parametrize("python", pythons(), ids=lambda path: Path(path).name)
def test_a_shuffled_game_has_the_same_hash_at_every_turn_on_any_python(python):
    if subprocess.run([python, "-c", "import cbor2, nacl"], capture_output=True).returncode:
        pytest.skip(f"{python} does not run, or lacks cbor2 or PyNaCl")
    for seed in ("1", "2", "3"):
        output = subprocess.check_output(
            [python, "-m", "tests.node.archive.turn_hashes", seed, *FIXTURES.glob("*.pong")],
            cwd=ROOT,
            env=os.environ | {"PYTHONHASHSEED": seed},
        )
        assert json.loads(output) == {base: only(("turns", "digest"), game) for base, game in GAMES.items()}
