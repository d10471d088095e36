"""The scripts that run real processes."""

from node.invite import Invite
from scripts import kill_test, swarm


def test_kill_9_loses_no_acknowledged_vote(tmp_path):
    acknowledged, lost = kill_test.run(tmp_path, rounds=3)
    assert len(acknowledged) >= 3 and not lost


def test_the_kill_test_notices_a_missing_vote(start_node):
    node = start_node("node")
    node.call("register")
    first, absent, last = node.call("vote", move=0), "00" * 20, node.call("vote", move=0)
    assert kill_test.missing(node, [first, absent, last]) == {absent}


def test_a_swarm_seats_its_bots_and_prints_a_page(capsys, monkeypatch):
    monkeypatch.setattr(swarm.signal, "signal", lambda *_: None)
    assert swarm.main(["3", "--bots", "2", "--seconds", "0.5"]) == 0
    printed = capsys.readouterr().out
    assert "Watch:  http://127.0.0.1:" in printed and "6 players" in printed
    assert Invite.parse(printed.partition("Invite:")[2].split()[0]).addresses[0][0] == "127.0.0.1"
