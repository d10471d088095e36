"""Evenings, and the faults of whole lives, do what they say. So do scripts' own."""

from pathlib import Path

import pytest

from node.errors import Problem
from node.sim.cluster import EPOCH_MS
from node.sim.loop import run_virtually
from node.sim.scenario_file import scenario_from_settings
from node.sim.simulate import Simulation, simulate
from tests.node.sim.helpers import sim

DAY_MS = 86_400_000


def watched(look, **settings):
    """What `look(run)` gives in each whole second of play, and the run's figures."""
    seen = {}

    async def main():
        run = Simulation(scenario_from_settings(settings), 1, False)
        return await run.play(lambda seconds: seen.update({int(seconds - 0.1): look(run)}), False)

    return seen, run_virtually(main()).figures


def company(run):
    numbers = {machine.node.agent: machine.number for machine in run.players}
    return [sorted(numbers[link.agent] for link in m.runner.peers.alive()) for m in run.players]


def test_evenings_have_their_own_people_and_dates_and_then_everybody_comes():
    evenings = [{"nodes": [1, 2], "seconds": 2}, {"nodes": 2, "seconds": 2, "gap_hours": 2400}]
    seen, figures = watched(
        lambda run: ([m.number for m in run.players], (run.players[0].world.wall_ms() - EPOCH_MS) // DAY_MS),
        nodes=3,
        seconds=6,
        evenings=evenings,
    )
    assert [seen[0], seen[2], seen[4]] == [([1, 2], 0), ([2], 100), ([0, 1, 2], 100)]
    assert figures["converged"]


def test_a_split_parts_its_groups_and_the_rest_and_a_move_is_no_escape():
    faults = [{"do": "split", "nodes": [[0, 1], 2], "at": 0}, {"do": "move", "nodes": 2, "at": 1}]
    seen, _ = watched(company, nodes=5, seconds=8, faults=faults)
    assert seen[6] == [[1], [0], [], [4], [3]]


def test_those_who_leave_stop_voting_and_come_back():
    faults = [{"do": "leave", "nodes": 1, "at": 1, "for": 3}]
    seen, _ = watched(lambda run: run.measured.voted.get(run.players[1]), nodes=2, seconds=7, faults=faults)
    assert seen[1] == seen[2] <= 1 and seen[5] > 4


def test_a_stalled_node_reads_nothing_and_then_all_that_waited():
    faults = [{"do": "stall", "nodes": 1, "at": 1, "for": 2.5}]
    seen, _ = watched(
        lambda run: (
            run.players[0].node.wire.traffic["bytes out"],
            run.players[1].node.wire.traffic["bytes in"],
        ),
        nodes=2,
        seconds=5,
        latency=0,
        faults=faults,
    )
    assert seen[1][1] == seen[2][1] < seen[2][0] and seen[4][1] == pytest.approx(seen[4][0], abs=500)


def test_visitors_each_vote_once_under_a_new_key_and_go():
    faults = [{"do": "visitors", "nodes": 0, "count": 5, "for": 2}]
    seen, _ = watched(
        lambda run: (len({m.node.agent for m in run.measured.voted}), len(run.players)),
        nodes=1,
        seconds=5,
        faults=faults,
    )
    assert seen[3] == (6, 1)


def test_a_bad_link_slows_and_thins_only_what_its_nodes_send_and_receive():
    faults = [{"do": "bad-link", "nodes": 2, "loss": 0.2, "latency": 150}]
    seen, _ = watched(
        lambda run: [
            (link.round_trip, link.loss)
            for link in sorted(run.players[0].runner.peers.parts, key=lambda link: link.route)
        ],
        nodes=3,
        seconds=10,
        faults=faults,
    )
    good, bad = seen[8]
    assert good == (pytest.approx(0.04, abs=0.01), 0)
    assert bad == (pytest.approx(0.3, abs=0.03), pytest.approx(0.2, abs=0.12))


def own_fault(folder, body, **settings):
    header = (
        'from node.scripting import Script\nscript = Script()\n@script.fault("own")\nasync def own(fault):\n'
    )
    (folder.path / "own.py").write_text(header + "".join(f"    {line}\n" for line in body.splitlines()))
    faults = [{"do": "own", "nodes": 1, "at": 1, "for": 2}]
    scenario = scenario_from_settings({"nodes": 2, "seconds": 5, "faults": faults, **settings}, folder.path)
    return simulate(scenario, 1)


def test_the_manual_s_fault_strikes_and_the_promises_hold(capsys, folder, tmp_path):
    manual = (Path(__file__).parents[3] / "docs" / "scenarios.md").read_text("utf-8")
    (folder.path / "flap.py").write_text(manual.split("```python")[1].split("```")[0])
    (scenario := tmp_path / "flap.toml").write_text(
        'nodes = 3\nseconds = 9\nfaults = [{do = "flap", nodes = 2}]'
    )
    assert sim(capsys, scenario, "--scripts", folder.path, "--report", tmp_path / "report.html")[0] == 0
    assert "<td>partition</td><td>2</td>" in (tmp_path / "report.html").read_text()
    assert "'flap' is no fault" in sim(capsys, scenario)[2]


def test_what_a_script_s_fault_began_is_undone_when_it_is_cancelled(folder):
    body = (
        'with fault.during("crash", fault.nodes):\n    assert fault.running == (0,) and not fault.state(1)\n'
    )
    result = own_fault(folder, body + "    await fault.wait(99)")
    assert result.figures["broken"] == [] and result.figures["seats"] == 2
    assert ("crash", (1,), pytest.approx(1), pytest.approx(3)) in result.series.faults


def test_a_script_s_fault_can_drop_datagrams(folder):
    result = own_fault(
        folder, "with fault.dropping(lambda a, b: a in fault.nodes):\n    await fault.wait(99)"
    )
    assert result.figures["broken"] == [] and result.figures["vote_delay_p99_ms"] > 1000


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("1 / 0", r"own\.py:5: ZeroDivisionError"),
        ('with fault.during("crsh", 1): pass', "did you mean crash"),
        ("fault.state(7)", "the nodes are 0 to 1"),
        ("with fault.dropping(lambda a, b: a / 0): await fault.wait(9)", r"own\.py:5: ZeroDivisionError"),
    ],
)
def test_a_mistake_in_a_script_s_fault_is_one_line(folder, body, words):
    with pytest.raises(Problem, match=words):
        own_fault(folder, body)
