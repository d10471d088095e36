from crdt.pong.cues import NEVER, Cues
from crdt.pong.reducer import Leg
from node.sim.scenario import Scenario
from tests.node.sim.helpers import fault, run

PAUSED = Scenario(nodes=3, seconds=6, latency=30, faults=(fault("pause", [0], 2.5, 3),))


def broken(scenario):
    return [breach.partition(":")[0] for breach in run(scenario)["broken"]]


def test_the_check_fails_if_a_pause_only_stops_the_signing_of_votes(monkeypatch):
    assert broken(PAUSED) == []
    build = Leg.__init__
    monkeypatch.setattr(Leg, "__init__", lambda leg, rules, mark, cues=None: build(leg, rules, mark))
    assert "paused" in broken(PAUSED)


def test_the_check_fails_if_nodes_ignore_a_pause(monkeypatch):
    monkeypatch.setattr(Cues, "running", lambda cues, turn: (turn, NEVER))
    assert "paused" in broken(PAUSED)


def test_play_goes_on_when_the_host_who_paused_it_never_returns():
    faults = fault("pause", [0], 1, 2), fault("leave", [0], 1.5), fault("crash", [0], 2)
    figures = run(Scenario(nodes=3, seconds=22, faults=faults))
    assert figures["broken"] == []
    assert 14 < figures["stall_s"] < 18
