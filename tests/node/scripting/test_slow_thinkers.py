"""In live play the node goes on while scripts think, and holds the paddle where they last said."""

import asyncio
import threading

import pytest
from aiohttp import WSServerHandshakeError

from node.scripting import backlog
from tests.ui.harness import STILL, until

WAITS = """
import threading
gate = script.state.setdefault("gate", threading.Event())
script.state["thread"] = None

def wait():
    script.state["thread"] = threading.current_thread()
    gate.wait()
"""


async def live(venue, folder, rules=STILL):
    host = await venue.host(rules)
    host.api.scripts.load(folder.path, live=True)
    return host, host.api.scripts.files()[0]


async def rests_at(host, paddle, y):
    """Returns once the paddle has stayed beside y for ten turns."""
    state = host.api.current.state
    first = await until(lambda: abs(state()[paddle] - y) <= 1 and state())
    last = await until(lambda: state()["turn"] > first["turn"] + 10 and state())
    assert last[paddle] == first[paddle]


async def test_the_node_plays_on_and_holds_the_place_while_bots_think(venue, folder, monkeypatch):
    monkeypatch.setattr(backlog, "CALL_LIMIT_S", 600)
    thinks = "@script.bot\ndef play(sight):\n    if sight.memory: wait()\n    sight.memory['done'] = True\n"
    folder.write("mine", WAITS + thinks + "    return GoTo(20)")
    host, slot = await live(venue, folder)
    await host.post("/bots/add", bot="mine")
    await until(lambda: slot.state["thread"])
    await rests_at(host, "paddleL", 20)
    assert (slot.running, slot.problem) == (True, "")
    slot.state["gate"].set()


async def test_two_hundred_slow_bots_do_not_slow_the_turns(venue, folder):
    thinks = "script.bot(lambda sight: __import__('time').sleep(0.03) or DOWN)\n"
    folder.write("mine", thinks + "script.chat('hi')(lambda player, text: player.tell('Hello'))")
    host, slot = await live(venue, folder)
    for _ in range(200):
        host.api.current.bots.add(host.api.scripts.bot("mine"), "mine")
    ticks = []
    host.node.current.on_tick.append(lambda: ticks.append(None))
    async with asyncio.timeout(20):  # Waiting for them all would take six seconds a turn.
        await until(lambda: len(ticks) > 30 and host.api.current.state()["paddleL"] > 50)
    owner = await host.owner()
    await owner.tell("chat", text="/hi")
    async with asyncio.timeout(4):  # A command does not wait for their turns either.
        await owner.event("tell")
    assert (slot.running, slot.problem) == (True, "")


async def test_a_slow_command_is_acknowledged_and_acts_or_is_refused_later(venue, folder):
    body = "@script.command('go')\ndef go(player, data):\n    wait()\n    player.tell(data['say'])\n"
    folder.write("mine", WAITS + body + "    raise Refusal('No', 'Not now.')")
    host, slot = await live(venue, folder)
    ada = await host.guest("Ada")
    for word in ("one", "two"):
        await ada.socket.send_json({"event": "script/go", "data": {"say": word}})
    assert (await ada.command("vote", move=1))["event"] == "pong/diff"
    await ada.drain()
    assert not ada.events("tell")
    slot.state["gate"].set()
    await until(lambda: len(ada.events("error")) == 2)
    assert [line["text"] for line in ada.events("tell")] == ["one", "two"]
    assert ada.events("error")[0] == {"error": "No", "message": "Not now."}


@pytest.mark.parametrize(
    "stuck",
    [
        "while True: pass",
        "gate.wait()",
        "while True:\n        try:\n            while True: pass\n        except BaseException: pass",
    ],
)
async def test_a_stuck_script_is_switched_off_and_others_go_on(venue, folder, monkeypatch, caplog, stuck):
    monkeypatch.setattr(backlog, "CALL_LIMIT_S", 0.5)
    folder.write("mine", f"{WAITS}@script.bot\ndef play(sight):\n    {stuck}")
    folder.write_bot("other", "return DOWN")
    host, slot = await live(venue, folder)
    await host.post("/bots/add", bot="mine")
    await host.post("/bots/add", bot="other")
    await until(lambda: slot.off and host.api.current.state()["paddleR"] > 60)
    assert "mine.py:" in slot.problem and "still running" in slot.problem
    slot.state["gate"].set()
    await until(lambda: not any(thread.name == "script stopper" for thread in threading.enumerate()))
    caplog.clear()


async def test_a_mended_script_is_not_blamed_for_its_stuck_forerunner(venue, folder, monkeypatch):
    monkeypatch.setattr(backlog, "CALL_LIMIT_S", 600)
    folder.write("mine", f"{WAITS}@script.bot\ndef play(sight):\n    wait()")
    host, slot = await live(venue, folder)
    await host.post("/bots/add", bot="mine")
    await until(lambda: slot.state["thread"])
    folder.write_bot("mine", "return DOWN")
    await host.api.scripts.reload(folder.path)
    monkeypatch.setattr(backlog, "CALL_LIMIT_S", 0.5)
    await until(lambda: host.api.current.state()["paddleL"] > 60)
    assert (slot.running, slot.problem) == (True, "")
    slot.state["gate"].set()


async def test_the_node_plays_on_while_a_script_ponders_a_name_a_line_or_a_return(venue, folder, monkeypatch):
    monkeypatch.setattr(backlog, "CALL_LIMIT_S", 600)
    moderate = "script.moderate(lambda kind, text: 'Hmm' not in text or wait() or 'darn' not in text)\n"
    folder.write("mine", WAITS + moderate + "script.reconnect(lambda *_: wait() or {'back': True})")
    host, slot = await live(venue, folder)
    ada, state = await host.guest("Ada"), host.api.current.state

    async def pondered(request):
        slot.state["gate"].clear()
        slot.state["thread"], answer = None, asyncio.ensure_future(request)
        turn = await until(lambda: slot.state["thread"] and state()["turn"])
        await until(lambda: state()["turn"] > turn + 20)
        assert not answer.done()
        slot.state["gate"].set()
        return await answer

    async def said(text, answer):
        await ada.tell("chat", text=text)
        return await ada.event(answer)

    login = (await host.visitor()).post(f"{host.crowd}/login", data={"name": "Hmm darn"})
    assert (await pondered(login)).status == 403
    assert (await pondered(said("Hmm darn", "error")))["error"] == "Declined"
    assert (await pondered(said("Hmm yes", "chat")))["text"] == "Hmm yes"
    assert (await (await pondered(ada.again())).event("resume"))["back"]
    assert (slot.running, slot.problem) == (True, "")


async def test_a_guest_who_is_removed_while_a_script_ponders_their_return_stays_out(venue, folder):
    folder.write("mine", WAITS + "script.reconnect(lambda *_: wait())")
    host, slot = await live(venue, folder)
    ada = await host.guest("Ada")
    returning = asyncio.create_task(ada.again())
    await until(lambda: slot.state["thread"])
    await host.act("remove", guest=host.seat("Ada").id)
    slot.state["gate"].set()
    with pytest.raises(WSServerHandshakeError, match="403"):
        await returning
