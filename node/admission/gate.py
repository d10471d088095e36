"""Decides which links the rest of the node may use, and spreads the stewards' records over them.

Hellos carry credentials, so two members that hold the same records need nothing more. Any others introduce
themselves, and each pulls the records that it lacks, if the other admits it. A new record starts that afresh
on every link, which floods it through the network. Links between keys that stay are never interrupted.
"""

import asyncio
import logging
from dataclasses import dataclass
from typing import Any, NamedTuple

from cachetools import FIFOCache

from node.admission.credentials import REFUSALS, Admission, Credentials, Introduction
from node.admission.record_exchange import RecordExchange
from node.admission.stewardship import Stewardship
from node.net.link import Link, Message
from node.net.rpc import Rpc
from node.tasks import Tasks

log = logging.getLogger(__name__)

TRY_AGAIN_S = 0.3
EXPLAIN_AGAIN_S = 3.0
AWAIT_OTHER_PULL_S = 0.5
"""Many peers announce one record at once. A slow one holds up the others for no longer than this."""
MAX_REFUSALS = 64


class PeerVerdict(NamedTuple):
    verdict: Admission
    by_member: bool
    """Whether the peer that gave it is, or lately was, a member as far as this node knows."""


@dataclass
class Acquaintance:
    """What has passed between this node and one peer."""

    told: Admission = Admission.ADMITTED
    settled: tuple[bytes, bytes] | None = None
    """Both ends' credentials when nothing more could be done about their differing."""
    settled_at: float = 0.0
    busy: bool = False


class Gate:
    def __init__(self, rpc: Rpc, stewardship: Stewardship, tasks: Tasks) -> None:
        self._rpc, self._wire, self._stewardship, self._tasks = rpc, rpc.wire, stewardship, tasks
        self._loop = asyncio.get_running_loop()
        self._exchange = RecordExchange(rpc, stewardship)
        self._peers: dict[bytes, Acquaintance] = {}
        self._pulls: set[asyncio.Task[bool]] = set()
        self._refusals: FIFOCache[bytes, PeerVerdict] = FIFOCache(MAX_REFUSALS)
        self._said: set[str] = set()
        wire = rpc.wire
        wire.credentials, wire.admits = stewardship.credentials().pack(), self._admits
        wire.is_removed = stewardship.is_removed
        wire.on_greeted, wire.on_kept_out = self._attend, self._attend_again
        wire.on_heard.append(self._attend)
        rpc.handlers[Message.INTRODUCE] = self._on_introduce
        stewardship.on_change.append(self._review)

    @property
    def refusal(self) -> Admission | None:
        """Why this node is kept out.

        Anyone who ever had an invite could say that it is. So while it has company, that takes a steward,
        or as many members as keep it company.
        """
        if not self._refusals:
            return None
        stewardship, company = self._stewardship, sum(map(self._wire.alive, self._wire.links.values()))
        heard = {agent: one for agent, one in self._refusals.items() if not stewardship.is_removed(agent)}
        verdicts = [one.verdict for one in heard.values()]
        if company:
            grave = {agent: one for agent, one in heard.items() if one.verdict is not Admission.UNKNOWN}
            credible = sum(one.by_member for one in grave.values()) >= company
            verdicts = [
                one.verdict for agent, one in grave.items() if credible or stewardship.is_steward(agent)
            ]
        return max(verdicts, default=None)

    @property
    def removed_by_founder(self) -> bool:
        refused = self._refusals.get(self._stewardship.authority.founder or b"")
        return refused is not None and refused.verdict is Admission.REMOVED

    @property
    def notice(self) -> str:
        return REFUSALS[refusal] if (refusal := self.refusal) else ""

    def _admission(self, link: Link) -> Admission:
        return self._stewardship.admission(link.agent, Credentials.unpack(link.credentials).tickets)

    def _admits(self, link: Link) -> bool:
        return self._admission(link) is Admission.ADMITTED

    def _review(self) -> None:
        before, self._wire.credentials = self._wire.credentials, self._stewardship.credentials().pack()
        if before != self._wire.credentials:
            self._refusals.clear()
        for link in self._wire.every_link():
            self._attend(self._wire.review(link))

    def _attend(self, link: Link) -> None:
        """Start on whatever is unsettled with a peer."""
        if link.usable and link.peer not in self._peers and not self._differs(link):
            self._refusals.pop(link.agent, None)
            return
        if len(self._peers) > 2 * len(self._wire.links) + 2 * len(self._wire.kept_out):
            self._peers = {peer: known for peer, known in self._peers.items() if self._wire.find(peer)}
        known = self._peers.setdefault(link.peer, Acquaintance())
        if not known.busy and self._is_unsettled(link, known):
            known.busy = True
            settling = self._tasks.spawn(self._settle(link.peer, known))
            settling.add_done_callback(lambda _: setattr(known, "busy", False))

    def _attend_again(self, link: Link) -> None:
        """A peer that still speaks though the link is not in use may have missed, or changed, a verdict."""
        known = self._peers.get(link.peer)
        if known and self._loop.time() - known.settled_at > EXPLAIN_AGAIN_S:
            known.settled = None
        self._attend(link)

    def _differs(self, link: Link) -> bool:
        return not link.credentials.endswith(self._stewardship.authority.digest)

    def _is_unsettled(self, link: Link, known: Acquaintance) -> bool:
        both = self._wire.credentials, link.credentials
        return known.told != self._admission(link) or (
            (self._differs(link) or not link.usable) and known.settled != both
        )

    async def _settle(self, peer: bytes, known: Acquaintance) -> None:
        while (link := self._wire.find(peer)) and self._is_unsettled(link, known):
            ours = self._introduction(link)
            if theirs := await self._rpc.ask(link, Introduction.read, Message.INTRODUCE, *ours):
                known.told = ours.admission
                link = self._hear(link, theirs)
                if link.refuses or self._stewardship.is_removed(link.agent) or await self._pull(link):
                    known.settled = ours.credentials, theirs.credentials
                    known.settled_at = self._loop.time()
                    continue
            elif not link.closed and not self._wire.alive(link):
                return  # It is attended to when it is next heard.
            await asyncio.sleep(TRY_AGAIN_S)

    async def _pull(self, link: Link) -> bool:
        if self._pulls:
            await asyncio.wait(self._pulls, timeout=AWAIT_OTHER_PULL_S)
        if not self._differs(link):
            return True
        self._pulls.add(pull := self._tasks.spawn(self._exchange.pull(link)))
        pull.add_done_callback(self._pulls.remove)
        return await pull

    def _introduction(self, link: Link) -> Introduction:
        return Introduction(
            self._wire.credentials, self._admission(link), self._stewardship.authority.founder
        )

    def _on_introduce(self, link: Link, args: list[Any]) -> Introduction:
        link = self._hear(link, Introduction.read(args))
        if (ours := self._introduction(link)).admission is not Admission.ADMITTED:
            self._peers.setdefault(link.peer, Acquaintance()).told = ours.admission
        self._attend(link)
        return ours

    def _hear(self, link: Link, theirs: Introduction) -> Link:
        link.credentials, link.refuses = theirs.credentials, theirs.admission is not Admission.ADMITTED
        link = self._wire.review(link)
        is_out = self._admission(link) in (Admission.WITHDRAWN, Admission.REMOVED)
        if link.refuses and not is_out:
            # Until this node has heard of a change, it knows of no invite that is not good.
            stewardship = self._stewardship
            by_member = (
                link.admitted or not stewardship.authority.heads or stewardship.has_signed_in(link.agent)
            )
            self._refusals[link.agent] = PeerVerdict(theirs.admission, by_member)
            if self.refusal not in (None, Admission.UNKNOWN):
                self._say_once(self.notice, self.notice)
        else:
            self._refusals.pop(link.agent, None)
        if theirs.founder and not is_out:
            self._compare_founders(link, theirs.founder)
        return link

    def _compare_founders(self, link: Link, theirs: bytes) -> None:
        authority = self._stewardship.authority
        if authority.founder is None:
            if link.admitted:
                self._stewardship.set_founder(theirs, guessed=True)
        elif theirs != authority.founder and not authority.records:
            self._say_once(
                "founder",
                f"A peer takes {theirs.hex()[:12]} for this network's founder, and this node "
                f"{authority.founder.hex()[:12]}, so they obey different stewards. If the peer is right, "
                f"run: panoptipong members founder {theirs.hex()}",
            )

    def _say_once(self, topic: str, words: str) -> None:
        if topic not in self._said:
            self._said.add(topic)
            log.warning(words)
