"""What happens in a game, as pages and scripts are told. Teams are "L" or "R"; lengths are board units."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar, Literal


@dataclass(frozen=True)
class Event:
    """An entry whose content is an event is announced when it arrives."""

    type: ClassVar[str]

    def to_json(self) -> dict[str, Any]:
        return {re.sub("_(.)", lambda found: found[1].upper(), key): v for key, v in vars(self).items()}


@dataclass(frozen=True)
class Join(Event):
    type = "join"
    team: str
    kind: str
    name: str


@dataclass(frozen=True)
class Leave(Join):
    type = "leave"


@dataclass(frozen=True)
class Hit(Event):
    type = "hit"
    team: str
    y: float
    returns: int


@dataclass(frozen=True)
class Point(Event):
    type = "point"
    team: str
    match: int
    score_l: int
    score_r: int
    winner: str | None


@dataclass(frozen=True)
class Rollback(Event):
    type = "rollback"
    what: Literal["return", "point", "settled"]


@dataclass(frozen=True)
class ChatLine(Event):
    type = "chat"
    name: str
    team: str | None
    text: str
    speaker: tuple[bytes, str] = (b"", "")
    """The node's key, and the speaker's id there. Pages and scripts are not told."""

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "team": self.team, "text": self.text}


@dataclass(frozen=True)
class Unsay(Event):
    """A node takes back all that some of its guests have said so far."""

    type = "unsay"
    speakers: tuple[str, ...]


@dataclass(frozen=True)
class Removal(Event):
    """A steward has removed keys from the network, or undone that. Their seats and lines are void."""

    type = "removal"


@dataclass(frozen=True)
class Hint(Event):
    type = "hint"
    name: str
    team: str
    y: float
