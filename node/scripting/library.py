"""A node's scripts by name: the built-in bots, and the files of one folder as they change."""

import asyncio
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stdout, suppress
from importlib import invalidate_caches
from pathlib import Path
from typing import Any, NamedTuple

from crdt.pong.policies import POLICIES
from node.api.game import GameApi
from node.errors import Problem
from node.scripting import helpers
from node.scripting.backlog import Patience
from node.scripting.brain import Brain
from node.scripting.handles import Game
from node.scripting.script import Script
from node.scripting.slot import Live, Slot
from zomes.api.errors import Refusal
from zomes.api.events import Event

SETTLE_MS = 50  # An editor may save in several steps.
LOOK_AGAIN_MS = 700
"""A change can come with no notice: before the watch begins, behind a link, or in a replaced folder."""
BOT_PATIENCE = 0.003, 0.15
OTHER_PATIENCE = 0.02, 0.1
"""In live play: the seconds that the node waits for one call, and the share of its time for all."""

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
        self._live: Live | None = None
        self._stamps: dict[Path, Stamp] = {}
        self._helper_stamps: dict[Path, Stamp] = {}

    def load(self, folder: Path, *, live: bool = False) -> None:
        """Load a folder that `script_folder` gave. Unless play is `live`, the node waits for every call."""
        if self.folder is None:
            self.folder = folder
            self._live = Live(Patience(*BOT_PATIENCE), Patience(*OTHER_PATIENCE)) if live else None
            helpers.offer(folder)
            helpers.forget(folder)  # Simulated nodes share a process, and must not share a helper's state.
        with redirect_stdout(sys.stderr):  # A helper's prints must not come before the node's line of JSON.
            for slot in self._changed(folder):
                slot.install(slot.build())
        self._note_helpers(folder)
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
            self._note_helpers(folder)
            self.on_change()
            if slot.is_helper:
                log.info("%s has no `script = Script()`, so it is only there to be imported.", slot.path.name)
            elif not slot.problem:
                log.info("Script %s is loaded.", slot.name)

    def files(self) -> list[Slot]:
        """Those that are there, and have been read."""
        slots = (self._slots.get(path.stem) for path in self._stamps)
        return [slot for slot in slots if slot and (self._stamps[slot.path].size or slot.version)]

    def scripts(self) -> Iterator[tuple[Slot, Script]]:
        """Each file that has a good version, switched off or not, in order of name."""
        return ((slot, slot.version.script) for slot in self.files() if slot.version)

    def own_bots(self) -> list[str]:
        return [slot.name for slot, script in self.scripts() if script.brain]

    def bot_names(self) -> list[str]:
        return list(dict.fromkeys([*POLICIES, *self.own_bots()]))

    def bot(self, name: object) -> Brain:
        """A brain for one seat. Raises Refusal."""
        if not isinstance(name, str) or name not in self.bot_names():
            raise Refusal("NotFound", f"No bot has that name; there are {', '.join(self.bot_names())}.")
        return Brain(name, self._slots.get)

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

    def _changed(self, folder: Path) -> list[Slot]:
        """The files to load again, since they or a helper were saved. Those that have gone are unloaded."""
        before, self._stamps = self._stamps, dict(_stamps(sorted(folder.glob("[!._]*.py"))))
        for path in before.keys() - self._stamps.keys():
            if (slot := self._slots.get(path.stem)) is not None:
                if slot.version:
                    log.info("Script %s is unloaded, since its file has gone.", path.stem)
                slot.unload()
                self.on_change()
        saved_helpers = self._saved_helpers(folder)
        everything = saved_helpers and not saved_helpers.isdisjoint(helpers.imported(folder).values())
        if everything:
            helpers.forget(folder)
        if saved_helpers:
            invalidate_caches()
        changed = []
        for path, stamp in self._stamps.items():
            slot = self._slots.get(path.stem)
            if not stamp.size:  # It is new, or half saved.
                if slot and slot.version:
                    slot.note_empty()
            elif slot is None:
                changed.append(self._slots.setdefault(path.stem, Slot(self.function, path, self._live)))
            # A helper that is not in use may be the one that a script failed to import.
            elif stamp != before.get(path) or everything or (saved_helpers and slot.stale):
                changed.append(slot)
        return changed

    def _saved_helpers(self, folder: Path) -> set[Path]:
        """The files that could be imported, and have come, gone or changed since the last look."""
        paths = {*self._helper_stamps, *folder.glob("[!.]*.py"), *folder.glob("[!.]*/*.py")}
        before, self._helper_stamps = self._helper_stamps, dict(_stamps(paths))
        return {path for path in paths if before.get(path) != self._helper_stamps.get(path)}

    def _note_helpers(self, folder: Path) -> None:
        """Follow those too that lie deeper in a package."""
        self._helper_stamps |= _stamps(set(helpers.imported(folder).values()) - self._helper_stamps.keys())


def _stamps(paths: Iterable[Path]) -> Iterator[tuple[Path, Stamp]]:
    for path in paths:
        with suppress(OSError):  # It went again, or is a link to nothing.
            if path.is_file():
                stat = path.stat()
                yield path, Stamp(stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size)
