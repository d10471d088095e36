"""The pages in a real browser."""

import asyncio
import json
from urllib.parse import urlsplit

from tests.ui.browser import INSECURE_NAME, PHONE, Browser, Tap, seated, shows, sit_down
from tests.ui.harness import BRISK, LOOPBACK, until
from ui.web.stream import channel

HIDE = """hidden => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""


def votes(tap):
    return [frame["data"]["move"] for frame in map(json.loads, tap.sent) if frame["event"] == "pong/vote"]


async def test_a_projector_two_phones_and_a_second_node_play_to_a_point(venue):
    browser = await Browser.start(venue)
    host = await venue.host(BRISK)
    friend = await venue.host(invite=host.invite)
    screen = await browser.page()
    await screen.goto(f"{host.url}/game/{host.game}/screen")
    await screen.get_by_text("Hold for scanning").click()
    await screen.wait_for_selector(".gathering #qr")

    # Scenario 22: one phone has no secure context.
    insecure = host.guest_url.replace(LOOPBACK, INSECURE_NAME)
    kofi = await sit_down(await browser.page(PHONE), insecure, "Kofi")
    assert not await kofi.evaluate("isSecureContext")
    noor = await sit_down(await browser.page(PHONE), host.guest_url, "<img src=x>نور")
    await shows(screen, '.team[data-team="R"] .count', "1 player")
    assert await screen.evaluate("document.getElementById('qr').naturalWidth") > 0

    await noor.reload()
    assert await seated(noor) == "R"
    await kofi.evaluate(
        "document.addEventListener('pong/resume', e => document.body.dataset.back = e.detail.back)"
    )
    host.site.hooks.reconnect = lambda *_: asyncio.sleep(0, {"back": "again"})
    host.channel.drop(host.channel.presence.viewers[host.seat("Kofi").id].clients[0])
    await kofi.wait_for_selector('body[data-back="again"][data-team="L"]')
    await kofi.keyboard.down("ArrowDown")
    await shows(screen, '.team[data-team="L"] .gauge .down', "1")

    laptop = await sit_down(await browser.page(), friend.url, "Bo")
    await shows(laptop, ".roster", "<img src=x>نور")
    await shows(laptop, "#status", "Live")
    await screen.get_by_text("Start", exact=True).click()
    # A point that has only just been shown may still be taken back, so wait until both have attested it.
    attested = host.node.current.game().attestations
    await until(lambda: sum(any(entry.content.mark.rally[2:4]) for entry in attested.values()) == 2)
    await host.act("pause")
    pages = screen, kofi, noor, laptop
    while True:
        state = await host.post("/fn/voting/getState")
        shown = {await page.text_content("#announcer") for page in pages}
        if shown == {f"Blue {state['scoreL']}, Orange {state['scoreR']}."}:
            break
    assert state["scoreL"] + state["scoreR"] > 0 and len(host.seats) == 2

    fresh = (await host.act("fresh"))["game"]
    await screen.wait_for_url(f"**/game/{fresh}/screen")
    await noor.wait_for_url(f"**/game/{fresh}?room=*")
    assert await seated(noor) == "R"
    assert browser.errors == []


async def test_the_owner_plays_a_bot_founds_a_game_and_chats_by_keyboard_alone(venue):
    browser = await Browser.start(venue)
    host = await venue.host(fills=True)
    page = await browser.page(permissions=["clipboard-read", "clipboard-write"], reduced_motion="reduce")
    await sit_down(page, host.url, "Ada")
    await shows(page, '.team[data-team="R"] .roster', "Bot")
    pressed_at_once = """() => {
      dispatchEvent(new KeyboardEvent("keydown", { code: "KeyW" }));
      return document.getElementById("up").ariaPressed;
    }"""
    assert await page.evaluate(pressed_at_once) == "true"
    await until(lambda: host.api.current.state()["paddleL"] < 50)

    await page.keyboard.type("t<b>sw</b>\nm")
    await shows(page, "#chat-log", "<b>sw</b>")
    await shows(page, "#mute", "Unmute")
    await page.press("#copy-invite", "Enter")
    await shows(page, "#toast", "Invite copied")
    assert await page.evaluate("navigator.clipboard.readText()") == host.invite
    await page.reload()
    await shows(page, "#chat-log", "<b>sw</b>")

    await page.press("header .logo", "Enter")
    await page.wait_for_load_state()
    await page.press("summary", "Enter")
    await page.fill("[name=name]", "Sudden death")
    await page.fill("[name=points]", "1")
    await page.keyboard.press("Enter")
    await shows(page, "#game-name", "Sudden death")
    await seated(page)
    assert sorted(game.rules.points for game in host.api.games.values()) == [1, 10]
    assert browser.errors == []


async def test_a_touch_votes_only_while_it_is_on_the_button(venue):
    """Scenario 20."""
    browser = await Browser.start(venue)
    host = await venue.host()
    page = await sit_down(await browser.page(PHONE), host.guest_url, "Kofi")
    devtools = await page.context.new_cdp_session(page)

    async def touch(kind, selector, move):
        points = []
        if selector:
            box = await page.locator(selector).bounding_box()
            points = [{"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}]
        await devtools.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        await until(lambda: host.move("Kofi") == move)

    await touch("Start", "#up", -1)
    await until(lambda: host.api.current.state()["paddleL"] < 15)  # A long press.
    menu = "document.getElementById('up').dispatchEvent(new MouseEvent('contextmenu', { cancelable: true }))"
    assert not await page.evaluate(menu) and await page.evaluate("String(getSelection())") == ""
    await touch("Move", "#arena", 0)
    await touch("Move", "#down", 1)
    await touch("End", None, 0)
    await touch("Start", "#up", -1)
    await page.evaluate(HIDE, True)
    await until(lambda: host.move("Kofi") is None)
    await page.evaluate(HIDE, False)
    await until(lambda: host.move("Kofi") == 0)
    assert browser.errors == []


async def test_the_lock_sends_the_latest_input_on_release(venue):
    browser = await Browser.start(venue)
    host = await venue.host()
    page = await browser.page(PHONE)
    tap = await Tap().attach(page)
    await sit_down(page, host.guest_url, "Kofi")
    await page.keyboard.down("ArrowDown")
    await shows(page, ".mine .gauge .down", "1")
    tap.held_back, tap.sent = [], []
    await page.keyboard.up("ArrowDown")
    await page.keyboard.press("ArrowDown")
    await page.keyboard.down("ArrowUp")
    await page.keyboard.press("Digit1")
    await until(lambda: any("pong/hint" in frame for frame in tap.sent))
    assert votes(tap) == [0]
    tap.let_through()
    await until(lambda: host.move("Kofi") == -1)
    assert votes(tap) == [0, -1]


async def test_a_press_cut_off_by_a_lost_socket_counts_exactly_once(venue):
    browser = await Browser.start(venue)
    host = await venue.host({"base": "classic", "turn_ms": 20})
    page = await browser.page(PHONE)
    tap = await Tap().attach(page)
    await sit_down(page, host.guest_url, "Kofi")
    game = host.api.current

    tap.losing_down = True  # The vote arrives, and its answer does not.
    await page.keyboard.press("ArrowDown")
    await until(lambda: game.state()["paddleL"] == 51.3)
    await tap.cut()
    await until(lambda: len(tap.sockets) == 2)
    await shows(page, "#status", "Live")

    tap.losing_up = True
    await page.keyboard.press("ArrowUp")
    await until(lambda: -1 in votes(tap))
    await tap.cut()
    await until(lambda: game.state()["paddleL"] == 50)
    assert votes(tap) == [1, -1, -1]


class Cable:
    """A TCP relay on loopback that can silently stop carrying anything."""

    async def lay(self, venue, port):
        self.whole = True

        async def carry(reader, writer):
            try:
                while data := await reader.read(65536):
                    if self.whole:
                        writer.write(data)
            except (ConnectionError, RuntimeError):
                pass
            if self.whole:
                writer.close()

        async def connect(reader, writer):
            far_reader, far_writer = await asyncio.open_connection(LOOPBACK, port)
            venue.stack.callback(writer.close)
            venue.stack.callback(far_writer.close)
            await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))

        server = await asyncio.start_server(connect, LOOPBACK, 0)
        venue.stack.callback(server.close)
        return f"http://{LOOPBACK}:{server.sockets[0].getsockname()[1]}"


async def test_a_phone_whose_traffic_vanishes_says_so_lapses_and_comes_back(venue, monkeypatch):
    """Scenario 13."""
    monkeypatch.setattr(channel, "LAPSE_AFTER_S", 3)
    browser = await Browser.start(venue)
    host, cable = await venue.host(), Cable()
    origin = await cable.lay(venue, host.ports[1])
    page = await sit_down(await browser.page(PHONE), f"{origin}/?{urlsplit(host.guest_url).query}", "Kofi")
    await page.keyboard.down("ArrowUp")
    await until(lambda: host.move("Kofi") == -1)
    cable.whole = False
    await shows(page, "#status", "Offline")
    await until(lambda: host.move("Kofi") is None)
    cable.whole = True
    await until(lambda: host.move("Kofi") == -1)
    await shows(page, "#status", "Live")


async def test_the_page_plays_by_polling_where_sockets_are_blocked(venue):
    browser = await Browser.start(venue)
    host = await venue.host()
    page = await browser.page(PHONE)
    await page.route_web_socket("**/ws*", lambda socket: socket.close())
    await sit_down(page, host.guest_url, "Kofi")
    await page.keyboard.down("ArrowDown")
    await shows(page, ".mine .gauge .down", "1")
    await (await host.guest("Noor")).tell("chat", text="can you hear me")
    await shows(page, "#chat-log", "can you hear me")
    assert await page.locator("#chat-log li", has_text="can you hear me").count() == 1
    assert browser.errors == []
    await host.act("remove", guest=host.seat("Kofi").id)
    await shows(page, "#banner", "removed you")


async def test_a_joiners_page_waits_for_the_game_and_then_takes_a_seat(venue):
    browser = await Browser.start(venue)
    founder = await venue.host()
    invite = founder.invite
    await founder.stop()
    joiner, page = await venue.host(invite=invite, wait=False), await browser.page()
    await page.goto(joiner.url)
    await page.fill("[name=name]", "Bo")
    await page.keyboard.press("Enter")
    await shows(page, "#banner", "Looking for the game")
    await founder.start()
    assert await seated(page) == "L"
    assert browser.errors == []
