"""A node's scripts by name: the built-in bots, and the files of one folder as they change."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from crdt.pong.policies import POLICIES
from crdt.pong.sight import Sight
from crdt.pong.tallies import MOVES
from node.api.game import GameApi
from node.errors import Problem
from node.scripting.handles import Game
from node.scripting.script import Script
from node.scripting.slot import Slot
from zomes.api.errors import Refusal
from zomes.api.events import Event

SETTLE_MS = 50  # An editor may save in several steps.
LOOK_AGAIN_MS = 700
"""A change can come with no notice: before the watch begins, behind a link, or in a replaced folder."""

log = logging.getLogger(__name__)


class Stamp(NamedTuple):
    modified_ns: int
    changed_ns: int
    size: int


def script_folder(path: Path) -> Path:
    """Raises Problem unless it can be read."""
    folder = path.expanduser().absolute()
    try:
        next(folder.iterdir(), None)
    except FileNotFoundError:
        raise Problem(f"There is no folder {folder}; create it, or give --scripts another.") from None
    except NotADirectoryError:
        raise Problem(f"{folder} is a file; give --scripts the folder that holds your scripts.") from None
    except OSError as error:
        raise Problem(f"Cannot read {folder}: {error.strerror}. Give --scripts another folder.") from None
    return folder


class Library:
    def __init__(self) -> None:
        self.folder: Path | None = None
        self.on_change: Callable[[], None] = lambda: None
        self._slots: dict[str, Slot] = {}  # Those of deleted files too, since they may come back.
        self._stamps: dict[Path, Stamp] = {}

    def load(self, folder: Path) -> None:
        """Load a folder that `script_folder` gave."""
        self.folder = folder
        for slot in self._changed(folder):
            slot.install(slot.build())
        self.on_change()

    async def watch(self, folder: Path) -> None:
        from watchfiles import awatch  # Only a node with scripts pays for the import.

        timing: dict[str, Any] = {"step": SETTLE_MS, "debounce": 4 * SETTLE_MS, "rust_timeout": LOOK_AGAIN_MS}
        try:
            async for _ in awatch(folder, recursive=False, yield_on_timeout=True, **timing):
                await self.reload(folder)
        except (OSError, RuntimeError) as error:
            log.error("Cannot watch %s (%s), so restart the node to reload a script.", folder, error)

    async def reload(self, folder: Path) -> None:
        for slot in self._changed(folder):
            slot.install(await asyncio.to_thread(slot.build))
            self.on_change()
            if not slot.problem:
                log.info("Script %s is loaded.", slot.name)

    def files(self) -> list[Slot]:
        return [self._slots[path.stem] for path in self._stamps]

    def scripts(self) -> Iterator[tuple[Slot, Script]]:
        """Each file that has a good version, switched off or not, in order of name."""
        return ((slot, slot.version.script) for slot in self.files() if slot.version)

    def own_bots(self) -> list[str]:
        return [slot.name for slot, script in self.scripts() if script.brain]

    def bot_names(self) -> list[str]:
        return list(dict.fromkeys([*POLICIES, *self.own_bots()]))

    def bot(self, name: object) -> Callable[[Sight], int | None]:
        """A brain that follows the script's reloads, and is silent while that is off or gone."""
        if not isinstance(name, str) or name not in self.bot_names():
            raise Refusal("NotFound", f"No bot has that name; there are {', '.join(self.bot_names())}.")
        return partial(self._think, name)

    def require(self, *bots: str) -> None:
        """For the simulator: raises Problem if a script is broken or a bot is missing."""
        for slot in self.files():
            if slot.problem and not slot.running:
                fault = "was switched off" if slot.off else "did not load"
                raise Problem(f"Script {slot.name} {fault}. {slot.problem}.")
        for name in bots:
            if name not in self.bot_names():
                raise Problem(f"No bot called {name!r}; there are {', '.join(self.bot_names())}.")

    def function(self, name: str) -> Callable[..., Any]:
        """Of "file.function", or the bot of "file"."""
        file, _, wanted = name.partition(".")
        slot = self._slots.get(file)
        if slot and slot.version and slot.running:
            found = slot.version.names.get(wanted) if wanted else slot.version.script.brain
        elif file in POLICIES:
            found = None if wanted else POLICIES[file]
        else:
            raise LookupError(f"no script called {file!r} is running")
        if not callable(found):
            raise LookupError(f"the script {file} has no {f'function {wanted!r}' if wanted else 'bot'}")
        return found

    def hear(self, game: GameApi, event: Event) -> None:
        # Afterwards, because the event may come from the middle of a tick, or of a script's own call.
        if any(event.type in script.listeners for _, script in self.scripts()):
            asyncio.get_running_loop().call_soon(self._announce, game, event)

    def _announce(self, game: GameApi, event: Event) -> None:
        for slot, script in self.scripts():
            for listener in script.listeners.get(event.type, ()):
                slot.notify(listener, Game(game, slot), event.to_json())

    def _think(self, name: str, sight: Sight) -> int | None:
        slot = self._slots.get(name)
        if slot and slot.version and (brain := slot.version.script.brain):
            with suppress(Refusal):
                return int(slot.run(brain, sight, read=_move))
            return None
        return POLICIES[name](sight) if name in POLICIES else None

    def _changed(self, folder: Path) -> list[Slot]:
        """The files that were saved since the last look. Those that have gone are unloaded."""
        before, self._stamps = self._stamps, dict(_stamps(folder))
        changed = [
            self._slots.setdefault(path.stem, Slot(self.function, path))
            for path, stamp in self._stamps.items()
            if stamp != before.get(path) and stamp.size  # An empty file is new, or half saved.
        ]
        for path in before.keys() - self._stamps.keys():
            self._slots[path.stem].unload()
            self.on_change()
            log.info("Script %s is unloaded, since its file has gone.", path.stem)
        return changed


def _stamps(folder: Path) -> Iterator[tuple[Path, Stamp]]:
    for path in sorted(folder.glob("[!._]*.py")):
        with suppress(OSError):  # It went again, or is a link to nothing.
            if path.is_file():
                stat = path.stat()
                yield path, Stamp(stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size)


def _move(value: object) -> object:
    if value not in MOVES:
        raise ValueError(f"a bot must return UP, STAY, DOWN or ABSTAIN, not {value!r}")
    return value
