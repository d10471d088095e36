"""The public functions, on real nodes in virtual time."""

import asyncio
from dataclasses import replace

import pytest

from crdt.pong.rules import CLASSIC, LIVE, UNIT
from node.sim.cluster import Cluster, until
from tests.conftest import virtually
from zomes.api.errors import Refusal
from zomes.api.game import OWNER


async def call(machine, function, **args):
    zome, _, name = function.rpartition("/")
    return await machine.game.call(zome or "voting", name, args)


async def refusal(machine, function, **args):
    with pytest.raises(Refusal) as caught:
        await call(machine, function, **args)
    return caught.value.code


async def seated(count, rules=CLASSIC, **options):
    cluster = Cluster(latency_ms=5)
    machines = [cluster.found(rules, **options)]
    await call(machines[0], "register", name="Zoë")
    for _ in range(count - 1):
        machines.append(cluster.join(machines[0], **options))
        await call(machines[-1], "register")
    await until(
        lambda: all(
            m.runner.seats.counts(0).people + m.runner.seats.counts(1).people == count for m in machines
        )
    )
    return cluster, machines


async def kinds(machine):
    return sorted((player["teamID"], player["kind"]) for player in await call(machine, "getPlayers"))


@virtually
async def test_newcomers_take_the_smaller_team_and_can_leave_it():
    _, machines = await seated(3)
    assert [await call(m, "getTeam") for m in machines] == ["L", "R", "L"]
    first = machines[0]
    assert await call(first, "register") == "AlreadyRegistered"
    assert await call(first, "getRegistration") == {
        "teamID": "L",
        "agentHash": first.node.agent.hex(),
        "name": "Zoë",
    }
    assert await call(first, "unRegister") is True
    assert await call(first, "getTeam") == await call(first, "getRegistration") == "NotRegistered"
    assert await refusal(first, "vote", move=1) == "NotRegistered"
    assert await call(first, "register", team="R") == "R"
    await until(lambda: machines[1].runner.seats.counts(1).people == 2)
    assert await kinds(machines[1]) == [("L", "owner"), ("R", "owner"), ("R", "owner")]


@virtually
async def test_a_node_that_has_not_found_its_game_reads_as_empty_and_refuses_writes():
    machine = Cluster().add().start(game=bytes(range(20)))
    reads = [await call(machine, name) for name in ("getTeam", "getPlayers", "getVotesAfterVote")]
    assert reads == ["NotRegistered", [], []]
    assert await refusal(machine, "register") == await refusal(machine, "getState") == "NotReady"


@virtually
async def test_a_wish_for_the_larger_team_is_not_honoured():
    cluster, (first,) = await seated(1)
    assert await call(cluster.join(first), "register", team="L") == "R"


@virtually
async def test_each_vote_is_weighted_by_team_size_and_shows_when_it_returns():
    _, (first, second, third) = await seated(3)
    hashes = [await call(first, "vote", move=1) for _ in range(2)]
    state = await call(first, "getState")
    assert (state["paddleL"], state["voteCount"]) == (51.3, 2)
    assert state["ball"]["x"] == pytest.approx(60 + 2 * 2.3 * 2**0.5 / 3)
    await until(lambda: second.game.state()["voteCount"] == 2)
    hashes.append(await call(second, "vote", move=-1))
    await until(lambda: third.game.state()["voteCount"] == 3)
    votes = await call(third, "getVotesAfterVote")
    assert [vote["hash"] for vote in votes] == hashes
    assert votes[2]["teamL"] == {"playerCount": 2, "voteCount": 2}
    assert (votes[2]["teamID"], votes[2]["move"]) == ("R", -1)
    assert await call(third, "getVotesAfterVote", vote=hashes[0]) == votes[1:]
    assert await call(third, "getVotesAfterVote", vote=hashes[2]) == []


@pytest.mark.parametrize("rules", [CLASSIC, LIVE, replace(LIVE, turn_ms=1), replace(LIVE, turn_ms=900)])
@virtually
async def test_votes_one_after_another_each_get_a_turn_and_overlapping_ones_are_busy(rules):
    _, (machine,) = await seated(1, rules)
    for count in range(1, 13):
        await call(machine, "vote", move=1)
        assert (await call(machine, "getState"))["paddleL"] == pytest.approx(
            50 + count * rules.v_paddle / UNIT
        )
    assert len(await call(machine, "getVotesAfterVote")) == 10
    first, second = await asyncio.gather(
        *(call(machine, "vote", move=0) for _ in "ab"), return_exceptions=True
    )
    assert (len(first), second.code) == (40, "Busy")


@virtually
async def test_a_held_vote_is_one_entry_that_counts_in_each_of_its_turns():
    _, (machine,) = await seated(1, LIVE)
    await call(machine, "vote", move=-1, hold=7)
    await asyncio.sleep(2)
    state = await call(machine, "getState")
    assert (state["voteCount"], state["paddleL"]) == (1, pytest.approx(50 - 7 * LIVE.v_paddle / UNIT))


@virtually
async def test_a_vote_waits_for_the_serve_and_a_match_leads_to_the_next():
    _, (machine,) = await seated(
        1, replace(CLASSIC, turn_ms=20, v_ball=100 * UNIT, paddle_height=UNIT, points=2)
    )
    seen = []
    while not seen or seen[-1][0] == 0:
        await call(machine, "vote", move=0)
        state = await call(machine, "getState")
        seen.append((state["match"], state["scoreL"], state["scoreR"], state["winner"]))
    assert list(dict.fromkeys(seen)) == [(0, 0, 0, None), (0, 1, 0, None), (0, 2, 0, "L"), (1, 0, 0, None)]


@pytest.mark.parametrize(
    ("function", "args"),
    [
        ("vote", {}),
        *(("vote", {"move": move}) for move in (2, True, "1", 0.5, None, [1])),
        *(("vote", {"move": 1, "hold": hold}) for hold in (0, 10**9, "2")),
        ("vote", {"move": 1, "hlod": 2}),
        ("register", {"team": "X"}),
        ("register", {"name": 5}),
        ("register", {"name": "x" * 33}),
        ("getVotesAfterVote", {"vote": "zz"}),
        ("anchors/anchor", {}),
        ("anchors/exists", {"anchorType": "a", "anchorText": 1}),
        ("lobby/createGame", {"rules": {"points": 0}}),
        ("chat/say", {"text": " "}),
        ("chat/hint", {"y": float("nan")}),
    ],
)
@virtually
async def test_bad_input_is_a_bad_request(function, args):
    _, (machine,) = await seated(1)
    assert await refusal(machine, function, **args) == "BadRequest"


@virtually
async def test_anchors_are_made_found_and_read_from_another_node():
    _, (first, second) = await seated(2)
    tag = {"anchorType": "tags", "anchorText": "größe"}
    assert await call(second, "anchors/exists", **tag) is False
    assert await call(first, "anchors/anchor", **tag) == await call(first, "anchors/anchor", **tag)
    assert await call(second, "anchors/exists", **tag) is True
    assert await call(second, "anchors/anchors", anchorType="tags") == ["größe"]
    assert await call(second, "anchors/anchors", anchorType="members") == ["L", "R"]
    vote, rally = await call(first, "vote", move=1), (await call(first, "getState"))["rally"]
    links = await call(second, "anchors/getLinks", anchorType="votes", anchorText=f"L:{rally}")
    assert [link["hash"] for link in links] == [vote]
    (member,) = await call(second, "anchors/getLinks", anchorType="members", anchorText="L")
    assert member["names"] == ["Zoë"]


@virtually
async def test_the_lobby_shows_games_that_this_node_is_not_in():
    cluster, (first, second) = await seated(2)
    game = await call(second, "lobby/createGame", name="Quick", rules={"base": "classic", "points": 3})
    third = cluster.add().start(first, game=bytes.fromhex(game))
    await call(third, "register")
    await asyncio.sleep(3)
    games = await call(first, "lobby/listGames")
    assert [(g["game"], g["name"], g["players"], g["rules"]["points"]) for g in games] == [
        (game, "Quick", 1, 3),
        (first.runner.id.hex(), "", 2, 10),
    ]


@virtually
async def test_chat_reaches_other_nodes_once():
    _, (first, second) = await seated(2)
    heard = []
    second.runner.listeners.append(heard.append)
    await call(first, "chat/say", text=" hello\n\x1bthere ")
    assert [line["text"] for line in await call(second, "chat/getMessages")] == ["hello there"]
    assert [(event.type, event.name) for event in heard] == [("chat", "Zoë")]


@virtually
async def test_a_bot_fills_the_empty_side_rests_alone_and_leaves_for_a_person():
    cluster, (first,) = await seated(1, LIVE, fills=True)
    await asyncio.sleep(5)
    assert await kinds(first) == [("L", "owner"), ("R", "filler")]
    assert (await call(first, "getState"))["voteCount"] == 0
    first.runner.seats.hold(OWNER, 0)
    await until(lambda: any(first.state.gauges()[1]))
    second = cluster.join(first, fills=True)
    assert await call(second, "register") == "R"
    await asyncio.sleep(1)
    assert await kinds(first) == await kinds(second) == [("L", "owner"), ("R", "owner")]
    first.crash()
    await until(lambda: second.runner.seats.counts(0).fillers == 1)


@virtually
async def test_an_idle_seat_stops_diluting_its_team_until_its_next_input():
    _, (first, _, third) = await seated(3, LIVE)
    await until(lambda: first.runner.seats.counts(0).players == 0, 60)
    await call(first, "vote", move=1)
    await call(third, "vote", move=1)
    await asyncio.sleep(1)
    assert [vote["teamL"]["playerCount"] for vote in await call(first, "getVotesAfterVote")] == [1, 2]
