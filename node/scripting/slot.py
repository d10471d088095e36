"""One script file over time: its last good version, its state, and its faults."""

import logging
import math
import sys
import traceback
from asyncio import Future, get_running_loop
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from cachetools import FIFOCache

from crdt.pong.sight import GoTo, Policy, Sight, checked_choice
from node.scripting.backlog import Backlog, Job, Patience
from node.scripting.helpers import lies_in
from node.scripting.script import Data, Script, Surroundings, loading
from node.scripting.worker import Outcome, Overrun, Worker, perform
from zomes.api.errors import Refusal

T = TypeVar("T")
LOAD_LIMIT_S = 5.0  # Room for a heavy import. Play goes on meanwhile.
MAX_FAULTS, AMONG_CALLS = 5, 50
MAX_PROBLEM_CHARS = 300

log = logging.getLogger(__name__)


class Version(NamedTuple):
    script: Script
    names: dict[str, Any]


class Live(NamedTuple):
    """How long a node in real time waits for its scripts. In virtual time they take as long as they like."""

    bots: Patience
    others: Patience


class Slot:
    def __init__(
        self, find_function: Callable[[str], Callable[..., Any]], path: Path, live: Live | None
    ) -> None:
        self._find_function = find_function
        self._live = live
        self.path = path
        self.name = path.stem
        self.state: Data = {}
        self.version: Version | None = None
        self.off = False
        self.stale = False
        """Whether the file as it is now did not load."""
        self.problem = ""
        self.queued: dict[Future[Any], Callable[[], None]] = {}
        """Its actions in the node's queue, each with the way to withdraw it."""
        self._last_fault = ""
        self._backlog, self._questions = Backlog(), Backlog()
        self._faults: FIFOCache[object, int] = FIFOCache(256)  # A bit for each of a function's latest calls.

    @property
    def running(self) -> bool:
        return self.version is not None and not self.off

    @property
    def brain(self) -> Policy | None:
        return self.version.script.brain if self.version else None

    @property
    def is_helper(self) -> bool:
        return self.version is None and not self.stale

    def build(self) -> Outcome:
        """Run the file. This changes nothing in the node, so any thread may wait for it."""
        worker = Worker(serves=False)
        outcome = worker.perform(self._execute, LOAD_LIMIT_S if self._live else math.inf)
        worker.retire()
        return outcome

    def install(self, built: Outcome) -> None:
        if built.error:
            self.stale, self.problem = True, self._describe(built.error)
            kept = "Its last good version is still running" if self.running else "Mend it and save"
            log.error("Script %s did not load. %s. %s.", self.name, self.problem, kept)
            return
        self.version, self.off, self.stale, self.problem = built.value, False, False, ""
        self._last_fault = ""
        self._faults.clear()

    def note_empty(self) -> None:
        """Quietly, since an editor may be half way through saving it."""
        self.stale, self.problem = True, f"{self.path} is empty"

    def unload(self) -> None:
        self.version, self.stale, self.problem = None, False, ""
        self._withdraw_all()

    def ask(self, function: Callable[..., Any], *args: Any, read: Callable[[Any], T]) -> Future[T]:
        """As `start`, for an answer to `read`. Someone is waiting, so it does not queue behind commands."""
        return self._call(self._questions, function, lambda: read(function(*args)))

    def start(self, function: Callable[..., Any], *args: Any) -> Future[object]:
        """Call a function that may take its time. Raises Refusal, at once or through the future."""
        return self._call(self._backlog, function, partial(function, *args))

    def notify(self, function: Callable[..., Any], *args: Any) -> None:
        """As `start`, where nobody waits to hear of a refusal."""
        with suppress(Refusal):
            self.start(function, *args)

    def think(self, seat: Hashable, brain: Policy, sight: Sight, done: Callable[[Outcome], object]) -> None:
        """Show a bot a sight, in place of any that it has not yet looked at for that seat."""

        def choose() -> int | GoTo:
            try:
                return checked_choice(brain(sight))
            except Refusal as refusal:  # Nobody would hear it, so it is a fault like any other.
                raise ValueError(f"a bot must give a move, and it raised Refusal: {refusal}").with_traceback(
                    refusal.__traceback__
                ) from None

        try:
            self._submit(self._backlog, brain, Job(choose, done), self._live and self._live.bots, seat)
        except Refusal as refusal:
            done(Outcome(None, refusal))

    def _call(self, backlog: Backlog, function: Callable[..., Any], work: Callable[[], T]) -> Future[T]:
        ended: Future[T] = get_running_loop().create_future()

        def end(outcome: Outcome) -> None:
            if ended.cancelled():
                return
            if outcome.error:
                ended.set_exception(outcome.error)
                ended.exception()  # Callers may ignore it, so it counts as seen.
            else:
                ended.set_result(outcome.value)

        self._submit(backlog, function, Job(work, end), self._live and self._live.others)
        if ended.done():
            ended.result()
        return ended

    def _submit(
        self,
        backlog: Backlog,
        function: Callable[..., Any],
        job: Job,
        patience: Patience | None,
        key: Hashable = None,
    ) -> None:
        if not self.running:
            raise self._switched_off()
        version = self.version

        def done(outcome: Outcome) -> None:
            job.done(self._judge(function, outcome, counts=self.version is version and self.running))

        if patience:
            backlog.submit(Job(job.work, done), patience, key)
        else:
            done(perform(job.work))

    def _judge(self, function: Callable[..., Any], outcome: Outcome, *, counts: bool) -> Outcome:
        """Note a fault if there was one. What comes back fails only with a Refusal."""
        error, fault = outcome.error, ""
        if error and not isinstance(error, Refusal):
            fault = self._describe(error, function)
            error = Refusal("ScriptFailed", f"The host's script {self.name} failed. The node's log says why.")
        if counts:
            self._note(function, fault, fatal=isinstance(outcome.error, Overrun))
        return outcome._replace(error=error)

    def _switched_off(self) -> Refusal:
        return Refusal("ScriptOff", f"The host's script {self.name} is switched off.")

    def _execute(self) -> Version | None:
        """None for a helper, which has no script of its own."""
        if b"\0" in (source := self.path.read_bytes()):  # As in UTF-16, which Notepad and PowerShell write.
            raise ValueError("this file is not UTF-8 text; save it as UTF-8")
        code = compile(source, self.path, "exec", dont_inherit=True)
        if self.version is None and {"Script", "script"}.isdisjoint(code.co_names):
            return None  # Not run, since it may be a program that trains for hours, or launches this node.
        module = ModuleType(f"panoptipong_script_{self.name}")
        # Standard output is for the node's own line of JSON.
        vars(module).update(__file__=str(self.path), print=partial(print, file=sys.stderr))
        sys.modules[module.__name__] = module  # Dataclasses look their module up there.
        loading.set(Surroundings(self.state, self._find_function))
        exec(code, vars(module))
        scripts = {value for value in vars(module).values() if isinstance(value, Script)}
        if not scripts and self.version is None:
            return None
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
        elif fault != self._last_fault:
            log.warning("Script %s failed. %s.", self.name, fault)
        self._last_fault = fault
        if self.off or not self.stale:  # Why the file does not load matters more.
            self.problem = fault

    def _withdraw_all(self) -> None:
        for backlog in (self._backlog, self._questions):
            backlog.abandon(self._switched_off())
        for withdraw in list(self.queued.values()):
            withdraw()

    def _describe(self, error: BaseException, function: object = None) -> str:
        if isinstance(error, Overrun):
            return f"{self._place(error.stack, function)}: {error}"
        if isinstance(error, SyntaxError) and lies_in(self.path.parent, error.filename or ""):
            place, detail = f"{error.filename}:{error.lineno or 1}", error.msg
        else:
            place, detail = self._place(traceback.extract_tb(error.__traceback__), function), str(error)
        # The message may quote what a guest typed.
        detail = "".join(c if c.isprintable() else " " for c in detail[:MAX_PROBLEM_CHARS])
        return f"{place}: {type(error).__name__}: {detail}".rstrip(": .")

    def _place(self, stack: list[traceback.FrameSummary], function: object) -> str:
        """The innermost line of any script, or else where the function begins."""
        for frame in reversed(stack):
            if lies_in(self.path.parent, frame.filename):
                return f"{frame.filename}:{frame.lineno}"
        return f"{self.path}:{getattr(getattr(function, '__code__', None), 'co_firstlineno', 1)}"
