import asyncio
from contextlib import closing
from dataclasses import replace

import pytest

from crdt.entry import Anchor, parse, sign
from node.archive.fetch import fetch_history, gaps
from node.archive.verify import verified
from node.errors import Problem
from node.sim.cluster import Cluster, until
from node.storage.folder import DataFolder
from node.storage.replica import Replica
from node.storage.store import Store
from tests.conftest import virtually
from tests.node.archive.helpers import SHORT_MATCHES, Contents, result_of, saved
from zomes.api.game import SeatKind
from zomes.api.keys import game_key


def resigned(played, entry, *, anchor=None, time=None, **fields):
    """The folder's own player signs an entry again, with some of a vote's fields changed."""
    body = list(entry.body)
    for name, value in fields.items():
        body[("team", "move", "hold").index(name)] = value
    return parse(sign(played.key, anchor or entry.anchor, time or entry.time, entry.type, body))


def own_votes(played, contents):
    return [vote for vote in contents.votes if vote.author == bytes(played.key.verify_key)]


def test_the_result_is_the_one_that_was_played_on_one_core_or_several(played):
    result = result_of(played.file)
    assert (result["digest"], result["match"]) == (played.digest, played.match)
    assert (result["scoreL"], result["scoreR"], result["entries"]) == (*played.score, played.entries)
    assert [match["match"] for match in result["matches"]] == list(range(played.match))
    assert all(match[f"score{match['winner']}"] == 2 for match in result["matches"])
    depth = max(e.body[0][0] for e in Contents(played.file).records if e.type == "attestation")
    assert result["marks"] == {"replayed": depth, "settledDifferently": 0, "withoutVotes": 0}
    assert sorted(player["name"] for player in result["players"]) == [f"Player {n}" for n in range(1, 9)]
    assert sum(player["votes"] for player in result["players"]) == 3600
    assert sum(player["share"] for player in result["players"]) == pytest.approx(1)
    with verified(played.file, cores=2) as checked:
        assert checked.cores == 2
    assert result_of(played.file, cores=2) == result


def test_the_file_holds_no_secret(played):
    data = played.file.read_bytes()
    for secret in (played.secret, bytes(played.key)):
        assert secret not in data
        assert secret.hex().encode() not in data


def forge_a_vote(played, contents):
    vote = contents.votes[-1]
    contents.votes[-1] = replace(vote, raw=bytes(64) + vote.raw[64:])


def forge_a_record(played, contents):
    record = contents.records[-1]
    contents.records[-1] = replace(record, raw=bytes(64) + record.raw[64:])


def forge_the_founding(played, contents):
    contents.founding = bytes(64) + contents.founding[64:]


def break_a_rule(played, contents):
    contents.votes.append(resigned(played, own_votes(played, contents)[-1], move=5))


def drop_the_memberships(played, contents):
    contents.records = [record for record in contents.records if record.type != "membership"]


def repeat_a_vote_across_blocks(played, contents):
    contents.votes.append(contents.votes[64 * 28 - 1])


def add_another_games_line(played, contents):
    line = sign(played.key, Anchor(b"g" * 20, "chat"), contents.moment, "chat", ["", None, "hello"])
    contents.records.append(parse(line))


@pytest.mark.parametrize(
    ("tamper", "reason"),
    [
        (forge_a_vote, "bad signature"),
        (forge_a_record, "bad signature"),
        (forge_the_founding, "bad signature"),
        (break_a_rule, "bad move"),
        (drop_the_memberships, "which is not there"),
        (repeat_a_vote_across_blocks, "repeated"),
        (add_another_games_line, "another game"),
    ],
)
def test_sound_checksums_do_not_save_a_bad_entry(played, tmp_path, tamper, reason):
    tamper(played, contents := Contents(played.file))
    with pytest.raises(Problem, match=reason):
        result_of(contents.save(tmp_path / "bad"))


def test_entries_from_after_the_export_have_no_effect(played, tmp_path):
    contents = Contents(played.file)
    contents.moment = contents.votes[1000].time
    with_future = result_of(contents.save(tmp_path / "with"))
    for run in (contents.records, contents.votes):
        run[:] = [entry for entry in run if entry.time < contents.moment + 250]
    ignored = dict.fromkeys(("entries", "matches", "marks"))  # A result stands whatever its date.
    assert with_future | ignored == result_of(contents.save(tmp_path / "without")) | ignored
    assert with_future["digest"] != played.digest


def test_a_vote_that_came_too_late_is_counted_and_changes_nothing(played, tmp_path):
    contents = Contents(played.file)
    vote = next(vote for vote in own_votes(played, contents)[100:] if vote.body[1])
    contents.votes.append(resigned(played, vote, time=vote.time + SHORT_MATCHES.turn_ms, move=-vote.body[1]))
    result = result_of(contents.save(tmp_path / "late"))
    assert result["digest"] == played.digest
    assert result["marks"]["settledDifferently"] in (1, 2)


def test_missing_votes_are_told_apart_and_unattested_marks_are_replayed(played, tmp_path):
    contents, whole = Contents(played.file), result_of(played.file)
    named = {vote.body[-1] for vote in contents.votes}
    contents.records = [
        e for e in contents.records if e.type != "attestation" or e.id in named or e.body[0][0] % 8 != 5
    ]
    assert result_of(contents.save(tmp_path / "unattested"))["marks"] == whole["marks"]

    contents = Contents(played.file)
    del contents.votes[:1000]
    result = result_of(contents.save(tmp_path / "thin"))
    assert (result["digest"], result["matches"]) == (played.digest, whole["matches"])
    assert result["marks"]["withoutVotes"] > 10
    assert sum(result["marks"].values()) == whole["marks"]["replayed"]


@virtually
async def test_an_entry_that_a_flood_pushed_out_is_exported_for_the_vote_that_names_it(played, tmp_path):
    contents = Contents(played.file)
    vote = own_votes(played, contents)[0]
    seat = next(record for record in contents.records if record.id == vote.body[-2])
    flood = [
        sign(played.key, seat.anchor, seat.time, seat.type, [*seat.body[:4], joined, *seat.body[5:]])
        for joined in range(200)
    ]
    with closing(Store(DataFolder(played.folder).last_store())) as source, closing(Store()) as store:
        source.copy_to(store)
        replica = Replica(store, lambda: contents.moment, lambda entry: None)
        replica.receive(flood)
        replica.commit()
        assert seat.raw not in [raw for _, _, raw in store.rows(game_key(played.game))]
        assert (
            result_of(saved(store, played.game, contents.moment, tmp_path / "f"))["digest"] == played.digest
        )


async def playing(cluster, count):
    machines = [cluster.found(SHORT_MATCHES)]
    machines += [cluster.join(machines[0]) for _ in range(count - 1)]
    await until(lambda: all(machine.game.ready for machine in machines))
    for machine in machines:
        machine.add_bot("human")
    return machines


@virtually
async def test_a_file_shows_what_its_node_showed_at_any_moment_of_lossy_play(tmp_path):
    machines = await playing(Cluster(1, latency_ms=80, loss=0.2), 4)
    for round_ in range(12):
        await asyncio.sleep(3.3)
        machine = machines[round_ % 4]
        machine.node.replica.commit()
        state = machine.game.state()
        result = result_of(
            saved(machine.store, machine.runner.id, machine.node.clock.now(), tmp_path / "game")
        )
        for key in ("digest", "match", "scoreL", "scoreR"):
            assert result[key] == state[key]
    assert result["marks"]["replayed"] > 5


@virtually
async def test_a_hosts_seats_share_one_line_even_after_they_have_left(tmp_path):
    (host,) = await playing(Cluster(), 1)
    bots = host.runner.bots
    first = next(iter(bots.bots.values())).name
    host.add_bot("easy"), host.add_bot("easy")
    await asyncio.sleep(3)
    for seat in list(bots.bots):
        bots.remove(seat)
        await asyncio.sleep(1)
    (line,) = result_of(saved(host.store, host.runner.id, host.node.clock.now(), tmp_path / "game"))[
        "players"
    ]
    assert (line["name"], line["teams"], line["share"]) == (f"{first} and 2 more", ["L", "R"], 1)


@virtually
async def test_a_hall_is_not_named_after_a_guest(tmp_path):
    host = Cluster().found(SHORT_MATCHES)
    await until(lambda: host.game.ready)
    for name in ("Rude", "Polite"):
        await host.game.seats.join(name, name, SeatKind.GUEST)
        host.game.seats.hold(name, 1)
    await asyncio.sleep(3)
    result = result_of(saved(host.store, host.runner.id, host.node.clock.now(), tmp_path / "game"))
    assert [line["name"] for line in result["players"]] == [f"Room {host.node.agent.hex()[:4]}, 2 guests"]


@virtually
async def test_history_is_fetched_from_holders_with_every_author_gone():
    cluster = Cluster(2, latency_ms=5)
    players = await playing(cluster, 2)
    holders = [cluster.add().start(players[0]) for _ in range(40)]
    await asyncio.sleep(30)
    game = players[0].runner.id
    for player in players:
        for seat in list(player.runner.bots.bots):
            player.runner.bots.remove(seat)
    await asyncio.sleep(10)
    everything = players[0].store.count(game_key(game))
    for player in players:
        player.quit()
    poorest = min(holders, key=lambda holder: holder.store.count(game_key(game)))
    assert poorest.store.count(game_key(game)) < everything
    await fetch_history(poorest.node.network, poorest.node.replica, poorest.node.tasks, game)
    assert poorest.store.count(game_key(game)) == everything
    assert gaps(poorest.store, game, poorest.node.clock.now) == []
