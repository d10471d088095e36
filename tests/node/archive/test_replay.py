import asyncio
import json
import shutil
from itertools import pairwise
from unittest.mock import AsyncMock

import pytest

from node.archive.match_frames import frames_of
from node.archive.replays import Replays
from node.archive.verify import verified
from scripts.nodes import PANOPTIPONG, ROOT
from tests.conftest import virtually
from tests.node.archive.helpers import SHORT_MATCHES, Contents, result_of
from tests.ui.browser import Browser, shows, sit_down
from tests.ui.harness import BRISK
from zomes.api.errors import Refusal
from zomes.api.keys import game_key


@virtually
async def test_each_leg_leads_to_the_next_mark_whatever_was_watched_before(played):
    with verified(played.file, cores=1) as checked:
        game = checked.recording.game
        for result in (match.to_json() for match in checked.matches):
            reel = await frames_of(game, result["match"])
            assert reel.whole
            assert reel.marks[-1].rally[2:4] == (result["scoreL"], result["scoreR"])
            legs = [reel.frames(number) for number in range(len(reel.marks))]
            assert legs[::-1] == [reel.frames(number) for number in reversed(range(len(reel.marks)))]
            for frames, following in pairwise(legs):
                assert [frame.at_ms for frame in frames] == sorted({frame.at_ms for frame in frames})
                assert frames[-1].at_ms == following[0].at_ms
                assert frames[-1].court == following[0].court or frames[-1].court.x in (0, game.rules.width)
                assert all(1 <= sum(map(sum, frame.gauges)) <= 8 for frame in frames[1:])
            unity = [sample async for sample in reel.unity()]
            assert len(unity) == len(legs) - 1
            assert all(1 / 3 <= sample.left <= 1 and 1 / 3 <= sample.right <= 1 for sample in unity)
        assert not (await frames_of(game, played.match)).finished
        assert await frames_of(game, played.match + 1) is None


@virtually
async def test_a_match_with_its_start_missing_says_so(played, tmp_path):
    contents = Contents(played.file)
    with verified(played.file, cores=1) as checked:
        reel = await frames_of(checked.recording.game, 1)
    since = [mark for mark in reel.marks if mark.starts_rally()][1].turn * reel.game.rules.turn_ms
    contents.votes = [vote for vote in contents.votes if vote.time > since + 1000]
    contents.records = [e for e in contents.records if e.time > since or e.type == "membership"]
    with verified(contents.save(tmp_path / "late"), cores=1) as checked:
        game = checked.recording.game
        assert [(await frames_of(game, match)).whole for match in (1, 2)] == [False, True]


@virtually
async def test_a_match_of_which_no_play_is_held_is_refused(played, tmp_path):
    contents = Contents(played.file)
    since = result_of(played.file)["matches"][1]["started"]
    contents.votes = [vote for vote in contents.votes if vote.time > since]
    contents.records = [e for e in contents.records if e.time > since - 5000 or e.type != "attestation"]
    with verified(contents.save(tmp_path / "late"), cores=1) as checked:
        replays = Replays(lambda: checked.recording.game, AsyncMock(return_value=checked.matches))
        for name in (0, checked.matches[-1].mark.id, bytes(20), played.match + 1):
            with pytest.raises(Refusal, match="is here"):
                await replays.outline(name)
        assert (await replays.outline(1))["whole"]


async def score_is(page, left, right):
    await shows(page, "#announcer", f"Blue {left}, Orange {right}.")


async def test_a_file_is_watched_with_the_scrubber_the_jumps_and_the_speeds(venue, played):
    browser = await Browser.start(venue)
    options = "--no-browser", "--json", "--http", "127.0.0.1:0"
    replay = await asyncio.create_subprocess_exec(
        *PANOPTIPONG, "replay", played.file, *options, cwd=ROOT, stdout=asyncio.subprocess.PIPE
    )
    venue.stack.push_async_callback(replay.wait)
    venue.stack.callback(replay.terminate)
    url = json.loads(await replay.stdout.readline())["url"]
    first, second, *_ = result_of(played.file)["matches"]
    page = await browser.page()
    await page.goto(f"{url}/game/{played.game.hex()}/replay?match=0")
    await shows(page, "#unity-L", "%")
    assert len((await page.get_attribute("#chart polyline", "points")).split()) > 4
    assert await page.locator("#points i").count() == first["scoreL"] + first["scoreR"]

    await page.get_by_text("Pause").click()
    await page.fill("#scrubber", "0")
    await page.click("#next")
    await shows(page, "#banner:visible", "scores")
    await page.keyboard.press("ArrowRight")
    await page.locator("#banner").wait_for(state="hidden")
    assert sum(map(int, await page.locator(".gauge b").all_inner_texts())) == 8
    await page.fill("#scrubber", await page.get_attribute("#scrubber", "max"))
    await score_is(page, first["scoreL"], first["scoreR"])
    await page.click("#previous")
    await score_is(
        page, first["scoreL"] - (first["winner"] == "L"), first["scoreR"] - (first["winner"] == "R")
    )

    await page.select_option("#speed", "8")
    await page.select_option("#match", "1")
    await shows(page, "#banner:visible", "wins!")
    await score_is(page, second["scoreL"], second["scoreR"])
    assert browser.errors == []
    await page.goto(f"{url}/game/{played.game.hex()}/replay?match=99")
    await shows(page, "#notice", "Nothing of match 100")
    assert not await page.is_visible("#scoreboard")
    await page.select_option("#match", "0")
    await page.locator("#scoreboard").wait_for()
    async with (await venue.session()).get(url, headers={"Host": "elsewhere.test"}) as response:
        assert response.status == 403


async def test_a_finished_match_has_a_link_to_its_replay_for_the_owner_alone(venue):
    browser = await Browser.start(venue)
    host = await venue.host(BRISK | {"points": 1}, fills=True)
    page = await sit_down(await browser.page(), host.url, "Bo")
    await page.click("#open-replays")
    link = page.locator("#replay-list div", has_text="Match 1:").locator("a")
    await page.goto(host.url + await link.get_attribute("href"))
    await shows(page, "#banner:visible", "wins!")
    await page.goto(host.url + "/")
    await shows(page, "#results .match", "Bo")
    assert browser.errors == []
    guest, replay = await venue.session(), f"{host.crowd}/game/{host.game}/replay"
    async with guest.get(host.guest_url), guest.get(replay) as response:
        assert response.status == 404


async def test_a_latecomers_node_fetches_a_match_that_it_never_saw(venue, played):
    shutil.copytree(played.folder, venue.folder / "node1")
    elder = await venue.host(SHORT_MATCHES.settings())
    late = await venue.host(invite=elder.invite)
    assert late.node.store.count(game_key(played.game)) < played.entries / 2

    async def get(host, path):
        async with host.http.get(f"{host.url}/game/{played.game.hex()}/replay/{path}") as response:
            return await response.json()

    outline = await get(elder, "0")
    while await get(late, "0") != outline:  # A slow machine may need longer than one request waits.
        pass
    assert outline["whole"]
    assert await get(late, "0/legs/1") == await get(elder, "0/legs/1")
