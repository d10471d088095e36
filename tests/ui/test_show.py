"""The host's controls over HTTP, with two halls."""

import asyncio
from urllib.parse import urlsplit

from tests.ui.harness import BRISK, STILL, until
from ui.web.guests.host_settings import SETTING


async def two_halls(venue, rules=STILL):
    founder = await venue.host(rules)
    other = await venue.host(invite=founder.invite)
    ada = await founder.guest("Ada")
    await until(lambda: any(person.name == "Ada" for person in other.seats.people()))
    return founder, other, ada, await other.guest("Bo")


async def all_show(phase, *pages):
    await until(lambda: all(page.state["party"]["phase"] == phase for page in pages))


async def test_a_show_reaches_the_phones_of_every_hall_and_ends_on_its_figures(venue):
    founder, other, ada, bo = await two_halls(venue, BRISK | {"points": 2, "minutes": 5})
    for guest in (ada, bo):
        await guest.command("vote", move=-1)
    await founder.act("hold")
    await all_show("held", ada, bo)
    assert (ada.state["party"]["leads"], bo.state["party"]["canStart"]) == (True, False)
    await other.act("hold")
    for refused in ("start", "pause"):
        assert "waiting for its founder" in (await other.act(refused, 403))["message"]
    assert bo.state["party"]["phase"] == "held"
    await founder.act("start", seconds=1)
    await all_show("starting", ada, bo)
    assert (bo.state["clock"], bo.state["score"]["L"], bo.state["score"]["R"]) == ({"secondsLeft": 300}, 0, 0)
    await all_show("result", ada, bo)
    figures = await until(lambda: bo.state["result"])
    score = bo.state["score"]
    assert (score[score["winner"]], figures["unity"]) == (2, {"L": 1, "R": 1})
    assert bo.state["clock"]["secondsLeft"] < 300
    rally = await (await bo.session.get(f"{bo.base}/best-rally")).json()
    assert sum(bool(frame["hit"]) for frame in rally["frames"]) == figures["longestRally"]
    assert rally["frames"][-1]["place"][0] == {"L": 180, "R": 0}[rally["scorer"]]
    await founder.act("start")
    await all_show("starting", ada, bo)
    assert (bo.state["result"], bo.state["score"]["match"]) == (None, score["match"] + 1)


async def test_another_hosts_controls_stop_only_their_room_unless_they_are_a_steward(venue):
    founder, other, ada, bo = await two_halls(venue)
    await other.act("pause")
    await all_show("paused", bo)
    assert (bo.state["party"]["roomOnly"], ada.state["party"]["phase"]) == (True, "playing")
    await other.act("start", seconds=0)
    await founder.post("/fn/network/addSteward", agentHash=other.node.agent.hex())
    await until(lambda: bo.state["party"]["leads"])
    await other.act("pause")
    await all_show("paused", ada, bo)
    assert not bo.state["party"]["roomOnly"]


async def test_a_fresh_game_takes_every_hall_once_and_outlives_a_restart_with_the_old_invite(venue):
    founder, other, _, bo = await two_halls(venue)
    cy, old, team = await other.guest("Cy"), founder.game, other.seat("Bo").team
    await cy.command("leave")
    await until(lambda: not cy.team)
    await founder.act("hold")
    fresh = f"/game/{old}/host/fresh"
    answers = [*await asyncio.gather(founder.post(fresh), founder.post(fresh)), await founder.post(fresh)]
    assert answers == [{"game": founder.game}] * 3
    assert len(await founder.post("/fn/lobby/listGames")) == 2
    await until(lambda: bo.state["party"]["movedTo"] == founder.game == other.game)
    cy.base = cy.base.replace(old, other.game)
    cy = await cy.again()
    await all_show("held", cy)
    assert (other.seat("Bo").team, other.seat("Cy"), cy.state["you"]["sittingOut"]) == (team, None, True)
    await other.stop()
    await other.start()
    assert other.options.invite.game.hex() == old
    assert (other.game, other.seat("Bo").team) == (founder.game, team)


async def test_a_node_that_comes_late_with_the_old_invite_finds_the_party(venue):
    founder = await venue.host()
    invite = founder.invite
    await founder.act("fresh")
    await founder.act("fresh", name="The final")
    late = await venue.host(invite=invite)
    await until(lambda: late.game == founder.game)


async def test_another_hosts_fresh_game_takes_only_their_room(venue):
    founder, other, ada, bo = await two_halls(venue)
    fresh = (await other.act("fresh"))["game"]
    await until(lambda: bo.state["party"]["movedTo"] == fresh)
    await until(lambda: not any(person.name == "Bo" and not person.idle for person in founder.seats.people()))
    assert (ada.state["party"]["movedTo"], founder.game != fresh) == (None, True)


async def test_the_projector_of_a_second_game_leads_phones_into_that_game(venue):
    host = await venue.host()
    first, second = host.game, await host.post("/fn/lobby/createGame", name="The second")
    html = {"Accept": "text/html"}
    for game in (first, second):
        await host.http.get(f"{host.url}/game/{game}/screen")
    for game in (first, second):
        page = await host.owner("?screen=1")
        page.base = page.base.replace(first, game)
        query = urlsplit((await page.again("?screen=1")).state["party"]["url"]).query
        phone = await venue.session(headers=html)
        form = await phone.get(f"{host.crowd}/?{query}")
        assert f'name="next" value="{game}"' in await form.text()
    typed = await (await host.visitor()).post(f"{host.crowd}/login", data={"name": "Ada"})
    assert typed.url.path == f"/game/{second}"


async def test_a_room_that_was_held_under_the_first_release_is_still_held(venue):
    host = await venue.host()
    stored = host.api.setting(SETTING) | {"stopped": {host.game: "held"}, "games": [host.game]}
    await host.site.close()
    host.api.save_setting(SETTING, stored)
    for _ in range(2):
        await host.stop()
        await host.start()
        page = await host.owner()
        assert page.state["party"]["phase"] == "held"
    await host.act("start", seconds=0)
    await all_show("playing", page)
