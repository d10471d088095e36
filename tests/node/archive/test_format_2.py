"""What format 2 stored keeps opening."""

import json
import shutil
from pathlib import Path

from node.archive.fetch import gaps
from node.archive.report import report
from node.archive.verify import verified
from node.storage.folder import DataFolder
from node.storage.store import opened
from tests.fixtures.make_format_2 import KEPT

FIXTURE = Path(__file__).parents[2] / "fixtures" / "format-2"
EXPECTED = json.loads((FIXTURE / "expected.json").read_text())


def test_the_data_folder_keeps_its_results_chat_and_members(start_node, tmp_path):
    shutil.copytree(FIXTURE / "data", tmp_path / "data")
    node = start_node("data")
    assert {function: node.call(function) for function in KEPT} == {key: EXPECTED[key] for key in KEPT}
    assert sorted(member["agentHash"] for member in node.call("network/getMembers")) == EXPECTED["members"]


def test_the_game_file_verifies_to_the_same_result():
    with verified(FIXTURE / "game.pong") as result:
        assert json.loads(json.dumps(report(result))).items() >= EXPECTED["verify"].items()


def test_a_warm_up_that_nobody_played_is_no_gap_in_history(tmp_path):
    folder = DataFolder(shutil.copytree(FIXTURE / "data", tmp_path / "data"))
    with opened(folder.last_store()) as store:
        assert gaps(store, store.setting("game"), int) == []
