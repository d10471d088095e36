import asyncio
from types import SimpleNamespace

import pytest

from node.sim.cluster import Cluster
from node.storage import disk_space
from node.storage.disk_space import DAY_S, MB, watch_space
from tests.conftest import virtually


@pytest.fixture
def disk(monkeypatch):
    async def at_once(function, *args):
        return function(*args)

    usage = SimpleNamespace(free=1000 * MB)
    monkeypatch.setattr(disk_space.shutil, "disk_usage", lambda path: usage)
    monkeypatch.setattr(disk_space.asyncio, "to_thread", at_once)
    return usage


@virtually
async def test_a_forgotten_bot_is_reported_daily_and_a_week_before_the_disk_is_full(disk, caplog):
    store = SimpleNamespace(size=lambda: 1000 * MB - disk.free, warning="")
    watching, warned_on = asyncio.create_task(watch_space(None, store)), []
    await asyncio.sleep(1)
    for day in range(1, 13):
        disk.free -= 50 * MB
        await asyncio.sleep(DAY_S)
        warned_on += [day] * bool(store.warning)
    watching.cancel()
    assert sum("stored 50 MB in the last day" in line for line in caplog.messages) == 12
    assert "full in 19 days" in caplog.messages[0] and "panoptipong games" in caplog.messages[0]
    assert warned_on == [10, 11, 12] and "only 400 MB left" in store.warning


@virtually
async def test_the_page_says_that_space_is_short_until_there_is_more(disk, caplog):
    machine = Cluster().found()
    machine.node.tasks.keep_running(watch_space, None, machine.store)
    for free_mb, notice in ((1000, ""), (150, "150 MB left"), (140, "140 MB left"), (5000, "")):
        disk.free = free_mb * MB
        await asyncio.sleep(61)
        shown = machine.game.status()["notice"]
        assert notice in shown and bool(shown) == bool(notice)
    assert len(caplog.messages) == 1
