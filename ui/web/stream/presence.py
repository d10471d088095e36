"""Keeps each viewer's seat in step with their pages, which open, close, hide and vanish."""

import logging
from asyncio import Future
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from time import monotonic
from typing import Any

from node.api.game import GameApi
from node.api.node import NodeApi
from node.errors import Problem
from ui.web.guests.host_settings import Room
from ui.web.guests.saved_seats import SavedSeats
from ui.web.guests.seat_cap import SeatCap
from ui.web.guests.sitting_out import SavedSittingOut
from ui.web.stream.clients import Client, Viewer
from ui.web.stream.frames import describe, frame
from zomes.api.errors import Refusal
from zomes.api.game import OWNER, Person, SeatKind

REST_AFTER_S = 2
"""A seat whose pages have all gone stops diluting its team after this; a reload is quicker."""
OWNERS_INPUT_MS = 1500  # Under REST_AFTER_S, so that the page's own last input does not count.
KEEP_SEAT_S = 600
KEEP_SPECTATOR_S = 60
MAX_ABSENT = 10_000
"""Beyond this many, absent spectators are forgotten, and absent players give way when the game is full."""
DUE_AT_ONCE = 250
PAGES_SAVED_AT_ONCE = 8
"""In one tick, since a whole crowd may come or go together."""

log = logging.getLogger(__name__)


class Presence:
    def __init__(self, node: NodeApi, game: GameApi, room: Room) -> None:
        self._game = game
        self._seats = game.seats
        self.saved = SavedSeats(node, game.id.hex())
        self._sitting_out = SavedSittingOut(node, game)
        self._cap = SeatCap(room)
        self.viewers: dict[str, Viewer] = {}
        # Each in the order of its deadlines, which are the values.
        self._fading: OrderedDict[Viewer, float] = OrderedDict()
        self._absent_seated: OrderedDict[Viewer, float] = OrderedDict()
        self._absent_watching: OrderedDict[Viewer, float] = OrderedDict()
        self._overdue = False  # Whether the last tick may have left some to dismiss.
        self._seats.on_change = self._follow_seat
        for person in self.saved.seats():
            self.reserve(person)

    @property
    def busy(self) -> bool:
        return bool(self._fading or self.saved.unsaved or self._overdue)

    @property
    def absent(self) -> int:
        """How many viewers with no page are still remembered."""
        return len(self._absent_seated) + len(self._absent_watching)

    def viewer(self, seat_id: str, name: str, kind: SeatKind) -> Viewer:
        viewer = self.viewers.get(seat_id)
        if viewer is None:
            viewer = self.viewers[seat_id] = Viewer(seat_id, name, kind)
            viewer.person = self._seats.person(seat_id)
            self._mark_absent(viewer)
        elif viewer.name != name:
            viewer.name = name
            if kind is SeatKind.GUEST:
                self._seats.rename(seat_id, name)
        return viewer

    def reserve(self, guest: Person) -> None:
        """Give back a seat from before a restart or another game."""
        with suppress(Refusal):  # The rules have no room for it; its guest joins anew.
            self._seats.place(guest)
            self.saved.note(guest)
            self.viewer(guest.id, guest.name, SeatKind.GUEST).seq = 0

    def _follow_seat(self, seat_id: str) -> None:
        person = self._seats.person(seat_id)
        if viewer := self.viewers.get(seat_id):
            viewer.person = person
        if person and person.kind is SeatKind.GUEST:
            self.saved.note(person)

    def arrive(self, client: Client) -> None:
        viewer = client.viewer
        viewer.clients.append(client)
        if viewer.kind:  # It may have been forgotten while the scripts were asked about it.
            self.viewers.setdefault(viewer.id, viewer)
        self._absent_seated.pop(viewer, None)
        self._absent_watching.pop(viewer, None)
        viewer.remembered = True
        try:
            if viewer.seated:  # From before a restart, another game or another network.
                self._claim(viewer)
        except Refusal as refusal:
            client.send(frame("pong/error", describe(refusal)))
            self._seats.remove(viewer.id)
            self.saved.strike(viewer.id)

    def depart(self, client: Client) -> None:
        viewer = client.viewer
        viewer.clients.remove(client)
        self.fall_silent(client)
        if not viewer.clients:
            viewer.seq = client.seq
            self._mark_absent(viewer)

    def join(self, client: Client) -> None:
        viewer = client.viewer
        if viewer.seated:
            return
        self._claim(viewer)

        def joined(_: object) -> None:
            viewer.joining = None
            if not viewer.clients:
                self._mark_absent(viewer)

        outcome = viewer.joining = self._take_seat(viewer)
        outcome.add_done_callback(joined)
        report_failure(outcome, client)

    def leave(self, client: Client) -> None:
        viewer = client.viewer
        outcome = self._seats.leave(viewer.id)
        outcome.add_done_callback(lambda _: self.saved.strike(viewer.id))
        report_failure(outcome, client)
        for each in viewer.clients:
            each.move = None

    def key_down(self, client: Client, move: Any, *, follows: bool) -> None:
        report_failure(self._game.key_down(client.viewer.id, move, follows=follows), client)
        self._note_move(client, move)

    def hold(self, client: Client, move: Any) -> None:
        report_failure(self._seats.hold(client.viewer.id, move), client)
        self._note_move(client, move)

    def _note_move(self, client: Client, move: Any) -> None:
        viewer = client.viewer
        client.move, client.away = move, False
        if viewer.clients[-1] is not client:  # The newest input is kept last, and decides.
            viewer.clients.remove(client)
            viewer.clients.append(client)

    def fall_silent(self, client: Client) -> None:
        """Call after a client has closed, lapsed or gone out of sight."""
        viewer = client.viewer
        if client.move is not None:
            self.send_move(viewer)
        if viewer.kind:
            _set_deadline(self._fading, viewer, REST_AFTER_S)

    def send_move(self, viewer: Viewer) -> None:
        move = None
        for client in viewer.clients:
            if client.move is not None and not (client.lapsed or client.away):
                move = client.move
        self._game.keys_changed(viewer.id, move)

    def dismiss(self, viewer: Viewer) -> None:
        """Forget a guest, and free their seat."""
        self._seats.remove(viewer.id)
        self.saved.strike(viewer.id)
        self._cap.release(viewer)
        self.viewers.pop(viewer.id, None)
        for waiting in (self._fading, self._absent_seated, self._absent_watching):
            waiting.pop(viewer, None)

    def tick(self, now: float) -> None:
        for viewer in _due(self._fading, now):
            if all(client.lapsed or client.away for client in viewer.clients):
                # The owner may be playing through the HTTP API, with a page that only watched.
                self._seats.rest(viewer.id, 0 if viewer.is_guest else OWNERS_INPUT_MS)
        gone = [*_due(self._absent_seated, now), *_due(self._absent_watching, now)]
        for viewer in gone:
            self.dismiss(viewer)
        self._overdue = len(gone) >= DUE_AT_ONCE
        self.save(PAGES_SAVED_AT_ONCE)

    def save(self, most_pages: int | None = None) -> None:
        with suppress(Problem):  # A full disk is reported where it stops play; the seats are saved later.
            self.saved.save(most_pages)
            self._sitting_out.save()

    def _take_seat(self, viewer: Viewer) -> Future[str]:
        while True:
            try:
                return self._seats.join(viewer.id, viewer.name, viewer.kind or SeatKind.GUEST)
            except Refusal as refusal:
                if refusal.code != "Full" or len(self._absent_seated) <= MAX_ABSENT:
                    raise
                self.dismiss(next(iter(self._absent_seated)))

    def _claim(self, viewer: Viewer) -> None:
        if absent := self._cap.claim(viewer):
            self.dismiss(absent)

    def _mark_absent(self, viewer: Viewer) -> None:
        if viewer.id == OWNER or self.viewers.get(viewer.id) is not viewer:
            return
        self._absent_watching.pop(viewer, None)
        seated = viewer.person
        absent = self._absent_seated if seated else self._absent_watching
        _set_deadline(absent, viewer, KEEP_SEAT_S if seated else KEEP_SPECTATOR_S)
        if not seated and len(absent) > MAX_ABSENT:
            self.dismiss(next(iter(absent)))


def report_failure(outcome: Future[Any], client: Client, **top_level: object) -> None:
    """A command can still be refused when its turn in the queue comes, after it was acknowledged."""

    if outcome.done():
        return

    def report(done: Future[Any]) -> None:
        error = None if done.cancelled() else done.exception()
        if isinstance(error, Refusal):
            if error.code != "NotRegistered":  # Whoever has left knows that their last vote went with them.
                client.send(frame("pong/error", describe(error), **top_level))
        elif error:
            log.error("A queued command failed", exc_info=error)

    outcome.add_done_callback(report)


def _set_deadline(deadlines: OrderedDict[Viewer, float], viewer: Viewer, seconds: float) -> None:
    deadlines[viewer] = monotonic() + seconds
    deadlines.move_to_end(viewer)


def _due(deadlines: OrderedDict[Viewer, float], now: float) -> Iterator[Viewer]:
    for _ in range(DUE_AT_ONCE):
        if not deadlines or next(iter(deadlines.values())) > now:
            return
        yield deadlines.popitem(last=False)[0]
