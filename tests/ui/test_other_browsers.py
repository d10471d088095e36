"""A projector and a phone in Firefox and WebKit. test_pages.py has the same in Chromium."""

import pytest

from tests.ui.harness import BRISK, until
from tests.ui.other_browsers import ENTER_KEY, UP_KEY, Firefox, WebKit

PROJECTOR, PHONE = (1280, 800), (450, 800)
"""Windows, with their toolbars. Firefox's are never narrower."""


@pytest.mark.parametrize("engine", [Firefox, WebKit])
async def test_a_phone_plays_a_point_on_a_projector(venue, engine):
    browser = await engine(venue).start()
    host = await venue.host(BRISK | {"points": 1000})
    projector = await browser.open(f"{host.url}/game/{host.game}/screen", PROJECTOR)
    await browser.wait_for("document.getElementById('qr').naturalWidth")

    code, card = await browser.box("#join-code"), await browser.box("#join")
    assert code["x"] + code["width"] <= card["x"] + card["width"]

    phone = await browser.open(host.guest_url, PHONE)
    await browser.press("[name=name]")
    await browser.release()
    await browser.type(f"Kofi{ENTER_KEY}")
    await until(lambda: host.seat("Kofi"))
    await browser.shows("#seat-title", "You are Blue")
    assert (await browser.box("#down"))["height"] > 64
    await browser.press("#down")
    await until(lambda: host.move("Kofi") == 1 and host.api.current.state()["paddleL"] > 50)
    await browser.release()
    await until(lambda: host.move("Kofi") == 0)
    scored = "[...document.querySelectorAll('#scoreboard .points')].some((side) => side.textContent > 0)"
    await browser.wait_for(scored)
    await browser.switch_to(projector)
    await browser.wait_for(scored)
    await browser.shows('.team[data-team="L"] .count', "1 player")
    await browser.wait_for(
        "((court) => court.getContext('2d').getImageData(0, 0, court.width, court.height).data.some(Boolean))"
        "(document.querySelector('#arena .court'))"
    )
    if engine is Firefox:  # Under automation, only its tabs are ever hidden.
        await browser.switch_to(phone)
        await a_hidden_tab_falls_silent_and_keeps_its_seat(browser, host, phone)
    assert browser.errors == []


async def a_hidden_tab_falls_silent_and_keeps_its_seat(browser, host, tab):
    await browser.hold_key(UP_KEY)
    await until(lambda: host.move("Kofi") == -1)
    await browser.open("about:blank")
    await until(lambda: host.seat("Kofi").idle)
    await (await host.guest("Noor", join=False)).tell("chat", text="where did you go")
    await browser.switch_to(tab)
    await until(lambda: host.move("Kofi") == 0)  # The key that was down is not stuck.
    await browser.shows("#chat-log", "where did you go")
    await browser.shows("#status", "Live")
    assert host.seat("Kofi").side == "L"
