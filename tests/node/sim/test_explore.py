"""`sim --explore`: the quick fixed set, and what becomes of a failure."""

import json
import tomllib

from node.sim.explore.draw import draw, is_fair
from node.sim.explore.shrink import shrink
from node.sim.faults.registry import FAULTS
from node.sim.scenario_file import scenario_from_settings
from node.sim.simulate import simulate
from node.storage.store import Store
from tests.node.sim.helpers import sim


def test_drawn_scenarios_are_valid_repeat_by_seed_and_cover_every_fault():
    drawn = [draw(seed) for seed in range(1000)]
    scenarios = list(map(scenario_from_settings, drawn))
    assert drawn[:20] == [draw(seed) for seed in range(20)]
    assert {fault.do for scenario in scenarios for fault in scenario.faults} == set(FAULTS)
    assert sum(len(scenario.evenings) > 1 for scenario in scenarios) > 150


def test_shrinking_keeps_only_what_the_failure_needs():
    def failing(settings):
        scenario = scenario_from_settings(settings)
        needed = any(fault.do == "crash" for fault in scenario.faults) and scenario.seconds >= 3
        return settings if needed else None

    drawn = [settings for seed in range(150) if failing(settings := draw(seed))]
    assert any("evenings" in settings for settings in drawn)
    for small in (shrink(settings, failing) for settings in drawn):
        scenario = scenario_from_settings(small)
        assert is_fair(small) and len(scenario.faults) == 1 and scenario.seconds == 3 and not scenario.loss
        assert scenario.nodes <= max(2, len(scenario.evenings) + 1)


def test_a_failure_is_shrunk_and_saved_and_its_file_repeats_it(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(Store, "save", lambda store: None)
    status, out, err = sim(capsys, "--explore", 1, "--seed", 3, "--out", tmp_path / "found", "--json")
    (failure,) = json.loads(out)["failures"]
    assert status == 1 and failure["broken"][0].startswith("kept:") and failure["file"] in err
    small = tomllib.loads((tmp_path / "found" / "explore-3.toml").read_text())
    assert (small["nodes"], small["faults"], small["seconds"]) == (1, [], 1)
    assert "Broken: kept:" in sim(capsys, failure["file"])[2]
    monkeypatch.undo()
    assert sim(capsys, failure["file"])[0] == 0


def test_the_quick_set_holds(capsys, tmp_path):
    status, out, err = sim(capsys, "--explore", 16, "--jobs", 1, "--out", tmp_path, "--json")
    summary = json.loads(out)
    assert (status, err, summary["failures"]) == (0, "", []) and summary["several_evenings"] >= 2


def test_a_match_played_without_hearing_a_cue_keeps_its_replay():
    assert simulate(scenario_from_settings(draw(1481)), 1481).figures["broken"] == []
