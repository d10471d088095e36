"""The library, connected to nodes in the test's own event loop."""

import asyncio
from dataclasses import replace

import pytest

import panoptipong
from crdt.pong.sight import look
from panoptipong import DOWN, UP, GoTo, NodeError, Refused, client, transport
from tests.ui.harness import BRISK, STILL, until


async def connected(venue, host, path=""):
    return await venue.stack.enter_async_context(panoptipong.connect(host.url + path))


async def test_a_sight_is_exactly_what_a_script_gets(venue):
    host = await venue.host({"v_ball": 0.3})
    node = await connected(venue, host)
    assert (node.agent, node.game, node.invite) == (host.node.agent.hex(), host.game, host.invite)
    assert await node.join("Ada", "R") == await node.join("Ada") == "R"
    await node.hold(DOWN)
    game, turns = host.node.current.game(), []
    async for sight in node.sights():
        turns.append(turn := round(sight.time * 1000) // game.rules.turn_ms)
        if turn > game.position().legs[0].mark.turn:
            expected = look(game.rules, game.position(turn).court, 1, 0, sight.random, sight.memory)
            assert replace(sight, time=0) == expected
        if sight.paddle > 70:
            break
    assert turns == sorted(set(turns))


async def test_a_slow_reader_gets_the_newest_sight_and_keeps_its_memory(venue):
    host = await venue.host()
    node = await connected(venue, host)
    await node.join()
    sights = node.sights()
    (await anext(sights)).memory["kept"] = True
    await node.hold(GoTo(20))
    await until(lambda: abs(host.api.current.state()["paddleL"] - 20) < 1)
    sight = await anext(sights)
    assert (round(sight.paddle), sight.memory) == (20, {"kept": True})


async def test_a_place_beyond_a_wall_means_the_wall_as_it_does_for_a_script(venue):
    node = await connected(venue, await venue.host({"v_paddle": 10, "paddle_height": 20, **STILL}))
    await node.join()
    await node.hold(GoTo(-7))
    await node.until(lambda state: state["paddles"]["L"] == 10)
    await node.hold(GoTo(500))
    await node.until(lambda state: state["paddles"]["L"] == 90)


async def test_a_move_is_held_under_classic_rules_too(venue):
    host = await venue.host({"base": "classic", "turn_ms": 20, **STILL})
    node = await connected(venue, host)
    await node.join()
    await node.hold(UP)
    await node.until(lambda state: state["paddles"]["L"] == 15)


async def test_refusals_carry_their_codes(venue):
    node = await connected(venue, await venue.host())
    for attempt, code in [
        (lambda: node.hold(UP), "NotRegistered"),
        (lambda: anext(node.sights()), "NotRegistered"),
        (lambda: node.call("voting", "vote", {"move": 7}), "BadRequest"),
        (lambda: node.call("voting", "nothing"), "NotFound"),
        (lambda: node.add_bot("nobody"), "NotFound"),
        (lambda: node.join(team="X"), "BadRequest"),
    ]:
        with pytest.raises(Refused) as refused:
            await attempt()
        assert refused.value.code == code
    await node.join()
    with pytest.raises(Refused, match="BadRequest: y must be a number from 0 to 100"):
        await node.call("voting", "goTo", y=500)
    with pytest.raises(ValueError, match="UP, STAY, DOWN"):
        await node.hold("up")


async def test_many_moves_at_once_take_turns_and_a_cancelled_one_confuses_nothing(venue):
    host = await venue.host()
    node = await connected(venue, host)
    await node.join("Ada")
    await asyncio.gather(*(node.hold(number % 3 - 1) for number in range(500)), node.hold(DOWN))
    assert host.move("Ada") == DOWN
    refused = asyncio.create_task(node._socket.command("pong/hold", {"y": 500}))
    await asyncio.sleep(0)
    refused.cancel()
    await node.hold(UP)
    assert host.move("Ada") == UP


async def test_each_reader_gets_every_event(venue):
    node = await connected(venue, await venue.host(BRISK))
    readers = node.events(), node.events()
    await node.join("Ada")
    await node.call("chat", "say", text="Hi")
    await node.hold(UP)
    for reader in readers:
        assert await anext(reader) == {
            "event": "pong/join",
            "data": {"team": "L", "kind": "owner", "name": "Ada"},
        }
        assert (await anext(reader))["data"]["text"] == "Hi"
        assert (await anext(reader))["event"] == "pong/point"


async def test_a_held_move_outlasts_idling_and_a_restart(venue, monkeypatch):
    monkeypatch.setattr(client, "RENEW_EVERY_S", 0.05)
    host = await venue.host()
    node = await connected(venue, host)
    await node.join("Ada")
    await node.hold(0)
    host.seats.rest("owner")
    await until(lambda: host.move("Ada") == 0)
    monkeypatch.setattr(client, "RENEW_EVERY_S", 600)
    await node.hold(DOWN)
    sights, events = node.sights(), node.events()
    await host.stop()
    seen = asyncio.ensure_future(anext(sights))
    await host.start()
    await until(lambda: host.seat("Ada") and host.move("Ada") == DOWN)
    assert (await seen).team == "L"
    await node.call("chat", "say", text="Back")
    while (await anext(events))["event"] != "pong/chat":
        pass


async def test_it_follows_the_room_and_a_pages_address_chooses_the_game(venue):
    host = await venue.host()
    node = await connected(venue, host)
    await node.join("Ada")
    await node.hold(DOWN)

    async def play():
        async for _ in node.sights():
            await node.hold(DOWN)

    playing = asyncio.create_task(play())
    for _ in range(3):
        fresh = (await node.post("/game/{game}/host/fresh"))["game"]
        await until(lambda: playing.done() or (node.game == fresh and host.move("Ada") == DOWN))  # noqa: B023
    assert playing.cancel(), playing.exception()
    other = await node.call("lobby", "createGame", name="Other")
    assert (await connected(venue, host, f"/game/{other}")).state["game"]["name"] == "Other"


async def test_a_node_that_is_not_there_or_has_gone_is_an_error(venue, monkeypatch):
    monkeypatch.setattr(transport, "PATIENCE_S", 0.3)
    host = await venue.host()
    with pytest.raises(Refused, match="Forbidden"):
        await venue.stack.enter_async_context(panoptipong.connect(host.crowd))
    with pytest.raises(ValueError, match="not a node's address"):
        await venue.stack.enter_async_context(panoptipong.connect(host.invite))
    with pytest.raises(TypeError, match=r"url is a node's address.* not None"):
        await venue.stack.enter_async_context(panoptipong.connect(None))
    with pytest.raises(TypeError, match="token is the text"):
        await venue.stack.enter_async_context(panoptipong.connect(host.url, token=b"abc"))
    async with panoptipong.connect(host.url) as closed:
        pass
    with pytest.raises(NodeError, match="closed"):
        await closed.hold(UP)
    node = await connected(venue, host)
    await host.stop()
    for attempt in (node.hold(UP), anext(node.events()), anext(node.sights()), connected(venue, host)):
        with pytest.raises(NodeError, match="No node answers"):
            await attempt
