import asyncio
import inspect
import logging

import pytest

from tests.web.harness import Venue
from ui.commands.common import run_async


@pytest.fixture
def venue(tmp_path, caplog):
    """Starts nodes and clients for an async test, and fails it if a node logs an error."""
    yield Venue(tmp_path)
    assert not [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]


def pytest_pyfunc_call(pyfuncitem):
    test = pyfuncitem.obj
    if not inspect.iscoroutinefunction(test):
        return None
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}

    async def run():
        async with arguments["venue"].stack, asyncio.timeout(150):
            await test(**arguments)

    run_async(run())
    return True
