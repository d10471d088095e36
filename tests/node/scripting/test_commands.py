"""Scripts on a real node, used through real sockets. The manual's examples are among them."""

import re

from node.runner.readiness import Readiness
from scripts.nodes import ROOT
from tests.ui.harness import BRISK, STILL, until

EXAMPLES = ROOT / "scripts" / "examples"


def write_manual(folder):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "scripts.md").read_text("utf-8"), re.S)
    for block in blocks:
        (folder.path / re.match(r"# (\w+\.py)\n", block)[1]).write_text(block)


async def scripted(venue, path, rules=STILL):
    host = await venue.host(rules)
    host.api.scripts.load(path)
    assert all(slot.running for slot in host.api.scripts.files())
    return host


async def send(client, name, **data):
    """Gives the frame that answers a script's command."""
    start = len(client.frames)
    await client.socket.send_json({"event": f"script/{name}", "data": data})
    return await until(lambda: next((frame for frame in client.frames[start:] if "aid" in frame), None))


def received(client, name):
    return [frame["data"] for frame in client.frames if frame["event"] == f"script/{name}"]


async def test_the_manuals_timer_runs_refuses_and_cancels(venue, folder):
    write_manual(folder)
    host = await scripted(venue, folder.path)
    ada, bo = await host.guest("Ada"), await host.guest("Bo", join=False)
    await bo.tell("chat", text="/timer 0")
    assert await bo.event("tell") == {"name": "timer", "text": "Time is up."}
    await ada.tell("chat", text="/timer soon")
    assert (await ada.event("error"))["error"] == "BadRequest"
    await ada.tell("chat", text="/timer 600")
    await until(lambda: len(host.node.current.queue) == 1)
    assert (await send(ada, "stop"))["event"] == "pong/diff"
    assert len(host.node.current.queue) == 0
    assert not ada.events("tell")
    assert not ada.events("chat")


async def test_the_manuals_bot_tally_and_report_work_together(venue, folder):
    write_manual(folder)
    host = await scripted(venue, folder.path, BRISK)
    ada = await host.guest("Ada")
    bot = await host.post("/bots/add", bot="follower")
    await ada.event("point")
    await host.post("/bots/remove", id=bot["id"])
    await ada.tell("chat", text="/points")
    assert re.fullmatch(r"[1-9] points so far\.", (await ada.event("tell"))["text"])
    assert (await (await ada.again()).event("resume"))["pointsTonight"] >= 1
    assert not any(slot.problem for slot in host.api.scripts.files())


async def test_the_examples_dash_and_keep_records(venue, folder):
    host = await scripted(venue, EXAMPLES, {"v_ball": 6, "paddle_height": 90, "v_paddle": 0.01})
    ada = await host.guest("Ada")
    await send(ada, "dash", way="up")
    assert await until(lambda: received(ada, "dashed")) == [{"way": "up"}]
    await until(lambda: host.api.current.state()["paddleL"] < 50)
    await host.post("/bots/add", bot="sleepy")
    await ada.event("hit")
    await ada.tell("chat", text="/record")
    assert re.search(r": [1-9]", (await ada.event("tell"))["text"])
    assert (await (await ada.again()).event("resume"))["longestRally"] >= 1


async def test_a_players_next_command_replaces_a_queued_action_or_is_busy(venue, folder):
    folder.write(
        "wait",
        """
        @script.command("wait")
        def wait(player, data):
            script.state["pending"] = player.queue(lambda: 1 / 0, delay=600, cancellable=data["gently"])
        """,
    )
    host = await scripted(venue, folder.path)
    ada, (slot,) = await host.guest("Ada"), host.api.scripts.files()
    await send(ada, "wait", gently=True)
    assert slot.state["pending"].waiting
    await ada.command("vote", move=1)
    assert not slot.state["pending"].waiting
    await send(ada, "wait", gently=False)
    assert (await ada.command("leave"))["data"]["error"] == "Busy"
    (folder.path / "wait.py").unlink()
    await host.api.scripts.reload(folder.path)
    assert not slot.state["pending"].waiting
    assert (await send(ada, "wait"))["data"]["error"] == "NotFound"


async def test_a_failing_command_is_answered_and_then_switched_off(venue, folder, caplog):
    folder.write("bad", "@script.command('go')\ndef go(player, data): data['missing']")
    ada = await (await scripted(venue, folder.path)).guest("Ada")
    answers = [await send(ada, "go") for _ in range(6)]
    assert [answer["data"]["error"] for answer in answers] == ["ScriptFailed"] * 5 + ["ScriptOff"]
    assert [answer["aid"] for answer in answers] == [2, 3, 4, 5, 6, 7]
    assert "bad.py:4: KeyError" in caplog.text
    assert "bad.py" not in str(answers)
    caplog.clear()


async def test_the_reconnect_callback_turns_away_but_a_broken_one_does_not(venue, folder):
    folder.write(
        "door", "script.reconnect(lambda player, resume: {'Ada': False, 'Bo': {'x': {1}}}[player.name])"
    )
    host = await scripted(venue, folder.path)
    ada, bo = await host.guest("Ada"), await host.guest("Bo")
    assert (await (await ada.again()).event("error"))["error"] == "TurnedAway"
    assert (await (await bo.again()).event("resume"))["team"] == bo.team
    assert "TypeError" in host.api.scripts.files()[0].problem


async def test_a_listener_can_speak_and_cannot_spoil_the_event_for_others(venue, folder):
    greeting = """
        @script.on("join")
        def greet(game, data):
            game.say(f"Hello, {data.pop('name')}, at {game.state()['scoreL']}")
        """
    folder.write("first", greeting)
    folder.write("second", greeting)
    ada = await (await scripted(venue, folder.path)).guest("Ada")
    await until(lambda: len(ada.events("chat")) == 2)
    lines = {(line["name"], line["text"]) for line in ada.events("chat")}
    assert lines == {("first", "Hello, Ada, at 0"), ("second", "Hello, Ada, at 0")}


async def test_a_scripts_lines_wait_in_order_for_the_networks_clock(venue, folder):
    folder.write(
        "crier",
        """
        @script.command("cry")
        def cry(player, data):
            player.game.say("one")
            player.game.say("two")
            player.tell("done")
        """,
    )
    host = await scripted(venue, folder.path)
    ada, runner = await host.guest("Ada"), host.node.current
    runner.readiness = Readiness.CATCHING_UP
    await send(ada, "cry")
    await ada.event("tell")
    assert await host.api.current.call("chat", "getMessages", {}) == []
    runner.fall_behind()
    await until(lambda: len(ada.events("chat")) == 2)
    assert [line["text"] for line in ada.events("chat")] == ["one", "two"]


async def test_bots_are_the_owners_and_follow_the_room_to_a_fresh_game(venue):
    host = await venue.host()
    assert (await host.post("/bots/add", bot="easy", team="R"))["team"] == "R"
    for status, arguments in (
        (404, {"bot": "nobody"}),
        (400, {"bot": []}),
        (400, {"team": "X"}),
        (400, {"x": 1}),
    ):
        await host.post("/bots/add", status, **arguments)
    await host.post("/bots/remove", 404, id="owner")
    async with (await host.visitor()).post(f"{host.crowd}/bots/add") as response:
        assert response.status == 404
    old = host.node.current
    await host.act("fresh")
    await until(lambda: host.seat("easy"))
    assert not old.bots.bots
    assert not len(old.seats)
