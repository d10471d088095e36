"""One script file over time: its last good version, its state, and its faults."""

import logging
import sys
import traceback
from asyncio import Future
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from cachetools import FIFOCache

from node.scripting.script import Data, Script, Surroundings, loading
from node.scripting.worker import Outcome, Overrun, Worker, perform
from zomes.api.errors import Refusal

TURN_S = 0.033
"""A call that takes longer than a live turn is a fault."""
CALL_LIMIT_S = 0.5
LOAD_LIMIT_S = 5.0  # Room for a heavy import. Play goes on meanwhile.
MAX_FAULTS, AMONG_CALLS = 5, 50
MAX_PROBLEM_CHARS = 300

log = logging.getLogger(__name__)


class Version(NamedTuple):
    script: Script
    names: dict[str, Any]


class Slot:
    def __init__(self, find_function: Callable[[str], Callable[..., Any]], path: Path) -> None:
        self._find_function = find_function
        self.path = path
        self.name = path.stem
        self.state: Data = {}
        self.version: Version | None = None
        self.off = False
        self.problem = ""
        self.queued: dict[Future[Any], Callable[[], None]] = {}
        """Its actions in the node's queue, each with the way to withdraw it."""
        self._faults: FIFOCache[object, int] = FIFOCache(256)  # A bit for each of a function's latest calls.

    @property
    def running(self) -> bool:
        return self.version is not None and not self.off

    def build(self) -> Outcome:
        """Run the file. This changes nothing in the node, so any thread may wait for it."""
        worker = Worker(serves=False)
        outcome = worker.perform(self._execute, LOAD_LIMIT_S)
        worker.retire()
        return outcome

    def install(self, built: Outcome) -> None:
        if built.error:
            self.problem = self._describe(built.error)
            kept = "Its last good version is still running" if self.running else "Mend it and save"
            log.error("Script %s did not load. %s. %s.", self.name, self.problem, kept)
            return
        self.version, self.off, self.problem = built.value, False, ""
        self._faults.clear()

    def unload(self) -> None:
        self.version, self.problem = None, ""
        self._withdraw_all()

    def run(
        self, function: Callable[..., Any], *args: Any, read: Callable[[Any], Any] = lambda _: None
    ) -> Any:
        """Call one of the script's functions, and `read` its result. Every failure becomes a Refusal."""
        if not self.running:
            raise Refusal("ScriptOff", f"The host's script {self.name} is switched off.")
        value, error, seconds = perform(lambda: read(function(*args)), CALL_LIMIT_S)
        fault = ""
        if error and not isinstance(error, Refusal):
            fault = self._describe(error, function)
        elif seconds > TURN_S:
            fault = f"{self._place([], function)}: took {seconds * 1000:.0f} ms, longer than a turn"
        self._note(function, fault, fatal=isinstance(error, Overrun))
        if isinstance(error, Refusal):
            raise error
        if error:
            raise Refusal("ScriptFailed", f"The host's script {self.name} failed. The node's log says why.")
        return value

    def notify(self, function: Callable[..., Any], *args: Any) -> None:
        """As `run`, where nobody waits to hear of a refusal."""
        with suppress(Refusal):
            self.run(function, *args)

    def _execute(self) -> Version:
        module = ModuleType(f"panoptipong_script_{self.name}")
        # Standard output is for the node's own line of JSON.
        vars(module).update(__file__=str(self.path), print=partial(print, file=sys.stderr))
        code = compile(self.path.read_bytes(), self.path, "exec", dont_inherit=True)
        sys.modules[module.__name__] = module  # Dataclasses look their module up there.
        loading.set(Surroundings(self.state, self._find_function))
        exec(code, vars(module))
        scripts = {value for value in vars(module).values() if isinstance(value, Script)}
        if len(scripts) != 1:
            raise ValueError("a script needs one `script = Script()`, with Script from node.scripting")
        return Version(scripts.pop(), vars(module))

    def _note(self, function: Callable[..., Any], fault: str, *, fatal: bool) -> None:
        key = getattr(function, "__code__", None)
        history = self._faults[key] = (self._faults.get(key, 0) << 1 | bool(fault)) % 2**AMONG_CALLS
        if not fault:
            return
        if fatal or history.bit_count() >= MAX_FAULTS:
            self.off = True
            self._withdraw_all()
            log.error("Script %s is switched off until you save it again. %s.", self.name, fault)
        elif fault != self.problem:
            log.warning("Script %s failed. %s.", self.name, fault)
        self.problem = fault

    def _withdraw_all(self) -> None:
        for withdraw in list(self.queued.values()):
            withdraw()

    def _describe(self, error: BaseException, function: object = None) -> str:
        if isinstance(error, Overrun):
            return f"{self._place(error.stack, function)}: {error}"
        if isinstance(error, SyntaxError) and error.filename == str(self.path):
            place, detail = f"{self.path}:{error.lineno or 1}", error.msg
        else:
            place, detail = self._place(traceback.extract_tb(error.__traceback__), function), str(error)
        # The message may quote what a guest typed.
        detail = "".join(c if c.isprintable() else " " for c in detail[:MAX_PROBLEM_CHARS])
        return f"{place}: {type(error).__name__}: {detail}".rstrip(": .")

    def _place(self, stack: list[traceback.FrameSummary], function: object) -> str:
        """The innermost line of any script, or else where the function begins."""
        for frame in reversed(stack):
            if Path(frame.filename).parent == self.path.parent:
                return f"{frame.filename}:{frame.lineno}"
        return f"{self.path}:{getattr(getattr(function, '__code__', None), 'co_firstlineno', 1)}"
