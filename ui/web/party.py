"""The host's room: who is let in, where they reach it, and the host's switches. All outlive a restart."""

import base64
import hmac
import secrets
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from node.store import Store

SETTING = "web/party"
CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # None that is easily read as another.
CODE_LENGTH = 8
MAX_REMOVED = 1000
MAX_GAMES = 32


class Guest(NamedTuple):
    id: str
    name: str


def _new_code() -> str:
    return "".join(secrets.choice(CODE_LETTERS) for _ in range(CODE_LENGTH))


@dataclass
class Kept:
    key: bytes = field(default_factory=secrets.token_bytes)
    code: str = field(default_factory=_new_code)
    owner_name: str = ""
    address: str = ""
    """The one that the host chose for the QR code."""
    locked: bool = False
    hide_names: bool = False
    chat: bool = True
    removed: list[str] = field(default_factory=list)
    games: list[str] = field(default_factory=list)
    """Those that had pages open, and that a returning guest may therefore reopen."""
    moved: dict[str, str] = field(default_factory=dict)
    """For a game that the room has left, where it went."""
    stopped: dict[str, str] = field(default_factory=dict)
    """For a game in which the room is not playing, "held" or "paused"."""


class Party:
    def __init__(self, store: Store, capacity: int) -> None:
        self._store = store
        self.capacity = capacity
        self.connected = 0
        """Open links on the guests' listener, in all games."""
        self.origin: str | None = None
        """Where guests reach the node, ending in a slash."""
        stored = store.setting(SETTING)
        self.kept = Kept(**stored or {})
        if not stored:
            self.save()

    def save(self) -> None:
        kept = self.kept
        del kept.removed[:-MAX_REMOVED], kept.games[:-MAX_GAMES]
        for by_game in (kept.moved, kept.stopped):
            for game in by_game.keys() - kept.games:
                del by_game[game]
        self._store.set_setting(SETTING, asdict(kept))

    @property
    def url(self) -> str | None:
        return self.origin and f"{self.origin}?room={self.kept.code}"

    def admits(self, code: str) -> bool:
        typed = code.replace(" ", "").replace("-", "").upper()
        return typed.isascii() and hmac.compare_digest(typed, self.kept.code)

    def ticket(self, guest: Guest) -> str:
        """A guest's cookie. It holds all there is to know, so logging in costs the node no memory."""
        signed = f"{guest.id}.{guest.name.encode().hex()}"
        return f"{signed}.{self._signature(signed)}"

    def guest_from(self, ticket: str) -> Guest | None:
        signed, _, signature = ticket.rpartition(".")
        if not (ticket.isascii() and hmac.compare_digest(signature, self._signature(signed))):
            return None
        guest_id, name = signed.split(".")
        return Guest(guest_id, bytes.fromhex(name).decode())

    def _signature(self, text: str) -> str:
        return base64.urlsafe_b64encode(hmac.digest(self.kept.key, text.encode(), "sha256")[:18]).decode()
