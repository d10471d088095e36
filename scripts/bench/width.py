"""Every feature through the interface that users call, on a small game and a large one."""

import http.client
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from scripts.bench.figures import Figure
from scripts.bench.growth import history
from scripts.nodes import PANOPTIPONG, ROOT, NodeProcess

SIZES = (1000, 1_000_000)
CALLS = 15
EXAMPLES = ROOT / "scripts" / "examples"


def _median_ms(work: Callable[[], object], times: int = CALLS) -> float:
    spans = []
    for _ in range(times):
        started = time.perf_counter()
        work()
        spans.append(1000 * (time.perf_counter() - started))
    return median(spans)


def _request(node: NodeProcess, path: str, body: str | None = None) -> None:
    with closing(http.client.HTTPConnection(urlsplit(node.url).netloc)) as connection:
        connection.request("GET" if body is None else "POST", path, body)
        response = connection.getresponse()
        if (response.read(), response.status)[1] >= 400:
            raise RuntimeError(f"{path} answered {response.status}.")


def _command(*arguments: str) -> None:
    subprocess.run([*PANOPTIPONG, *arguments], cwd=ROOT, capture_output=True, check=True)


def _timings(folder: Path) -> dict[str, float]:
    with NodeProcess(folder, "--scripts", str(EXAMPLES)) as node:
        node.call("register")
        game, rally = f"/game/{node.game}", node.call("getState")["rally"]
        vote = node.call("vote", move=0)
        names = iter(range(10**6))
        work: dict[str, Callable[[], object]] = {
            "vote, which waits for its turn": partial(node.call, "vote", move=0),
            "getState": partial(node.call, "getState"),
            "getPlayers": partial(node.call, "getPlayers"),
            "getVotesAfterVote": partial(node.call, "getVotesAfterVote", vote=vote),
            "anchor": lambda: node.call("anchors/anchor", anchorType="tags", anchorText=str(next(names))),
            "exists": partial(node.call, "anchors/exists", anchorType="tags", anchorText="none"),
            "anchors, of every rally": partial(node.call, "anchors/anchors", anchorType="votes"),
            "getLinks, of a rally": partial(
                node.call, "anchors/getLinks", anchorType="votes", anchorText=f"L:{rally}"
            ),
            "listGames": partial(node.call, "lobby/listGames"),
            "getMessages": partial(node.call, "chat/getMessages"),
        }
        pages = {
            "the lobby": "/",
            "the play page": game,
            "polling": f"{game}/state",
            "the inspector": "/inspector.json",
        }
        pages["the list of replays"] = f"{game}/replay/matches"
        work |= {f"GET {name}": partial(_request, node, path) for name, path in pages.items()}
        timings = {name: _median_ms(call) for name, call in work.items()}
        timings["adding a script's bot"] = _median_ms(
            partial(_request, node, "/bots/add", '{"bot": "chaser"}')
        )
    timings["panoptipong games"] = _median_ms(partial(_command, "games", "--data-dir", str(folder)), 3)
    delete = partial(_command, "delete", node.game, "--data-dir", str(folder))
    return timings | {"panoptipong delete": _median_ms(delete, 1)}


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (
            _timings(shutil.copytree(history(votes), Path(scratch, str(votes)))) for votes in SIZES
        )
    for name in small:
        yield Figure(
            f"{name}: at {SIZES[0]:,} and {SIZES[1]:,} votes", f"{small[name]:.1f} ms, {large[name]:.1f} ms"
        )
