"""The host's room: who is let in, where they reach it, and the host's switches. All outlive a restart."""

import hmac
import re
import secrets
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from itsdangerous import BadData, URLSafeSerializer

from node.api.node import NodeApi

SETTING = "web/party"
CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # None that is easily read as another.
CODE_LENGTH = 8
MAX_REMOVED = 20_000
MAX_GAMES = 32
SHORT_ID_DIGITS = 8


def new_key() -> str:
    return secrets.token_hex(16)


def new_code() -> str:
    return "".join(secrets.choice(CODE_LETTERS) for _ in range(CODE_LENGTH))


def _letters(typed: str) -> str:
    """Without spaces, hyphens, or the punctuation that followed a link in a message."""
    return re.sub("[^0-9A-Za-z]", "", typed)


@dataclass
class HostSettings:
    key: bytes = field(default_factory=secrets.token_bytes)
    code: str = field(default_factory=new_code)
    moderator_key: str = field(default_factory=new_key)
    owner_name: str = ""
    """As 0.1.0 stored it. The data folder has it now."""
    address: str = ""
    """The one that the host chose for the QR code."""
    locked: bool = False
    hide_names: bool = False
    chat: bool = True
    show_text: bool = False
    """Whether projectors show what guests typed."""
    cap_seats: bool = True
    removed: list[str] = field(default_factory=list)
    games: list[str] = field(default_factory=list)
    """Those that had pages open, and that a returning guest may therefore reopen."""
    moved: dict[str, str] = field(default_factory=dict)
    """For a game that the room has left, where it went."""
    followed: dict[str, str] = field(default_factory=dict)
    """For a game, where its last cue to move led. The host may have come back since."""
    projected: str = ""
    """The game whose projector the host opened last."""
    stopped: dict[str, str] = field(default_factory=dict)
    """As 0.1.0 stored it: for a game, "held" or "paused". It passes to the game when that is opened."""


class Room:
    def __init__(self, node: NodeApi, capacity: int) -> None:
        self._node = node
        self.capacity = capacity
        self.connected = 0
        """Open pages on the guests' listener, in all games."""
        self.pages_of: Counter[str] = Counter()
        """By guest, for those who have any."""
        self.proxied = False
        self.proxy_drops_upgrade = False
        self.capped_address: str | None = None
        """The last that was refused a seat."""
        self.origin: str | None = None
        """Where guests reach the node, ending in a slash."""
        stored = node.setting(SETTING)
        self.settings = HostSettings(**stored or {})
        self._cookies = URLSafeSerializer(self.settings.key)
        self.removed = set(self.settings.removed)
        if not stored:
            self.save()

    def change(self, **changes: Any) -> None:
        """Nothing changes unless it was saved."""
        self._node.save_setting(SETTING, vars(replace(self.settings, **changes)))
        vars(self.settings).update(changes)
        self.removed = set(self.settings.removed)

    def save(self) -> None:
        settings = self.settings
        del settings.games[:-MAX_GAMES]
        for by_game in (settings.moved, settings.followed, settings.stopped):
            for game in by_game.keys() - settings.games:
                del by_game[game]
        self._node.save_setting(SETTING, vars(settings))

    def for_hosts(self) -> dict[str, Any]:
        """What the host and the moderators are told, and guests are not."""
        capping = self.settings.cap_seats
        return {
            "guests": len(self.pages_of),
            "capacity": self.capacity,
            "capSeats": capping,
            "capped": self.capped_address if capping else None,
            "proxied": self.proxied,
            "noWebSockets": self.proxy_drops_upgrade,
        }

    @property
    def url(self) -> str | None:
        return self.origin and f"{self.origin}?room={self.settings.code}"

    def url_to(self, game: str) -> str | None:
        """It names the game only if guests have others to choose from, since that makes a denser QR code."""
        only = self.games_on_offer() in ([game], [])
        return self.url and (self.url if only else f"{self.url}&game={game[:SHORT_ID_DIGITS]}")

    def moderator_url(self, game: str) -> str | None:
        return self.origin and f"{self.origin}game/{game}/moderate?moderator={self.settings.moderator_key}"

    def games_on_offer(self) -> list[str]:
        """The open ones that the room has not left. That on the projector is first, then the current one."""
        first = self.destination(bytes.fromhex(self.settings.projected)).hex(), self._node.current.id.hex()
        games = [game for game in map(bytes.hex, self._node.games) if game not in self.settings.moved]
        return sorted(games, key=lambda game: (game != first[0], game != first[1]))

    def destination(self, game: bytes) -> bytes:
        """Where the room is now, if it has left a game."""
        moved = dict(self.settings.moved)
        while (to := moved.pop(game.hex(), None)) is not None:
            game = bytes.fromhex(to)
        return game

    def forget_deleted_games(self) -> None:
        """So that nobody is sent on to one."""
        moved, holds = self.settings.moved, self._node.holds
        self.settings.moved = {
            old: moved[old] for old in moved if holds(self.destination(bytes.fromhex(old)))
        }

    def admits(self, code: str) -> bool:
        return hmac.compare_digest(_letters(code).upper(), self.settings.code)

    def trusts(self, moderator_key: str) -> bool:
        return hmac.compare_digest(_letters(moderator_key), self.settings.moderator_key)

    def cookie(self, guest_id: str, name: str) -> str:
        """It holds all there is to know of a guest, so logging in costs the node no memory."""
        return self._cookies.dumps([guest_id, name])

    def guest_from(self, cookie: str) -> tuple[str, str] | None:
        if not cookie:  # The library's refusal is slow, and leaves a cycle that holds the request.
            return None
        try:
            guest_id, name = self._cookies.loads(cookie)
        except (BadData, UnicodeError):
            return None
        return guest_id, name
