"""The owner's API, the lobby, and who may ask for what."""

import asyncio

import pytest

from tests.ui.harness import until

HTML = {"Accept": "text/html"}


async def test_curl_registers_votes_and_reads_its_own_write(venue):
    host = await venue.host({"base": "classic", "turn_ms": 20})

    async def curl(function, body=""):
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        async with host.http.post(f"{host.url}/fn/voting/{function}", data=body, headers=form) as response:
            return response.status, await response.json()

    status, refusal = await curl("vote", '{"move": 1}')
    assert (status, refusal["error"]) == (400, "NotRegistered")
    assert await curl("register") == (200, "L")
    assert (await curl("vote", '{"move": 1}'))[0] == 200
    assert (await curl("getState"))[1]["paddleL"] == pytest.approx(51.3)
    async with host.http.get(f"{host.url}/game/{host.game}/state") as response:
        assert (await response.json())["paddles"]["L"] == 51.3


async def test_bad_requests_get_a_code_and_a_message(venue):
    host = await venue.host()
    for method, path, body, status in [
        ("POST", "/fn/voting/vote", b"{move", 400),
        ("POST", "/fn/voting/vote", b"[1]", 400),
        ("POST", "/fn/voting/vote", b'{"move": NaN}', 400),
        ("POST", "/fn/voting/register", b'{"name": "\\ud800"}', 400),
        ("POST", "/fn/voting/register", b"\xff\xfe", 400),
        ("POST", "/fn/voting/register", b"[" * 5000, 400),
        ("POST", "/fn/voting/register", b" " * 100_000, 413),
        ("POST", "/fn/voting/nothing", b"", 404),
        ("GET", "/fn/voting/getState", b"", 405),
        ("POST", "/fn/voting/getState?game=zz", b"", 400),
        ("POST", f"/fn/voting/getState?game={'0' * len(host.game)}", b"", 404),
        ("POST", f"/game/{host.game}/host/set", b'{"chat": 1}', 400),
        ("POST", f"/game/{host.game}/host/remove", b'{"guest": "owner"}', 404),
        ("GET", f"/game/{host.game}/ws", b"", 400),
        ("GET", f"/game/{host.game}/events?seq=x", b"", 400),
        ("GET", "/static/..%2Fcli.py", b"", 404),
    ]:
        async with host.http.request(method, host.url + path, data=body) as response:
            assert (response.status, set(await response.json())) == (status, {"error", "message"}), path
    assert len(host.node.runners) == 1
    for path, headers in [
        ("/fn/voting/getState", {"Content-Encoding": "gzip"}),
        ("/login", {"Content-Type": "multipart/form-data; boundary=b"}),
    ]:
        broken = b"--b\r\nbad\r\n\r\nx\r\n--b--"
        assert (
            await (await venue.session()).post(host.url + path, data=broken, headers=headers)
        ).status == 400


async def test_the_owners_listener_refuses_other_sites_and_proxies(venue):
    host = await venue.host()
    for headers, status in [
        ({"Origin": host.url}, 200),
        ({"Host": "localhost:9"}, 200),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": host.crowd}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "[broken"}, 403),
        ({"X-Forwarded-For": "192.0.2.1"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ]:
        async with host.http.post(f"{host.url}/fn/voting/getTeam", headers=headers) as response:
            assert response.status == status, headers


async def test_the_guests_listener_needs_the_code_and_has_nothing_of_the_owners(venue):
    host = await venue.host()
    game = f"/game/{host.game}"
    stranger = await venue.session()
    for path in (
        "/",
        "/?room=WRONG",
        "/?room=é",
        "/static/pages/play.js",
        "/qr.svg",
        game,
        f"{game}/state",
        f"{game}/ws",
    ):
        async with stranger.get(host.crowd + path, headers=HTML) as response:
            assert response.status == 403, path

    guest = await host.guest("Kofi")
    for method, path in [
        ("POST", "/fn/voting/getState"),
        ("POST", f"{game}/host/pause"),
        ("GET", f"{game}/invite"),
        ("GET", f"{game}/guests"),
        ("GET", "/addresses"),
    ]:
        async with guest.session.request(method, host.crowd + path) as response:
            assert response.status == 404, path
    for url in (
        host.crowd,
        guest.base,
        f"{guest.base}/screen",
        f"{guest.base}/state",
        f"{host.url}{game}/screen",
    ):
        async with guest.session.get(url) as response:
            assert response.status == 200 and host.invite not in await response.text()
    async with guest.session.get(f"{guest.base}/ws", headers={"Origin": "http://other.example"}) as response:
        assert response.status == 403


async def test_an_altered_cookie_is_no_guest(venue):
    host = await venue.host()
    guest = await host.guest("Kofi")
    cookies = {cookie.key: cookie.value for cookie in guest.session.cookie_jar}
    name = next(key for key in cookies if key.startswith("guest"))
    cookies[name] = "owner." + cookies[name].partition(".")[2]
    async with (await venue.session(cookies=cookies)).post(f"{guest.base}/resume") as response:
        assert response.status == 403


async def test_a_guest_behind_an_https_proxy_is_still_a_guest(venue):
    host = await venue.host(crowd_url="https://pong.example/party")
    assert host.site.crowd_url.startswith("https://pong.example/party/?room=")
    proxied = {"Origin": "https://pong.example", "X-Forwarded-For": "127.0.0.1", "X-Forwarded-Proto": "https"}
    session, cookies = await venue.session(headers=proxied), {}
    for method, url in ("GET", host.guest_url), ("POST", f"{host.crowd}/login"):
        answer = await session.request(
            method, url, data={"name": "Noor"}, cookies=cookies, allow_redirects=False
        )
        assert answer.headers["Location"].startswith("/party/")
        assert all(cookie["secure"] and cookie["httponly"] for cookie in answer.cookies.values())
        cookies |= {name: cookie.value for name, cookie in answer.cookies.items()}
    async with session.get(f"{host.crowd}/game/{host.game}/state", cookies=cookies) as response:
        assert (await response.json())["you"]["role"] == "guest"


@pytest.mark.parametrize("plays", [True, False])
async def test_giving_a_name_seats_the_owner_of_a_playing_node_only(venue, plays):
    host = await venue.host(fills=plays)
    for name, status in (" ", 400), ("x" * 33, 400), ("<b>Ада</b>", 200):
        async with host.http.post(f"{host.url}/login", data={"name": name}) as response:
            assert response.status == status
    assert response.url.path == f"/game/{host.game}"
    assert await host.post("/fn/voting/getTeam") == ("L" if plays else "NotRegistered")
    async with host.http.get(host.url) as response:
        assert "&lt;b&gt;Ада" in await response.text()


async def test_the_lobby_lists_other_nodes_games_and_only_the_owner_may_enter_them(venue):
    first = await venue.host()
    second = await venue.host(invite=first.invite)
    game = await first.post(
        "/fn/lobby/createGame", name="<i>Quiz night", rules={"base": "classic", "points": 3}
    )
    assert await first.post(f"/fn/voting/register?game={game}") == "L"
    assert await first.post("/fn/voting/getTeam") == "NotRegistered"

    await second.http.post(f"{second.url}/login", data={"name": "Bo"})
    lobby = ""
    while "1 player · classic rules · first to 3" not in lobby:
        lobby = await (await second.http.get(second.url)).text()
        await asyncio.sleep(0.05)
    assert "&lt;i&gt;Quiz night" in lobby

    visitor = await second.visitor()
    assert (await visitor.get(f"{second.crowd}/game/{game}")).status == 404
    assert (await second.http.get(f"{second.url}/game/{game}")).status == 200
    assert (await visitor.get(f"{second.crowd}/game/{game}")).status == 200


async def test_state_has_an_etag_that_changes_with_it(venue):
    host = await venue.host({"base": "classic"})
    url = f"{host.url}/game/{host.game}/state"
    known = {"If-None-Match": (await host.http.get(url)).headers["ETag"]}
    assert (await host.http.get(url, headers=known)).status == 304
    await host.post("/fn/voting/register")
    assert (await host.http.get(url, headers=known)).status == 200


async def test_the_page_works_before_the_node_has_its_game(venue):
    founder = await venue.host()
    invite = founder.invite
    await founder.stop()
    joiner = await venue.host(invite=invite, wait=False)
    page = await joiner.owner()
    assert page.state["game"] is None
    assert (await page.command("join"))["data"]["error"] == "NotReady"
    await until(lambda: page.state["status"]["link"] == "alone")
    assert (await joiner.http.post(f"{joiner.url}/login", data={"name": "Bo"})).status == 200
    assert "Looking for its nodes" in await (await joiner.http.get(joiner.url)).text()


async def test_a_list_that_is_encoded_item_by_item_is_json_at_any_length(venue, monkeypatch):
    monkeypatch.setattr("ui.web.routes.owner.PIECE_BYTES", 100)
    host, said = await venue.host(), []
    for text in "abcd":
        lines = await host.post("/fn/anchors/getLinks", anchorType="chat")
        assert sorted(line["text"] for line in lines) == said
        await host.post("/fn/chat/say", text=text)
        said.append(text)
    await host.post("/fn/voting/getVotesAfterVote", 404, vote="00" * 20)
