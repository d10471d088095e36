"""A finished match stays, and a group that plays on settles. Each case once lost play, or stalled."""

import asyncio
from dataclasses import replace
from functools import partial

import pytest

from crdt.pong.rules import rules_from_settings
from node.api.game import OVERRULED
from node.archive.replays import FETCH_MARGIN_MS, Replays
from node.inspector.rallies import Tree
from node.sim.cluster import Cluster, until
from tests.conftest import virtually
from tests.node.archive.helpers import result_of, saved
from tests.node.results.helpers import (
    ENDLESS,
    HOUR_MS,
    QUICK,
    agree,
    finish,
    result_ids,
    settled,
    settles,
    sit,
    split,
    stand_up,
)
from tests.node.sim.helpers import call, gather
from zomes.api.errors import Refusal
from zomes.api.results import Lineup
from zomes.voting import result
from zomes.voting.result import RESULT, Signature, results_anchor

LONGER = replace(QUICK, points=4)
"""So that a few seconds alone finish no match."""


def counts(standings):
    return {row["name"]: (row["played"], row["won"], row["lost"], row["left"]) for row in standings}


@pytest.mark.parametrize("gap_ms", [0, 24 * HOUR_MS])
@virtually
async def test_matches_played_while_a_friend_was_away_outlast_the_friends_six_seconds_alone(tmp_path, gap_ms):
    cluster = Cluster(latency_ms=10)
    ann = cluster.found(LONGER, fills=True)
    bo = cluster.join(ann, fills=True)
    await until(lambda: bo.game.ready)
    bo.quit()
    await sit(ann)
    await finish(ann, 4)
    played = await result_ids(ann)
    ann.quit()
    cluster.skipped_ms += gap_ms
    await sit(bo.start(fills=True))
    await asyncio.sleep(6)
    stand_up(bo)
    ann.start(fills=True)
    await asyncio.sleep(5)
    assert len(played) == 4 and agree([ann, bo])
    assert settled(ann).match(LONGER) == (0 if gap_ms else 4)
    for machine in (ann, bo):
        assert await result_ids(machine) == played
        outline = await machine.api.replays(machine.game).outline(bytes.fromhex(played[1]))
        assert outline["whole"] and len(outline["points"]) >= 2
    report = result_of(saved(ann.store, ann.runner.id, ann.node.clock.now(), tmp_path / "game"))
    assert report["matches"][::-1] == await call(ann, "getMatches")
    assert report["marks"]["replayed"] >= 8 and report["marks"]["withoutVotes"] == 0
    assert await call(ann, "getStandings") == []  # They were against the node's own bot.


@virtually
async def test_three_extra_keys_run_offline_erase_nothing():
    cluster = Cluster(latency_ms=10)
    ann, bo, *extras = await gather(cluster, 5, LONGER)
    split(cluster, [ann, bo], extras)
    await sit(ann, bo)
    await finish(ann, 3)
    stand_up(ann, bo)
    before = await call(ann, "getMatches"), await call(ann, "getStandings")
    await sit(*extras)
    await asyncio.sleep(4)
    stand_up(*extras)
    split(cluster)
    await until(lambda: agree(cluster.machines))
    await asyncio.sleep(10)
    for machine in cluster.machines:
        assert (await call(machine, "getMatches"), await call(machine, "getStandings")) == before
    won = sum(match["winner"] == "L" for match in before[0])
    assert counts(before[1]) == {"bot 0": (3, won, 3 - won, 0), "bot 1": (3, 3 - won, won, 0)}
    assert before[1][0]["won"] == max(won, 3 - won)
    newest, earlier, _ = before[0]
    assert earlier["started"] < earlier["ended"] < newest["started"] < newest["ended"]
    assert [(p["name"], p["teamID"], p["seats"]) for p in newest["players"]] == [
        ("bot 0", "L", 1),
        ("bot 1", "R", 1),
    ]


@virtually
async def test_a_split_match_that_ends_twice_is_listed_twice_and_each_ending_replays():
    cluster = Cluster(latency_ms=10)
    machines = await gather(cluster, 4, QUICK)
    split(cluster, machines[:2], machines[2:])
    await asyncio.sleep(5)
    await sit(*machines)
    for pair in (machines[:2], machines[2:]):
        await until(lambda: settled(pair[0]).match(QUICK), 60)  # noqa: B023
    await asyncio.sleep(0.5)
    stand_up(*machines)
    split(cluster)
    await asyncio.sleep(15)
    for machine in machines:
        first = [match for match in await call(machine, "getMatches") if match["match"] == 0]
        names = sorted([player["name"] for player in match["players"]] for match in first)
        assert names == [["bot 0", "bot 1"], ["bot 2", "bot 3"]]
        for match in first:
            outline = await machine.api.replays(machine.game).outline(bytes.fromhex(match["id"]))
            assert len(outline["points"]) == match["scoreL"] + match["scoreR"]


@virtually
async def test_a_loser_who_quits_at_match_point_has_left_and_the_match_stands():
    machines = await gather(Cluster(latency_ms=10), 2, QUICK)
    await sit(*machines)
    await until(lambda: machines[0].state.view().winner is not None, 60)
    winner = machines.pop(machines[0].state.view().winner)
    machines[0].crash()
    await asyncio.sleep(0.2)
    stand_up(winner)
    await asyncio.sleep(10)
    (match,) = await call(winner, "getMatches")
    assert [p["name"] for p in match["players"]] == [f"bot {winner.number}"] and not match["ranked"]
    assert counts(await call(winner, "getStandings")) == {f"bot {machines[0].number}": (0, 0, 0, 1)}


@virtually
async def test_a_loser_gains_nothing_by_signing_again_and_a_newcomer_takes_no_credit():
    cluster = Cluster(latency_ms=10)
    machines = await gather(cluster, 2, QUICK)
    await sit(*machines)
    await finish(machines[0])
    stand_up(*machines)
    before = await call(machines[0], "getMatches"), await call(machines[0], "getStandings")
    end = settled(machines[0])
    winner = end.rally.winner(QUICK)
    loser = machines[1 - winner].node
    claim = Signature(
        end, before[0][0]["started"], loser.agent, winner, (Lineup(loser.agent, winner, 1, "x"),)
    )
    loser.signer.commit(results_anchor(machines[0].runner.id), RESULT.name, claim.to_wire())
    await asyncio.sleep(3)
    late = cluster.join(machines[0])
    await call(late, "register")
    await asyncio.sleep(3)
    assert (await call(late, "getMatches"), await call(late, "getStandings")) == before


@virtually
async def test_matches_come_in_pages_and_standings_add_up_over_games():
    cluster = Cluster(latency_ms=10)
    ann, bo = await gather(cluster, 2, QUICK)
    await sit(ann, bo)
    await finish(ann, 2)
    stand_up(ann, bo)
    bo.node.open(ann.found(QUICK), make_current=True)
    await sit(ann, bo)
    await finish(ann)
    every = await call(ann, "getMatches", all=True)
    assert len(every) == 3 and every[:1] == await call(ann, "getMatches")
    assert await call(ann, "getMatches", all=True, before=every[0]["id"], limit=1) == every[1:2]
    assert [row["played"] for row in await call(bo, "getStandings", all=True)] == [3, 3]
    with pytest.raises(Refusal, match="no finished match"):
        await call(ann, "getMatches", before="00" * 20)


@virtually
async def test_two_of_five_settle_after_a_five_way_split_and_keep_it_when_the_fifth_returns():
    cluster = Cluster(latency_ms=10)
    machines = await gather(cluster, 5, ENDLESS)
    pair, fifth = machines[:2], machines[4]
    await sit(*machines)
    await settles(*machines)
    split(cluster, *([machine] for machine in machines))
    await asyncio.sleep(8)
    stand_up(*machines[2:4])
    fifth.crash()
    split(cluster)
    await asyncio.sleep(5)
    await settles(*pair, marks=20, seconds=60)
    assert len(pair[0].state.position().legs) <= 3
    kept = settled(pair[0])
    split(cluster, machines[:4], [fifth])
    await sit(fifth.start())
    await asyncio.sleep(3)
    split(cluster)
    await settles(*pair, fifth, marks=4)
    assert all(machine.state.forks.descends(settled(machine), kept) for machine in pair)


@virtually
async def test_one_who_plays_on_settles_after_two_pairs_split_and_left():
    cluster = Cluster(latency_ms=10)
    machines = await gather(cluster, 5, ENDLESS)
    await sit(*machines)
    split(cluster, machines[:2], machines[2:4], machines[4:])
    await asyncio.sleep(12)
    stand_up(*machines[:4])
    split(cluster)
    await asyncio.sleep(8)
    await settles(machines[4], marks=3)
    assert len(machines[4].state.position().legs) <= 3


@virtually
async def test_one_who_comes_back_alone_after_a_day_undoes_no_settled_play_and_is_told_after_a_restart():
    cluster = Cluster(latency_ms=10)
    *pair, loner = await gather(cluster, 3, ENDLESS)
    await sit(*pair, loner)
    loner.quit()
    await settles(*pair, marks=5)
    stand_up(*pair)
    await asyncio.sleep(3)
    kept = pair[0].state.view().score
    for machine in pair:
        machine.quit()
    cluster.skipped_ms += 24 * HOUR_MS
    await sit(loner.start())
    await settles(loner, marks=12, seconds=60)
    loner.quit()
    for machine in (*pair, loner):
        machine.start()
    await until(lambda: loner.game.status()["notice"] == OVERRULED)
    await asyncio.sleep(3)
    assert [machine.state.view().score for machine in (*pair, loner)] == [kept] * 3
    assert pair[0].game.status()["notice"] == ""
    assert pair[0].state.forks.descends(pair[0].state.forks.stances[loner.node.agent].mark, settled(pair[0]))


@pytest.mark.parametrize("turn_ms", [33, 5])
@virtually
async def test_settling_keeps_up_with_a_return_in_every_turn(turn_ms):
    rules = rules_from_settings({"width": 1, "paddle_height": 100, "turn_ms": turn_ms})
    machines = await gather(Cluster(latency_ms=10), 2, rules)
    await sit(*machines)
    await asyncio.sleep(8)
    for machine in machines:
        assert machine.state.view().court.returns > 100
        assert machine.node.clock.now() - settled(machine).turn * turn_ms < 1500


@pytest.mark.parametrize("through_a_holder", [False, True])
@virtually
async def test_results_and_chat_reach_a_node_that_was_away_for_a_day(through_a_holder):
    cluster = Cluster(latency_ms=10)
    ann, bo, away = await gather(cluster, 3, QUICK)
    away.quit()
    holder = cluster.add().start(ann) if through_a_holder else None
    await sit(ann, bo)
    await ann.game.call("chat", "say", {"text": "where are you?"})
    await finish(ann, 2)
    stand_up(ann, bo)
    await asyncio.sleep(3)
    played = await result_ids(ann)
    for machine in cluster.running:
        machine.quit()
    cluster.skipped_ms += 40 * 24 * HOUR_MS * (not holder) + HOUR_MS
    away.start((holder or ann).start())
    await until(lambda: [line.text for line in away.game.recent_chat()] == ["where are you?"], 2)
    await asyncio.sleep(0.5)
    assert await result_ids(away) == played


@virtually
async def test_verify_counts_a_bot_that_changed_sides_once(tmp_path):
    ann = Cluster().found(ENDLESS)
    await sit(ann)
    (seat,) = ann.runner.bots.bots
    for _ in range(2):
        await asyncio.sleep(2)
        await ann.runner.seats.change_sides(seat)
    await asyncio.sleep(2)
    report = result_of(saved(ann.store, ann.runner.id, ann.node.clock.now(), tmp_path / "game"))
    assert [(player["name"], player["teams"]) for player in report["players"]] == [("bot 0", ["L", "R"])]


@virtually
async def test_the_rally_tree_starts_each_match_at_nil():
    ann = Cluster().found(QUICK, fills=True)
    await sit(ann)
    await finish(ann)
    *_, last_rally, first_rally = (await Tree(ann.store, ann.state, ()).traced()).rallies()
    assert last_rally["match"] == 0
    assert (first_rally["match"], first_rally["scoreL"], first_rally["scoreR"]) == (1, 0, 0)


@virtually
async def test_whoever_played_only_on_an_earlier_evening_has_not_left():
    cluster = Cluster(latency_ms=10)
    ann, bo = await gather(cluster, 2, LONGER)
    await sit(ann, bo)
    await settles(ann, bo, marks=1)
    for machine in (ann, bo):
        machine.quit()
    cluster.skipped_ms += 24 * HOUR_MS
    await sit(ann.start(fills=True))
    await finish(ann)
    (match,) = await call(ann, "getMatches")
    assert match["left"] == [] and match["ended"] - match["started"] > 24 * HOUR_MS


@pytest.mark.parametrize("players", [1, 2])
@virtually
async def test_a_stranger_who_signs_a_real_match_later_changes_nobodys_standing(players):
    cluster = Cluster(latency_ms=10)
    ann = cluster.found(QUICK, fills=True)
    *others, stranger = (cluster.join(ann) for _ in range(players))
    await sit(ann, *others)
    await finish(ann)
    stand_up(ann, *others)
    before, end, agent = await call(ann, "getStandings"), settled(ann), stranger.node.agent
    for team in (0, 1):
        seen = tuple(Lineup(machine.node.agent, 1 - team, 1, "x") for machine in (ann, *others))
        claim = Signature(end, 0, agent, team, (Lineup(agent, team, 1, "x"),), seen, saw_more=True)
        stranger.node.signer.commit(results_anchor(ann.runner.id), RESULT.name, claim.to_wire())
        await asyncio.sleep(1)
        assert await call(ann, "getStandings") == before and len(before) == 2 * len(others)


@virtually
async def test_strangers_who_date_a_match_late_do_not_cut_its_replay_short():
    cluster = Cluster(latency_ms=10)
    ann = cluster.found(QUICK, fills=True)
    strangers = [cluster.join(ann).node for _ in range(2)] * 2
    await sit(ann)
    await finish(ann)
    stand_up(ann)
    (before,), end = await call(ann, "getMatches"), settled(ann)
    for node in strangers:
        claim = Signature(end, before["ended"], node.agent)
        node.signer.commit(results_anchor(ann.runner.id), RESULT.name, claim.to_wire())
        await asyncio.sleep(1)
    asked = []

    def fetch(since_ms, until_ms):
        asked.append(since_ms)
        return asyncio.create_task(asyncio.sleep(0))

    finished = partial(ann.node.host.finished_matches, ann.runner.id)
    await Replays(lambda: ann.state, finished, fetch).outline(end.id)
    assert asked[0] <= before["started"] - FETCH_MARGIN_MS


@virtually
async def test_a_match_is_ranked_for_more_players_than_a_result_can_name(monkeypatch):
    monkeypatch.setattr(result, "MAX_OTHERS", 1)
    machines = await gather(Cluster(latency_ms=10), 4, QUICK)
    await sit(*machines)
    await finish(machines[0])
    assert [row["played"] for row in await call(machines[0], "getStandings")] == [1] * 4


@virtually
async def test_whoever_later_plays_a_match_of_the_same_number_alone_is_no_player_of_the_first():
    cluster = Cluster(latency_ms=10)
    ann, bo, cy = await gather(cluster, 3, LONGER)
    cy.quit()
    await sit(ann, bo)
    await finish(ann)
    stand_up(ann, bo)
    before = await call(ann, "getMatches")
    split(cluster, [ann, bo], [cy])
    await asyncio.sleep(20)
    await sit(cy.start())
    await asyncio.sleep(3)
    split(cluster)
    await until(lambda: agree(cluster.machines), 60)
    await asyncio.sleep(5)
    assert (await call(cy, "getMatches"))[-1:] == before
