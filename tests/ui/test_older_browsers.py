"""Chromium, made to behave as phones and older browsers do."""

from tests.ui.browser import PHONE, Browser, shows, sit_down
from tests.ui.harness import until

SAFARI_15 = """
delete AbortSignal.timeout;
delete Element.prototype.requestFullscreen;
delete Document.prototype.fullscreenEnabled;
window.WebSocket = function () { throw new DOMException("The operation is insecure.", "SecurityError"); };
"""
KEEP_AUDIO = """
window.AudioContext = class extends AudioContext {
  constructor() { super(); window.audio = this; }
};
"""


async def test_an_old_iphone_plays_and_gets_its_sound_back_after_a_call(venue):
    browser = await Browser.start(venue)
    host = await venue.host()
    page = await browser.page(PHONE)
    await page.add_init_script(SAFARI_15 + KEEP_AUDIO)
    await sit_down(page, host.guest_url, "Kofi")
    await page.keyboard.down("ArrowDown")
    await until(lambda: host.move("Kofi") == 1)
    for _ in range(2):
        await page.keyboard.press("ArrowUp")
        await page.wait_for_function("() => window.audio?.state === 'running'")
        await page.evaluate("audio.suspend()")

    response = await page.goto(f"{page.url}/screen")
    assert f" {host.crowd.replace('http', 'ws')} " in response.headers["content-security-policy"]
    await shows(page, "#status", "Live")
    assert await page.is_hidden("#fullscreen") and browser.errors == []


async def test_a_page_that_lost_a_script_loads_itself_again(venue):
    browser = await Browser.start(venue)
    host = await venue.host()
    for script in ("client/poller.js", "widgets/owner-controls.js"):  # An import, and an import().
        page = await browser.page()
        await page.route(f"**/{script}", lambda route: route.abort(), times=1)
        await sit_down(page, f"{host.url}/login", "Ada")
