"""Stewards from a terminal and on the page, with real nodes."""

import json
import shutil
import subprocess

from crdt.entry import Anchor, parse, sign
from node.invite import Invite
from node.storage.folder import DataFolder
from scripts.nodes import PANOPTIPONG, ROOT, wait_until
from tests.node.archive.helpers import Contents, panoptipong
from tests.node.archive.test_fixtures import FIXTURES
from tests.ui.browser import Browser, shows, sit_down
from tests.ui.harness import until

MARKUP = "<img src=x onerror=alert(1)>"


def members(node, *words, status=0):
    done = panoptipong("members", *words, "--data-dir", node.folder, status=status)
    return done.stderr if status else done.stdout


def test_a_network_of_the_first_release_gains_a_steward_who_acts_from_a_terminal(start_node, tmp_path):
    shutil.copytree(FIXTURES / "data", tmp_path / "ann")
    ann = start_node("ann")
    first = Invite.parse(ann.invite)
    old = str(Invite(first.secret, first.game, first.addresses))  # It names no founder, as format 1 did not.
    server, troll = start_node("server", old), start_node("troll", old)
    troll.call("voting/register", name="Ann")
    wait_until(
        lambda: {server.agent, troll.agent} <= {m["agentHash"] for m in ann.call("network/getMembers")}
    )
    rows = {line[:12]: line for line in members(ann).splitlines()}
    assert "founder" in rows[ann.agent[:12]] and rows[troll.agent[:12]].endswith("1  Ann")

    assert "Only a steward" in members(server, "remove", troll.agent, status=1)
    assert "No member's key" in members(ann, "remove", "Ann", status=1)
    assert "takes one key" in members(ann, "steward", status=1)
    members(ann, "steward", server.agent[:8])
    new = json.loads(members(server, "remove", troll.agent[:8], "--json"))["invite"]
    wait_until(lambda: "has removed this node" in troll.log.read_text())
    wait_until(lambda: "has withdrawn the invite" in ann.log.read_text())
    doctor = [*PANOPTIPONG, "doctor", old, "--no-upnp", "--listen", "127.0.0.1:0"]
    assert "withdrawn" in subprocess.run(doctor, cwd=ROOT, capture_output=True, text=True).stdout

    server.stop()
    assert "No node is running" in members(server, status=1)
    server = start_node("server", old)
    assert Invite.parse(server.invite).password == Invite.parse(new).password
    wait_until(lambda: [p["agentHash"] for p in server.call("voting/getPlayers")] == [ann.agent])


def test_delete_takes_several_games_or_all_the_empty_ones(start_node):
    node = start_node("node")
    games = [node.call("lobby/createGame") for _ in range(5)]
    node.post(f"/fn/chat/say?game={games[4]}", text="Played here")
    node.stop()
    folder = "--data-dir", node.folder

    def left():
        return {game["game"] for game in json.loads(panoptipong("games", "--json", *folder).stdout)}

    assert "no game 'nope'" in panoptipong("delete", games[0], "nope", *folder, status=1).stderr
    assert "Deleted 2 games" in panoptipong("delete", games[0], games[1][:8], games[0], *folder).stdout
    assert "Deleted 2 games" in panoptipong("delete", "--empty", *folder).stdout
    assert left() == {node.game, games[4]}


def test_verify_counts_entries_of_unknown_types_and_still_checks_their_signatures(tmp_path):
    contents, key = Contents(FIXTURES / "live.pong"), DataFolder(FIXTURES / "data").identity()
    polls = Anchor(parse(contents.founding).id, "polls")
    contents.records += [parse(sign(key, polls, contents.moment - n, "poll", [n])) for n in range(32)]
    assert "32 entries of types" in panoptipong("verify", contents.save(tmp_path / "good.pong")).stdout
    contents.records.append(parse(bytes(64) + sign(key, polls, contents.moment, "poll", "forged")[64:]))
    assert "bad signature" in panoptipong("verify", contents.save(tmp_path / "bad.pong"), status=1).stderr


async def test_the_founder_tells_a_troll_from_a_friend_and_removes_it_on_the_page(venue):
    host = await venue.host()
    friend, troll = [await venue.host(invite=host.invite) for _ in range(2)]
    keys = [node.node.agent.hex() for node in (friend, troll)]
    browser = await Browser.start(venue)
    page = await sit_down(await browser.page(), host.url, "Ada")
    for node, name, line in ((friend, MARKUP, "Hello"), (troll, f"{MARKUP.upper()}\u200b", "Rude")):
        await node.post("/fn/voting/register", name=name)
        await node.post("/fn/chat/say", text=line)
        await shows(page, "#chat-log", line)
    await shows(page, "#chat-log .key", keys[1][:4])
    await page.wait_for_function("() => document.querySelectorAll('.roster .key').length === 2")

    await page.click("#open-members")
    await shows(page, "#member-list", MARKUP)
    await page.check(f"[value='{keys[1]}']")
    await page.click("#remove-members")
    await shows(page, "#members-question", keys[1][:12])
    await page.dblclick("#members-yes")
    await shows(page, "#members-about", "2 members")
    assert await page.input_value("#members-invite") == host.invite
    assert len(host.node.stewardship.authority.changes) == 1
    await until(lambda: "has removed this node" in troll.api.current.status()["notice"])
    await page.wait_for_function("() => !document.querySelector('#chat-log').textContent.includes('Rude')")
    await shows(page, "#chat-log", "Hello")
    await page.wait_for_function("() => !document.querySelector('.roster .key')")
    await until(lambda: friend.node.stewardship.is_removed(troll.node.agent))
