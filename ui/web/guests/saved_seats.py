"""Remembers guests' seats over a restart. Membership entries carry only counts, so they cannot."""

from node.api.node import NodeApi
from zomes.api.game import Person, SeatKind

SEATS_PER_PAGE = 32
"""Each page is one stored setting, so a join rewrites this many seats, however large the crowd."""

Page = dict[str, tuple[str, int]]


class SavedSeats:
    def __init__(self, node: NodeApi, game: str) -> None:
        self._node = node
        self._prefix = f"web/seats/{game}/"
        self._pages: list[Page] = []
        while (page := node.setting(f"{self._prefix}{len(self._pages)}")) is not None:
            self._pages.append({guest: (name, team) for guest, (name, team) in page.items()})
        self._page_of = {guest: number for number, page in enumerate(self._pages) for guest in page}
        self._roomy = {number for number, page in enumerate(self._pages) if len(page) < SEATS_PER_PAGE}
        self.unsaved: set[int] = set()

    def seats(self) -> list[Person]:
        """Each is idle until its guest returns."""
        saved = (seat for page in self._pages for seat in page.items())
        return [Person(guest, name, SeatKind.GUEST, team, idle=True) for guest, (name, team) in saved]

    def note(self, seat: Person) -> None:
        if seat.id not in self._page_of:
            if not self._roomy:
                self._roomy.add(len(self._pages))
                self._pages.append({})
            self._page_of[seat.id] = next(iter(self._roomy))
        number = self._page_of[seat.id]
        page = self._pages[number]
        if page.get(seat.id) != (seat.name, seat.team):
            page[seat.id] = seat.name, seat.team
            self.unsaved.add(number)
        if len(page) >= SEATS_PER_PAGE:
            self._roomy.discard(number)

    def strike(self, guest: str) -> None:
        if (number := self._page_of.pop(guest, None)) is not None:
            del self._pages[number][guest]
            self._roomy.add(number)
            self.unsaved.add(number)

    def save(self, most_pages: int | None = None) -> None:
        for number in sorted(self.unsaved)[:most_pages]:
            self._node.save_setting(f"{self._prefix}{number}", self._pages[number])
            self.unsaved.discard(number)
