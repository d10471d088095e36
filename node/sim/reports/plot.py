"""A plot as inline SVG."""

import math
from collections.abc import Iterable, Sequence
from html import escape

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 520, 250, 68, 16, 20, 42


def _ticks(most: float, *, whole: bool = False) -> list[float]:
    """Round steps from nought to at least `most`."""
    most = most or 1
    magnitude = 10 ** math.floor(math.log10(most / 5))
    step = next(magnitude * factor for factor in (1, 2, 5, 10) if magnitude * factor * 5 >= most)
    step = max(step, 1) if whole else step
    return [step * index for index in range(math.ceil(most / step) + 1)]


class Plot:
    def __init__(
        self,
        title: str,
        x_label: str,
        x_most: float,
        y_label: str,
        y_most: float,
        *,
        slots: bool = False,
        whole: bool = True,
        note: str = "",
    ) -> None:
        """With `slots`, each whole number names the span up to the next, and stands in its middle."""
        self._title, self._note = escape(title), f"<p>{escape(note)}</p>" if note else ""
        self._x_most = x_most or 1
        self._labelled_to = 0.0
        y_ticks = _ticks(y_most)
        self._y_most = y_ticks[-1]
        self._parts = [
            f'<line x1="{LEFT}" x2="{WIDTH - RIGHT}" y1="{self.y(y)}" y2="{self.y(y)}"/>'
            f'<text x="{LEFT - 6}" y="{self.y(y) + 4}" text-anchor="end">{y:,.10g}</text>'
            for y in y_ticks
        ]
        for x in _ticks(x_most, whole=whole):
            if x + slots <= self._x_most * 1.001:
                self._label(self.x(x + slots / 2), HEIGHT - BOTTOM + 16, f"{x:g}")
        self._label((LEFT + WIDTH - RIGHT) / 2, HEIGHT - 6, x_label)
        self._parts.append(f'<g transform="translate(12 {self.y(self._y_most / 2)}) rotate(-90)">')
        self._label(0, 0, y_label)
        self._parts.append("</g>")

    def x(self, value: float) -> float:
        return round(LEFT + (WIDTH - LEFT - RIGHT) * value / self._x_most, 1)

    def y(self, value: float) -> float:
        return round(HEIGHT - BOTTOM - (HEIGHT - TOP - BOTTOM) * value / self._y_most, 1)

    def bar(self, style: str, low: float, high: float, value: float, tip: str) -> None:
        x, y = self.x(low), self.y(value)
        size = f'width="{max(self.x(high) - x, 1):.1f}" height="{self.y(0) - y:.1f}"'
        self._parts.append(
            f'<rect class="{style}" x="{x}" y="{y}" {size}><title>{escape(tip)}</title></rect>'
        )

    def line(self, points: Iterable[tuple[float, float]]) -> None:
        self._parts.append(f'<polyline points="{" ".join(f"{self.x(x)},{self.y(y)}" for x, y in points)}"/>')

    def dots(self, points: Iterable[tuple[float, float]]) -> None:
        places = sorted({(self.x(x), self.y(y)) for x, y in points})
        self._parts += [f'<circle cx="{x}" cy="{y}" r="3"/>' for x, y in places]

    def series(self, points: Sequence[tuple[float, float]], label: str, colour: str, dashes: str) -> None:
        self._parts.append(f'<g style="--ink: {colour}" stroke-dasharray="{dashes}">')
        self.line(points)
        for x, y in points:
            tip = escape(f"{y:,} at {x:g}{f' ({label})' if label else ''}")
            self._parts.append(
                f'<circle cx="{self.x(x)}" cy="{self.y(y)}" r="4"><title>{tip}</title></circle>'
            )
        self._parts.append("</g>")

    def period(self, style: str, name: str, began: float, ended: float, tip: str) -> None:
        """A line where it begins, so that an instant shows too, and a band for as long as it lasts."""
        x = self.x(min(began, self._x_most))
        self.bar(style, min(began, self._x_most), min(ended, self._x_most), self._y_most, tip)
        self._parts.append(
            f'<path class="{style}" d="M{x} {TOP - 4}V{HEIGHT - BOTTOM}"><title>{escape(tip)}</title></path>'
        )
        if x >= self._labelled_to:
            self._parts.append(
                f'<text x="{min(x, WIDTH - 6 * len(name))}" y="{TOP - 7}">{escape(name)}</text>'
            )
            self._labelled_to = x + 6.5 * len(name)

    def note(self, text: str) -> None:
        self._label((LEFT + WIDTH - RIGHT) / 2, HEIGHT / 2, text)

    def _label(self, x: float, y: float, text: str) -> None:
        self._parts.append(f'<text x="{x}" y="{y}" text-anchor="middle">{escape(text)}</text>')

    def __str__(self) -> str:
        svg = f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{self._title}">'
        return f"<figure><h3>{self._title}</h3>{self._note}{svg}{''.join(self._parts)}</svg></figure>"
