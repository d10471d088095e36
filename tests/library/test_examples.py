"""Every example for agents and zomes, run as a reader would, outside the checkout."""

import asyncio
import os
import re
import shutil
import subprocess
import sys

import pytest

import panoptipong
from scripts.nodes import ROOT


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


def write_examples(page, folder):
    files = {re.match(r"# (\w+\.py)\n", block)[1]: block for block in examples(page)}
    for name, block in files.items():
        (folder / name).write_text(block, "utf-8")
    return set(files)


def run(folder, *arguments, path=""):
    options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(path)}, "text": True}
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


PYTEST = "-m", "pytest", "-q", "-p", "no:hypothesispytest"
COMMANDS = {
    "play.py": (["play.py"], "Won|Lost"),
    "slow.py": (["slow.py"], ""),
    "mine.py": (
        ["-m", "ui", "sim", "--scripts", ".", "--duel", "mine", "easy", "--seeds=1..2", "--seconds=5"],
        "mine",
    ),
    "test_chat.py": ([*PYTEST, "test_chat.py"], "1 passed"),
    "episode.py": (["episode.py"], r"10 \d"),
    "crowd.py": (["crowd.py"], ""),
}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_agents_page(tmp_path, name):
    names = write_examples("docs/agents.md", tmp_path)
    assert names == {*COMMANDS, "policy.py"}
    for other in names - {name, "policy.py"}:
        (tmp_path / other).unlink()
    if name in ("episode.py", "crowd.py"):
        pytest.importorskip("gymnasium", reason="the rl extra is not installed")
    arguments, printed = COMMANDS[name]
    assert re.search(printed, run(tmp_path, *arguments))


async def test_the_readmes_agent_has_ten_lines_and_returns_the_ball(tmp_path):
    (source,) = examples("README.md")
    assert len([line for line in source.splitlines() if line]) <= 10
    agent = await asyncio.create_subprocess_exec(
        sys.executable, "-uc", source, cwd=tmp_path, stdout=subprocess.PIPE
    )
    try:
        async with panoptipong.connect((await agent.stdout.readline()).decode().split()[-1]) as node:
            async for event in node.events():
                if event["event"] == "pong/hit" and event["data"]["team"] == node.state["you"]["team"]:
                    break
    finally:
        agent.kill()
        await agent.wait()


def test_a_trained_policy_beats_easy_over_a_real_node(tmp_path):
    pytest.importorskip("gymnasium", reason="the rl extra is not installed")
    printed = run(tmp_path, ROOT / "scripts" / "examples" / "agents" / "train.py", 2)
    assert int(re.search(r"Trained in (\d+) s", printed)[1]) < 120
    assert "Won, 2-" in printed


def test_the_zomes_page_is_enough_to_write_one(tmp_path):
    for package in ("crdt", "zomes", "node", "ui", "panoptipong"):
        shutil.copytree(ROOT / package, tmp_path / package)
    assert write_examples("docs/zomes.md", tmp_path) == {"polls.py", "test_polls.py"}
    (tmp_path / "polls.py").rename(tmp_path / "zomes" / "polls.py")
    registry = tmp_path / "zomes" / "registry.py"
    registry.write_text(registry.read_text().replace("NAMES = (", 'NAMES = ("polls", '))
    assert "1 passed" in run(tmp_path, *PYTEST, "test_polls.py", path=tmp_path)
