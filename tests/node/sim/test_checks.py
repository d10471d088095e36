"""Each check must fail when the code that it guards is broken."""

import pytest

from crdt.consensus.forks import Forks
from crdt.pong.reducer import Leg
from crdt.pong.tallies import Ballots
from node.dht.replication import Replication
from node.net.seal import Sealer
from node.runner.balancing import Balancer
from node.runner.events import PlayEvents
from node.runner.runner import Runner
from node.sim import shared_checks
from node.sim.checks import referee
from node.sim.scenario import Scenario
from node.storage import replica
from node.storage.store import Store
from node.sync.game_peers import GamePeers
from tests.node.sim.helpers import broke, fault, nothing, run

pytestmark = pytest.mark.usefixtures("little_patience")


@pytest.fixture
def newest_attestation_wins(monkeypatch):
    def settle(forks, root):
        newest = max(forks.stances.values(), key=lambda standing: standing.time, default=None)
        return newest.mark if newest else root

    monkeypatch.setattr(Forks, "settle", settle)
    monkeypatch.setattr(Forks, "follow", lambda forks, start: start)


def test_ignoring_late_votes_breaks_same_state(monkeypatch):
    rewind = Leg.rewind
    monkeypatch.setattr(
        Leg, "rewind", lambda leg, turn: rewind(leg, max([turn, *(t + 1 for t in leg.turns)]))
    )
    assert broke(run("withhold"), "differs from a fresh replay")


def test_nodes_that_do_not_repair_lose_entries(monkeypatch):
    monkeypatch.setattr(GamePeers, "on_summary", nothing)
    figures = run(Scenario(nodes=3, seconds=4, loss=0.1, faults=(fault("deafen", [2], 1, 2),)))
    assert figures["lost"] > 0 and broke(figures, "kept:")


def test_nodes_that_never_meet_again_do_not_converge():
    scenario = Scenario(nodes=2, seconds=2, faults=(fault("move", [0, 1], 1),))
    figures = run(scenario)
    assert not figures["converged"] and figures["digest"] is None and broke(figures, "same-state:")


def test_acknowledging_before_committing_breaks_kept(monkeypatch):
    monkeypatch.setattr(Store, "save", nothing)
    figures = run(Scenario(nodes=2, seconds=2, faults=(fault("crash", [1], 1),)))
    assert broke(figures, "before it was safely stored") and figures["lost"] > 0


def test_believing_counts_breaks_one_share(monkeypatch):
    in_force = Ballots.in_force
    monkeypatch.setattr(Ballots, "in_force", lambda *args: (in_force(*args)[0], [0, 0]))
    assert broke(run("false-count"), "moved more than their seats could")


def test_not_checking_signatures_breaks_one_share(monkeypatch):
    monkeypatch.setattr(shared_checks, "check_signature", nothing)
    assert broke(run("forgery", seconds=2), "forged signature")


def test_following_the_newest_attestation_undoes_settled_points(newest_attestation_wins):
    runs = (run("partition", seed) for seed in range(2, 12))  # Either side may be the last to attest.
    assert any(broke(figures, "settled:") and figures["points_undone"] for figures in runs)


def test_following_the_newest_attestation_lets_a_claim_score(newest_attestation_wins):
    assert broke(run("false-point", seconds=2), "no-claim:")


def test_not_counting_those_who_wait_for_a_serve_lets_a_claim_score(monkeypatch):
    stand = Forks.stand
    monkeypatch.setattr(
        Forks, "stand", lambda forks, by, standing: stand(forks, by, standing._replace(resumes_ms=0))
    )
    assert broke(run("false-point"), "no-claim:")


def test_needing_the_founder_breaks_plays_on(monkeypatch):
    sign = Runner._cast
    monkeypatch.setattr(Runner, "_cast", lambda runner, *args: runner.roster.present and sign(runner, *args))
    assert broke(run(Scenario(nodes=2, seconds=6, faults=(fault("quit", [0], 1),))), "plays-on:")


def test_never_settling_breaks_flat_cost_and_lets_old_returns_change(monkeypatch):
    monkeypatch.setattr(Forks, "_walk", lambda forks, start: start)
    monkeypatch.setattr(Forks, "_shortcut", lambda forks, start: start)
    assert broke(run(Scenario(nodes=2, seconds=20)), "flat-cost:")
    runs = (run("backdate", s, nodes=3, seconds=12, faults=(fault("backdate", [2], 1),)) for s in range(2, 8))
    assert any(broke(figures, "rollback_s") for figures in runs)


def test_ignoring_the_secret_breaks_outsiders(monkeypatch):
    init = Sealer.__init__
    monkeypatch.setattr(Sealer, "__init__", lambda sealer, key, _, random: init(sealer, key, b"", random))
    assert broke(run("forgery", seconds=1), "outsiders:")


def test_an_endless_waiting_queue_breaks_bounded(monkeypatch):
    monkeypatch.setattr(referee, "MAX_WAITING", 20)
    assert broke(run("flood", seconds=2), "bounded:")
    monkeypatch.setattr(replica, "MAX_WAITING", 20)
    assert not broke(run("flood", seconds=2), "bounded:")


@pytest.mark.parametrize(
    ("owner", "method", "scenario", "changes", "figure"),
    [
        (PlayEvents, "_overruled", "partition", {"seed": 3}, "untold"),
        (Balancer, "balance", "rush", {"nodes": 6, "seconds": 4}, "uneven_s"),
        (replica.Replica, "_thin_out", "flood", {"seconds": 1}, "idle_pulls"),
    ],
)
def test_a_limit_fails_without_the_code_that_keeps_it(monkeypatch, owner, method, scenario, changes, figure):
    monkeypatch.setattr(owner, method, nothing)
    assert broke(run(scenario, **changes), f"limit: {figure}")


def test_holders_that_take_nothing_leave_a_newcomer_without_the_game(monkeypatch):
    monkeypatch.setattr(Replication, "_on_offer", lambda *args: True)
    faults = fault("crash", [0], 4), fault("join", [4], 4)
    figures = run(Scenario(nodes=4, players=1, seconds=4, faults=faults))
    assert figures["unread"] > 0 and broke(figures, "kept:")
