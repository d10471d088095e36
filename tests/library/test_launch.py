"""Nodes in child processes, from projects that are not this one."""

import argparse
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import psutil
import pytest

import panoptipong
from node.invite import Invite
from panoptipong import NodeError
from panoptipong.launching import Options
from scripts.nodes import wait_until
from ui.child import _default_listen
from ui.commands import serve


@pytest.fixture
def project(tmp_path):
    """Runs Python in a project whose own modules have the names of the node's packages."""
    for name in ("ui", "node", "zomes"):
        (tmp_path / f"{name}.py").write_text("OURS = True")
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}, "text": True}

    def start(name, source, *command):
        (tmp_path / name).write_text(textwrap.dedent(source))
        return subprocess.Popen([sys.executable, *command, name], stdout=subprocess.PIPE, **options)

    return start


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


async def test_options_are_keywords_and_a_data_folder_is_kept(tmp_path):
    rules = {"points": 3, "team_names": ["Ünten", "Oben"]}
    async with panoptipong.launch(data_dir=tmp_path, rules=rules, crowd="127.0.0.1:0", no_upnp=True) as first:
        child = psutil.Process(first.pid)
        assert {c.laddr.ip for c in child.net_connections("inet")} == {"127.0.0.1"}
        assert first.state["game"]["points"] == 3
        assert "room=" in first.crowd_url
    assert has_ended(child)
    async with panoptipong.launch(data_dir=tmp_path) as again:
        assert (again.agent, again.game) == (first.agent, first.game)
        psutil.Process(again.pid).kill()
        with pytest.raises(NodeError, match="ended with status"):
            await anext(again.events())


async def test_a_listener_beyond_loopback_is_used_with_its_token(tmp_path):
    async with panoptipong.launch(data_dir=tmp_path, http="0.0.0.0:0") as node:
        assert await node.join() == "L"
        token = (tmp_path / "owner-token").read_text().strip()
        async with panoptipong.connect(f"{node.url}/?token={token}") as again:
            await again.hold(panoptipong.UP)
        with pytest.raises(panoptipong.Refused, match="Forbidden"):
            async with panoptipong.connect(node.url):
                pass


def test_every_option_of_node_is_a_typed_keyword():
    serve.configure(parser := argparse.ArgumentParser())
    options = {name.replace("-", "_") for name in re.findall(r"\[--([\w-]+)", parser.format_usage())}
    assert options == {*Options.__annotations__, "json", "no_browser"}


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"invite": "-nonsense"}, NodeError, "That is not an invite"),
        ({"colour": "red"}, NodeError, "unrecognized arguments: --colour=red"),
        ({"rules": {"pionts": 3}}, ValueError, "perhaps you meant points"),
    ],
)
async def test_a_bad_argument_gets_one_line(options, error, words):
    with pytest.raises(error, match=words) as raised:
        async with panoptipong.launch(**options):
            pass
    assert "\n" not in str(raised.value)


async def test_an_invite_from_elsewhere_needs_more_than_loopback():
    async with panoptipong.launch() as node:
        invite = Invite.parse(node.invite)
    afar = type(invite)(**vars(invite) | {"addresses": (("192.0.2.7", 47470),)})
    assert _default_listen(["--", str(invite)]) == _default_listen([]) == "127.0.0.1:0"
    assert _default_listen(["--", str(afar)]) == _default_listen(["--lan"]) != "127.0.0.1:0"


def test_a_node_ends_with_a_parent_that_is_killed_and_leaves_no_folder(project):
    source = """
        import asyncio, node, ui, panoptipong

        async def main():
            async with panoptipong.launch() as launched:
                print(launched.pid, await launched.join(), ui.OURS, node.OURS, flush=True)
                await asyncio.Event().wait()

        asyncio.run(main())
    """
    with project("main.py", source) as parent:
        try:
            pid, *rest = parent.stdout.readline().split()
            child = psutil.Process(int(pid))
            (folder,) = (Path(word.partition("=")[2]) for word in child.cmdline() if "--data-dir" in word)
            assert rest == ["L", "True", "True"] and folder.exists()
        finally:
            parent.kill()
    wait_until(lambda: has_ended(child))
    assert not folder.parent.exists()


def test_the_fixture_works_in_a_users_project(project):
    source = """
        import asyncio, psutil

        async def test_three(pong_network):
            nodes = await pong_network(3, rules="classic")
            assert [node.state["status"]["link"] for node in nodes] == ["live"] * 3
            await nodes[0].join("Ada")
            await nodes[2].until(lambda state: state["teams"]["L"]["players"] == 1)

        def test_with_a_loop_that_stays_open(pong_network):
            assert len(asyncio.new_event_loop().run_until_complete(pong_network(1))) == 1

        def test_they_are_stopped():
            assert not psutil.Process().children()
    """
    with project("test_mine.py", source, "-m", "pytest", "-q", "-p", "no:hypothesispytest") as tests:
        assert "3 passed" in tests.communicate()[0]
