"""The show as a projector and a phone draw it."""

import re

from tests.ui.browser import PHONE, Browser, shows, sit_down
from tests.ui.harness import STILL, until

RULES = {"points": 1, "minutes": 2, "paddle_height": 0.01, "v_ball": 0.7}
LOOK = {"team_names": ["<b>Sales</b>", "Support"], "team_colours": ["#000010", "#000018"]}
COUNT_WAKE_LOCKS = "window.locks = 0; navigator.wakeLock.request = async () => { window.locks++; }"


def contrast(colour, background=(0x1B, 0x22, 0x40)):
    """As WCAG 2 defines it."""

    def luminance(rgb):
        linear = (c / 255 / 12.92 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in rgb)
        return sum(weight * part for weight, part in zip((0.2126, 0.7152, 0.0722), linear, strict=True))

    return (luminance(colour) + 0.05) / (luminance(background) + 0.05)


async def test_a_host_runs_a_show_from_the_projector_with_double_clicks(venue):
    browser = await Browser.start(venue)
    host = await venue.host(RULES | LOOK)
    screen = await browser.page(reduced_motion="reduce")
    await screen.add_init_script(COUNT_WAKE_LOCKS)
    await screen.goto(f"{host.url}/game/{host.game}/screen")
    await screen.get_by_text("Full screen").click()
    await screen.get_by_text("Hold for scanning").dblclick()
    await screen.get_by_text("most of your team").wait_for()
    phone = await sit_down(await browser.page(PHONE, reduced_motion="reduce"), host.guest_url, "Ada")
    await shows(phone, "#seat-title", "You are <b>Sales</b>")
    await shows(phone, "#banner", "Practice")

    colours = [
        [*map(int, re.findall(r"\d+", await points.evaluate("(points) => getComputedStyle(points).color")))]
        for points in await phone.locator("#scoreboard .points").all()
    ]
    assert min(map(contrast, colours)) >= 4.5
    assert max(abs(left - right) for left, right in zip(*colours, strict=True)) > 60

    await screen.get_by_text("Start", exact=True).dblclick()
    await shows(phone, "#time-left", "2:00")
    await phone.locator("#banner").wait_for(state="hidden")
    await phone.keyboard.press("ArrowUp")
    await screen.get_by_text("wins!").last.wait_for()
    await shows(screen, "#longest-rally", "0 returns")
    await shows(phone, "#own-presses", "1")
    await phone.reload()
    await shows(phone, "#own-unity", "100%")
    assert await phone.text_content("#own-presses") == "1"

    fresh = (await host.act("fresh"))["game"]
    await screen.get_by_text("most of your team").wait_for()
    assert screen.url.endswith(f"/game/{fresh}/screen")
    assert await screen.evaluate("[Boolean(document.fullscreenElement), window.locks]") == [True, 1]
    await screen.get_by_text("Start", exact=True).click()
    await until(lambda: not host.api.current.show.stage().waits)
    assert browser.errors == []


async def test_a_phone_knows_which_of_its_presses_were_right_and_an_overlay_hides_the_code(venue):
    browser = await Browser.start(venue)
    host = await venue.host(STILL)
    page = await browser.page(reduced_motion="reduce")
    await page.goto(f"{host.url}/game/{host.game}/screen?overlay=1")
    await page.locator("#scoreboard").get_by_text("Orange").wait_for()
    assert host.site.app.room.settings.code not in await page.content()
    backgrounds = "[document.documentElement, document.body].map((e) => getComputedStyle(e).backgroundColor)"
    assert await page.evaluate(backgrounds) == ["rgba(0, 0, 0, 0)"] * 2

    # The ball is above the paddle and rising, but it will bounce and land below it.
    figures = await page.evaluate("""async () => {
        const { OwnResult } = await import("/static/widgets/own-result.js");
        const state = { game: { id: "g", live: true, width: 180, height: 100 }, paddles: { L: 50 },
            score: { match: 0 }, party: { phase: "playing" }, you: { team: "L" } };
        let changed;
        const own = new OwnResult({ state, on: (_, listener) => { changed = listener; } });
        const fly = (ball) => changed({ ball }, Object.assign(state, { ball }));
        fly({ x: 90, y: 10, vx: -1, vy: -1 });
        for (const move of [1, 0, 1, -1]) own.press(move);
        fly({ x: 10, y: 70, vx: 1, vy: 0 });
        own.press(1);
        return JSON.parse(localStorage.getItem("own figures"));
    }""")
    assert figures == {"match": "g 0", "presses": 4, "judged": 3, "right": 2}
    assert browser.errors == []


async def test_the_lobby_has_each_games_colours_and_an_offline_projector_speaks_of_no_seat(venue):
    browser = await Browser.start(venue)
    host = await venue.host(RULES | {"team_colours": ["#ffff00", "#ff00ff"]})
    page = await sit_down(await browser.page(), host.url, "Ada")
    await page.goto(host.url)
    await host.post("/fn/lobby/createGame", name="Plain")
    await shows(page, "#games", "Plain")
    await shows(page, "#games", "2 min")
    left = "(scores) => scores.map((score) => getComputedStyle(score).color)"
    colours = await page.locator("#games [data-team=L]").evaluate_all(left)
    assert colours == ["rgb(255, 255, 0)", "rgb(62, 193, 255)"]

    await page.goto(f"{host.url}/game/{host.game}/screen")
    await shows(page, "#time-left", ":")
    await host.stop()
    await shows(page, "#banner", "Reconnecting")
    assert "seat" not in await page.text_content("#banner")


async def test_the_smallest_phone_shows_all_of_the_answer_to_a_wrong_code(venue):
    browser = await Browser.start(venue)
    host = await venue.host()
    phone = await browser.page(PHONE | {"viewport": {"width": 320, "height": 454}})
    await phone.goto(host.guest_url + "X")
    await shows(phone, "[role=alert]", "not this room's code")
    for part in ("[role=alert]", "button"):
        box = await phone.locator(part).bounding_box()
        assert box["y"] + box["height"] <= 454
