"""The organiser's logo, which this room's pages show."""

import re
from pathlib import Path
from typing import NamedTuple

from node.errors import Problem
from ui.web.server.assets import tag_of

MAX_BYTES = 2**20  # Every phone fetches it.
OPENINGS = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/svg+xml": rb"(\xef\xbb\xbf)?\s*(<(\?xml|!).{0,4000}?)?<svg[\s>]",
}


class Logo(NamedTuple):
    picture: bytes
    content_type: str
    tag: str


def read_logo(path: Path) -> Logo:
    """Its kind is told from its contents, since a browser shows nothing for a file that is misnamed."""
    try:
        with path.expanduser().open("rb") as file:
            picture = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Problem(f"Cannot read the logo {path}: {error.strerror}.") from error
    if len(picture) > MAX_BYTES:
        raise Problem(f"The logo {path} is over 1 MiB, and every phone fetches it. Save it smaller.")
    for content_type, opening in OPENINGS.items():
        if re.match(opening, picture, re.DOTALL):
            return Logo(picture, content_type, tag_of(picture))
    raise Problem(f"The logo {path} is not a picture that browsers show. Use PNG, JPEG, GIF, WebP or SVG.")
