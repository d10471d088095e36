"""The report on a run: its verdict, four plots, its faults and its figures."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from node.sim.figures import FIGURES
from node.sim.measurements import Episode, Series
from node.sim.reports.page import page, table
from node.sim.reports.plot import Plot
from node.sim.simulate import Result

DELAY_BINS = 40


def _episodes(series: Series) -> list[Episode]:
    return sorted([*series.evenings, *series.faults], key=lambda episode: episode.began)


def _when(episode: Episode) -> str:
    began, ended = f"{episode.began:.1f}", f"{episode.ended:.1f}"
    return f"at {began} s" if began == ended else f"from {began} to {ended} s"


def _who(episode: Episode) -> str:
    runs = (
        [n for _, n in run] for _, run in groupby(enumerate(episode.nodes), lambda pair: pair[1] - pair[0])
    )
    return ", ".join(f"{run[0]}..{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)


def _shade(plot: Plot, series: Series) -> None:
    for episode in _episodes(series):
        style, tip = "evening" if episode in series.evenings else "fault", f"{episode.name} {_when(episode)}"
        plot.period(style, episode.name, episode.began, episode.ended, f"{tip}: nodes {_who(episode)}")


def _plots(series: Series) -> Iterator[Plot]:
    end = max((time for time, _ in series.agreement), default=1.0)
    plot = Plot("Agreement over time", "seconds of play", end, "% of nodes in the commonest state", 100)
    _shade(plot, series)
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
    _shade(plot, series)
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


def run_page(command: str, about: str, summary: dict[str, Any], shown: Result) -> str:
    episodes = [(episode.name, _who(episode), _when(episode)) for episode in _episodes(shown.series)]
    figures = [(name, summary[name], meaning) for name, (_, meaning) in FIGURES.items() if name in summary]
    body = [
        f"<p>The plots show seed {shown.figures['seed']}. A red line begins each fault.</p>",
        f'<div class="plots">{"".join(map(str, _plots(shown.series)))}</div>',
        table("What happened", ("what", "nodes", "when, in play"), episodes) if episodes else "",
        table("Figures", ("name", "value", "meaning"), figures),
    ]
    return page(command, about, summary, body)
