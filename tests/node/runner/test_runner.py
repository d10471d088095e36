"""One node in one game, on real nodes in virtual time."""

import asyncio
import sqlite3
from dataclasses import replace

import pytest

from crdt.pong.rules import CLASSIC, LIVE
from node import node as nodes
from node import tasks
from node.runner.runner import Runner
from node.sim.cluster import Cluster, until
from node.sim.loop import VirtualLoop
from node.storage import deletion
from node.storage.store import Store
from tests.conftest import virtually
from tests.node.sim.helpers import call, cut_off, gather, seated
from zomes.api.errors import Refusal
from zomes.api.events import ChatLine, Point, Rollback
from zomes.api.game import OWNER, SeatKind
from zomes.chat import chat_anchor

HOUR_MS = 3_600_000


@virtually
async def test_balancing_leaves_a_seat_where_max_seats_has_no_room_for_it():
    host, other = await gather(Cluster(latency_ms=5), 2, replace(LIVE, max_seats=1))
    third = other._cluster.join(host)
    assert await call(third, "register") == "L"
    await until(lambda: other.runner.seats.counts(0).people == 1)
    assert await call(other, "register") == "R"
    await until(lambda: host.runner.seats.counts(1).people == 1)
    assert [await host.game.seats.join(g, g, SeatKind.GUEST) for g in "ab"] == ["L", "R"]
    await call(other, "unRegister")
    fourth = other._cluster.join(host)
    await until(lambda: fourth.game.ready)
    fourth.game.seats.place(host.game.seats.person("a")._replace(id="c"))
    for machine in (host, fourth):  # The host's seat on the left is now the newest, and cannot cross.
        machine.runner.seats.teams[0].seats["a" if machine is host else "c"].joined_ms += (
            machine is host and 9999
        )
    host.runner.seats.rename("a", "newest")
    await until(lambda: [host.runner.seats.counts(team).people for team in (0, 1)] == [2, 2])
    assert [host.game.seats.person(guest).side for guest in "ab"] == ["L", "R"]
    assert len(await host.game.seats.press("a", 1)) == 40


@virtually
async def test_nothing_is_founded_by_a_clock_that_no_peer_has_confirmed():
    cluster = Cluster(latency_ms=5)
    founder, late = cluster.found(), cluster.add()
    late.world.skew_ms = 48 * HOUR_MS
    cut_off(cluster, late)
    late.start(founder, game=founder.game.id)
    with pytest.raises(Refusal) as refused:
        await late.game.call("lobby", "createGame", {})
    assert refused.value.code == "NotReady" and not late.store.anchors()
    cut_off(cluster)
    game = await late.game.call("lobby", "createGame", {})
    assert abs(late.node.replica.get(bytes.fromhex(game)).time - founder.node.clock.now()) < 1000


@virtually
async def test_every_early_entry_takes_effect_once_however_long_a_tick_takes(monkeypatch):
    author, reader = await seated(Cluster(latency_ms=5), 2)
    heard, apply = [], Runner._apply

    def slowly(runner, game, entry):
        reader.world.skew_ms += 20 * (runner is reader.runner)
        apply(runner, game, entry)

    monkeypatch.setattr(Runner, "_apply", slowly)
    reader.game.listeners.append(heard.append)
    start = author.node.clock.now() + 1000
    for n in range(40):
        author.node.signer.commit(chat_anchor(author.game.id), "chat", ["a", None, str(n)], start + 25 * n)
    await asyncio.sleep(4)
    assert [event.text for event in heard if isinstance(event, ChatLine)] == [str(n) for n in range(40)]


@virtually
async def test_a_node_that_wakes_from_a_stall_reads_its_socket_before_it_announces_anything():
    machines = await gather(Cluster(latency_ms=5), 2)
    heard = []
    for team, machine in enumerate(machines):
        machine.add_bot("strong", team)
    stalled = machines[0]
    stalled.game.listeners.append(heard.append)

    def court():
        return stalled.state.view().court

    for _ in range(12):
        await until(lambda: court().vx < 0)
        await until(lambda: 0 < (LIVE.width - court().x) / court().vx * LIVE.turn_ms < 650)
        await stalled.stall(0.7)
        await asyncio.sleep(0.3)
    points = [event for event in heard if isinstance(event, Point)]
    assert Rollback("point") not in heard and len(points) == sum(stalled.state.view().score)


@pytest.mark.parametrize("rules", [CLASSIC, LIVE])
@virtually
async def test_pending_calls_fail_when_the_node_closes(rules):
    (machine,) = await seated(Cluster(), 1, rules)
    machine.runner.seats.resume(countdown_ms=60_000 * rules.live)
    vote = asyncio.ensure_future(call(machine, "vote", move=1))
    await asyncio.sleep(0)
    machine.quit()
    for pending in (vote, call(machine, "register"), machine.game.call("chat", "getMessages", {})):
        with pytest.raises(Refusal, match="closed"):
            await asyncio.wait_for(pending, 5)


@virtually
async def test_unused_games_close_and_open_again_with_their_seat():
    machine, friend = await seated(Cluster(latency_ms=5), 2)
    first, watched = machine.game.id, machine.found(LIVE)
    machine.game.watchers.add("a page")
    for _ in range(2 * nodes.MAX_OPEN_GAMES):
        await asyncio.sleep(5)
        machine.found(LIVE)
    assert len(machine.node.runners) == nodes.MAX_OPEN_GAMES and first not in machine.node.runners
    await until(lambda: not friend.runner.peers.parts)
    await asyncio.sleep(nodes.CLOSE_UNUSED_S + 10)
    assert machine.node.runners.keys() == machine.api.games.keys() == {watched, machine.game.id}
    assert machine.api.open(first).seats.person(OWNER).side == "L"
    await until(friend.runner.peers.alive)


@virtually
async def test_a_restart_opens_the_game_last_played():
    (machine,) = await seated(Cluster(), 1)
    first = machine.game.id
    second = machine.api.open(bytes.fromhex(await machine.game.call("lobby", "createGame", {})))
    assert machine.api.last_played.id == first
    await second.call("voting", "register", {})
    assert (machine.game.id, machine.api.last_played.id) == (first, second.id)
    machine.crash()
    assert machine.start().game.id == second.id


@virtually
async def test_a_full_disk_shows_in_the_status_until_votes_are_saved_again(monkeypatch):
    (machine,) = await seated(Cluster(), 1)
    await call(machine, "vote", move=0)

    def refuse(*_):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as full:
        full.setattr(Store, "add", refuse)
        machine.game.key_down(OWNER, 1)
        await until(lambda: machine.game.status()["link"] == "not-saving")
        assert "disk" in machine.game.status()["notice"]
    await until(lambda: machine.game.status() == {"link": "alone", "notice": ""}, 3)


def test_work_that_fails_is_restarted_and_work_that_keeps_failing_stops_the_node():
    async def main():
        reported, machine, starts = [], Cluster().found(), []
        asyncio.get_running_loop().set_exception_handler(lambda _, context: reported.append(context))

        async def fails(times):
            starts.append(times)
            if starts.count(times) <= times:
                raise ValueError("broken")

        machine.node.tasks.keep_running(fails, 2)
        await asyncio.sleep(60)
        assert (len(starts), len(reported), machine.node.failure.done()) == (3, 2, False)
        machine.node.tasks.keep_running(fails, 100)
        problem = await asyncio.wait_for(machine.node.failure, 2 * tasks.FAILURES_PER_MINUTE)
        assert "fails keeps failing: ValueError('broken')" in str(problem)

    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        runner.run(main())


@virtually
async def test_large_reads_and_deletes_let_other_work_run_between_their_pages(monkeypatch):
    cluster = Cluster()
    author = cluster.found()
    holder, game, now = cluster.add().start(), author.game.id, author.node.clock.now()
    lines = [
        author.node.signer.commit(chat_anchor(game), "chat", ["a", None, "b"], now - 250 * n)
        for n in range(1000)
    ]
    holder.node.replica.receive([author.store.raw(game), *(line.raw for line in lines)])
    read = []

    async def read_all():
        async for entry in author.node.host.get_links(chat_anchor(game)):
            read.append(entry)

    async def sizes_seen(work, size):
        task, seen = asyncio.ensure_future(work), set()
        while not task.done():
            seen.add(size())
            await asyncio.sleep(0)
        return seen

    assert len(await sizes_seen(read_all(), read.__len__)) > 4 and read == lines[::-1]
    holder.world.skew_ms = 31 * 24 * HOUR_MS
    holder.node.replica.commit()

    def pages():
        return holder.store.db.execute("PRAGMA page_count").fetchone()

    monkeypatch.setattr(deletion, "PAGES_PER_STEP", 4)
    assert len(await sizes_seen(holder.node.replica.sweep(), pages)) > 4
    tables = "loose", "blocks", "parts", "spans", "ids", "dropped", "games"
    assert not any(holder.store.db.execute(f"SELECT * FROM {table}").fetchall() for table in tables)
