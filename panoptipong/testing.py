"""The pytest plugin, which installing the package switches on."""

import asyncio
import inspect
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import Any, Unpack

import pytest

from panoptipong.client import Client
from panoptipong.launching import Options, attached, started

LINK_PATIENCE_S = 60


class PongNetwork:
    """What the `pong_network` fixture gives."""

    def __init__(self) -> None:
        self._processes = ExitStack()
        self._connections: list[asyncio.Task[None]] = []

    async def __call__(self, count: int = 2, **options: Unpack[Options]) -> list[Client]:
        """So many nodes in one new game, linked to each other. The options are those of `launch`."""
        if type(count) is not int or count < 1:
            raise ValueError(f"A network has a whole number of nodes, from 1; not {count!r}.")
        async with asyncio.timeout(LINK_PATIENCE_S):
            first = await self._launch(None, options)
            joining = (self._launch(first.invite, {**options, "rules": None}) for _ in range(count - 1))
            nodes = [first, *await asyncio.gather(*joining)]
            for node in nodes:
                await node.until(lambda state: state["status"]["link"] == ("live" if count > 1 else "alone"))
        return nodes

    def close(self) -> None:
        for connection in self._connections:
            if not (loop := connection.get_loop()).is_closed():
                connection.cancel()
                loop.run_until_complete(asyncio.wait([connection]))
        self._processes.close()

    async def _launch(self, invite: str | None, options: Mapping[str, Any]) -> Client:
        """A task keeps the connection, so that it closes with the test's event loop, whoever runs that."""
        child = self._processes.enter_context(started(invite, options))
        connected: asyncio.Future[Client] = asyncio.get_running_loop().create_future()

        async def keep() -> None:
            async with attached(child) as client:
                connected.set_result(client)
                await asyncio.Event().wait()

        self._connections.append(connection := asyncio.create_task(keep()))
        either: list[asyncio.Future[Any]] = [connected, connection]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if connection.done():
            connection.result()
        return connected.result()


@pytest.fixture
def pong_network() -> Iterator[PongNetwork]:
    """`await pong_network(3)` gives three linked nodes, which are stopped afterwards."""
    network = PongNetwork()
    yield network
    network.close()


def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    """Run an async test that uses the fixture, unless a plugin such as pytest-asyncio has taken it."""
    test = pyfuncitem.obj
    if "pong_network" not in pyfuncitem.fixturenames or not inspect.iscoroutinefunction(test):
        return None
    wanted = inspect.signature(test).parameters
    asyncio.run(test(**{name: value for name, value in pyfuncitem.funcargs.items() if name in wanted}))
    return True
