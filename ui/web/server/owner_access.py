"""Who counts as the owner: on loopback, whoever asks directly; anywhere else, whoever has the token."""

import hmac
import os
import secrets
from asyncio import BaseTransport
from functools import lru_cache
from hashlib import blake2b
from ipaddress import ip_address
from pathlib import Path
from socket import socket
from urllib.parse import urlsplit

from aiohttp import HttpVersion11, web
from aiohttp.typedefs import Handler

from node.errors import Problem
from node.net.address import is_loopback, spelled
from node.net.sockets import only_host
from ui.web.server import assets
from ui.web.server.app_state import COOKIE_AGE_S
from ui.web.server.web_accounts import is_web_server
from zomes.api.errors import Refusal

TOKEN_FILE = "owner-token"
TOKEN_BYTES = 16
PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip", "cf-connecting-ip")
"""How their names start."""


class OwnerAccess:
    def __init__(self, sock: socket, folder: Path | None = None) -> None:
        """A token that is kept in a data folder outlasts restarts, as a service's clients need."""
        host, port = only_host(sock), sock.getsockname()[1]
        self.url = f"http://{spelled((host or '127.0.0.1', port))}"
        self.token: str | None = None
        if not (host and is_loopback((host, port))):
            self.token = _kept_token(folder / TOKEN_FILE) if folder else secrets.token_hex(TOKEN_BYTES)

    def link(self, path: str = "") -> str:
        """An address that lets a browser in."""
        return f"{self.url}{path or '/'}?token={self.token}" if self.token else self.url + path

    async def admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not self.token:
            _check_direct(request)
            return await handler(request)
        if request.match_info.handler is assets.static_file:  # No secret, and a refusal needs its styles.
            return await handler(request)
        # Browsers share cookies between ports, so two nodes on one machine need different names.
        cookie = f"owner-{blake2b(self.token.encode(), digest_size=4).hexdigest()}"
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        shown = request.query.get("token"), request.cookies.get(cookie), scheme.lower() == "bearer" and bearer
        if not any(token and token.isascii() and hmac.compare_digest(token, self.token) for token in shown):
            raise Refusal(
                "Forbidden",
                "This listener needs the token that the node printed. "
                "Open the address that has it, or send it as Authorization: Bearer TOKEN.",
            )
        if "token" not in request.query:
            return await handler(request)
        plain = request.rel_url.without_query_params("token")
        if not (request.method == "GET" and assets.wants_page(request)):
            return await handler(request.clone(rel_url=plain))
        # Traded for a cookie, so that a projector's address bar does not show it.
        response = web.Response(status=303, headers={"Location": "/" + str(plain).lstrip("/\\")})
        secure = request.headers.get("X-Forwarded-Proto") == "https" or None
        response.set_cookie(
            cookie, self.token, max_age=COOKIE_AGE_S, httponly=True, samesite="Lax", secure=secure
        )
        return response


OWNER_ACCESS = web.AppKey("owner_access", OwnerAccess)


def _kept_token(path: Path) -> str:
    try:
        with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            if not file.tell():
                file.write(f"{secrets.token_hex(TOKEN_BYTES)}\n".encode())
            file.seek(0)
            token = file.read().strip()
    except OSError as error:
        raise Problem(f"Cannot keep the owner's token in {path}: {error.strerror}.") from error
    if len(token) != 2 * TOKEN_BYTES or not token.isalnum():
        raise Problem(f"{path} is damaged. Delete it, and the node will make a new token.")
    return token.decode()


def _check_direct(request: web.Request) -> None:
    """A name that merely resolves to this machine may belong to anyone, and so may a proxy's clients."""
    if (
        request.version < HttpVersion11  # All that gives away an nginx before 1.29.7.
        or any(name.lower().startswith(PROXY_HEADERS) for name in request.headers)
        or _is_from_web_server(request.transport)
    ):
        raise Refusal(
            "Forbidden",
            "This is the owner's listener, which refuses proxies and HTTP/1.0. "
            "Point the proxy at the --crowd one.",
        )
    if not _names_this_machine(request.host):
        raise Refusal("Forbidden", "That Host is not this node's. Use the address that the node printed.")


@lru_cache(maxsize=64)
def _is_from_web_server(connection: BaseTransport | None) -> bool:
    if connection is None:
        return False
    return is_web_server(connection.get_extra_info("peername"), connection.get_extra_info("sockname"))


@lru_cache(maxsize=16)
def _names_this_machine(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False
