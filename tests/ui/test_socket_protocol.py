"""The lock, diffs, what each viewer sees, and reconnecting."""

import asyncio
import random

from aiohttp import WSCloseCode

from tests.ui.harness import BRISK, until
from ui.web.stream.hooks import Command
from zomes.api.game import Person, SeatKind


async def test_every_locking_command_gets_the_next_action_id(venue, caplog):
    host = await venue.host()
    host.site.hooks.commands["pong/broken"] = Command(lambda *_: 1 / 0)
    guest = await host.guest("Kofi", join=False)
    answers = [await guest.command("vote", move=1)]
    await guest.tell("chat", text="spectators may talk")
    answers += [await guest.command("join"), await guest.command("vote", move=True)]
    await guest.tell("hint", y=10)
    answers += [
        await guest.command("broken"),
        await guest.command("vote", move=1),
        await guest.command("leave"),
    ]
    assert [answer["aid"] for answer in answers] == [1, 2, 3, 4, 5, 6]
    errors = [answer["data"].get("error") for answer in answers]
    assert errors == ["NotRegistered", None, "BadRequest", "Failed", None, None]
    assert sum("aid" in frame for frame in guest.frames) == 6
    assert (await guest.event("chat"))["text"] == "spectators may talk"
    assert "ZeroDivisionError" in caplog.text
    caplog.clear()


async def test_a_vote_sent_while_the_join_is_queued_is_not_lost(venue):
    host = await venue.host()
    guest = await host.guest("Kofi")
    await guest.command("leave")
    await guest.command("join")  # Waits out the cooldown on leaving.
    assert (await guest.command("vote", move=-1))["event"] == "pong/diff"
    await until(lambda: host.seat("Kofi") and host.move("Kofi") == -1)


async def test_diffs_add_up_to_the_full_state(venue):
    host = await venue.host(BRISK)
    guests = [await host.guest(name) for name in "ABC"]
    owner = await host.owner()
    await owner.join()
    chance, compared = random.Random(1), 0
    while len(owner.events("point")) < 2:
        client = chance.choice([*guests, owner])
        await client.command(
            *chance.choices(["vote", "leave", "join"], [20, 1, 4]), move=chance.randint(-1, 1)
        )
        # Taken at the same instant as a flush, and sent after it, the whole state must match the sum.
        link = host.channel.presence.viewers[
            "owner" if client is owner else client.state["you"]["id"]
        ].clients[0]
        host.channel.flush(link)
        link.send(b'{"event":"pong/whole","data":%b}' % host.channel.view.state(link))
        compared += 1
        await client.drain()
    for client in (*guests, owner):
        total = {}
        for frame in client.frames:
            if frame["event"] == "pong/diff":
                assert all(total[name] != block for name, block in frame["data"].items() if name == "game")
            if frame["event"] in ("pong/state", "pong/diff"):
                total |= frame["data"]
            elif frame["event"] == "pong/whole":
                assert frame["data"] == total
                compared -= 1
    assert compared == 0


async def test_a_hint_reaches_teammates_on_every_node_and_nobody_else(venue):
    first = await venue.host()
    second = await venue.host(invite=first.invite)
    clients = [await first.guest("A"), await first.guest("B")]
    await until(lambda: second.seats.counts(1).people == 1 == second.seats.counts(0).people)
    clients += [await second.guest("C"), await second.guest("D"), await second.guest("E", join=False)]
    first.site.app.room.change(show_text=True)
    screen = await first.owner("?screen=1")
    await clients[0].tell("hint", y=25)
    await clients[2].event("hint")
    await clients[2].tell("chat", text="after the hint")
    for client in (*clients, screen):
        await client.event("chat")
    assert [client.team for client in clients] == ["L", "R", "L", "R", None]
    assert [len(client.events("hint")) for client in (*clients, screen)] == [1, 0, 1, 0, 0, 0]
    rival = await clients[1].again("?seq=0")
    await rival.event("chat")
    assert not rival.events("hint")
    assert "pong/hint" not in await (await rival.session.get(f"{rival.base}/events?seq=1")).text()
    assert (await screen.tell("join"), await screen.event("error"))[1]["error"] == "Spectator"


async def test_resume_brings_the_seat_and_the_missed_events(venue):
    host = await venue.host()
    guest, rival, _ = [await host.guest(name) for name in ("Kofi", "Noor", "Ada")]
    assert not guest.events("resume")
    await guest.command("vote", id="one", move=1)
    await guest.socket.close()
    await until(lambda: host.move("Kofi") is None)
    await rival.tell("chat", text="while you were out")
    await rival.event("chat")

    back = await guest.again("?sent=one")
    assert (await back.event("chat"))["text"] == "while you were out"
    resume = await back.event("resume")
    assert (resume["team"], resume["teammates"], resume["handled"], resume["aid"]) == ("L", ["Ada"], True, 2)
    assert resume["rally"] == back.state["score"]["rally"]
    assert (await back.command("vote", id="one", move=-1))["aid"] == 2
    assert host.move("Kofi") is None

    tab = await guest.again("?sent=two")
    assert (await tab.event("resume"))["handled"] is False
    assert (await tab.command("vote", id="two", move=-1))["aid"] == 3


async def test_resume_is_into_the_current_rally_without_older_events(venue):
    host = await venue.host(BRISK)
    guest, rival = await host.guest("Kofi"), await host.guest("Noor")
    left_in = guest.state["score"]["rally"]
    await guest.socket.close()
    await rival.tell("chat", text="old news")
    await rival.command("vote", move=0)
    await rival.event("point")
    await host.act("start", seconds=60)
    back = await guest.again()
    resume = await back.event("resume")
    await back.drain()
    assert resume["rally"] != left_in and resume["serveInMs"] > 0
    assert not back.events("chat")


async def test_the_reconnect_callback_adds_fields_or_turns_away(venue, folder):
    folder.write(
        "door", "script.reconnect(lambda who, resume: who.name == 'Kofi' and {'was': resume['team']})"
    )
    host = await venue.host()
    host.api.scripts.load(folder.path)
    welcome, unwelcome = await host.guest("Kofi"), await host.guest("Noor")
    assert (await (await welcome.again()).event("resume"))["was"] == "L"
    refused = await unwelcome.again()
    await refused.closed()
    assert [frame["data"]["error"] for frame in refused.frames] == ["TurnedAway"]
    assert (await unwelcome.session.post(f"{unwelcome.base}/resume")).status == 403


async def test_a_chat_command_goes_to_its_handler_and_not_to_the_room(venue):
    host, heard = await venue.host(), []
    host.site.hooks.chat_commands["roll"] = lambda _, link, rest: heard.append((link.viewer.name, rest))
    guest = await host.guest("Kofi")
    await guest.tell("chat", text="/roll 6")
    await guest.tell("chat", text="/rol 6")
    assert (await guest.event("error"))["message"] == "There is no command /rol. There are: /roll."
    await guest.tell("chat", text="/ shrug")
    await guest.event("chat")
    assert heard == [("Kofi", "6")] and [line["text"] for line in guest.events("chat")] == ["/ shrug"]


async def test_tabs_share_a_seat_and_a_hidden_one_does_not_silence_the_other(venue):
    host = await venue.host()
    first = await host.guest("Kofi")
    second = await first.again()
    await first.command("vote", move=0)
    await second.command("vote", move=1)
    await first.command("away")
    assert len(host.seats) == 1 and host.move("Kofi") == 1
    await second.command("away")
    assert host.move("Kofi") is None
    for _ in range(3):
        await first.again()
    await first.closed()
    assert first.events("error")[0]["error"] == "Replaced"


async def test_malformed_frames_get_errors_and_oversized_or_flooding_ones_a_close(venue):
    host = await venue.host()
    guest, bystander = await host.guest("Kofi"), await host.guest("Noor")
    malformed = [
        *("", "[]", "null", "{", '{"event": []}', '{"event": "pong/none"}', "[" * 2000),
        '{"event": "pong/vote", "data": 1, "id": {}}',
        '{"event": "pong/vote", "data": {"move": 1.0}}',
        '{"event": "pong/hint", "data": {"y": 1e308}}',
        '{"event": "pong/chat", "data": {"text": "\\ud800"}}',
        f'{{"event": "pong/chat", "data": {{"text": "{"x" * 201}"}}}}',
    ]
    for text in malformed:
        await guest.socket.send_str(text)
    await guest.socket.send_bytes(b"\xff")
    await guest.drain()
    assert [error["error"] for error in guest.events("error")] == ["BadRequest"] * (len(malformed) + 1)

    await guest.socket.send_str(" " * 3000)
    await guest.closed()
    assert guest.socket.close_code in (WSCloseCode.MESSAGE_TOO_BIG, WSCloseCode.ABNORMAL_CLOSURE)
    flooder = await guest.again()
    votes = (flooder.tell("vote", move=1) for _ in range(3000))
    await asyncio.gather(*votes, return_exceptions=True)
    await flooder.closed()
    assert (await bystander.command("vote", move=1))["event"] == "pong/diff"


async def test_chat_is_limited_in_rate(venue):
    host = await venue.host()
    guest = await host.guest("Kofi")
    for number in range(30):
        await guest.tell("chat", text=f"line {number}")
    await guest.drain()
    assert sum(error["error"] == "RateLimited" for error in guest.events("error")) >= 15


async def test_a_guests_frames_stay_small_with_the_longest_names(venue):
    host = await venue.host()
    await host.act("fresh", name="𝕏" * 32)
    for number in range(400):
        host.channel.presence.reserve(
            Person(f"g{number:012}", "𝕏" * 32, SeatKind.GUEST, number % 2, idle=True)
        )
    guest = await host.guest("𝕏" * 32)
    await guest.tell("chat", text="𝕏" * 160)
    await guest.event("chat")
    back = await guest.again("?seq=0")
    assert len((await back.event("resume"))["teammates"]) == 5
    await back.event("chat")
    assert max(guest.largest, back.largest) <= 4000
    assert len(back.events("join")) < 200
