"""Damage is noticed and named, what is whole is kept, and the rest comes back from peers."""

import json
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path
from random import Random

import pytest

from crdt.entry import entry_id
from crdt.pong.rules import LIVE
from node import recovery
from node.admission.stewardship import STEWARDSHIP
from node.errors import DamagedStore, Problem
from node.launch import Options, launch
from node.storage import block, spare_settings
from node.storage.folder import DataFolder
from node.storage.salvage import mend
from node.storage.store import Store
from scripts.bench.history import write_history
from scripts.nodes import wait_until
from tests.ui.harness import until
from zomes.api.network import NETWORK

PAGE = 4096
FORMAT_1 = Path(__file__).parents[2] / "fixtures" / "format-1" / "data"


def entries(path, *kinds):
    with closing(Store(path)) as store:
        games = [NETWORK, *(game.id for game in store.games())]
        lists = (store.by_time(game, kind) for game in games for kind in kinds or sorted(store.types(game)))
        return [raw for found in lists for _, raw in found]


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def change_byte(path, raw, at):
    """So far after the start of an entry's signature. A block has the bodies after the last of those."""
    offset = (data := path.read_bytes()).index(raw[:8]) + at
    overwrite(path, offset, bytes([data[offset] ^ 1]))


def options(folder, **more):
    return Options(DataFolder(folder), listen=("127.0.0.1", 0), **more)


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("healthy")
    write_history(folder, 300)
    return folder


@pytest.fixture
def store(healthy, tmp_path):
    return DataFolder(shutil.copytree(healthy, tmp_path / "data")).last_store()


async def started_or_mended(folder, **more):
    try:
        async with launch(options(folder, **more)) as node:
            await until(
                lambda: (folder / "networks" / node.store.path.with_suffix(".settings").name).exists()
            )
            return node.secret
    except DamagedStore as damage:
        await mend(damage.path)


async def test_any_page_can_be_lost_and_no_entry_goes_unless_it_held_some(store):
    folder = store.parents[1]
    secret, whole, before = await started_or_mended(folder), store.read_bytes(), entries(store)
    pages_of_blocks = {found.start() // PAGE for found in re.finditer(block.MAGIC, whole)}
    for page in [0, *Random(1).sample(range(1, len(whole) // PAGE), 12)]:
        store.write_bytes(whole)
        overwrite(store, page * PAGE, bytes(PAGE))
        damaged = store.read_bytes()
        assert await started_or_mended(folder) is None
        (aside,) = store.parent.glob("*.damaged-*[0-9]")
        assert aside.read_bytes() == damaged
        aside.unlink()
        lost = set(before) - set(entries(store))
        assert not lost or page in pages_of_blocks
        assert await started_or_mended(folder) == secret


@pytest.mark.parametrize(("which", "at"), [("vote", 5), ("vote", 150), ("attestation", 170), ("game", 90)])
async def test_a_changed_entry_comes_back_from_a_peer(healthy, store, tmp_path, which, at):
    before = entries(store)
    change_byte(store, entries(store, which)[-1], at)
    assert await started_or_mended(store.parents[1]) is None
    copy = shutil.copytree(healthy, tmp_path / "peer")
    async with launch(options(copy)) as peer, launch(options(store.parents[1])) as node:
        node.bootstrap.add(peer.wire.own.local)
        await until(lambda: not node.store.setting("set aside"))
    assert set(before) <= set(entries(store))


async def test_a_changed_signature_costs_one_entry_and_a_changed_body_none_before_it(store):
    votes, whole = entries(store, "vote"), store.read_bytes()
    change_byte(store, votes[100], 5)
    await mend(store)
    assert entries(store, "vote") == votes[:100] + votes[101:]
    store.write_bytes(whole)
    last = whole.rindex(block.MAGIC + whole[whole.rindex(block.MAGIC, 0, whole.index(votes[0][:8])) :][4:8])
    overwrite(store, last + 100, bytes(8))
    await mend(store)
    assert entries(store, "vote")[:100] == votes[:100]


@pytest.mark.parametrize("change", ["spans SET n = n + 1", "spans SET block = 99", "ids SET key = key + 1"])
async def test_a_changed_index_is_damage_and_costs_nothing(store, change):
    before = entries(store)
    with closing(sqlite3.connect(store)) as db, db:
        db.execute(f"UPDATE {change} WHERE key = (SELECT max(key) FROM {change.split()[0]})")
    assert await started_or_mended(store.parents[1]) is None
    assert entries(store) == before


@pytest.mark.parametrize("letter", [b"x", b"\xff"])
async def test_a_changed_name_in_the_schema_is_damage(store, letter):
    overwrite(store, store.read_bytes().index(b"total INTEGER NOT NULL"), letter)
    assert await started_or_mended(store.parents[1]) is None
    assert await started_or_mended(store.parents[1])


def zero_table(store, name):
    with closing(sqlite3.connect(store)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (name,)).fetchone()
    overwrite(store, (page - 1) * PAGE, bytes(PAGE))


DAMAGE = {
    "settings": lambda store, earlier: zero_table(store, "settings"),
    "emptied": lambda store, earlier: store.write_bytes(b""),
    "gone": lambda store, earlier: store.unlink(),
    "format number": lambda store, earlier: overwrite(store, 61, b"\1"),
    "last commits": lambda store, earlier: store.write_bytes(earlier),
}


@pytest.mark.parametrize("damage", DAMAGE)
async def test_the_removed_stay_out_though_the_store_is_damaged_at_once(tmp_path, damage):
    folder = tmp_path / "steward"
    async with launch(options(folder)) as node:
        store, old = node.store.path, node.stewardship.invite(node.current.id, tuple(node.wire.own.local))
        async with launch(options(tmp_path / "troll", invite=old)) as troll:
            await until(lambda: node.stewardship.has_signed_in(troll.agent))
    earlier = store.read_bytes()
    async with launch(options(folder)) as node:
        await node.members.remove({troll.agent})
    DAMAGE[damage](store, earlier)
    await started_or_mended(folder, invite=old)
    async with launch(options(folder, invite=old)) as mended:
        assert mended.stewardship.is_removed(troll.agent)
        assert mended.stewardship.password == node.stewardship.password != old.secret


async def test_a_removal_reaches_the_second_copy_without_a_clean_stop(store, monkeypatch):
    monkeypatch.setattr(spare_settings, "COPY_EVERY_S", 3600)
    async with launch(options(store.parents[1])) as node:
        node.members.set_founder(node.agent)
        await until(lambda: spare_settings.spare_settings(store))
        await node.members.renew()
        await until(lambda: spare_settings.spare_settings(store)[STEWARDSHIP]["records"])


async def test_an_emptied_store_is_not_taken_for_a_new_one(store):
    store.write_bytes(b"")
    with pytest.raises(DamagedStore, match="lost its contents"):
        async with launch(options(store.parents[1])):
            pass


async def test_a_member_that_has_lost_every_setting_does_not_take_itself_for_the_founder(tmp_path):
    folder = tmp_path / "member"
    async with launch(options(tmp_path / "founder")) as founder:
        invite = founder.stewardship.invite(founder.current.id, tuple(founder.wire.own.local))
        async with launch(options(folder, invite=invite)) as member:
            await until(lambda: member.replica.get(invite.game))
            member.found(LIVE)
    zero_table(member.store.path, "settings")
    spare_settings.spare_of(member.store.path).unlink()
    assert not (await mend(member.store.path)).has_secret
    async with launch(options(folder, invite=invite)) as member:
        assert member.members.founder == founder.agent


@pytest.mark.parametrize("table", ["links", "entries", "lanes", "games"])
async def test_damage_met_in_the_upgrade_does_not_cost_the_secret(tmp_path, table):
    store = DataFolder(shutil.copytree(FORMAT_1, tmp_path / "data")).last_store()
    zero_table(store, table)
    with pytest.raises(DamagedStore) as raised:
        Store(store)
    assert (await mend(raised.value.path)).has_secret


def test_a_store_that_could_not_be_made_is_not_taken_for_a_damaged_one(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Problem, match="if the disk is full"):
        patch.setattr("node.storage.store.PRAGMAS", "PRAGMA max_page_count=1;")
        Store(tmp_path / "new.sqlite")
    Store(tmp_path / "new.sqlite").close()


@pytest.fixture
def long_store(tmp_path):
    """A node starts without reading its first block of votes."""
    write_history(tmp_path / "data", 3000)
    return DataFolder(tmp_path / "data").last_store()


async def test_a_large_store_is_checked_while_its_node_runs(long_store, monkeypatch):
    monkeypatch.setattr(recovery, "QUICK_CHECK_BYTES", 0)
    change_byte(long_store, entries(long_store, "vote")[0], 5)
    async with launch(options(long_store.parents[1])) as node:
        assert isinstance(await node.failure, DamagedStore)


def test_a_node_mends_damage_that_it_meets_in_play_and_goes_on_at_the_same_address(start_node, long_store):
    second = entry_id(entries(long_store, "vote")[1]).hex()
    node = start_node("data")
    node.call("chat/say", text="before")
    with closing(sqlite3.connect(long_store)) as db, db:
        first = "SELECT min(id) << 12 FROM blocks WHERE type = 'vote'"
        db.execute(f"UPDATE parts SET id = -id WHERE id = ({first})")

    def votes():
        with suppress(Exception):  # First it is refused, and for a moment nothing listens.
            return node.call("getVotesAfterVote", vote=second)

    assert len(wait_until(votes)) == 2998
    assert [line["text"] for line in node.call("chat/getMessages")] == ["before"]
    assert "Traceback" not in node.log.read_text() and "The damaged file is now" in node.log.read_text()


def test_export_mends_a_store_of_format_1_and_writes_a_file_that_verifies(tmp_path):
    def command(*words):
        return subprocess.run(
            [sys.executable, "-m", "ui", *words], capture_output=True, text=True, check=True
        )

    folder = shutil.copytree(FORMAT_1, tmp_path / "data")
    store = DataFolder(folder).last_store()
    with closing(
        Store(old := shutil.copytree(folder, tmp_path / "copy") / store.relative_to(folder))
    ) as copy:
        game = copy.setting("game")
    vote = next(raw for raw in entries(old, "vote") if game in raw)
    change_byte(store, vote, 5)
    exported = command("export", "--data-dir", folder, "--out", tmp_path / "game.pong", "--offline")
    assert "is damaged: an entry's bytes have changed" in exported.stderr
    assert "Some history is missing" in exported.stderr
    assert json.loads(command("verify", tmp_path / "game.pong", "--json").stdout)["game"] == game.hex()
