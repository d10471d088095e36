import sqlite3
from contextlib import closing
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nacl.signing import SigningKey

from crdt.entry import Anchor, parse, sign
from crdt.pong.rules import CLASSIC
from node.errors import Problem
from node.sim.cluster import Cluster, until
from node.storage.positions import position, short_id
from node.storage.store import Store
from node.storage.write_buffer import Filing
from tests.conftest import virtually
from zomes.api.errors import Refusal

TIMES = st.integers(0, 6000)


@cache
def entry(time, game=b"g" * 20):
    return parse(sign(SigningKey(bytes(32)), Anchor(game, "chat"), time, "chat", None))


@given(st.sets(TIMES, max_size=60), TIMES, TIMES)
def test_a_fingerprint_covers_exactly_its_span(times, low, high):
    store = Store()
    for time in times:
        store.add(entry(time), Filing((1,), 1))
    low, high = sorted((low, high))
    inside = [short_id(entry(time).id) for time in times if low <= time < high]
    assert store.fingerprint(1, position(low), position(high)) == (len(inside), sum(inside) % 2**63)


@given(st.lists(st.tuples(st.sampled_from(["add", "own", "read", "commit", "crash"]), st.integers(0, 20))))
def test_the_store_answers_alike_whether_entries_are_filed_or_not(steps):
    store, held, safe = Store(), set(), set()
    for step, time in steps:
        if step in ("add", "own") and time not in held:
            (store.add if step == "add" else store.add_safely)(entry(time), Filing((1, 2), 2))
            held.add(time)
            safe |= {time} if step == "own" else set()
        elif step == "read":
            unfiled = store.links(1, limit=5), store.first(1), store.fingerprint(1, position(time))
            assert len(store.rows(1).fetchall()) == len(held)
            assert unfiled == (store.links(1, limit=5), store.first(1), store.fingerprint(1, position(time)))
        elif step == "commit":
            store.commit()
            safe = set(held)
        elif step == "crash":
            store.rollback()
            kept = {time for time in held if store.has(entry(time).id)}
            assert kept >= safe
            held = kept
        assert store.count(1) == len(held)
        for asked in (time - 1, time + 2, time + 1):
            assert store.vacant(2, asked + 1, asked + 3) == held.isdisjoint({asked + 1, asked + 2})
    assert store.fingerprint(2) == (len(held), sum(short_id(entry(time).id) for time in held) % 2**63)
    assert sum(game.entries for game in store.games()) == len(held)


def test_a_journal_that_a_command_filed_for_a_stalled_node_is_not_counted_twice(tmp_path):
    with closing(Store(tmp_path / "store")) as stalled, closing(Store(tmp_path / "store")) as command:
        stalled.add_safely(entry(5), Filing((1,), 1))
        command.recover()
        assert command.count(1) == 1
        stalled.commit()
        assert (stalled.count(1), stalled.games()[0].entries, stalled.journal()) == (1, 1, set())


@virtually
async def test_a_crash_keeps_what_an_own_entry_names():
    cluster = Cluster()
    joiner = cluster.join(founder := cluster.found(CLASSIC))
    await until(lambda: joiner.game.found)
    line = await joiner.game.call("chat", "say", {"text": "hello"})
    for machine in (founder, joiner):
        machine.crash()
    assert joiner.start().node.replica.get(bytes.fromhex(line)).content.text == "hello"


def test_deleting_a_game_leaves_the_others_whole():
    store, kept, doomed = Store(), b"k" * 20, b"d" * 20
    for time in range(5):
        store.add(entry(time, kept), Filing((1, 3), 1))
        store.add(entry(time, doomed), Filing((2, 3), 2))
    store.delete(doomed)
    assert [store.count(key) for key in (1, 2, 3)] == [5, 0, 5]
    assert store.fingerprint(3) == store.fingerprint(1)
    assert [(game.id, game.entries) for game in store.games()] == [(kept, 5)]


def test_a_newer_store_is_refused_untouched(tmp_path):
    path = tmp_path / "store.sqlite"
    database = sqlite3.connect(path)
    database.execute("PRAGMA user_version=99")
    database.close()
    before = path.read_bytes()
    with pytest.raises(Problem, match=r"newer Panoptipong; upgrade"):
        Store(path)
    assert path.read_bytes() == before


def test_a_damaged_store_is_named(tmp_path):
    path = tmp_path / "store.sqlite"
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(Problem, match="damaged"):
        Store(path)


@virtually
async def test_a_full_disk_refuses_votes_clearly_loses_none_and_recovers():
    machine = Cluster().found(CLASSIC)
    game, acknowledged = machine.game, []
    await game.call("voting", "register", {})
    machine.store.db.execute("PRAGMA max_page_count=1")
    with pytest.raises(Refusal, match="disk is full") as caught:
        for _ in range(60):
            acknowledged.append(await game.call("voting", "vote", {"move": 0}))
    assert caught.value.code == "StorageFailed"
    machine.store.db.execute("PRAGMA max_page_count=100000")
    acknowledged.append(await game.call("voting", "vote", {"move": 0}))
    assert all(machine.store.has(bytes.fromhex(vote)) for vote in acknowledged)
    assert machine.game.state()["voteCount"] == len(acknowledged)
