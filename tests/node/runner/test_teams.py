"""Who plays on which side, on real nodes in virtual time."""

import asyncio
from dataclasses import replace

from crdt.pong.rules import CLASSIC, LIVE
from node.sim.cluster import Cluster, until
from tests.conftest import virtually
from tests.node.sim.helpers import call, cut_off, gather, seated
from zomes.api.game import OWNER, Person, SeatKind

SLOW_BALL = replace(LIVE, v_ball=1000)


def side(machine, seat=OWNER):
    return machine.game.seats.person(seat).side


async def seat_guests(machine, sides):
    """Each holds a key, and so never goes idle."""
    for number, letter in enumerate(sides):
        machine.game.seats.place(Person(f"g{number}", f"g{number}", SeatKind.GUEST, "LR".index(letter)))
        machine.runner.seats.hold(f"g{number}", -1)


def guests_sides(machine):
    return "".join(
        person.side for person in machine.game.seats.people() if person.agent == machine.node.agent
    )


@virtually
async def test_a_newcomer_plays_whoever_is_there_rather_than_beside_them():
    cluster = Cluster(latency_ms=5)
    ada, gone = await seated(cluster, 2)
    gone.game.seats.rest(OWNER)
    third = cluster.join(ada)
    await until(lambda: third.game.ready and third.runner.seats.counts(1) == (1, 0, 0))
    assert await call(third, "register") == "R"


@virtually
async def test_two_who_are_left_on_one_side_come_to_play_each_other():
    ada, gone, third = await seated(Cluster(latency_ms=5), 3)
    assert side(ada) == side(third) == "L"
    for machine in (ada, third):
        machine.runner.seats.hold(OWNER, -1)
    gone.game.seats.rest(OWNER)
    await until(lambda: side(third) == "R")
    await asyncio.sleep(30)
    assert [side(machine) for machine in (ada, gone, third)] == ["L", "R", "R"]


@virtually
async def test_phones_that_are_locked_move_nobody_and_newcomers_take_their_side():
    (host,) = await gather(Cluster(), 1)
    await seat_guests(host, "LLLLRRRR")
    for guest in ("g5", "g6", "g7"):
        host.game.seats.rest(guest)
    await asyncio.sleep(15)
    assert [await host.game.seats.join(name, name, SeatKind.GUEST) for name in "abc"] == ["R"] * 3
    await asyncio.sleep(15)
    assert guests_sides(host) == "LLLLRRRRRRR"


@virtually
async def test_a_hall_that_drops_out_for_a_while_moves_nobody():
    for halls in (("LLLR", "LRRR"), ("LLLL", "RRRR")):
        cluster = Cluster(latency_ms=5)
        hosts = await gather(cluster, 2)
        for host, sides in zip(hosts, halls, strict=True):
            await seat_guests(host, sides)
        await asyncio.sleep(6)
        cut_off(cluster, hosts[1])
        await asyncio.sleep(16)
        cut_off(cluster)
        await asyncio.sleep(10)
        assert tuple(map(guests_sides, hosts)) == halls


@virtually
async def test_two_players_swap_when_one_asks_but_the_loser_cannot_hand_over_the_score():
    players = await seated(Cluster(latency_ms=5), 2, replace(LIVE, points=1000))
    for asker in (*players, players[1]):
        wanted = "R" if side(asker) == "L" else "L"
        asker.game.seats.ask_to_switch(OWNER, True)
        await asyncio.sleep(3)
        assert side(asker) == wanted and {side(player) for player in players} == {"L", "R"}
    for player in players:
        player.runner.seats.hold(OWNER, -1)
    await until(lambda: any(players[0].state.view().score))
    for player in players:
        player.runner.seats.hold(OWNER, None)
    behind = "LR"[players[0].state.view().score.index(0)]
    (loser,) = (player for player in players if side(player) == behind)
    loser.game.seats.ask_to_switch(OWNER, True)
    await asyncio.sleep(5)
    assert side(loser) == behind and loser.game.seats.person(OWNER).switching


@virtually
async def test_a_key_that_stays_down_keeps_its_seat_in_play():
    (machine,) = await seated(Cluster(), 1, SLOW_BALL)
    machine.runner.seats.hold(OWNER, 1)
    await asyncio.sleep(45)
    assert not machine.game.seats.person(OWNER).idle
    machine.runner.seats.hold(OWNER, 0)
    await asyncio.sleep(21)
    assert machine.game.seats.person(OWNER).idle


@virtually
async def test_leaving_works_whatever_votes_are_under_way():
    (machine,) = await seated(Cluster(), 1, CLASSIC)
    for countdown_ms in (0, 3000):
        machine.runner.seats.opens_ms = machine.node.clock.now() + countdown_ms
        presses = [machine.game.key_down(OWNER, 1, follows=True) for _ in range(2)]
        assert await call(machine, "unRegister") is True
        refusals = await asyncio.gather(*presses, return_exceptions=True)
        assert [refusal.code for refusal in refusals] == ["NotRegistered"] * 2
        await call(machine, "register")


@virtually
async def test_get_players_lists_every_seat_of_a_very_large_room():
    host, other = await gather(Cluster(latency_ms=5), 2)
    for number in range(12_000):
        host.game.seats.join(f"g{number}", "Guest", SeatKind.GUEST)
    await until(lambda: sum(size.people for size in other.runner.seats.sizes()) == 12_000)
    assert [len(await call(machine, "getPlayers")) for machine in (host, other)] == [12_000] * 2


@virtually
async def test_a_swap_just_after_the_last_point_leaves_the_win_with_whoever_won():
    players = await seated(Cluster(latency_ms=5), 2, replace(LIVE, points=2))
    winner, loser = players
    winner.game.seats.remove(OWNER)
    winner.add_bot("strong", 0)
    loser.runner.seats.hold(OWNER, -1)
    await until(lambda: loser.state.view().score == (1, 0))
    loser.game.seats.ask_to_switch(OWNER, True)
    await until(lambda: side(loser) == "L")
    assert loser.state.view().score == (2, 0)
    await asyncio.sleep(3)
    standings = {row["agentHash"]: (row["won"], row["lost"]) for row in await call(loser, "getStandings")}
    assert standings == {winner.node.agent.hex(): (1, 0), loser.node.agent.hex(): (0, 1)}
