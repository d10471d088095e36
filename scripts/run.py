#!/usr/bin/env python3
"""Runs Panoptipong from a checkout, first installing what it needs into .venv.

usage: run.py play | node | sim | ...   any panoptipong command
       run.py test [PYTEST ARGUMENTS]   the tests
       run.py lint                      the checks of the Python and, with Node.js, the JavaScript
       run.py bench [PART ...]          the benchmarks, beside the peers
"""

from __future__ import annotations

import hashlib
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(BIN / "python")
NODE_MODULES = ROOT / "node_modules"
OLDEST_PYTHON = (3, 11)
BROWSERS = ("chromium", "chromium-browser", "google-chrome")


def install(extras: str) -> None:
    """Does nothing if these extras are installed and setup.cfg has not changed since."""
    stamp = VENV / f"installed-{extras}"
    wanted = hashlib.sha256((ROOT / "setup.cfg").read_bytes() + bytes(ROOT)).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing into {VENV}; this happens once.", file=sys.stderr)
    if not shutil.which("pip", path=BIN) and subprocess.call([sys.executable, "-m", "venv", VENV], stdout=2):
        sys.exit("Cannot make a virtual environment. On Debian or Ubuntu, install python3-venv first.")
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable"]
    if subprocess.call([*pip, f".[{extras}]" if extras else "."], cwd=ROOT, stdout=2):
        sys.exit(f"Installing failed, as pip says above. {install_advice()}")
    stamp.write_text(wanted)


def install_advice() -> str:
    if (platform.system(), platform.machine()) == ("Darwin", "x86_64") and not shutil.which("cargo"):
        return (
            "With a Python for Intel Macs, cbor2 has to be built, which needs Rust. "
            "Install that from https://rustup.rs and try again."
        )
    return "Check the network and try again."


def install_js_checks(npm: str) -> None:
    """Does nothing if they are installed and package.json has not changed since."""
    stamp = NODE_MODULES / ".installed"
    wanted = hashlib.sha256((ROOT / "package.json").read_bytes()).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing into {NODE_MODULES}; this happens once.", file=sys.stderr)
    # package.json names exact versions, so a lock file would add only download addresses.
    options = ["--include=dev", "--engine-strict", "--no-package-lock", "--no-audit", "--no-fund"]
    if subprocess.call([npm, "install", "--loglevel=error", *options], cwd=ROOT, stdout=2):
        sys.exit("Installing failed, as npm says above.")
    stamp.write_text(wanted)


def become(*command: str) -> int:
    if os.name != "nt":
        os.execv(command[0], command)  # So that signals reach the program itself.
    try:
        return subprocess.call(command)
    except KeyboardInterrupt:
        return 0


def test(arguments: list[str]) -> int:
    install("test,rl")
    if not any(map(shutil.which, BROWSERS)):
        subprocess.call([PYTHON, "-m", "playwright", "install", "chromium"])
    os.chdir(ROOT)
    return become(PYTHON, "-m", "pytest", *(arguments or ["-n", "auto", "--maxprocesses", "4"]))


def lint_python() -> bool:
    install("test,rl,lint")
    checks = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])
    return all_pass([[str(BIN / tool), *rest] for tool, *rest in checks])


def lint_js() -> bool:
    if not (npm := shutil.which("npm")) or not shutil.which("node"):
        sys.exit("The JavaScript was not checked: that needs Node.js 18 or newer, and npm.")
    install_js_checks(npm)
    return all_pass([[npm, "run", "--silent", check] for check in ("check", "types")])


def all_pass(commands: list[list[str]]) -> bool:
    """Runs every command, so that one failure does not hide the next."""
    statuses = [subprocess.call(command, cwd=ROOT) for command in commands]
    return not any(statuses)


def main(arguments: list[str]) -> int:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"Panoptipong needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    if arguments[:1] == ["test"]:
        return test(arguments[1:])
    if arguments == ["lint"]:
        return 0 if all([lint_python(), lint_js()]) else 1
    if arguments[:1] == ["bench"]:
        install("test,rl,bench")
        os.chdir(ROOT)
        return become(PYTHON, "-m", "scripts.bench", *arguments[1:])
    install("")
    os.environ["PANOPTIPONG_COMMAND"] = f"{'python' if os.name == 'nt' else 'python3'} scripts/run.py"
    return become(str(BIN / "panoptipong"), *arguments)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
