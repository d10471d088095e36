import sqlite3
from contextlib import closing
from functools import cache
from itertools import chain
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nacl.signing import SigningKey

from crdt.entry import Anchor, parse, sign
from crdt.pong.rules import CLASSIC
from node.errors import Problem
from node.sim.cluster import Cluster, until
from node.storage import deletion, entries, lists
from node.storage.block_tables import check_blocks
from node.storage.filing import filing_of, lane_of
from node.storage.folder import DataFolder
from node.storage.positions import END, PERIOD_SHIFT, TIME_SHIFT, position, position_of, short_id
from node.storage.store import Store
from scripts.bench.history import write_history
from tests.conftest import virtually
from zomes.api.errors import Refusal
from zomes.api.keys import anchor_key, game_key

GAME, OTHER = b"g" * 20, b"o" * 20
NEW_PERIOD_MS = 1 << PERIOD_SHIFT - TIME_SHIFT
TIMES = st.integers(NEW_PERIOD_MS - 6, NEW_PERIOD_MS + 6)
AUTHORS = [SigningKey(bytes([number]) * 32) for number in range(3)]


@cache
def entry(time, author=0, kind="vote", game=GAME):
    return parse(sign(AUTHORS[author], Anchor(game, "votes", "L"), time, kind, None))


def link(entry):
    return position_of(entry.time, entry.id), short_id(entry.id)


def add(store, *new):
    for one in new:
        store.add(one, filing_of(one))


ENTRIES = st.builds(entry, TIMES, st.integers(0, 2), st.sampled_from(["vote", "vote", "note"]))
CHANGES = st.sampled_from(["add"] * 6 + ["remove", "save", "pack", "pack", "crash"])


@given(st.lists(st.tuples(CHANGES, ENTRIES), min_size=10, max_size=60), ENTRIES, ENTRIES, st.integers(0, 5))
def test_the_store_answers_as_a_plain_list_would_however_its_entries_are_packed(changes, one, other, few):
    store, held, safe = Store(), [], []
    for change, changed in changes:
        if change == "add" and changed not in held:
            add(store, changed)
            held.append(changed)
        elif change == "remove" and held:
            store.remove(held.pop(changed.time % len(held)))
        elif change in ("pack", "save"):
            (store.pack_all if change == "pack" else store.save)()
            safe = list(held)
        elif change == "crash":
            store.rollback()
            held = list(safe)
        rivals = [e for e in held if lane_of(e) == lane_of(changed) and 0 <= e.time - changed.time < 2]
        assert store.vacant(lane_of(changed), changed.time, changed.time + 2) == (not rivals)
        assert store.holds(changed) == store.has(changed.id) == (changed in held)
        assert store.count(game_key(GAME)) == len(held)
    check_blocks(store.db)
    assert [(game.entries, game.bytes) for game in store.games() if game.entries] == [
        (len(held), sum(len(e.raw) for e in held))
    ][: len(held)]
    for key, under in (
        (game_key(GAME), held),
        (lane_of(one), [e for e in held if lane_of(e) == lane_of(one)]),
    ):
        under = sorted(under, key=link)
        for low, high in ((0, END), sorted([link(one)[0], link(other)[0] + 1]), (position(one.time), END)):
            inside = [e for e in under if low <= link(e)[0] < high]
            assert store.fingerprint(key, low, high) == (len(inside), sum(link(e)[1] for e in inside) % 2**63)
            assert store.rows(key, low, high) == [(*link(e), e.raw) for e in inside[::-1]]
            assert store.links(key, low, high, few) == [link(e) for e in inside[::-1][:few]]
            assert store.first(key, low) == next((link(e)[0] for e in under if link(e)[0] >= low), None)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(lists, "PAGE_ROWS", 2)
            assert [*chain(*store.pages(key))] == [e.raw for e in under]
            assert [*chain(*store.pages(key, few))] == [e.raw for e in under[::-1][:few][::-1]]
    votes = [e for e in held if e.type == "vote"]
    assert list(store.by_time(GAME, "vote")) == [(e.time, e.raw) for e in sorted(votes, key=link)]
    assert store.arrived_last(GAME, "vote", few) == [e.raw for e in votes[::-1][:few][::-1]]
    seq = max(store.search(GAME, "vote", one.id), default=0)
    assert bool(seq) == (one in votes)
    later = votes[votes.index(one) + 1 :] if seq else votes
    assert [*chain(*store.arrived_after(GAME, "vote", seq, few))] == [e.raw for e in later[:few]]
    earlier = [e for e in votes if e.time < other.time]
    newest = {e.author: e.id for e in sorted(earlier, key=link)}
    heads = [head for _, head in store.heads(GAME, position(other.time)) if head]
    assert sorted(heads) == sorted(newest.values()) and all(map(store.raw, heads))
    assert all(store.raw(e.id) == e.raw for e in held if e.type == "note")


def test_entries_scattered_over_time_do_not_pile_up_in_memory(monkeypatch):
    monkeypatch.setattr(entries, "MAX_LOOSE", 5)
    store = Store()
    add(store, *(entry(number * NEW_PERIOD_MS) for number in range(20)))
    store.commit()
    assert store.db.execute("SELECT count(*) FROM loose").fetchone() == (5,)
    assert len(store.rows(game_key(GAME))) == 20


@pytest.mark.parametrize("players", [8, 50])
def test_an_entry_of_a_finished_match_takes_under_100_bytes(tmp_path, players):
    empty = write_history(tmp_path / "empty", 0)
    played = write_history(tmp_path / "played", 12_000, authors=players)
    sizes = [DataFolder(tmp_path / folder).last_store().stat().st_size for folder in ("empty", "played")]
    assert (sizes[1] - sizes[0]) / (played.entries - empty.entries) < 100


def test_a_reader_sees_each_entry_once_while_the_node_packs(tmp_path):
    with closing(Store(tmp_path / "store")) as writer:
        add(writer, entry(1), entry(2))
        writer.save()
        with closing(Store(tmp_path / "store")) as reader:
            reader.freeze()
            add(writer, entry(3))
            writer.pack_all()
            writer.save()
            assert [time for time, _ in reader.by_time(GAME, "vote")] == [1, 2]
            reader.rollback()
            assert [time for time, _ in reader.by_time(GAME, "vote")] == [1, 2, 3]


@virtually
async def test_a_crash_keeps_what_an_own_entry_names():
    cluster = Cluster()
    joiner = cluster.join(founder := cluster.found(CLASSIC))
    await until(lambda: joiner.game.found)
    line = await joiner.game.call("chat", "say", {"text": "hello"})
    for machine in (founder, joiner):
        machine.crash()
    assert joiner.start().node.replica.get(bytes.fromhex(line)).content.text == "hello"


@pytest.mark.parametrize("steps", [0, 2, 1000])
def test_deleting_a_game_leaves_the_others_whole_wherever_it_is_cut_short(tmp_path, steps):
    kept, doomed = ([entry(time, 0, "note", game) for time in range(300)] for game in (GAME, OTHER))
    with closing(Store(tmp_path / "store")) as store:
        for number, one in enumerate(Random(1).sample(kept + doomed, 600)):
            add(store, one)
            if number % 100 == 50:
                store.pack_all()
        store.delete(OTHER)
        list(zip(range(steps), deletion.steps(store.db), strict=False))
    with closing(Store(tmp_path / "store")) as store:
        check_blocks(store.db)
        assert [store.count(anchor_key(some[0].anchor)) for some in (kept, doomed)] == [300, 0]
        assert all(store.has(one.id) for one in kept) and not any(store.has(one.id) for one in doomed)
        assert [(game.id, game.entries) for game in store.games()] == [(GAME, 300)]
        list(deletion.steps(store.db))
    left = (tmp_path / "store").read_bytes()
    assert sum(one.raw[:64] in left for one in kept) > 250 and not any(one.raw[:64] in left for one in doomed)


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
