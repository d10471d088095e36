"""What every report has: the verdict, the command, and tables."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import Any


def page(command: str, about: str, summary: dict[str, Any], body: Iterable[str]) -> str:
    """`body` is HTML."""
    broken = summary["broken"]
    return Template(files("node.sim.reports").joinpath("page.html").read_text("utf-8")).substitute(
        command=escape(command),
        about=escape(about),
        outcome="broken" if broken else "held",
        verdict="A promise broke" if broken else "Every promise held",
        breaches="".join(f'<li class="broken">{escape(breach)}</li>' for breach in broken)
        + "".join(f"<li>Not promised here: {escape(waiver)}</li>" for waiver in summary["waived"]),
        body="\n".join(body),
    )


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str | float]]) -> str:
    def cell(value: str | float) -> str:
        return f"<td>{escape(value)}</td>" if isinstance(value, str) else f'<td class="number">{value:,}</td>'

    rows = list(rows)
    head = "".join(
        f"<th>{escape(heading)}</th>"
        if isinstance(first, str)
        else f'<th class="number">{escape(heading)}</th>'
        for heading, first in zip(headings, rows[0], strict=True)
    )
    lines = "".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in rows)
    return f'<h2>{escape(title)}</h2><div class="wide"><table><tr>{head}</tr>{lines}</table></div>'
