"""What any command does about a damaged store, before it runs again."""

import sys
from functools import partial

from node.errors import DamagedStore, Problem
from node.storage.folder import DataFolder, FolderInUse
from node.storage.salvage import mend
from ui.commands.common import run_async


def mend_store(damage: DamagedStore) -> None:
    folder = DataFolder(damage.path.parents[1])
    try:
        folder.claim()
    except FolderInUse:
        raise Problem(f"{damage} Restart its node, which mends it, and then try again.") from None
    say = partial(print, file=sys.stderr)
    say(f"{damage} Saving what is whole.")
    try:
        entries, aside, has_secret = run_async(mend(damage.path))
    finally:
        folder.release()
    say(f"Kept {entries:,} entries; peers will send any others. The damaged file is now {aside}.")
    if not has_secret:
        say("The network's secret was lost. To get back to those games, join with a friend's invite.")
