"""The product as it is installed, away from the checkout."""

import shutil
import subprocess
import sys
import zipfile
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from scripts.nodes import ROOT

PACKAGES = ("crdt", "zomes", "node", "ui", "panoptipong")


def test_a_wheel_holds_every_file_and_plays(tmp_path, start_node):
    source, installed = tmp_path / "source", tmp_path / "installed"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    expected = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
        wheel.extractall(installed)
    node = start_node("player", command="play", program=(sys.executable, "-P", installed / "ui" / "child.py"))
    assert node.call("register") == "L"
    node.call("vote", move=1)
    assert node.call("getState")["paddleL"] > 50
    with urlopen(node.url) as page:
        assert b"Panoptipong" in page.read()
    with urlopen(f"{node.url}/static/pages/play.js") as script:
        assert script.headers.get_content_type() == "text/javascript"
    for unserved in ("pages/play.html", "pages"):
        with pytest.raises(HTTPError, match="404"):
            urlopen(f"{node.url}/static/{unserved}")
