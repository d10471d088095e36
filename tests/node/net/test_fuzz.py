"""A short run of scripts/fuzz's targets, driven by Hypothesis."""

import sys
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from node.net.link import Message
from scripts.fuzz.__main__ import main
from scripts.fuzz.damage import Dice
from scripts.fuzz.rig import Rig
from scripts.fuzz.targets import TARGETS
from zomes.registry import ENTRY_TYPES


@pytest.fixture(scope="module")
def rig():
    with closing(Rig()) as made:
        yield made


def test_the_fuzzer_starts_from_every_kind_of_message_and_entry(rig):
    assert all(rig.messages[kind] for kind in Message)
    assert {entry.type for entry in rig.entries} == set(ENTRY_TYPES)


@pytest.mark.parametrize("reader", TARGETS)
def test_no_input_crashes_a_reader_or_stops_the_node(rig, reader):
    @settings(max_examples=60 if reader == "game-file" else 400)
    @given(st.binary(min_size=24, max_size=200))
    def feed(data):
        TARGETS[reader](rig, Dice(data))

    feed()
    rig.run(rig.victim_works())


def test_the_fuzzer_notices_a_handler_that_raises(rig, monkeypatch):
    monkeypatch.setitem(rig.victim.node.rpc.handlers, Message.PING, lambda link, args: args[5])
    with pytest.raises(IndexError):
        rig.run(rig.send([Message.PING, 0]))


def test_the_fuzzer_says_what_it_lacks(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "atheris", None)
    monkeypatch.setattr(sys, "argv", ["fuzz", "invite", "--runs", "2"])
    with pytest.raises(SystemExit):
        main()
    assert "pip install atheris" in capsys.readouterr().err
