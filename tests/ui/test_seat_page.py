"""Taking, keeping and leaving a seat on the play page, in Chromium."""

from dataclasses import replace

from crdt.pong.rules import Rules
from node.invite import Invite
from tests.ui.browser import PHONE, Browser, seated, shows, sit_down
from tests.ui.harness import STILL, until
from ui.web.stream import presence

RECORD_TOASTS = """() => {
  window.toasts = [];
  const toast = document.getElementById("toast");
  new MutationObserver(() => toasts.push(toast.textContent)).observe(toast, { childList: true });
}"""


async def watching(page):
    """Returns once the node has dealt with whatever the page sent on connecting."""
    await page.wait_for_selector("#seat:enabled")
    await page.evaluate("""() => new Promise((done) => {
      document.addEventListener("pong/error", done);
      document.getElementById("chat-text").value = "/nothing";
      document.getElementById("chat-form").requestSubmit();
    }).then(() => {})""")
    await shows(page, "#seat-title", "You are watching")


async def test_whoever_left_watches_until_they_ask_for_a_seat(venue):
    browser = await Browser.start(venue)
    host = await venue.host(fills=True)
    first = await sit_down(await browser.page(), host.url, "Ada")
    second = await browser.page()
    await second.goto(first.url)
    await seated(second)
    await first.dblclick("#seat", delay=80)
    await shows(second, "#seat-title", "You are watching")
    await second.reload()
    await watching(second)
    await host.stop()
    await host.start()
    await second.goto(f"{host.url}/login")
    await second.fill("[name=name]", "Adele")
    await second.keyboard.press("Enter")
    await watching(second)
    assert not len(host.seats)

    await second.click("header .logo")
    await second.click(".game")
    await seated(second)
    assert host.seat("Adele") and second.url == first.url

    await second.click("#seat")
    await shows(second, "#seat", "Join")
    await second.evaluate(RECORD_TOASTS)
    await second.dblclick("#seat", delay=80)
    await seated(second)
    await second.wait_for_selector("#seat:not([aria-disabled])")
    await second.keyboard.press("Space")
    await second.keyboard.down("ArrowUp")
    await until(lambda: host.move("Adele") == -1)
    assert await second.evaluate("toasts") == []


async def test_quick_presses_under_classic_follow_each_other_quietly_and_leave_works(venue):
    browser = await Browser.start(venue)
    host = await venue.host({"base": "classic", "turn_ms": 400})
    page = await sit_down(await browser.page(PHONE), host.guest_url, "Kofi")
    await page.evaluate(RECORD_TOASTS)
    await page.wait_for_function("() => document.querySelector('#turn i').getAnimations().length")
    assert await page.is_visible("#turn")
    for _ in range(10):
        await page.keyboard.press("ArrowDown", delay=40)
    await page.keyboard.press("ArrowUp")
    team = host.seats.teams[0]
    await until(lambda: [press.move for press in team.presses.values()] == [-1])
    await page.keyboard.press("ArrowDown")
    await page.click("#seat")
    await shows(page, "#seat-title", "You are watching")
    assert await page.evaluate("toasts") == [] and browser.errors == []


async def test_a_player_changes_sides_and_the_one_who_makes_way_is_told(venue):
    browser = await Browser.start(venue)
    host = await venue.host({"v_ball": 6, "paddle_height": 1, "points": 1})
    kofi = await sit_down(await browser.page(PHONE), host.guest_url, "Kofi")
    noor = await sit_down(await browser.page(PHONE), host.guest_url, "Noor")
    for page in (kofi, noor):
        await page.evaluate(RECORD_TOASTS)
    await kofi.click("#switch")
    await kofi.wait_for_function("() => toasts.includes('You are now Orange, on the right.')")
    await noor.wait_for_function(
        "() => toasts.includes('To even the teams, you now play for Blue, on the left.')"
    )
    assert (await seated(kofi), await seated(noor)) == ("R", "L")


async def test_a_lone_player_who_idles_is_told_why_the_ball_stands_still(venue, monkeypatch):
    monkeypatch.setattr(Rules, "idle_ms", 1500)
    browser = await Browser.start(venue)
    host = await venue.host(fills=True)
    page = await sit_down(await browser.page(), host.url, "Ada")
    await shows(page, "#banner:visible", "Still there?")
    assert "Bot" not in await page.text_content("#chat-log")
    await page.keyboard.down("ArrowUp")
    await page.wait_for_selector("#banner", state="hidden")


async def test_an_owner_who_closes_the_page_without_a_press_stops_counting(venue, monkeypatch):
    monkeypatch.setattr(presence, "REST_AFTER_S", 0.2)
    monkeypatch.setattr(presence, "OWNERS_INPUT_MS", 100)
    host = await venue.host({"base": "classic"})
    page = await host.owner()
    await page.join()
    await page.socket.close()
    await until(lambda: host.seats.counts(0) == (1, 0, 0))


async def test_a_name_reaches_closed_games_and_other_networks(venue):
    host = await venue.host(fills=True)

    async def log_in(name):
        async with host.http.post(f"{host.url}/login", data={"name": name}) as response:
            assert response.status == 200

    await log_in("Ada")
    second = await host.post("/fn/lobby/createGame", rules=STILL)
    await host.post(f"/fn/voting/register?game={second}", name="Ada")
    host.api.open(host.node.current.id, make_current=True)
    await host.stop()
    host.options = replace(host.options, rules=None)
    await host.start()
    assert bytes.fromhex(second) not in host.api.games
    await log_in("Adele")
    assert (await host.post(f"/fn/voting/getRegistration?game={second}"))["name"] == "Adele"

    friend = await venue.host()
    await host.stop()
    host.options = replace(host.options, invite=Invite.parse(friend.invite))
    await host.start()
    page = await host.owner()
    await page.join()
    assert page.state["you"]["name"] == "Adele"


async def test_every_seat_outlasts_a_restart_and_the_absent_give_way_only_in_a_full_game(venue, monkeypatch):
    monkeypatch.setattr(presence, "MAX_ABSENT", 2)
    host = await venue.host(STILL | {"max_seats": 2})
    for name in "ABCD":
        await host.guest(name)
    await host.stop()
    host.options = replace(host.options, rules=None)
    await host.start()
    assert {player["name"] for player in await host.post("/fn/voting/getPlayers")} == set("ABCD")
    await host.guest("E")
    assert {player["name"] for player in await host.post("/fn/voting/getPlayers")} == set("BCDE")


async def test_a_room_that_plays_on_one_side_is_not_offered_the_other(venue):
    browser = await Browser.start(venue)
    host = await venue.host()
    await host.stop()
    host.options = replace(host.options, rules=None, side="R")
    await host.start()
    page = await sit_down(await browser.page(PHONE), host.guest_url, "Kofi")
    assert await seated(page) == "R" and await page.is_hidden("#switch")
