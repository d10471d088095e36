"""The quick, fixed part of the sweep. `python -m scripts.sweep` runs the rest."""

import pytest

from crdt.pong.rules import rules_from_settings
from node.sim.scenario import Scenario
from node.sim.scenario_file import read_scenario, shipped
from tests.node.sim.helpers import SMALL_DHT, fault, run

SMALL = [name for name in shipped() if read_scenario(name).nodes <= 10 and name != "visitors"]


def assert_held(figures):
    assert figures["broken"] == []
    assert figures["converged"] and figures["entries"] > 20
    assert figures["lost"] == figures["points_undone"] == figures["returns_undone"] == 0


@pytest.mark.parametrize("name", SMALL)
def test_a_small_scenario_holds(name):
    assert_held(run(name))


def test_the_sweep_gives_the_small_scenarios_a_thousand_seeds_and_the_others_three():
    seeds = {name: read_scenario(name).sweep for name in shipped()}
    assert sum(seeds.pop(name) for name in SMALL) >= 1000
    assert set(seeds.values()) == {3}


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        ("false-point", 2),  # A claim won in the pause after a match.
        ("partition", 2),  # One node of the smaller side was not told.
    ],
)
def test_a_seed_that_once_failed(name, seed):
    assert_held(run(name, seed))


def test_a_clock_set_back_while_cut_off_undoes_nothing():
    faults = fault("partition", [0], 4, 5), fault("skew", [0], 6, by=-9000)
    assert_held(run(Scenario(nodes=3, seconds=10, faults=faults)))


def test_a_clock_set_forward_while_cut_off_is_corrected_and_the_node_votes_again():
    faults = fault("partition", [2], 2, 6), fault("skew", [2], 3, by=7200)
    figures = run(Scenario(nodes=3, seconds=10, faults=faults))
    assert_held(figures)
    assert figures["rollback_s"] < 3


def test_joining_on_a_very_bad_link_does_not_chase_its_own_retries():
    assert run("lossy", seconds=1)["join_s"] < 15


def test_a_rush_is_balanced():
    assert_held(run("rush", nodes=16, at_least={"seats": 16}))


def test_a_newcomer_reads_the_game_from_half_a_dht():
    figures = run(SMALL_DHT)
    assert_held(figures)
    assert figures["unread"] == 0 and figures["stall_s"] < 1 and 1 <= figures["lookup_hops"] <= 6


def test_a_host_sends_no_more_for_more_guests():
    few, many = (run(Scenario(nodes=2, guests=guests, seconds=2)) for guests in (100, 2000))
    assert_held(many)
    assert many["seats"] == 4000 and many["bytes_out_per_s"] < 1.5 * few["bytes_out_per_s"]


def test_a_long_partition_heals_after_the_links_were_given_up():
    slow = rules_from_settings({"base": "classic", "turn_ms": 2000, "v_ball": 30})
    faults = (fault("partition", [2], 5, 400),)
    figures = run(Scenario(nodes=3, seconds=410, rules=slow, faults=faults))
    assert_held(figures)
    assert figures["heal_s"] < 35
