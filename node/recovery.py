"""A running node's part in mending its store: it looks for damage, and asks peers for what damage took."""

import asyncio
from pathlib import Path
from typing import Any

from node.admission.stewardship import STEWARDSHIP
from node.archive.fetch import fetch_history
from node.node import Node
from node.storage.damage import as_damage
from node.storage.full_check import check_all
from node.storage.salvage import SET_ASIDE, take_in_survivors
from node.storage.spare_settings import SettingsCopier, spare_settings

CHECK_EVERY_S = 24 * 3600
QUICK_CHECK_BYTES = 16 * 2**20
"""A store up to this size is checked before the node starts, and a larger one while it plays."""
ASK_AGAIN_S = 2.0, 60.0


def is_quick_to_check(path: Path) -> bool:
    return path.stat().st_size <= QUICK_CHECK_BYTES


def look_after(node: Node, path: Path) -> None:
    def on_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        if damage := as_damage(path, context.get("exception")):
            node.give_up(damage)
        else:
            loop.default_exception_handler(context)

    asyncio.get_running_loop().set_exception_handler(on_error)  # Any read may be the first to meet damage.
    for work in (_keep_checking, _refill):
        node.tasks.keep_running(work, node, path)


def keep_settings_safe(node: Node, path: Path, copier: SettingsCopier) -> None:
    """Call before anyone is admitted. A store can lose its last commits unnoticed, a removal among them."""
    node.stewardship.recall(spare_settings(path).get(STEWARDSHIP))
    node.stewardship.on_change.append(copier.copy)
    node.tasks.keep_running(copier.keep_copying)


async def _keep_checking(node: Node, path: Path) -> None:
    await asyncio.sleep(CHECK_EVERY_S * is_quick_to_check(path))
    while True:
        await check_all(path)
        await asyncio.sleep(CHECK_EVERY_S)


async def _refill(node: Node, path: Path) -> None:
    while aside := node.store.setting(SET_ASIDE):
        if not node.bootstrap.peers():
            await asyncio.sleep(ASK_AGAIN_S[0])
            continue
        games = [game.id for game in node.store.games() if game.own]
        answers = [await fetch_history(node.network, node.replica, node.tasks, game) for game in games]
        await take_in_survivors(node.replica, path.with_name(aside))  # Some named entries that were lost.
        if all(answers):
            node.store.set_setting(SET_ASIDE, None)
        else:
            await asyncio.sleep(ASK_AGAIN_S[1])
