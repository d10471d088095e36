"""A node's invites, which follow its addresses as the router answers and networks change."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from node.admission.credentials import Admission
from node.admission.gate import Gate
from node.admission.stewardship import Stewardship
from node.dht.bootstrap import Bootstrap
from node.invite import Invite
from node.net.invite_addresses import invite_addresses, invite_caveat, is_outdated
from node.net.own_addresses import OwnAddresses
from node.net.paths import Paths
from node.tasks import wait_for_event

PATIENCE_S = 2.0
KEPT_OUT = "This node is kept out of its network, so its invite lets nobody in."
NO_PASSWORD = "Two stewards removed members at once, so no invite works until a steward is online again."


class Invites:
    def __init__(
        self, stewardship: Stewardship, gate: Gate, own: OwnAddresses, bootstrap: Bootstrap, paths: Paths
    ) -> None:
        self._stewardship, self._own, self._bootstrap, self._paths = stewardship, own, bootstrap, paths
        self._gate = gate

    @property
    def loopback_only(self) -> bool:
        return self._own.loopback_only

    @property
    def port(self) -> int:
        return self._own.local[0][1]

    def to(self, game: bytes) -> str:
        addresses = invite_addresses(self._own, self._bootstrap.peers(), self._bootstrap.names)
        return str(self._stewardship.invite(game, addresses))

    def caveat(self) -> str:
        if self._gate.refusal not in (None, Admission.UNKNOWN):
            return KEPT_OUT
        if self._stewardship.password is None:
            return NO_PASSWORD
        return invite_caveat(self._own, self._bootstrap.peers(), self._bootstrap.names)

    def is_withdrawn(self, invite: str) -> bool:
        shown = Invite.parse(invite)
        return shown.password != self._stewardship.invite(shown.game, ()).password

    def is_outdated(self, invite: str) -> bool:
        return is_outdated(Invite.parse(invite), self._own, self._bootstrap.peers(), self._bootstrap.names)

    @asynccontextmanager
    async def reachable(self, *, upnp: bool) -> AsyncIterator[None]:
        """People copy the first invite that they see, so this waits a moment for the router and the peers."""
        async with AsyncExitStack() as stack:
            pending = [] if self._own.bound_to_one else [self._hear_from_peers()]
            if upnp and not self.loopback_only:
                from node.net.upnp import port_forwarded

                answered = await stack.enter_async_context(port_forwarded(self._own))
                pending.append(wait_for_event(answered, PATIENCE_S))
            await asyncio.gather(*pending)
            yield

    async def _hear_from_peers(self) -> bool:
        """They say where they can be called, and where they see this node."""
        if await wait_for_event(self._bootstrap.tried, PATIENCE_S):
            return any(await asyncio.gather(*map(self._paths.ping, self._bootstrap.peers()[:3])))
        return False
