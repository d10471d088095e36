"""The `out` check fails when the code that it guards is broken."""

from dataclasses import replace

import pytest

from node.admission.credentials import Admission
from node.admission.gate import Gate
from node.admission.stewardship import Stewardship
from node.sim import simulate
from node.sim.explore.draw import draw
from node.sim.scenario_file import scenario_from_settings
from node.storage.replica import Replica
from tests.node.sim.helpers import fault, run
from zomes.network import authority, records


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(simulate, "PATIENCE_S", 4.0)


def breach(scenario="removal", **changes):
    return next((line for line in run(scenario, **changes)["broken"] if line.startswith("out:")), "")


def test_keeping_a_removed_keys_link_breaks_it(monkeypatch):
    monkeypatch.setattr(Gate, "_admits", lambda self, link: True)
    assert "is out, and was sent" in breach(seconds=5)


def test_letting_the_old_invite_work_breaks_it(monkeypatch):
    def by_key_alone(self, agent, tickets):
        return Admission.REMOVED if self.is_removed(agent) else Admission.ADMITTED

    monkeypatch.setattr(Stewardship, "admission", by_key_alone)
    assert "is out, and was sent" in breach(seconds=6)


def test_showing_a_removed_keys_entries_breaks_it(monkeypatch):
    monkeypatch.setattr(Replica, "counts", lambda self, entry: True)
    assert "shows the chat or seats" in breach(seconds=5)


def test_leaving_members_off_the_list_breaks_it(monkeypatch):
    def listing_nobody(key, network, parents, password, removed, kept, undoes):
        return records.sign_change(key, network, parents, password, removed, [], undoes)

    monkeypatch.setattr("node.admission.members.sign_change", listing_nobody)
    assert "node 1" in breach(seconds=2, faults=(fault("remove", [0, 4], 1),))


def test_a_removal_that_spreads_slowly_breaks_it(monkeypatch):
    monkeypatch.setattr(Gate, "_review", lambda self: None)
    assert "lacks a removal after 2 s" in breach(seconds=4, faults=(fault("remove", [0], 1),))


def test_letting_one_of_two_removals_lapse_breaks_it(monkeypatch):
    def only_the_first_head(founder, records):
        whole = authority.authority_of(founder, records)
        return (
            replace(whole, removed=whole.heads[0].removed, open_heads=whole.heads) if whole.heads else whole
        )

    monkeypatch.setattr("node.admission.stewardship.authority_of", only_the_first_head)
    assert "is out" in breach("two-stewards", seconds=8)


def test_it_holds_in_a_network_too_large_for_every_node_to_know_every_member():
    assert run("big-removal", nodes=40, seconds=8)["broken"] == []


def test_holding_a_renewal_made_just_before_a_removal_is_not_holding_the_removal(monkeypatch):
    monkeypatch.undo()  # So lossy a network needs the usual patience.
    assert run(scenario_from_settings(draw(390)), seed=390)["broken"] == []
