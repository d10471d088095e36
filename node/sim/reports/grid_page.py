"""The report on a grid: each figure plotted against each value that varied."""

from collections import defaultdict
from collections.abc import Iterator
from html import escape

from node.sim.figures import FIGURES
from node.sim.grid import SETTINGS, Cell, Grid
from node.sim.reports.page import page, table
from node.sim.reports.plot import Plot

COLOURS = ("#2f7fd6", "#e08a1e", "#1a9a6a", "#c74f9e", "#8a6ad6", "#d43d2a", "#20a8c0", "#8a8a3a")
DASHES = ("none", "7 4", "2 4")
FIGURES_IN_TABLE = 5  # With the values that varied, as many as fit across a laptop's window.


def _stroke(index: int) -> tuple[str, str]:
    return COLOURS[index % len(COLOURS)], DASHES[index // len(COLOURS) % len(DASHES)]


def _against(grid: Grid, key: str, figures: list[str]) -> Iterator[str]:
    lines: defaultdict[str, list[Cell]] = defaultdict(list)
    for cell in sorted(grid.cells, key=lambda cell: cell.settings[key]):
        lines[grid.label(cell, but=key)].append(cell)
    yield f'<section><h2>Against {key}</h2><p class="legend">'
    for index, label in enumerate(filter(None, lines)):
        colour, dashes = _stroke(index)
        sample = f'<path d="M0 5H28" stroke="{colour}" stroke-width="3" stroke-dasharray="{dashes}"/>'
        yield f'<span><svg width="28" height="10">{sample}</svg> {escape(label)}</span>'
    yield '</p><div class="plots">'
    widest = max(cell.settings[key] for cell in grid.cells)
    for name in figures:
        highest = max(cell.summary[name] for cell in grid.cells)
        plot = Plot(name, SETTINGS[key], widest, name, highest, note=FIGURES[name][1], whole=key == "nodes")
        for index, (label, cells) in enumerate(lines.items()):
            plot.series([(cell.settings[key], cell.summary[name]) for cell in cells], label, *_stroke(index))
        yield str(plot)
    yield "</div></section>"


def _tables(grid: Grid, figures: list[str]) -> Iterator[str]:
    for start in range(0, max(len(figures), 1), FIGURES_IN_TABLE):
        columns = [*grid.varied, *figures[start : start + FIGURES_IN_TABLE]]
        rows = ([(cell.settings | cell.summary)[name] for name in columns] for cell in grid.cells)
        yield table(f"Every combination{', continued' * bool(start)}", columns, rows)


def grid_page(command: str, about: str, grid: Grid) -> str:
    first = grid.cells[0]
    figures = [name for name in FIGURES if name in first.summary]
    changing = [name for name in figures if any(c.summary[name] != first.summary[name] for c in grid.cells)]
    constant = ", ".join(f"{name} {first.summary[name]:,}" for name in figures if name not in changing)
    pooled = f"Each point pools {len(first.runs)} seeds. " if len(first.runs) > 1 else ""
    body = [
        f"<p>{pooled}The same in every combination: {constant or 'nothing'}.</p>",
        *(part for key in grid.varied for part in _against(grid, key, changing)),
        *_tables(grid, changing),
    ]
    return page(command, about, grid.summary(), body)
