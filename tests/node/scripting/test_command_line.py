"""`--scripts` and `--duel`, in real processes."""

import json
import signal
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import pytest

from crdt.pong.rules import LIVE
from node.sim.duel import Duel, DuelMatch, play
from node.sim.ladder import summarise
from scripts.nodes import PANOPTIPONG, ROOT, wait_until


def http(node, path, body=None):
    with build_opener(ProxyHandler({})).open(node.url + path, body and json.dumps(body).encode()) as response:
        return json.load(response)


def run(*arguments):
    return subprocess.run([*PANOPTIPONG, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True)


def test_saving_changes_a_seated_bot_and_a_loop_does_not_stop_the_node(start_node, folder, tmp_path):
    (tmp_path / "still.toml").write_text("v_ball = 0.0001")
    folder.write_bot("mine", "return UP")
    node = start_node("a", "--scripts", str(folder.path), "--rules", str(tmp_path / "still.toml"))
    wait_until(lambda: node.call("register") and node.call("unRegister"))
    bot = http(node, "/bots/add", {"bot": "mine"})
    wait_until(lambda: node.call("getState")["paddleL"] < 20)
    folder.write_bot("mine", "while True: pass")
    (folder.path / "empty.py").touch()
    wait_until(lambda: not http(node, "/bots")["scripts"][0]["running"])
    (folder.path / "empty.py").unlink()
    wait_until(lambda: "mine.py:5: still running" in node.log.read_text())
    folder.write_bot("mine", "return DOWN")
    wait_until(lambda: node.call("getState")["paddleL"] > 80)
    assert http(node, "/bots")["bots"] == [bot]
    assert node.stop() == 0
    assert "Traceback" not in node.log.read_text()


@pytest.mark.parametrize("command", ["node", "sim"])
def test_a_missing_folder_is_one_line(tmp_path, command):
    where = ["--data-dir", tmp_path / "a", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    result = run(command, "--scripts", tmp_path / "missing", *(where if command == "node" else []))
    assert result.returncode == 1
    assert (
        result.stderr == f"There is no folder {tmp_path / 'missing'}; create it, or give --scripts another.\n"
    )


def test_a_duel_credits_the_right_bot_at_either_end(folder, tmp_path):
    folder.write_bot("hider", "return UP if sight.landing() > sight.height / 2 else DOWN")
    (tmp_path / "short.toml").write_text("points = 2")
    options = "--scripts", folder.path, "--rules", tmp_path / "short.toml", "--seeds", "1..4", "--json"
    summary = json.loads(run("sim", "--duel", "hider", "strong", *options).stdout)
    assert [(bot["name"], bot["win_rate"]) for bot in summary["bots"]] == [("hider", 0), ("strong", 1)]
    assert [match["points"] for match in summary["runs"]] == [[0, 2]] * 4


def test_a_simulation_seats_the_folders_bots_and_fails_with_them(folder):
    folder.write_bot("mine", "return 1 / 0")
    result = run("sim", "--scripts", folder.path, "--nodes", 2, "--seconds", 5)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("Script mine was switched off.")


IMPATIENT = "from node.sim import stalls; from ui import cli; stalls.TELL_AFTER_S = 0.5; exit(cli.main())"
LOOP = "while True: __import__('time').sleep(0.01)"


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
@pytest.mark.parametrize(
    "body",
    [f"@script.bot\ndef play(sight):\n {LOOP}", f"@script.fault('own')\nasync def own(fault):\n {LOOP}"],
)
def test_the_simulator_says_where_a_script_is_stuck_and_one_ctrl_c_stops_it(folder, tmp_path, body):
    folder.write("mine", body)
    scenario = tmp_path / "scenario.toml"
    scenario.write_text("faults = [{do = 'own', nodes = 1}]" if "fault" in body else "seconds = 5")
    words = [sys.executable, "-c", IMPATIENT, "sim", scenario, "--scripts", folder.path, "--nodes", "2"]
    with subprocess.Popen(words, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "mine.py:5: still running after 0.5 s" in process.stderr.readline()
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=30)[1], process.returncode) == ("", 1)
        finally:
            process.kill()


def test_a_stuck_worker_ends_with_a_simulator_that_is_killed(folder):
    folder.write_bot("mine", "print('thinking'); __import__('time').sleep(60)")
    words = [*PANOPTIPONG, "sim", "--scripts", folder.path, "--nodes", "2", "--seeds", "1..2", "--jobs", "2"]
    with subprocess.Popen(words, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        process.stderr.readline()
        process.kill()
        process.communicate(timeout=30)  # The pipe closes once no worker is left.


@pytest.mark.parametrize("names", [("strong", "human"), ("human", "easy")])
def test_the_built_in_bots_are_in_order_of_strength(names):
    assert play(Duel(names, LIVE, None, 20, 0, 1200), seed=1).winner == 0


def test_a_match_repeats_by_seed_and_can_be_drawn():
    duel = Duel(("human", "human"), LIVE, None, 20, 0.05, 30)
    match = play(duel, 3)
    assert match == play(duel, 3)
    assert match.winner is None
    summary = summarise(duel.names, [match, *[DuelMatch(0, (10, 0), 0, 1)] * 9])
    assert (summary["draws"], summary["bots"][0]["interval"]) == (1, (0.596, 0.982))
