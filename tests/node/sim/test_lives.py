"""The checks of a game's whole life must each fail when the code that they guard is broken."""

import asyncio

import pytest

from crdt.consensus.forks import Forks
from node import clock
from node.archive.match_frames import MatchFrames
from node.dht.replication import Replication
from node.results.book import ResultBook
from node.runner import game_state
from node.runner.moment import Moment
from node.runner.result_signer import ResultSigner
from node.sim.cluster import Cluster
from node.sim.scenario import Evening, Scenario
from node.sim.scenario_file import read_scenario
from node.sync.lasting import LastingEntries
from tests.conftest import virtually
from tests.node.sim.helpers import add_bots, broke, fault, gather, nothing, run
from zomes.api.keys import game_key

pytestmark = pytest.mark.usefixtures("little_patience")


def test_waiting_for_nodes_that_have_gone_breaks_settles(monkeypatch):
    monkeypatch.setattr(game_state, "Forks", lambda marks, _, *rest: Forks(marks, 10**9, *rest))
    assert broke(run("scattered"), "played on for")


def test_a_game_that_stands_still_after_the_healing_breaks_settles(monkeypatch):
    monkeypatch.setattr(Forks, "settle", lambda forks, root: root)
    assert broke(
        run(Scenario(nodes=2, seconds=1, faults=(fault("mute", [1], 0.5),))), "no new play was settled"
    )


@pytest.mark.parametrize(
    ("owner", "method", "broken", "words"),
    [
        (ResultSigner, "_sign", nothing, "no longer has"),
        (ResultBook, "matches", lambda book: list(book._matches.values())[-2:], "no longer has"),
        (LastingEntries, "_pull", nothing, "never got"),
    ],
)
def test_a_result_that_is_not_signed_kept_or_passed_on_breaks_finished(
    monkeypatch, owner, method, broken, words
):
    monkeypatch.setattr(owner, method, broken)
    monkeypatch.setattr(Replication, "_on_offer", lambda *args: True)  # The DHT would pass results on too.
    assert broke(run("evenings"), words)


def test_forgetting_a_match_s_earlier_players_breaks_settled(monkeypatch):
    evenings = Evening((0, 1, 2), 2), Evening((0, 1), 7), Evening((2,), 7)
    scenario = Scenario(nodes=3, seconds=16, evenings=evenings)
    assert run(scenario)["broken"] == []
    monkeypatch.setattr(Forks, "_with_earlier_players", lambda forks, root, at: at)
    assert broke(run(scenario), "settled:")


def test_a_node_that_has_just_crashed_still_counts_against_two_of_four():
    """Two attest a return while a third is unheard and the fourth crashes. That is no majority."""
    faults = fault("mute", [2], 2, 4.9), fault("crash", [3], 4, 3.2)
    for seed in (1, 2, 3):
        assert run(Scenario(nodes=4, seconds=9, latency=60, faults=faults), seed)["broken"] == []


def test_reading_the_whole_past_at_a_start_breaks_flat_cost(monkeypatch):
    scenario = Scenario(nodes=5, seconds=30, faults=(fault("visitors", [0])._replace(how_many=10),))
    monkeypatch.setattr(Moment, "heads", lambda moment: moment.query(game_key(moment._game)))
    assert broke(run(scenario), "a start costs")


def test_handing_on_the_first_clock_breaks_clock(monkeypatch):
    monkeypatch.setattr(clock, "WRONG_MS", 10**12)
    assert broke(run("slow-clock", seconds=12, nodes=3, faults=(fault("skew", [0], by=-172_800),)), "clock:")


def test_three_cheaters_of_five_are_not_called_a_minority():
    figures = run(
        "false-point", seconds=4, faults=(fault("false-point", [2, 3, 4], 0.5),), at_most={}, at_least={}
    )
    assert (
        figures["broken"] == []
        and "no-claim: cheaters and nodes with faults were 3 of 5" in figures["waived"]
    )
    assert run("false-point", seconds=4)["waived"] == []


def test_a_replay_without_its_play_breaks_finished(monkeypatch):
    monkeypatch.setattr(MatchFrames, "whole", False)
    assert broke(run("evenings"), "cannot replay")


@virtually
async def test_a_result_that_was_listed_a_moment_ago_survives_a_crash():
    cluster = Cluster(latency_ms=10)
    (host,) = await gather(cluster, 1, read_scenario("evenings").rules)
    add_bots([host])
    await asyncio.sleep(20)
    host.quit()
    cluster.skipped_ms += 3_600_000
    host.start()
    newcomer, game = cluster.join(host), host.runner.id
    while len(listed := await newcomer.node.host.finished_matches(game)) < 2:
        await asyncio.sleep(0.005)
    newcomer.crash()
    host.crash()
    assert await newcomer.start().node.host.finished_matches(game) == listed
