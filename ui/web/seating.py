"""Keeps each viewer's seat in step with their pages, which open, close, hide and vanish."""

import logging
from asyncio import Future
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from time import monotonic
from typing import Any

from node.errors import Problem
from node.room import Room
from node.store import Store
from ui.web.frames import describe, frame
from ui.web.links import Link, Viewer
from ui.web.seatbook import SeatBook
from zomes.bench import Seat
from zomes.errors import Refusal
from zomes.membership import Kind
from zomes.seats import OWNER, Seats
from zomes.table import Table

REST_AFTER_S = 2
"""A seat whose pages have all gone stops diluting its team after this; a reload is quicker."""
KEEP_SEAT_S = 600
KEEP_SPECTATOR_S = 60
MAX_ABSENT = 10_000

log = logging.getLogger(__name__)


class Seating:
    def __init__(self, room: Room, store: Store) -> None:
        self._room = room
        self.book = SeatBook(store, room.id.hex())
        self.viewers: dict[str, Viewer] = {}
        self._unsent: dict[Viewer, None] = {}  # Their held move has yet to get into the queue.
        # Each in the order of its deadlines, which are the values.
        self._fading: OrderedDict[Viewer, float] = OrderedDict()
        self._absent_seated: OrderedDict[Viewer, float] = OrderedDict()
        self._absent_watching: OrderedDict[Viewer, float] = OrderedDict()
        if room.table:
            for guest, name, team in self.book.seats():
                self.reserve(guest, name, team)

    @property
    def table(self) -> Table:
        if self._room.table is None:
            raise Refusal("NotReady", "This node has not found the game yet. Try again in a moment.")
        return self._room.table

    @property
    def seats(self) -> Seats:
        return self.table.seats

    @property
    def busy(self) -> bool:
        return bool(self._unsent or self._fading)

    def seat_of(self, viewer: Viewer) -> Seat | None:
        table = self._room.table
        return table.seats.get(viewer.id) if table else None

    def viewer(self, seat_id: str, name: str, kind: Kind) -> Viewer:
        viewer = self.viewers.get(seat_id)
        if viewer is None:
            viewer = self.viewers[seat_id] = Viewer(seat_id, name, kind)
            self._mark_absent(viewer)
        elif viewer.name != name:
            viewer.name = name
            if kind is Kind.GUEST and (seat := self.seat_of(viewer)):
                self.seats.rename(seat, name)
        return viewer

    def reserve(self, guest: str, name: str, team: int) -> None:
        """Give back a seat from before a restart or another game. It is idle until its guest returns."""
        if self.seats.get(guest) is None:
            seat = self.seats.seat(guest, name, Kind.GUEST, team)
            self.seats.rest(seat)
            self.book.note(seat)
            self.viewer(guest, name, Kind.GUEST).seq = 0

    def note(self, viewer: Viewer) -> None:
        """Record a guest's seat as it is now; balancing may have moved it."""
        if viewer.is_guest and (seat := self.seat_of(viewer)):
            self.book.note(seat)

    def arrive(self, link: Link) -> None:
        viewer = link.viewer
        viewer.links.append(link)
        self._absent_seated.pop(viewer, None)
        self._absent_watching.pop(viewer, None)
        viewer.remembered = True
        self.note(viewer)

    def depart(self, link: Link) -> None:
        viewer = link.viewer
        viewer.links.remove(link)
        self.fall_silent(link)
        if not viewer.links:
            viewer.seq = link.seq
            self._mark_absent(viewer)

    def join(self, link: Link) -> None:
        viewer = link.viewer
        if viewer.joining or self.seat_of(viewer):
            return

        def joined(_: object) -> None:
            viewer.joining = None
            self.note(viewer)
            if self.viewers.get(viewer.id) is not viewer:
                self.dismiss(viewer)
            elif not viewer.links:
                self._mark_absent(viewer)

        outcome = viewer.joining = self.seats.join(viewer.id, viewer.name, viewer.kind or Kind.GUEST)
        outcome.add_done_callback(joined)
        report_failure(outcome, link)

    def leave(self, link: Link) -> None:
        viewer = link.viewer
        outcome = self.seats.leave(viewer.id)
        outcome.add_done_callback(lambda _: self.book.strike(viewer.id))
        report_failure(outcome, link)
        for each in viewer.links:
            each.move = None

    def press(self, link: Link, move: int) -> None:
        link.away = False
        joining = link.viewer.joining
        if joining is None:
            report_failure(self.seats.press(link.viewer.id, move), link)
            return

        def press_once_seated(_: object) -> None:
            try:
                self.press(link, move)
            except Refusal as refusal:
                link.send(frame("pong/error", describe(refusal)))

        joining.add_done_callback(press_once_seated)

    def hold(self, link: Link, move: int) -> None:
        viewer = link.viewer
        link.move, link.away = move, False
        if viewer.links[-1] is not link:  # The newest input is kept last, and decides.
            viewer.links.remove(link)
            viewer.links.append(link)
        self.send_move(viewer)

    def fall_silent(self, link: Link) -> None:
        """Call after a link has closed, lapsed or gone out of sight."""
        viewer = link.viewer
        if link.move is not None:
            self.send_move(viewer)
        # The owner may be playing through the HTTP API, with a page that only watches.
        if viewer.is_guest or link.move is not None:
            _set_deadline(self._fading, viewer, REST_AFTER_S)

    def send_move(self, viewer: Viewer) -> None:
        move = None
        for link in viewer.links:
            if link.move is not None and not (link.lapsed or link.away):
                move = link.move
        try:
            self.seats.hold(viewer.id, move)
        except Refusal as refusal:
            # A release that got lost behind a join or a single vote would leave the key stuck.
            if viewer.joining or refusal.code == "Busy":
                self._unsent[viewer] = None

    def dismiss(self, viewer: Viewer) -> None:
        """Forget a guest, and free their seat."""
        if seat := self.seat_of(viewer):
            self.seats.unseat(seat)
        self.book.strike(viewer.id)
        self.viewers.pop(viewer.id, None)
        for waiting in (self._fading, self._absent_seated, self._absent_watching):
            waiting.pop(viewer, None)

    def tick(self, now: float) -> None:
        unsent, self._unsent = self._unsent, {}
        for viewer in unsent:
            self.send_move(viewer)
        for viewer in _due(self._fading, now):
            if (seat := self.seat_of(viewer)) and all(link.lapsed or link.away for link in viewer.links):
                self.seats.rest(seat)
        for viewer in [*_due(self._absent_seated, now), *_due(self._absent_watching, now)]:
            self.dismiss(viewer)
        with suppress(Problem):  # A full disk is reported where it stops play; the book is saved later.
            self.book.save()

    def _mark_absent(self, viewer: Viewer) -> None:
        if viewer.id == OWNER or self.viewers.get(viewer.id) is not viewer:
            return
        self._absent_watching.pop(viewer, None)
        seated = self.seat_of(viewer)
        absent = self._absent_seated if seated else self._absent_watching
        _set_deadline(absent, viewer, KEEP_SEAT_S if seated else KEEP_SPECTATOR_S)
        if len(absent) > MAX_ABSENT:
            self.dismiss(next(iter(absent)))


def report_failure(outcome: Future[Any], link: Link) -> None:
    """A command can still be refused when its turn in the queue comes, after it was acknowledged."""

    def report(done: Future[Any]) -> None:
        error = None if done.cancelled() else done.exception()
        if isinstance(error, Refusal):
            link.send(frame("pong/error", describe(error)))
        elif error:
            log.error("A queued command failed", exc_info=error)

    outcome.add_done_callback(report)


def _set_deadline(deadlines: OrderedDict[Viewer, float], viewer: Viewer, seconds: float) -> None:
    deadlines[viewer] = monotonic() + seconds
    deadlines.move_to_end(viewer)


def _due(deadlines: OrderedDict[Viewer, float], now: float) -> Iterator[Viewer]:
    while deadlines and next(iter(deadlines.values())) <= now:
        yield deadlines.popitem(last=False)[0]
