"""What 0.1.0 stored opens whole, and the matches that it dropped come back."""

import asyncio
import json
import shutil
import sqlite3
from contextlib import closing
from functools import partial

import pytest

from node.errors import Problem
from node.results.format_1 import OldAttestation, of_finished_matches
from node.sim.cluster import Cluster, until
from node.storage import lanes
from node.storage.folder import DataFolder
from node.storage.store import Store
from scripts.nodes import ROOT
from tests.conftest import virtually
from tests.node.archive.helpers import result_of, saved
from tests.node.sim.helpers import call
from zomes.api.keys import anchor_key
from zomes.voting.result import RESULT, results_anchor

SEED = 1  # The fixture's own, 0, would give newcomers its players' keys.
FIXTURE = ROOT / "tests" / "fixtures" / "dropped-match"
EXPECTED = json.loads((FIXTURE / "expected.json").read_text())


@pytest.fixture
def data(tmp_path):
    return DataFolder(shutil.copytree(FIXTURE / "data", tmp_path / "data"))


def outcomes(matches):
    return [{key: match[key] for key in EXPECTED["played"][0]} for match in matches]


def upgraded(cluster, data):
    machine = cluster.add()
    machine.key, machine.store = data.identity(), Store(data.last_store())
    machine.secret = cluster.secret = machine.store.setting("secret")
    return machine.start()


def schema(store):
    rows = store.db.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")
    return sorted("".join(sql.split()) for (sql,) in rows)


def test_a_file_lists_the_matches_that_were_dropped():
    report = result_of(FIXTURE / "game.pong")
    assert len(EXPECTED["kept"]) == 1 and outcomes(report["matches"]) == EXPECTED["played"]
    assert all([p["name"] for p in match["players"]] == ["Ann", "Bo"] for match in report["matches"])
    assert report["digest"] == EXPECTED["digest"] and report["marks"]["withoutVotes"] == 0


@virtually
async def test_a_store_gets_them_back_with_their_replays_and_passes_them_on(data, tmp_path):
    cluster = Cluster(SEED, latency_ms=10)
    ann = upgraded(cluster, data)
    matches = await call(ann, "getMatches")
    assert matches[::-1] == result_of(FIXTURE / "game.pong")["matches"]
    assert ann.state.digest() == EXPECTED["digest"]
    standings = await call(ann, "getStandings")
    assert [(row["name"], row["won"], row["lost"]) for row in standings] == [("Ann", 2, 1), ("Bo", 1, 2)]
    newcomer = cluster.join(ann)
    await until(lambda: newcomer.game.ready)
    await asyncio.sleep(1)
    assert await call(newcomer, "getMatches") == matches
    assert (await newcomer.api.replays(newcomer.game).outline(bytes.fromhex(matches[0]["id"])))["whole"]
    again = saved(ann.store, ann.runner.id, ann.node.clock.now(), tmp_path / "again")
    assert result_of(again)["matches"] == matches[::-1]


@pytest.mark.parametrize("signed", [0, 3])
@virtually
async def test_a_node_killed_while_it_lists_the_old_matches_goes_on_at_its_next_start(data, signed):
    ann = upgraded(Cluster(), data)
    results = []
    ann.node.signer.on_signed.append(results.append)
    while len(results) < signed:
        await asyncio.sleep(0)
    ann.crash()
    ann.start().node.signer.on_signed.append(results.append)
    assert outcomes(await call(ann, "getMatches"))[::-1] == EXPECTED["played"]
    signed_for = [(e.content.mark.id, e.content.agent) for e in results if e.type == "result"]
    assert len(signed_for) == len(set(signed_for)) >= 6


@virtually
async def test_nobody_can_take_an_old_win_away_by_passing_its_attestation_on_again(data):
    cluster = Cluster(SEED, latency_ms=10)
    ann = upgraded(cluster, data)
    before = await call(ann, "getStandings")
    stranger = cluster.join(ann)
    await until(lambda: stranger.game.ready)
    await asyncio.sleep(1)
    anchor = results_anchor(ann.runner.id)
    for honest in [
        entry.content for entry in ann.node.replica.query(anchor_key(anchor)) if entry.content.own
    ]:
        loser = 1 - honest.mark.rally.winner(ann.state.rules)
        forged = honest._replace(side=loser, own=(honest.own[0]._replace(team=loser),), others=())
        if honest.side != loser:
            stranger.node.signer.commit(anchor, RESULT.name, forged.to_wire())
    await asyncio.sleep(1)
    assert not ann.node.replica.rejected and await call(ann, "getStandings") == before


def test_a_migration_that_is_cut_short_leaves_the_old_store_and_is_done_again(data, monkeypatch):
    def dump():
        with closing(sqlite3.connect(data.last_store())) as db:
            return [*db.iterdump(), *db.execute("PRAGMA user_version")]

    def fail(*_):
        raise sqlite3.OperationalError("disk I/O error")

    before = dump()
    with monkeypatch.context() as patch, pytest.raises(Problem):
        patch.setattr(lanes, "note", fail)
        Store(data.last_store())
    assert dump() == before
    with closing(Store(data.last_store())) as store, closing(Store()) as new:
        assert schema(store) == schema(new)
        assert len(store.heads(bytes.fromhex(EXPECTED["game"]), 2**62)) >= 15


def test_a_store_that_an_old_node_has_open_is_left_alone(data, monkeypatch):
    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, timeout=0))
    with closing(sqlite3.connect(data.last_store())) as old:
        assert old.execute("SELECT count(*) FROM lanes").fetchone()
        with pytest.raises(Problem, match="Stop that node"):
            Store(data.last_store())
        assert old.execute("PRAGMA user_version").fetchone() == (1,)
    with closing(Store(data.last_store())) as store, closing(Store(data.last_store())) as reader:
        assert store.games() == reader.games()


def test_a_match_point_that_a_late_vote_took_back_is_no_match():
    def attested(time, author, mark, parent, ends_match=False):
        return OldAttestation(author + mark, time, author, mark, parent, ends_match)

    disputed = [attested(0, b"a", b"miss", b"top", True), attested(50, b"b", b"return", b"top")]
    assert of_finished_matches(disputed) == []
    assert of_finished_matches([*disputed, attested(9000, b"a", b"next", b"miss")]) == [[b"amiss"]]
    assert of_finished_matches([disputed[0], disputed[1]._replace(time=60_000)]) == [[b"amiss"]]
