"""The product as its users run it: real processes over real UDP."""

import json
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen

import pytest

from scripts.nodes import PANOPTIPONG, ROOT, wait_until

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")


def agreed_state(*nodes):
    def agreement():
        states = [node.call("getState") for node in nodes]
        return len({(state["digest"], state["voteCount"]) for state in states}) == 1 and states[0]

    return wait_until(agreement)


def rules_file(tmp_path, text):
    path = tmp_path / "rules.toml"
    path.write_text(text)
    return str(path)


@pytest.mark.parametrize("base", ["live", "classic"])
def test_friends_finish_the_match_without_its_founder_who_comes_back_to_it(start_node, tmp_path, base):
    rules = rules_file(tmp_path, f'base = "{base}"\nturn_ms = 20\nv_ball = 12\npaddle_height = 1\npoints = 2')
    founder = start_node("founder", "--rules", rules, command="play")
    assert founder.call("register", name="Founder") == "L"
    wait_until(lambda: [player["kind"] for player in founder.call("getPlayers")] == ["owner", "filler"])
    friend = start_node("friend", f' "{founder.invite}"\n', command="play")
    assert friend.call("register") == "R"
    founder.call("vote", move=1)
    third = start_node("third", friend.invite)
    assert third.call("register") == "L"
    assert founder.stop() == 0

    def match_is_over():
        third.call("vote", move=0)
        return third.call("getState")["match"] > 0

    wait_until(match_is_over, 60)
    friend.call("unRegister")
    back = start_node("founder", "--rules", rules)
    assert (back.agent, back.game) == (founder.agent, founder.game)
    assert agreed_state(back, friend, third)["match"] == 1
    assert back.call("getRegistration")["name"] == "Founder"


def test_concurrent_voters_lose_nothing_and_an_anchor_grows_far_past_one_datagram(start_node, tmp_path):
    founder = start_node(
        "0", "--rules", rules_file(tmp_path, 'base = "classic"\nturn_ms = 1\nv_ball = 0.001')
    )
    nodes = [founder, *(start_node(str(n), founder.invite) for n in (1, 2))]
    teams = [node.call("register") for node in nodes]
    with ThreadPoolExecutor() as pool:
        cast = list(pool.map(lambda node: {node.call("vote", move=n % 3 - 1) for n in range(200)}, nodes))
    state = agreed_state(*nodes)
    assert state["voteCount"] == 600
    reader = start_node("reader", founder.invite)
    for team in "LR":
        links = reader.call("anchors/getLinks", anchorType="votes", anchorText=f"{team}:{state['rally']}")
        expected = [votes for votes, side in zip(cast, teams, strict=True) if side == team]
        assert {link["hash"] for link in links} == set().union(*expected)
    assert agreed_state(reader, founder)["digest"] == state["digest"]


def test_other_rules_found_a_new_game_and_the_same_rules_do_not(start_node):
    games = []
    for arguments in ([], ["--rules", "live"], ["--rules", "classic"], []):
        with start_node("node", *arguments) as node:
            games.append(node.game)
    assert games[0] == games[1] != games[2] == games[3]


def test_a_joiner_whose_peers_are_silent_says_so_and_joins_once_they_answer(start_node):
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        listen = f"127.0.0.1:{probe.getsockname()[1]}"
    with start_node("founder", "--listen", listen) as founder:
        founder.call("register")
    joiner = start_node("joiner", founder.invite)
    wait_until(lambda: f"No answer from {listen}; still trying" in joiner.log.read_text())
    start_node("founder", "--listen", listen)
    assert joiner.call("register") == "R"


def complaint(tmp_path, *arguments):
    loopback = "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data-dir", str(tmp_path / "node")
    ended = subprocess.run(
        [*PANOPTIPONG, "node", *loopback, *arguments], cwd=ROOT, capture_output=True, text=True, timeout=60
    )
    (line,) = ended.stderr.splitlines()
    return ended.returncode, line


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["pong1abcdefghijk"], 1, "cut short or mistyped"),
        (["--rules", "modern"], 1, "use live, classic or"),
        (["--listen", "nowhere"], 2, "is not HOST:PORT"),
        (["--http", "127.0.0.1:70000"], 2, "is not HOST:PORT"),
        (["--data-dir", str(ROOT / "README.md")], 1, "Cannot use the data folder"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, arguments, status, cause):
    code, line = complaint(tmp_path, *arguments)
    assert code == status and cause in line


def test_a_port_or_folder_in_use_gets_the_next_step(start_node, tmp_path):
    other = start_node("other")
    assert "the port is in use" in complaint(tmp_path, "--http", other.url.removeprefix("http://"))[1]
    code, line = complaint(tmp_path, "--data-dir", str(other.folder), other.invite)
    assert code == 1 and f"panoptipong node {other.invite} --data-dir" in line


@posix_only
def test_a_hang_up_ends_the_node_cleanly(start_node):
    node = start_node("node")
    node.process.send_signal(signal.SIGHUP)
    assert node.process.wait(10) == 0
    assert not list(node.folder.glob("networks/*-wal"))


@posix_only
def test_a_stopped_terminal_does_not_freeze_the_node(start_node, tmp_path):
    import pty
    import termios

    (scripts := tmp_path / "scripts").mkdir()
    terminal, line = pty.openpty()
    (tmp_path / "node.log").symlink_to(os.ttyname(line))
    node = start_node("node", "--scripts", str(scripts))
    termios.tcflow(line, termios.TCOOFF)
    (scripts / "broken.py").write_text("from node.scripting import Script\nprint('loading')\n1 / 0")
    wait_until(lambda: "ZeroDivisionError" in urlopen(f"{node.url}/bots", timeout=10).read().decode())
    assert node.call("register") == "L"
    termios.tcflow(line, termios.TCOON)
    assert os.read(terminal, 7) == b"loading"
    node.stop()
    for end in (terminal, line):
        os.close(end)


def test_export_writes_the_game_last_played_and_names_it(start_node, tmp_path):
    node = start_node("node")
    game = node.call("lobby/createGame", name="Second")
    node.call(f"register?game={game}")
    assert json.load(urlopen(f"{node.url}/inspector.json"))["game"] == game
    command = [*PANOPTIPONG, "export", "--data-dir", node.folder, "--out", tmp_path / "game.pong"]
    assert f'Wrote game {game[:12]} "Second" to' in subprocess.check_output(command, cwd=ROOT, text=True)
