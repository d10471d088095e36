"""One seat's use of a named bot, which follows its script through reloads."""

from collections.abc import Callable

from crdt.pong.policies import POLICIES
from crdt.pong.sight import GoTo, Sight
from node.scripting.slot import Slot
from node.scripting.worker import Outcome


class Brain:
    """Gives its script's newest answer, so a slow one holds its last. None while the script cannot play."""

    def __init__(self, name: str, find_slot: Callable[[str], Slot | None]) -> None:
        self._name = name
        self._find_slot = find_slot
        self._choice: int | GoTo | None = None

    def __call__(self, sight: Sight) -> int | GoTo | None:
        slot = self._find_slot(self._name)
        if slot and slot.brain:
            slot.think(self, slot.brain, sight, self._hear)
            return self._choice
        self._choice = None
        return POLICIES[self._name](sight) if self._name in POLICIES else None

    @property
    def problem(self) -> str:
        """Why it does not play as its file says, if it does not."""
        slot = self._find_slot(self._name)
        if slot and slot.brain:
            if slot.off:
                return "Its script is switched off."
            return "It runs its script's last good version." if slot.stale else ""
        if slot is None or self._name in POLICIES:
            return ""
        if slot.version:
            return "Its script no longer has a @script.bot."
        return "Its script does not load." if slot.path.exists() else "Its script's file has gone."

    def _hear(self, outcome: Outcome) -> None:
        self._choice = outcome.value
