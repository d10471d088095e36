"""The inspector and the bots' dialog, in Chromium."""

from tests.ui.browser import Browser, shows, sit_down
from tests.ui.harness import until

MARKUP = "<img src=x onerror=alert(1)>"


async def test_the_owner_adds_a_scripts_bot_and_inspects_the_network(venue, folder):
    folder.write_bot("mine", "return UP")
    folder.write("echo", "script.chat('echo')(lambda player, text: player.tell(text))")
    host = await venue.host()
    host.api.scripts.load(folder.path)
    friend = await venue.host(invite=host.invite)
    browser = await Browser.start(venue)
    page = await sit_down(await browser.page(), host.url, "Ada")
    await page.fill("#chat-text", f"/echo {MARKUP}")
    await page.keyboard.press("Enter")
    await shows(page, "#chat-log", MARKUP)

    await page.click("#open-bots")
    await page.select_option("#bot-choice", "mine")
    await page.click("text=Add bot")
    await shows(page, "#bot-list", "Orange")
    await until(lambda: host.api.current.state()["paddleR"] < 50)
    await shows(page, "#script-list", "mine is running")
    await page.click("[aria-label='Remove mine']")
    await until(lambda: not host.seat("mine"))
    await page.keyboard.press("Escape")

    await friend.post("/fn/voting/register", name=MARKUP)
    host.node.replica.receive([b"not an entry"])
    async with page.expect_popup() as opened:
        await page.click("#inspector-link")
    await page.goto((await opened.value).url)
    await shows(page, "#verdict", "The peer agrees")
    await shows(page, "#peers", MARKUP)
    await shows(page, "#peers", "direct 127.0.0.1")
    await shows(page, "#buckets", friend.node.agent.hex()[:8])
    await shows(page, "#rejected-count", "1")
    await shows(page, "#rallies .current", "0 : 0")
    await page.click("#anchors >> text=members L")
    await shows(page, "#holders", "same entries")
    await shows(page, "#entries", "Ada")
    assert not browser.errors

    await host.stop()
    await shows(page, "#trouble", "The node does not answer")


async def test_a_fault_is_in_sight_among_many_scripts_and_marks_its_bot(venue, folder, caplog):
    for name in "abcdefgh":
        folder.write_bot(name, "return STAY")
    host = await venue.host()
    host.api.scripts.load(folder.path)
    for name in "abcdefgh":
        await host.post("/bots/add", bot=name)
    page = await sit_down(await (await Browser.start(venue)).page(), host.url, "Ada")
    await page.click("#open-bots")
    folder.write("h", "def broken(:")
    (folder.path / "g.py").unlink()
    await host.api.scripts.reload(folder.path)
    await shows(page, "#script-list li:first-child", "h is running its last good version")
    await shows(page, "#script-list li:first-child", "SyntaxError")
    await shows(page, "#bot-list li:first-child", "file has gone")
    caplog.clear()


async def test_the_inspector_is_the_owners_and_keeps_the_secret(venue):
    host = await venue.host()
    guest = await host.visitor()
    for path in ("/inspector", "/inspector.json", "/inspector/anchor.json?anchorType=games"):
        async with guest.get(host.crowd + path) as response:
            assert response.status == 404
        async with host.http.get(host.url + path) as response:
            text = await response.text()
        assert host.game in text
        assert not any(secret in text for secret in (host.node.secret.hex(), host.invite))
    for path in (".json?before=-1", ".json?game=x", "/anchor.json", "/anchor.json?anchorType=a&game=x"):
        async with host.http.get(f"{host.url}/inspector{path}") as response:
            assert (response.status, (await response.json())["error"]) == (400, "BadRequest")
