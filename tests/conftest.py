import asyncio
import functools
import inspect
import logging
import socket
import sys
from contextlib import ExitStack, nullcontext

import pytest
from hypothesis import HealthCheck, settings

from node.sim.loop import run_virtually
from scripts.nodes import NodeProcess
from tests.node.scripting.folder import Folder
from tests.ui.harness import Venue
from ui.commands.common import run_async

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def virtually(test):
    """Runs an async test in virtual time."""

    @functools.wraps(test)
    def run(*args, **kwargs):
        run_virtually(test(*args, **kwargs))

    return run


@pytest.fixture
def start_node(tmp_path):
    """Starts real nodes on loopback, each in the data folder of its name, and stops them afterwards."""
    with ExitStack() as running:
        yield lambda name, *arguments, **options: running.enter_context(
            NodeProcess(tmp_path / name, *arguments, **options)
        )


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))  # Loading a folder adds it, for its helpers.
    return Folder(tmp_path / "scripts")


@pytest.fixture
def venue(tmp_path, caplog):
    """Starts nodes and clients for an async test, and fails it if a node logs an error."""
    yield Venue(tmp_path)
    assert not [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]


def pytest_pyfunc_call(pyfuncitem):
    test = pyfuncitem.obj
    if not inspect.iscoroutinefunction(test) or "pong_network" in pyfuncitem.fixturenames:
        return None
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}

    async def run():
        async with arguments["venue"].stack if "venue" in arguments else nullcontext(), asyncio.timeout(150):
            await test(**arguments)

    run_async(run())
    return True


@pytest.fixture
def needs_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("This machine has no IPv6, not even on loopback.")
