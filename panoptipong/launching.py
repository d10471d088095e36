"""Starts a node, and connects to it."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import ExitStack, asynccontextmanager, contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypedDict, Unpack

from panoptipong.client import Client, opened
from panoptipong.process import ChildNode
from panoptipong.rules import RulesChoice, chosen_rules


class Options(TypedDict, total=False):
    """Those of `panoptipong node`, with _ for -. True gives an option that takes no value."""

    data_dir: str | PathLike[str] | None
    rules: RulesChoice | None
    listen: str | None
    advertise: str | None
    no_upnp: bool
    lan: bool
    http: str | None
    crowd: str | bool | None
    crowd_url: str | None
    side: str | None
    logo: str | PathLike[str] | None
    scripts: str | PathLike[str] | None


@asynccontextmanager
async def launch(invite: str | None = None, **options: Unpack[Options]) -> AsyncIterator[Client]:
    """Run a node until the block ends. Without an invite it founds a game, or reopens that of `data_dir`.

    Raises NodeError if it does not start.
    """
    with ExitStack() as stack:
        child = stack.enter_context(started(invite, options))
        try:
            async with attached(child) as client:
                yield client
        finally:
            await asyncio.to_thread(stack.pop_all().close)


@contextmanager
def started(invite: str | None, options: Mapping[str, Any]) -> Iterator[ChildNode]:
    with TemporaryDirectory(prefix="panoptipong-", ignore_cleanup_errors=True) as scratch:
        chosen = {"data_dir": Path(scratch, "data"), "http": "127.0.0.1:0", "json": True}
        chosen |= {name: value for name, value in options.items() if value is not None and value is not False}
        if isinstance(rules := chosen.get("rules"), Mapping):
            chosen["rules"] = _rules_file(rules, Path(scratch, "rules.toml"))
        words = [
            "--" + name.replace("_", "-") + ("" if value is True else f"={value}")
            for name, value in chosen.items()
        ]
        child = ChildNode(
            [f"--scratch={scratch}", "node", *words, *([] if invite is None else ["--", invite])]
        )
        try:
            yield child
        finally:
            child.stop()


@asynccontextmanager
async def attached(child: ChildNode) -> AsyncIterator[Client]:
    ready = await asyncio.wrap_future(child.ready)
    async with opened(ready["url"], ready.get("token"), child) as client:
        yield client


def _rules_file(settings: Mapping[str, object], path: Path) -> Path:
    chosen_rules(settings)  # So that a mistake is not blamed on a file that the caller never saw.
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items())
    path.write_text("".join(lines), "utf-8")
    return path
