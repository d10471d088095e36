"""`export`."""

import argparse
import logging
import sys
from contextlib import closing
from pathlib import Path

from node.archive import stored_games
from node.archive.export import Exported, export
from node.archive.fetch import Gap
from node.errors import Problem
from node.storage.folder import DataFolder
from ui.commands.common import add_data_dir, command_line, run_async
from ui.commands.progress import ProgressBar, counted, size, tidy_up_when_terminated

MAX_GAPS_LISTED = 5


def configure(parser: argparse.ArgumentParser) -> None:
    add_data_dir(parser)
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE", help="the file to write (default: the game's id, with .pong)")
    add("--game", metavar="ID", help="a stored game's id, or its start (default: the game last played)")
    add("--offline", action="store_true", help="write only what is stored here, and ask no peer")


def run(arguments: argparse.Namespace) -> int:
    tidy_up_when_terminated()
    logging.getLogger("node").setLevel(logging.ERROR)  # Silent peers are reported once, at the end.
    folder = DataFolder(arguments.data_dir)
    game = stored_games.find(folder, arguments.game)
    out: Path = (arguments.out or Path(f"{game.stored.id.hex()[:12]}.pong")).expanduser()
    if (
        out.resolve() == (folder.path / "identity").resolve()
        or out.resolve().parent == game.store.resolve().parent
    ):
        raise Problem(f"{out} is part of the data folder itself; choose another --out.")
    with closing(ProgressBar()) as bar:
        result = run_async(export(game.store, game.stored.id, out, bar.show, offline=arguments.offline))
    fetched = f", {result.fetched:,} of them fetched from peers" if result.fetched else ""
    name = f' "{game.founding.name}"' if game.founding and game.founding.name else ""
    written = f"{counted(result.entries, 'entry', 'entries')}{fetched}, {size(out.stat().st_size)}"
    print(f"Wrote game {game.stored.id.hex()[:12]}{name} to {out}: {written}.")
    print(f"Watch it with: {command_line('replay', str(out))}")
    for line in _warnings(result):
        print(line, file=sys.stderr)
    return 0


def _warnings(result: Exported) -> list[str]:
    lines = ["No peer answered, so the file holds only what this node had."] if result.peers == 0 else []
    if result.gaps:
        lines.append("Some history is missing; export again while a node that has it is online:")
        lines += [f"  {_describe(gap)}" for gap in result.gaps[:MAX_GAPS_LISTED]]
        if (more := len(result.gaps) - MAX_GAPS_LISTED) > 0:
            lines.append(f"  and {counted(more, 'more gap')}")
    return lines


def _describe(gap: Gap) -> str:
    rally = gap.rally.rally
    where = f"{rally.score_left}:{rally.score_right} in match {rally.match + 1}"
    return (
        f"at least {counted(gap.votes, 'vote')} of the rally after {where}"
        if gap.votes
        else f"play before {where}"
    )
