"""The commands, as real processes."""

import json
import shutil
from contextlib import closing

import pytest

from node.errors import Problem
from node.files import replacing
from node.invite import Invite
from node.storage.folder import DataFolder
from node.storage.replica import Replica
from node.storage.store import Store
from scripts.bench.history import write_history
from scripts.nodes import wait_until
from tests.conftest import virtually
from tests.node.archive.helpers import Contents, panoptipong, result_of
from tests.node.archive.test_fixtures import FIXTURES, GAMES
from zomes.api.keys import game_key


def listed(folder):
    return json.loads(panoptipong("games", "--data-dir", folder, "--json").stdout)


@virtually
async def keep_only_the_end(played, folder, peers):
    """Make the folder of a player who came late."""
    contents, data = Contents(played.file), DataFolder(folder)
    since = contents.votes[-500].time
    named = {name for vote in contents.votes[-500:] for name in vote.body[-2:]}
    kept = [e.raw for e in contents.records + contents.votes if e.time > since or e.id in named]
    data.claim()
    with closing(Store(data.store_for(played.secret))) as store:
        Replica(store, lambda: contents.moment, lambda entry: None).receive([contents.founding, *kept])
        for name, value in {"secret": played.secret, "game": played.game, "peers": peers}.items():
            store.set_setting(name, value)
    data.remember_store(store.path)
    data.release()


def test_verify_prints_what_a_running_node_showed(start_node, tmp_path):
    (tmp_path / "rules.toml").write_text('base = "classic"\nturn_ms = 20\nv_ball = 30\npaddle_height = 1')
    first = start_node("first", "--rules", str(tmp_path / "rules.toml"))
    second = start_node("second", first.invite)
    second.call("register", name="Zoë")
    while (state := second.call("getState"))["scoreL"] + state["scoreR"] == 0:
        second.call("vote", move=1)
    second.call("vote", move=-1)
    digest = second.call("getState")["digest"]
    state = wait_until(lambda: (shown := first.call("getState"))["digest"] == digest and shown)
    panoptipong("export", "--data-dir", first.folder, "--out", tmp_path / "game", "--offline")
    result = json.loads(panoptipong("verify", tmp_path / "game", "--json").stdout)
    assert all(result[key] == state[key] for key in ("digest", "scoreL", "scoreR"))
    assert any(
        "100.0%" in line and "Zoë" in line
        for line in panoptipong("verify", tmp_path / "game").stdout.splitlines()
    )


def test_export_fetches_what_a_latecomer_lacks_or_says_what_is_missing(played, start_node, tmp_path):
    shutil.copytree(played.folder, tmp_path / "elder")
    elder = start_node("elder")
    keep_only_the_end(played, tmp_path / "late", Invite.parse(elder.invite).addresses)
    export = "export", "--data-dir", tmp_path / "late", "--out", tmp_path / "game"
    done = panoptipong(*export)
    assert "fetched from peers" in done.stdout
    assert not done.stderr
    assert result_of(tmp_path / "game")["marks"] == result_of(played.file)["marks"]

    elder.stop()
    warnings = panoptipong(*export).stderr
    assert all(words in warnings for words in ("No peer answered", "play before", "votes of the rally"))
    result = result_of(tmp_path / "game")
    assert result["digest"] == played.digest
    assert result["marks"]["withoutVotes"] > 10


def test_bad_input_gets_one_line_and_touches_nothing(played, tmp_path):
    data, old = played.file.read_bytes(), tmp_path / "old"
    for bad, words in (
        (data[:-1], "cut off"),
        (data[:5000] + b"?" + data[5001:], "changed"),
        (b"", "not a game"),
    ):
        old.write_bytes(bad)
        assert words in panoptipong("verify", old, status=1).stderr
    assert "Cannot read" in panoptipong("replay", tmp_path / "no", "--http", "127.0.0.1:0", status=1).stderr
    old.write_text("precious")
    for folder, out, words in (
        (tmp_path / "no", old, "no current game"),
        (played.folder, tmp_path, "is a folder"),
        (played.folder, tmp_path / "no" / "game", "Cannot write"),
        (played.folder, played.folder / "identity", "part of the data folder"),
    ):
        assert words in panoptipong("export", "--data-dir", folder, "--out", out, status=1).stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("old", "precious")]


def test_a_write_that_fails_half_way_leaves_the_old_file_and_no_draft(tmp_path):
    (old := tmp_path / "old").write_text("precious")
    with pytest.raises(Problem, match="No space"), replacing(old) as out:
        out.write(b"half")
        raise OSError(28, "No space left on device")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("old", "precious")]


def test_the_last_entry_of_a_killed_node_is_exported_and_deleted_with_its_game(tmp_path):
    folder, live = shutil.copytree(FIXTURES / "data", tmp_path / "killed"), GAMES["live"]
    twin = shutil.copytree(folder, tmp_path / "twin")
    panoptipong("export", "--data-dir", folder, "--out", tmp_path / "game")
    assert result_of(tmp_path / "game")["entries"] == live["entries"] + 1
    panoptipong("delete", live["game"], "--data-dir", twin)
    with closing(Store(DataFolder(twin).last_store())) as store:
        assert not store.count(game_key(bytes.fromhex(live["game"])))


@pytest.mark.parametrize("running", [False, True])
def test_games_of_every_network_are_listed_and_deleting_one_frees_its_space(
    played, start_node, tmp_path, running
):
    folder = shutil.copytree(played.folder, tmp_path / "node")
    elsewhere, sibling = (write_history(folder, 50, seed=seed) for seed in (1, 0))
    with closing(Store(store_path := DataFolder(folder).last_store())) as store:
        store.set_setting("game", played.game)
    games = {game["game"]: game for game in listed(folder)}
    assert games.keys() == {played.game.hex(), elsewhere.game.hex(), sibling.game.hex()}
    assert [game["entries"] for game in games.values() if game["current"]] == [played.entries]

    delete = "delete", played.game.hex()[:8], elsewhere.game.hex(), "--data-dir", folder
    node = start_node("node")
    bot = node.post("/bots/add", bot="easy")
    assert "or a bot, so nothing was deleted" in panoptipong(*delete, status=1).stderr
    assert {game["game"] for game in listed(folder)} == games.keys()
    node.post("/bots/remove", id=bot["id"])
    if not running:
        node.stop()
    before = store_path.stat().st_size
    assert "Deleted 2 games" in panoptipong(*delete).stdout
    assert before - store_path.stat().st_size > 0.8 * games[played.game.hex()]["bytes"]
    assert "no game" in panoptipong(*delete, status=1).stderr
    if running:
        assert node.call("register") == "L" and node.call("unRegister")
        wait_until(lambda: "Friends now join with" in node.log.read_text())
        assert Invite.parse(node.log.read_text()).game.hex() not in games
        node.stop()

    node = start_node("node")
    assert node.game not in games
    assert {game["game"] for game in listed(folder)} == {node.game, sibling.game.hex()}
    assert node.call("register") == "L"
    assert node.call(f"getState?game={sibling.game.hex()}")["digest"] == sibling.digest
