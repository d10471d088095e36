import subprocess

from crdt.entry import parse
from crdt.pong.rules import rules_from_settings
from node.archive import file
from node.archive.export import write_game
from node.archive.report import report
from node.archive.verify import verified
from scripts.nodes import PANOPTIPONG, ROOT

SHORT_MATCHES = rules_from_settings({"points": 2, "v_ball": 2.5, "paddle_height": 22, "v_paddle": 1.9})


def panoptipong(*arguments, status=0):
    done = subprocess.run([*PANOPTIPONG, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert status == 0 or len(done.stderr.splitlines()) == 1, done.stderr
    return done


def result_of(path, cores=1):
    with verified(path, cores=cores) as checked:
        return report(checked)


def saved(store, game, moment, path):
    with path.open("wb") as out:
        write_game(store, game, moment, out, lambda *_: None)
    return path


class Contents:
    """A game file to tamper with. What it saves has sound checksums."""

    def __init__(self, path):
        with path.open("rb") as source:
            reader = file.Reader(source)
            self.moment, self.founding, *_ = reader.header
            entries = [parse(raw) for block in reader.blocks() for raw in block.entries]
        self.records = [entry for entry in entries if entry.type != "vote"]
        self.votes = [entry for entry in entries if entry.type == "vote"]

    def save(self, path):
        runs = (sorted(run, key=lambda entry: (entry.time, entry.id)) for run in (self.records, self.votes))
        with path.open("wb") as out:
            file.write(out, file.Header(self.moment, self.founding), *([e.raw for e in run] for run in runs))
        return path
