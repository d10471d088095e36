import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from node.sim.faults.registry import FAULTS
from node.sim.scenario_file import shipped
from tests.node.sim.helpers import sim

SHORT = ("--nodes", "3", "--seconds", "3")


def test_a_seed_gives_the_same_run_whatever_the_hash_seed_or_the_jobs(tmp_path):
    scenario = tmp_path / "rough.toml"
    scenario.write_text(
        'nodes = 4\nseconds = 5\nloss = 0.1\nreorder = 0.1\nfaults = [{do = "churn", nodes = [1, 2]},'
        '{do = "double-vote", nodes = 3}, {do = "twin", nodes = 0, at = [1, 3]}]'
    )
    outputs = []
    for number in ("1", "2"):
        trace = tmp_path / number
        words = "sim", scenario, "--seeds", "1..2", "--json", "--jobs", number, "--trace", trace
        done = subprocess.run(
            [sys.executable, "-m", "ui", *words],
            env=os.environ | {"PYTHONHASHSEED": number},
            cwd=Path(__file__).parents[3],
            capture_output=True,
        )
        outputs.append((done.stdout, trace.read_text()))
    assert outputs[0] == outputs[1]
    summary = json.loads(outputs[0][0])
    first, second = summary["runs"]
    assert first["digest"] != second["digest"] and summary["entries"] == first["entries"] + second["entries"]
    events = [json.loads(line) for line in outputs[0][1].splitlines()]
    assert len({event["id"] for event in events if event["event"] == "signed"}) == summary["entries"]


def test_json_has_the_promised_fields_and_the_options_take_effect(capsys):
    status, out, err = sim(capsys, *SHORT, "--latency", 80, "--loss", 0.02, "--seed", 7, "--json", "--cpu")
    figures = json.loads(out)
    assert (status, err) == (0, "")
    assert figures["converged"] is True and len(figures["digest"]) == 40 and figures["entries"] > 20
    assert figures["lost"] == figures["points_undone"] == 0 and figures["points"] >= 0
    assert (figures["seed"], figures["seats"]) == (7, 3) and 70 < figures["vote_delay_ms"] < 90
    assert figures["cpu_share"] > 0


@pytest.mark.parametrize(
    "words", [("--nodes", 1), ("--seconds", 0), ("--loss", 1), ("--latency", 0), ("--rules", "classic")]
)
def test_the_ends_of_each_range_run(capsys, words):
    status, out, _ = sim(capsys, *SHORT, *words)
    assert status == 0 and "Every promise held." in out


def test_a_failure_prints_a_command_that_repeats_it_and_a_report(capsys, tmp_path):
    scenario, report = tmp_path / "too strict.toml", tmp_path / "report.html"
    scenario.write_text('about = "<script>x</script>"\n[at_most]\nvote_delay_ms = 1')
    status, _, err = sim(capsys, scenario, *SHORT, "--seeds", "4..5", "--jobs", 1, "--report", report)
    assert status == 1 and "seed 4, limit: vote_delay_ms is" in err
    repeat = shlex.split(err.rpartition("Repeat it with: ")[2])
    again = sim(capsys, *repeat[repeat.index("sim") + 1 :])
    assert again[0] == 1 and again[2].splitlines()[0] == err.splitlines()[0].replace("seed 4, ", "")
    page = report.read_text()
    assert page.count("<svg") == 4 and "A promise broke" in page
    assert "<script" not in page and "src=" not in page and "href=" not in page


def test_the_list_names_every_scenario(capsys):
    assert [line.split()[0] for line in sim(capsys, "--list")[1].splitlines()] == shipped()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "nothing is set"),
        ("nodse = 3", "did you mean nodes?"),
        ('nodes = "3"', "without quotes"),
        ("nodes = 2.5", "a whole number"),
        ("loss = 30", "a fraction from 0 to 1"),
        ("seconds = nan", "use a number"),
        ("nodes = ", "not valid TOML"),
        ('rules = "fast"', '"live" or "classic"'),
        ('brains = ["genius"]', "No bot has that name"),
        ('[faults]\ndo = "crash"', "[[faults]]"),
        ('[[faults]]\ndo = "crash"', "needs do and nodes"),
        ('[[faults]]\ndo = "partiton"\nnodes = 1', "did you mean partition?"),
        ('[[faults]]\ndo = "crash"\nnodes = "5..6"', "the nodes are 0 to 5"),
        ('[[faults]]\ndo = "crash"\nnodes = "3..1"', "a range such as"),
        ('[[faults]]\ndo = "crash"\nnodes = 1\nat = 99', "seconds must be at least"),
        ('[[faults]]\ndo = "skew"\nnodes = 1', "skew needs by"),
        ('[[faults]]\ndo = "join"\nnodes = 2', "numbered on from 6"),
        ('[[faults]]\ndo = "crash"\nnodes = 1\nby = 3', "crash takes no by"),
        ('[[faults]]\ndo = "bad-link"\nnodes = 1', "needs loss or latency"),
        ('[[faults]]\ndo = "split"\nnodes = [[0, 1], 1]', "names a node twice"),
        ('[[faults]]\ndo = "visitors"\nnodes = 0', "visitors needs count"),
        ("[[evenings]]\nnodes = 1", "needs nodes and seconds"),
        ("[[evenings]]\nnodes = 6\nseconds = 1", "names node 6"),
        ("[evenings]\nnodes = 1", "[[evenings]]"),
        ("seconds = 1\n[[evenings]]\nnodes = 1\nseconds = 2", "the evenings last 2 s"),
        ("[at_most]\nheal = 2", "did you mean heal_s?"),
    ],
)
def test_a_bad_scenario_gets_one_line(capsys, tmp_path, text, words):
    (tmp_path / "bad.toml").write_text(text)
    status, out, err = sim(capsys, tmp_path / "bad.toml")
    assert (status, out, err.count("\n")) == (1, "", 1) and words in err


@pytest.mark.parametrize(
    ("words", "expected", "advice"),
    [
        (["partiton"], 1, "did you mean partition?"),
        (["partition", "--nodes", 2], 1, "the nodes are 0 to 1"),
        (["--report", "no/such/folder/r.html"], 1, "Cannot write"),
        (["--loss", 30], 2, "a fraction"),
        (["--nodes", 0], 2, "from 1"),
        (["--nodes", "many"], 2, "not a plain number"),
        (["--seeds", "9..1"], 2, "rising range"),
        (["--loss", "0,05"], 2, "write 0.05"),
        (["--nodes", "2,,3"], 2, "not a plain number"),
        (["--nodes", "2,3", "--save", "game.pong"], 1, "one game"),
        (["--nodes", "2,3", "--trace", "trace"], 1, "leave out --trace"),
        (["--nodes", "2,3", "--seeds", "1..999999"], 1, "fewer values"),
        (["--csv", "same", "--report", "same"], 1, "the same file"),
        (["--csv", "."], 1, "give --csv the name of a file"),
        (["--duel", "easy"], 1, "two bots or more"),
        (["--duel", "easy", "human", "genius", "--seconds", 1, "--jobs", 1], 1, "No bot called 'genius'"),
        (["--duel", "easy", "human", "--loss", "0,0.1"], 1, "one value"),
        (["--duel", "easy", "human", "--save", "game.pong"], 1, "one --seed"),
        (["--explore", 0], 2, "from 1"),
        (["--explore", 5, "--nodes", 3], 1, "leave out --nodes"),
        (["--explore", 5, "--seeds", "1..3"], 1, "give --seed K"),
        (["--out", "here"], 1, "Only --explore"),
    ],
)
def test_a_bad_option_gets_one_line(capsys, words, expected, advice):
    status, out, err = sim(capsys, *words)
    assert (status, out, err.count("\n")) == (expected, "", 1) and advice in err


def test_the_manual_s_scenarios_hold_and_it_names_every_fault(capsys, tmp_path):
    manual = (Path(__file__).parents[3] / "docs" / "scenarios.md").read_text("utf-8")
    for block in manual.split("```toml")[1:]:
        (tmp_path / "example.toml").write_text(block.split("```")[0])
        assert sim(capsys, tmp_path / "example.toml")[0] == 0
    assert [name for name in FAULTS if f"`{name}`" not in manual] == []
