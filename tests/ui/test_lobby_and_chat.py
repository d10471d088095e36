"""The lobby, the chat box and the page's layout, in Chromium."""

from tests.ui.browser import LAPTOP, PHONE, Browser, seated, shows, sit_down
from tests.ui.harness import until

BOXES = """(selector) => [...document.querySelectorAll(selector)]
  .map((found) => found.getBoundingClientRect().toJSON()).filter((box) => box.width)"""
CONTRAST_ON_CARD = """(text) => {
  const rgb = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map(Number);
  const ground = rgb(getComputedStyle(text.closest(".card")).backgroundColor);
  let opacity = 1;
  for (let part = text; part; part = part.parentElement) opacity *= getComputedStyle(part).opacity;
  const ink = rgb(getComputedStyle(text).color).map((part, i) => ground[i] + (part - ground[i]) * opacity);
  const light = (parts) =>
    [0.2126, 0.7152, 0.0722].reduce((sum, weight, i) => sum + weight * (parts[i] / 255) ** 2.2, 0.05);
  return light(ink) / light(ground);
}"""


async def test_the_founding_form_shows_defaults_speaks_of_its_labels_and_founds_one_game(venue):
    browser = await Browser.start(venue)
    host = await venue.host()
    page = await sit_down(await browser.page(), host.url, "Ada")
    await page.goto(host.url)
    await page.click("summary")
    await page.wait_for_selector("[name=paddle_height][placeholder='22']")
    await page.select_option("[name=base]", "classic")
    assert await page.get_attribute("[name=turn_ms]", "placeholder") == "600"
    await page.fill("[name=name]", "Twice")
    await page.fill("[name=paddle_height]", "200")
    await page.click("text=Found the game")
    await shows(page, "#found-problem", "“Paddle height” (200) is more than “Height” (100)")
    await page.fill("[name=paddle_height]", "")
    await page.dblclick("text=Found the game")
    await seated(page)
    assert [game["name"] for game in await host.post("/fn/lobby/listGames")].count("Twice") == 1

    await page.goto(host.url)
    await host.stop()
    await page.wait_for_selector("text=Your node has stopped")
    await host.start()
    await page.wait_for_selector("#stopped", state="hidden")


async def test_chat_opens_by_key_on_a_tablet_and_keeps_a_refused_line(venue, monkeypatch):
    monkeypatch.setenv("PANOPTIPONG_COMMAND", "python3 scripts/run.py")
    browser = await Browser.start(venue)
    host = await venue.host()
    tablet = {"viewport": {"width": 768, "height": 1024}}
    page = await sit_down(
        await browser.page(tablet, permissions=["clipboard-read", "clipboard-write"]), host.url, "Ada"
    )
    await page.keyboard.type("tmy move\n")
    await shows(page, "#chat-log", "my move")
    assert await page.text_content("#mute") == "Mute" and await page.is_hidden("#chat")
    await page.keyboard.type("t/shrug\n")
    await shows(page, "#toast", "There is no command /shrug")
    assert await page.input_value("#chat-text") == "/shrug"

    for name in ("Bo", "Kofi", "Noor"):
        await host.guest(name)
    await shows(page, "#chat-log", "Noor")
    assert await page.locator("#chat-log li").all_text_contents() == ["Adamy move", "Noorjoined"]

    await page.set_viewport_size(LAPTOP["viewport"])
    host.seats.rest(host.seat("Noor").id)
    assert await page.locator(".roster .idle .tag").evaluate(CONTRAST_ON_CARD) >= 4.5

    await page.click("#copy-invite")
    await shows(page, "#invite #toast", "python3 scripts/run.py play INVITE")  # In front of the backdrop.
    await page.keyboard.press("Escape")
    await shows(page, "body > #toast", "")


async def test_the_controller_fits_small_phones_and_stays_clear_of_a_notch(venue):
    browser = await Browser.start(venue)
    host = await venue.host()
    page = await sit_down(await browser.page(PHONE), host.guest_url, "Kofi")
    await until(lambda: host.move("Kofi") == 0)
    host.seats.rest(host.seat("Kofi").id)
    await shows(page, "#seat-advice", "You went idle")
    devtools = await page.context.new_cdp_session(page)
    for width, height, notch in ((320, 454, 0), (568, 260, 0), (844, 340, 47), (390, 664, 0)):
        insets = {"left": notch, "right": notch, "top": 0, "bottom": notch // 2}
        await devtools.send("Emulation.setSafeAreaInsetsOverride", {"insets": insets})
        await page.set_viewport_size({"width": width, "height": height})
        assert await page.is_visible("#seat-advice")
        assert all(min(pad["width"], pad["height"]) >= 64 for pad in await page.evaluate(BOXES, ".pad"))
        for box in await page.evaluate(BOXES, "button, #seat-advice, #arena"):
            assert notch <= box["left"] and box["right"] <= width - notch
            assert box["bottom"] <= height - insets["bottom"]


async def test_the_owners_buttons_keep_to_one_line_and_the_projector_grows_with_its_screen(venue):
    browser = await Browser.start(venue)
    host = await venue.host()
    page = await sit_down(await browser.page(), host.url, "Ada")
    for width in (1920, 1440, 1280, 1024, 768, 640, 390, 320):
        await page.set_viewport_size({"width": width, "height": 720})
        assert (await page.locator("header").bounding_box())["height"] < 50, width
    await page.click("#more")
    assert await page.is_visible("#screen-link") and await page.is_visible("#open-host")

    await page.goto(f"{page.url}/screen")
    await page.locator("#qr").wait_for()
    sizes = []
    for width, height in ((1280, 720), (2560, 1440)):
        await page.set_viewport_size({"width": width, "height": height})
        sizes.append((await page.locator("#qr").bounding_box())["width"])
    assert sizes[1] > 1.9 * sizes[0]


async def test_the_replays_keys_work_after_its_menus_were_used(venue):
    browser = await Browser.start(venue)
    host = await venue.host({"v_ball": 6, "paddle_height": 1})
    await (await host.guest("Kofi")).command("vote", move=1)
    await until(lambda: host.api.current.state()["scoreL"] + host.api.current.state()["scoreR"] > 1)
    page = await browser.page()
    await page.goto(f"{host.url}/game/{host.game}/replay")
    await page.wait_for_selector("#playback:not([inert])")
    await page.select_option("#speed", "0.25")
    await page.press("#speed", "Space")
    await shows(page, "#play", "Play")
    for menu in ("#speed", "#match"):
        await page.press(menu, "ArrowLeft")
        await page.press(menu, "ArrowLeft")
        await shows(page, "#announcer", "Blue 0, Orange 0")
        await page.press(menu, "PageDown")
        await shows(page, "#announcer", "1")
    assert await page.input_value("#speed") == "0.25"
