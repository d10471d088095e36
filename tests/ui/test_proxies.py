"""The recipes in docs/proxies.md, run as they are written but for names, ports and paths."""

import getpass
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest

from scripts.nodes import PANOPTIPONG, ROOT, wait_until

MANUAL = (ROOT / "docs" / "proxies.md").read_text(encoding="utf-8")
GUESTS = 12


def recipes(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.S)


def tool(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    return path or pytest.skip(f"{name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server:
    """Loopback stands for the server, and localhost for its name."""

    def __init__(self, folder, start_node, stack):
        self.folder, self.start_node, self.stack = folder, start_node, stack
        self.https, self.upstream = free_port(), free_port()
        self.certificate, self.key = folder / "fullchain.pem", folder / "privkey.pem"
        subject = "-subj /CN=localhost -addext subjectAltName=DNS:localhost -nodes -days 1"
        make = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 {subject}".split()
        files = "-keyout", self.key, "-out", self.certificate
        subprocess.run([tool("openssl"), *make, *files], check=True, capture_output=True)

    def local(self, text):
        text = text.replace("/etc/letsencrypt/live/pong.example.org", str(self.folder))
        text = text.replace("/srv/pong", str(self.folder))
        text = text.replace("pong.example.org", f"localhost:{self.https}")
        return text.replace(":8080", f":{self.upstream}")

    def run(self, ready, *command, **options):
        process = self.stack.enter_context(subprocess.Popen(command, stdin=subprocess.DEVNULL, **options))
        self.stack.callback(process.terminate)
        wait_until(ready)

    def node(self, path=""):
        _, command, *options = shlex.split(self.local(recipes("sh")[0].strip()) + path)
        return self.start_node("host", *options, command=command)

    def caddy(self, recipe):
        # There is no authority here to fetch a certificate from.
        site = self.local(recipe).replace(
            "{\n", f"{{\nbind 127.0.0.1\ntls {self.certificate} {self.key}\n", 1
        )
        (self.folder / "Caddyfile").write_text("{\nadmin off\nauto_https off\n}\n" + site)
        homes = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(self.folder))
        self.run(partial(listens, self.https), tool("caddy"), "run", cwd=self.folder, env=os.environ | homes)

    def nginx(self, site):
        site = self.local(site).replace("listen 80;", f"listen 127.0.0.1:{free_port()};")
        site = site.replace("listen 443", f"listen 127.0.0.1:{self.https}")
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        http = "access_log off;" + "".join(f"{kind}_temp_path tmp;" for kind in kinds) + site
        main = f"daemon off; pid nginx.pid; {recipes('nginx')[1]} http {{ {http} }}"
        (self.folder / "nginx.conf").write_text(main)
        self.run(
            partial(listens, self.https), tool("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"
        )

    def tunnel(self):
        sshd, key, port = tool("sshd"), self.folder / "ssh-key", free_port()
        if os.geteuid() == 0 and not Path("/run/sshd").is_dir():
            pytest.skip("root's sshd needs the folder /run/sshd")
        subprocess.run([tool("ssh-keygen"), "-q", "-N", "", "-t", "ed25519", "-f", key], check=True)
        (settings := self.folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{port}\nHostKey {key}\nAuthorizedKeysFile {key}.pub\nStrictModes no\n"
            f"PidFile none\nPasswordAuthentication no\nUsePAM yes\n{recipes('sshd_config')[0]}"
        )
        self.run(partial(listens, port), sshd, "-D", "-e", "-f", settings)
        _, *options, _ = shlex.split(re.search("ssh -N.*", recipes("sh")[1])[0])
        options[-1] = self.local(options[-1])
        trust = "-o", "StrictHostKeyChecking=no", "-o", f"UserKnownHostsFile={self.folder / 'known'}"
        login = "-F", "none", "-i", key, "-p", str(port), *trust, f"{getpass.getuser()}@127.0.0.1"
        self.run((self.folder / "room.sock").exists, tool("ssh"), *options, *login)

    def rehearse(self, node):
        command = [*PANOPTIPONG, "rehearse", node.crowd_url, f"--guests={GUESTS}", "--seconds=0.6", "--json"]
        trusting = os.environ | {"SSL_CERT_FILE": str(self.certificate)}
        return json.loads(subprocess.run(command, cwd=ROOT, env=trusting, stdout=subprocess.PIPE).stdout)


@pytest.fixture
def server(tmp_path, start_node):
    with ExitStack() as stack:
        yield Server(tmp_path, start_node, stack)


def assert_all_played(found):
    assert (found["joined"], found["dropped"]) == (GUESTS, 0) and found["inputs_per_s"] > 0


@pytest.mark.parametrize(("recipe", "path"), [(0, ""), (1, "/pong/")])
def test_caddy(server, recipe, path):
    server.caddy(recipes("caddyfile")[recipe])
    assert_all_played(server.rehearse(server.node(path)))


def test_nginx(server):
    server.nginx(recipes("nginx")[0])
    assert_all_played(server.rehearse(server.node()))


def test_a_bare_nginx_is_found_out(server):
    server.nginx(re.sub(r"proxy_(set_header|http_version).*", "", recipes("nginx")[0]))
    node = server.node()
    found = server.rehearse(node)
    assert not found["copes"] and "does not pass WebSockets" in found["problems"][0]
    assert node.get("state")["party"]["noWebSockets"]
    wait_until(lambda: node.log.read_text().count("does not pass WebSockets") == 1)


def test_a_laptop_behind_ssh_and_caddy(server):
    server.caddy(recipes("caddyfile")[2])
    server.tunnel()
    assert_all_played(server.rehearse(server.node()))
