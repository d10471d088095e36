"""This node's knowledge of who may be in: the founder, the stewards' records and the invites' passwords.

It is saved as one setting, so a crash leaves all of a change or none of it.
"""

import hmac
import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from crdt.codec import Invalid, digest
from crdt.entry import parse
from node.admission.credentials import HINT_BYTES, Admission, Credentials, ticket
from node.errors import Problem
from node.invite import Invite
from node.net.address import Address
from node.storage.store import Store
from zomes.api.keys import anchor_key, lane_key
from zomes.api.network import NETWORK
from zomes.lobby.founding import GAMES
from zomes.network.authority import Authority, authority_of
from zomes.network.member import MEMBER
from zomes.network.records import Record, password_hash, read_record

log = logging.getLogger(__name__)

STEWARDSHIP = "stewardship"


@dataclass(frozen=True)
class Saved:
    first_password: bytes
    """That with which this store joined. It is in force until a record says otherwise."""
    founder: bytes | None = None
    guessed: bool = False
    """Whether the founder comes from old games or a peer's word, which an invite may correct."""
    upgraded: bool = False
    """Whether the store is older than stewards, and so knows members that never signed in."""
    invited_with: bytes | None = None
    passwords: list[bytes] = field(default_factory=list)
    """Those of the changes that admit newcomers, the one for invites first."""
    records: list[bytes] = field(default_factory=list)


class Stewardship:
    def __init__(self, agent: bytes, secret: bytes, store: Store) -> None:
        """`secret` seals the network's links for good, and is also the password of its first invites."""
        self._agent, self._secret, self._store = agent, secret, store
        self.network = digest(b"network" + secret)
        self.on_change: list[Callable[[], None]] = []
        """Called when the stewards, the removed keys or the password may have changed."""
        stored = store.setting(STEWARDSHIP)
        saved = Saved(**stored) if stored else Saved(secret)
        records = (read_record(raw, self.network) for raw in saved.records)
        self._take_up(saved, authority_of(saved.founder, records))
        if not stored and (founder := _first_founder(store, agent)):
            self._update(Saved(secret, founder, guessed=True, upgraded=True))

    def is_steward(self, agent: bytes) -> bool:
        return agent in self.authority.stewards

    def is_removed(self, agent: bytes) -> bool:
        return agent in self.authority.removed

    def has_signed_in(self, agent: bytes) -> bool:
        return self._store.count(lane_key(NETWORK, MEMBER.name, agent)) > 0

    @property
    def upgraded(self) -> bool:
        return self._saved.upgraded

    @property
    def password(self) -> bytes | None:
        """For invites. None after two removals made apart, until a steward has seen both."""
        return self._admitting[0] if self._admitting else None

    @property
    def passwords(self) -> list[bytes]:
        """What a member is handed."""
        return self._saved.passwords

    def credentials(self) -> Credentials:
        unconfirmed = self._saved.invited_with
        if unconfirmed and password_hash(unconfirmed)[:HINT_BYTES] in self._hints:
            unconfirmed = None
        passwords = dict.fromkeys(filter(None, [self.password, unconfirmed]))
        return Credentials(tuple(ticket(one, self._agent) for one in passwords), self.authority.digest)

    def admission(self, agent: bytes, tickets: tuple[bytes, ...]) -> Admission:
        if self.is_removed(agent):
            return Admission.REMOVED
        if self.authority.lists(agent) or any(
            hmac.compare_digest(shown, ticket(password, agent))
            for password in self._admitting
            for shown in tickets
        ):
            return Admission.ADMITTED
        known = all(shown[:HINT_BYTES] in self._hints for shown in tickets)
        return Admission.WITHDRAWN if known else Admission.UNKNOWN

    def invite(self, game: bytes, addresses: tuple[Address, ...]) -> Invite:
        password = self.password or self._saved.first_password
        renewed = None if password == self._secret else password
        return Invite(self._secret, game, addresses, self.authority.founder, renewed)

    def accept(self, invite: Invite) -> None:
        """An invite may be old, or forged by a removed member, so it replaces nothing that is known."""
        saved, password = self._saved, invite.password or invite.secret
        if saved.founder is None:
            saved = replace(saved, first_password=password)
        elif password_hash(password)[:HINT_BYTES] not in self._hints:
            saved = replace(saved, invited_with=password)
        doubtful = saved.guessed and not saved.records and saved.founder != self._agent
        if invite.founder and (saved.founder is None or doubtful):
            if saved.founder not in (None, invite.founder):
                log.warning(
                    f"This node now takes {invite.founder.hex()[:12]} for the founder, as the invite says."
                )
            saved = replace(saved, founder=invite.founder, guessed=False)
        self._update(saved)

    def set_founder(self, founder: bytes, *, guessed: bool = False) -> None:
        """Raises Problem if the disk refuses."""
        self._update(replace(self._saved, founder=founder, guessed=guessed), must_save=not guessed)

    def add(self, records: Iterable[Record], passwords: Iterable[bytes], *, own: bool = False) -> None:
        """This node's `own` take effect only once they are safe, and otherwise raise Problem.

        A change is not taken without its password, or this node would never ask another peer for that.
        """
        held, known = [*self.authority.records.values(), *records], [*self._saved.passwords, *passwords]
        newest = authority_of(self._saved.founder, held).open_heads[:1]
        if all(head.password_hash in map(password_hash, known) for head in newest):
            self._update(replace(self._saved, passwords=known), held, must_save=own)

    def recall(self, copy: dict[str, Any] | None) -> None:
        """Take in the records of another copy of the setting, which may be older or newer."""
        with suppress(Invalid, TypeError):  # The copy may itself be missing or damaged.
            saved = Saved(**copy or {})
            if unheld := set(saved.records) - set(self._saved.records):
                self.add([read_record(raw, self.network) for raw in unheld], saved.passwords)

    def _update(self, saved: Saved, records: Sequence[Record] = (), *, must_save: bool = False) -> None:
        """Without `records`, they stay as they are."""
        authority = authority_of(saved.founder, records or self.authority.records.values())
        by_hash = {password_hash(password): password for password in saved.passwords}
        passwords = list(filter(None, (by_hash.get(head.password_hash) for head in authority.open_heads)))
        saved = replace(saved, passwords=passwords, records=[r.raw for r in authority.records.values()])
        # A peer's removal holds even on a full disk. After a restart, peers bring it again.
        with suppress(*() if must_save else (Problem,)):
            self._store.set_setting(STEWARDSHIP, vars(saved))
        self._take_up(saved, authority)
        for callback in list(self.on_change):
            callback()

    def _take_up(self, saved: Saved, authority: Authority) -> None:
        self._saved, self.authority = saved, authority
        self._admitting = saved.passwords if authority.heads else [saved.first_password]
        hashes = [password_hash(self._secret), *(change.password_hash for change in authority.changes)]
        self._hints = {hashed[:HINT_BYTES] for hashed in hashes}


def _first_founder(store: Store, agent: bytes) -> bytes | None:
    """For a store from before stewards: its owner, if never invited, or its oldest game's founder."""
    authors = [parse(raw).author for raw in next(store.pages(anchor_key(GAMES)), [])]
    never_invited = store.setting("seeds") == []  # A store that has lost its settings cannot say.
    return agent if agent in authors and never_invited else next(iter(authors), None)
