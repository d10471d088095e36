"""The files in ui/static. They are served from memory: a crowd that scans at once then opens no files."""

import base64
import gzip
import hashlib
import re
from functools import cache
from pathlib import Path

from aiohttp import web
from jinja2 import Environment, FileSystemLoader, StrictUndefined

STATIC = Path(__file__).parents[2] / "static"
# Spelled out, because Windows' registry may call a script plain text, and browsers then refuse it.
TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
RETRY_SCRIPT = (STATIC / "pages" / "retry.js").read_text("utf-8")
POLICY_HOST = re.compile(r"[a-zA-Z0-9.-]+(:[0-9]+)?")  # A policy cannot name an IPv6 address.


def _inline_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


POLICY = (
    f"default-src 'self'; script-src 'self' {_inline_source(RETRY_SCRIPT)}; img-src 'self' data:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)

_TEMPLATES = Environment(
    loader=FileSystemLoader(STATIC / "pages"), autoescape=True, undefined=StrictUndefined, auto_reload=False
)


def page(template: str, /, root: str = "/", status: int = 200, **values: object) -> web.Response:
    text = _TEMPLATES.get_template(f"{template}.html").render(values, root=root, retry_script=RETRY_SCRIPT)
    return web.Response(text=text, status=status, content_type="text/html")


def policy_with_sockets(*hosts: str) -> str:
    """Safari 15 does not count a page's own WebSockets as 'self'."""
    sockets = (f"ws://{host} wss://{host}" for host in hosts if POLICY_HOST.fullmatch(host))
    return f"{POLICY}; connect-src 'self' {' '.join(sockets)}"


def wants_page(request: web.Request) -> bool:
    return "text/html" in request.headers.get("Accept", "") and not request.path.startswith("/fn/")


def redirect(location: str) -> web.Response:
    return web.Response(status=303, headers={"Location": location})


def room_code_page(typed: str, problem: str) -> web.Response:
    """Without the code no file is served, so its style is inline."""
    text = _TEMPLATES.get_template("room-code.html").render(typed=typed, problem=problem)
    style = text.partition("<style>")[2].partition("</style>")[0]
    headers = {"Content-Security-Policy": f"{POLICY}; style-src {_inline_source(style)}"}
    return web.Response(text=text, status=403, content_type="text/html", headers=headers)


def tag_of(body: bytes) -> str:
    return hashlib.blake2b(body, digest_size=8).hexdigest()


def unless_unchanged(request: web.Request, response: web.Response, tag: str) -> web.Response:
    if any(known.value == tag for known in request.if_none_match or ()):
        response = web.Response(status=304)
    response.etag = tag
    response.headers["Cache-Control"] = "private, no-cache"
    return response


@cache
def _files() -> dict[str, Path]:
    """All that may be served, which leaves out the templates."""
    return {path.relative_to(STATIC).as_posix(): path for path in STATIC.rglob("*") if path.suffix in TYPES}


@cache
def _contents(path: Path, zipped: bool) -> tuple[bytes, str]:
    body = gzip.compress(path.read_bytes(), mtime=0) if zipped else path.read_bytes()
    return body, tag_of(body)


async def static_file(request: web.Request) -> web.Response:
    path = _files().get(request.match_info["name"])
    if path is None:
        raise web.HTTPNotFound
    zipped = "gzip" in request.headers.get("Accept-Encoding", "")
    body, tag = _contents(path, zipped)
    headers = {"Vary": "Accept-Encoding"} | ({"Content-Encoding": "gzip"} if zipped else {})
    response = web.Response(body=body, content_type=TYPES[path.suffix], charset="utf-8", headers=headers)
    return unless_unchanged(request, response, tag)
