"""The owner's listener gives the invite to its owner only."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from aiohttp import HttpVersion10

from node.errors import Problem
from node.net.sockets import bind, ipv6_twin
from scripts.nodes import PANOPTIPONG, ROOT, wait_until
from ui.web.server.owner_access import TOKEN_FILE, OwnerAccess

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
PAGE = {"Accept": "text/html"}


def get(port, path, headers=None, host="127.0.0.1"):
    with closing(HTTPConnection(host, port, timeout=30)) as connection:
        connection.request("GET", path, headers=headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
@pytest.mark.parametrize(
    "settings",
    [
        pytest.param("", id="its defaults"),
        pytest.param(
            'proxy_http_version 1.1; proxy_set_header Connection "";',
            id="the defaults since 1.29.7",
            marks=pytest.mark.skipif(
                sys.platform != "linux" or os.geteuid(), reason="only root's nginx runs under another account"
            ),
        ),
    ],
)
def test_nginx_does_not_get_the_invite(start_node, tmp_path, settings):
    node = start_node("node")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folders = "".join(
        f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; pid nginx.pid; events {{}} http {{ access_log off; {folders}"
        f"server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {node.url}; {settings} }} }} }}"
    )
    with subprocess.Popen([NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            wait_until(lambda: listens(port))
            status, text, _ = get(port, f"/game/{node.game}/invite")
        finally:
            nginx.terminate()
    assert status == 403 and "--crowd" in text
    assert node.invite in get(urlsplit(node.url).port, f"/game/{node.game}/invite")[1]


async def test_every_sign_of_a_proxy_is_refused(venue):
    host = await venue.host()
    url = f"{host.url}/game/{host.game}/invite"
    for header in ("Via", "X-Real-IP", "X-Forwarded-Proto", "Forwarded"):
        assert (await host.http.get(url, headers={header: "x"})).status == 403
    assert (await (await venue.session(version=HttpVersion10)).get(url)).status == 403
    assert (await host.http.get(url)).status == 200


def test_beyond_loopback_every_request_needs_the_token_which_outlasts_a_restart(start_node):
    node = start_node("node", "--http", "0.0.0.0:0")
    port, path, token = urlsplit(node.url).port, f"/game/{node.game}/invite", node.token
    for wrong in ("", "?token=", f"?token={token[:-1]}", "?token=%C3%A9"):
        assert get(port, path + wrong)[0] == 403
    assert get(port, "/", PAGE)[0] == get(port, path, {"Authorization": "Bearer \xe9"})[0] == 403
    assert get(port, "/static/styles/base.css")[0] == 200 != get(port, f"/static/..{path}")[0]
    assert node.invite in get(port, f"{path}?token={token}")[1]
    assert get(port, path, {"Authorization": f"Bearer {token}", "Host": "pong.example.org"})[0] == 200

    status, _, headers = get(port, f"//example.org/?a=1&token={token}", PAGE)
    assert (status, headers["Location"]) == (303, "/example.org/?a=1")
    cookie = {"Cookie": headers["Set-Cookie"].split(";")[0]}
    assert get(port, path, cookie)[0] == 200
    assert get(port, path, cookie | {"Origin": "http://127.0.0.1:1"})[0] == 403

    node.stop()
    assert start_node("node", "--http", "0.0.0.0:0").token == token
    assert os.name == "nt" or (node.folder / TOKEN_FILE).stat().st_mode & 0o077 == 0


def test_a_replay_beyond_loopback_needs_a_token():
    file = min(Path(ROOT, "tests/fixtures/format-1").glob("*.pong"))
    command = [*PANOPTIPONG, "replay", file, "--http", "0.0.0.0:0", "--json", "--no-browser"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as replay:
        try:
            ready = json.loads(replay.stdout.readline())
            port, path = urlsplit(ready["url"]).port, f"/game/{ready['game']}/replay"
            assert (get(port, path)[0], get(port, f"{path}?token={ready['token']}")[0]) == (403, 200)
        finally:
            replay.terminate()


def test_a_damaged_token_is_not_taken_for_a_short_one(tmp_path):
    (tmp_path / TOKEN_FILE).write_text("ab\n")
    with socket.socket() as unbound, pytest.raises(Problem, match="Delete it"):
        OwnerAccess(unbound, tmp_path)


def test_localhost_is_served_over_both_families(start_node, needs_ipv6):
    node = start_node("node", "--http", "localhost:0")
    for host in ("127.0.0.1", "::1"):
        assert get(urlsplit(node.url).port, f"/game/{node.game}/invite", host=host)[0] == 200


def test_a_port_that_is_taken_on_ipv6_loopback_leaves_ipv4_alone(needs_ipv6):
    with bind(socket.SOCK_STREAM, ("127.0.0.1", 0), None, "") as sock, ipv6_twin(sock):
        assert ipv6_twin(sock) is None
