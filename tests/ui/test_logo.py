import re

import aiohttp
import pytest

from node.errors import Problem
from ui.web.guests.logo import MAX_BYTES, read_logo

SVG = b'<?xml version="1.0"?>\n<!-- ours -->\n<svg xmlns="http://www.w3.org/2000/svg"/>'


async def test_a_logo_is_on_the_rooms_pages_and_behind_its_code(venue, tmp_path):
    host = await venue.host()
    phone = await host.visitor()
    assert "own-logo" not in await (await phone.get(f"{host.crowd}/login")).text()
    (tmp_path / "logo.png").write_bytes(SVG)
    host.site.app.logo = read_logo(tmp_path / "logo.png")
    guest = await host.guest("Ada")
    for path in ("/login", "/", f"/game/{host.game}", f"/game/{host.game}/screen"):
        page = await (await guest.session.get(host.crowd + path)).text()
        assert re.search('<img class="own-logo" src="/logo"', page), path
    picture = await phone.get(f"{host.crowd}/logo")
    assert (picture.content_type, await picture.read()) == ("image/svg+xml", SVG)
    assert "sandbox" in picture.headers["Content-Security-Policy"]
    async with aiohttp.request("GET", f"{host.crowd}/logo") as outsiders:
        assert outsiders.status == 403


@pytest.mark.parametrize(
    ("contents", "complaint"),
    [(None, "Cannot read"), (b"<html><svg>", "not a picture"), (SVG + bytes(MAX_BYTES), "over 1 MiB")],
    ids=["missing", "html", "huge"],
)
def test_a_file_that_is_no_logo_is_refused(tmp_path, contents, complaint):
    if contents:
        (tmp_path / "logo").write_bytes(contents)
    with pytest.raises(Problem, match=complaint):
        read_logo(tmp_path / "logo")
