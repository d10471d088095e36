"""One self-contained HTML page about a run: its verdict, its figures and four plots."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from node.sim.figures import FIGURES
from node.sim.measurements import Episode, Series

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 520, 250, 56, 16, 20, 42
DELAY_BINS = 40


def _ticks(most: float, *, whole: bool = False) -> list[float]:
    """Round steps from nought to at least `most`."""
    most = most or 1
    magnitude = 10 ** math.floor(math.log10(most / 5))
    step = next(magnitude * factor for factor in (1, 2, 5, 10) if magnitude * factor * 5 >= most)
    step = max(step, 1) if whole else step
    return [step * index for index in range(math.ceil(most / step) + 1)]


class Plot:
    def __init__(
        self, title: str, x_label: str, x_most: float, y_label: str, y_most: float, *, slots: bool = False
    ) -> None:
        """With `slots`, each whole number names the span up to the next, and stands in its middle."""
        self._title = title
        self._x_most = x_most or 1
        y_ticks = _ticks(y_most)
        self._y_most = y_ticks[-1]
        self._parts = [
            f'<line x1="{LEFT}" x2="{WIDTH - RIGHT}" y1="{self.y(y)}" y2="{self.y(y)}"/>'
            f'<text x="{LEFT - 6}" y="{self.y(y) + 4}" text-anchor="end">{y:g}</text>'
            for y in y_ticks
        ]
        for x in _ticks(x_most, whole=True):
            if x + slots <= self._x_most:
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

    def shade(self, faults: Sequence[Episode]) -> None:
        free_from = 0.0
        for name, _, began, ended in sorted(faults, key=lambda fault: fault.began):
            self.bar("fault", began, ended, self._y_most, name)
            if (x := self.x(began)) >= free_from:
                self._parts.append(f'<text x="{x}" y="{TOP - 6}">{escape(name)}</text>')
                free_from = x + 7 * len(name)

    def note(self, text: str) -> None:
        self._label((LEFT + WIDTH - RIGHT) / 2, HEIGHT / 2, text)

    def _label(self, x: float, y: float, text: str) -> None:
        self._parts.append(f'<text x="{x}" y="{y}" text-anchor="middle">{escape(text)}</text>')

    def __str__(self) -> str:
        svg = f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{self._title}">'
        return f"<figure><h2>{self._title}</h2>{svg}{''.join(self._parts)}</svg></figure>"


def _plots(series: Series) -> Iterator[Plot]:
    end = max((time for time, _ in series.agreement), default=1.0)
    plot = Plot("Agreement over time", "seconds of play", end, "% of nodes in the commonest state", 100)
    plot.shade(series.faults)
    plot.line((time, 100 * share) for time, share in series.agreement)
    yield plot

    delays = series.delays_ms
    ordered = sorted(delays.elements()) or [0]
    longest_shown = min(1.2 * ordered[len(ordered) * 99 // 100], 8 * ordered[len(ordered) // 2])
    width = max(math.ceil(longest_shown / DELAY_BINS), 1)
    bins = Counter(min(delay // width, DELAY_BINS) for delay in ordered)
    shares = {index: 100 * count / len(ordered) for index, count in bins.items()}
    x_label = "ms from signing to another node (the last bar holds all slower ones)"
    plot = Plot("Vote delay", x_label, width * (DELAY_BINS + 1), "% of deliveries", max(shares.values()))
    for index, share in sorted(shares.items()):
        plot.bar("out", index * width, (index + 0.9) * width, share, f"from {index * width} ms: {share:.1f}%")
    yield plot

    oldest = max((age for _, age in series.rollbacks), default=1.0)
    plot = Plot("Rollbacks", "seconds of play", end, "age of the changed return or point, s", oldest)
    plot.shade(series.faults)
    plot.dots(series.rollbacks)
    if not series.rollbacks:
        plot.note("No shown return or point changed.")
    yield plot

    most = max(map(max, series.traffic), default=0) / 1000
    x_label = "node (blue: sent, orange: received)"
    plot = Plot("Traffic per node", x_label, len(series.traffic), "kB/s", most, slots=True)
    for node, both in enumerate(series.traffic):
        for style, offset, rate in zip(("out", "in"), (0.1, 0.5), both, strict=True):
            tip = f"node {node}: {rate / 1000:.1f} kB/s {style}"
            plot.bar(style, node + offset, node + offset + 0.4, rate / 1000, tip)
    yield plot


def report(command: str, about: str, summary: dict[str, Any], seed: int, series: Series) -> str:
    broken = summary["broken"]
    return Template(files("node.sim").joinpath("report.html").read_text("utf-8")).substitute(
        command=escape(command),
        about=escape(about),
        outcome="broken" if broken else "held",
        verdict="A promise broke" if broken else "Every promise held",
        breaches="".join(f"<li>{escape(breach)}</li>" for breach in broken),
        seed=seed,
        plots="".join(map(str, _plots(series))),
        figures="".join(
            f"<tr><th>{name}</th><td>{summary[name]:,}</td><td>{meaning}</td></tr>"
            for name, (_, meaning) in FIGURES.items()
            if name in summary
        ),
    )
