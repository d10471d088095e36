import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crdt.codec import digest
from crdt.entry import Anchor, Entry
from crdt.rules import CLASSIC
from node.errors import Problem
from node.sim.cluster import Cluster
from node.store import Store, position, short_id
from tests.conftest import virtually
from zomes.errors import Refusal

TIMES = st.integers(0, 6000)


def entry(time, game=b"g" * 20):
    return Entry(digest(game + b"%d" % time), Anchor(game, "chat"), b"", time, "chat", None, b"raw")


@given(st.sets(TIMES, max_size=60), TIMES, TIMES)
def test_a_fingerprint_covers_exactly_its_span(times, low, high):
    store = Store()
    for time in times:
        store.add(entry(time), [1], None)
    low, high = sorted((low, high))
    inside = [short_id(entry(time).id) for time in times if low <= time < high]
    assert store.fingerprint(1, position(low), position(high)) == (len(inside), sum(inside) % 2**63)


def test_deleting_a_game_leaves_the_others_whole():
    store, kept, doomed = Store(), b"k" * 20, b"d" * 20
    for time in range(5):
        store.add(entry(time, kept), [1, 3], None)
        store.add(entry(time, doomed), [2, 3], None)
    store.delete([doomed])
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
    node, acknowledged = machine.node, []
    await node.call("voting", "register", {})
    machine.store.db.execute("PRAGMA max_page_count=1")
    with pytest.raises(Refusal, match="disk is full") as caught:
        for _ in range(60):
            acknowledged.append(await node.call("voting", "vote", {"move": 0}))
    assert caught.value.code == "StorageFailed"
    machine.store.db.execute("PRAGMA max_page_count=100000")
    acknowledged.append(await node.call("voting", "vote", {"move": 0}))
    assert all(machine.store.has(bytes.fromhex(vote)) for vote in acknowledged)
    assert machine.table.game.state()["voteCount"] == len(acknowledged)
