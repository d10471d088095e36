"""Grids, ladders, saved games and reports, through the command."""

import csv
import json
import signal
import subprocess

import pytest

from node.sim.duel import DuelMatch
from node.sim.ladder import summarise
from scripts.nodes import PANOPTIPONG, ROOT, wait_until
from tests.node.sim.helpers import sim
from tests.ui.browser import Browser

QUICK = "rules = { points = 1, paddle_height = 4, v_ball = 3.5 }\n"


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def verified(path):
    return json.loads(subprocess.check_output([*PANOPTIPONG, "verify", path, "--json"], cwd=ROOT))


def test_a_grid_runs_every_combination_as_each_would_run_alone(capsys, tmp_path):
    table, report = tmp_path / "grid.csv", tmp_path / "grid.html"
    words = "--nodes", "2,3", "--latency", "100,10", "--seconds", 2, "--seeds", "1..2"
    status, out, _ = sim(capsys, *words, "--jobs", 2, "--csv", table, "--report", report)
    rows = rows_of(table)
    assert status == 0 and "Every promise held." in out
    assert [(row["nodes"], row["loss"], row["latency"], row["seed"]) for row in rows] == [
        (nodes, "0", latency, seed) for nodes in "23" for latency in ("100", "10") for seed in "12"
    ]
    assert all(int(row["vote_delay_ms"]) == pytest.approx(int(row["latency"]), rel=0.2) for row in rows)
    alone = json.loads(sim(capsys, "--nodes", 3, "--latency", 10, "--seconds", 2, "--seed", 2, "--json")[1])
    assert int(rows[-1]["bytes_out_per_s"]) == alone["bytes_out_per_s"]
    page = report.read_text()
    assert "Against nodes" in page and "Against latency" in page and "Against loss" not in page
    assert page.count('aria-label="vote_delay_ms"') == 2


async def test_a_grids_tables_fit_a_laptops_window(venue, tmp_path):
    words = "--nodes", "2,3", "--loss", "0,0.1", "--latency", "20,100", "--seconds", "2,3", "--jobs", "1"
    report = tmp_path / "grid.html"
    subprocess.check_output([*PANOPTIPONG, "sim", *words, "--report", report], cwd=ROOT)
    page = await (await Browser.start(venue)).page({"viewport": {"width": 1100, "height": 720}})
    await page.goto(report.as_uri())
    assert await page.locator("table").last.evaluate("table => table.rows.length") == 17
    assert not await page.locator(".wide").evaluate_all("all => all.some(e => e.scrollWidth > e.clientWidth)")


def test_a_grid_names_the_combination_that_broke(capsys, tmp_path):
    (scenario := tmp_path / "strict.toml").write_text("nodes = 2\nseconds = 2\n[at_most]\nvote_delay_ms = 50")
    status, out, err = sim(capsys, scenario, "--latency", "10,100", "--jobs", 1, "--json")
    assert status == 1 and [run["latency"] for run in json.loads(out)["runs"] if run["broken"]] == [100]
    assert err.startswith("Broken: latency 100, limit:") and err.endswith("--latency 100 --seed 1\n")


def test_a_ladder_plays_all_against_all_and_rates_them(capsys, folder, tmp_path):
    folder.write_bot("hider", "return UP if sight.landing() > sight.height / 2 else DOWN")
    (rules := tmp_path / "short.toml").write_text("points = 2\nv_ball = 2")
    words = "--scripts", folder.path, "--rules", rules, "--seeds", "1..2", "--jobs", 1, "--json"
    out = sim(capsys, "--duel", "easy", "hider", "strong", *words, "--csv", tmp_path / "matches.csv")[1]
    easy, hider, strong = json.loads(out)["bots"]
    assert hider["rating"] < easy["rating"] < strong["rating"]
    assert (hider["wins"], strong["wins"], strong["played"]) == (0, 4, 4)
    assert [row["winner"] for row in rows_of(tmp_path / "matches.csv")] == ["easy", "strong", "strong"] * 2


def test_ratings_grow_surer_with_matches_and_draws_leave_them_level():
    def bots(*winners):
        return summarise("ab", [DuelMatch(0, (0, 0), winner, 1) for winner in winners])["bots"]

    assert bots(*[0, 1] * 50)[0]["uncertainty"] < bots(0, 1)[0]["uncertainty"] / 2
    assert [bot["rating"] for bot in bots(None, None)] == [25, 25]


def test_a_saved_game_verifies_with_the_run_s_matches(capsys, tmp_path):
    (scenario := tmp_path / "quick.toml").write_text(f"nodes = 2\nseconds = 12\n{QUICK}")
    figures = json.loads(sim(capsys, scenario, "--save", tmp_path / "game.pong", "--json")[1])
    assert len(verified(tmp_path / "game.pong")["matches"]) == figures["points"] > 1


def test_a_saved_duel_verifies_with_its_score(capsys, tmp_path):
    (rules := tmp_path / "short.toml").write_text("points = 2\nv_ball = 3")
    words = "--duel", "easy", "strong", "--seed", 2, "--rules", rules, "--save", tmp_path / "duel.pong"
    (played,) = json.loads(sim(capsys, *words, "--json")[1])["runs"]
    (match,) = verified(tmp_path / "duel.pong")["matches"]
    assert [match["scoreL"], match["scoreR"]] == played["points"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_every_earlier_file_and_no_draft(tmp_path, number):
    names = ["csv", "report", "save", "trace"]
    words = ["sim", "--seconds", "9999"]
    for name in names:
        (tmp_path / name).write_text("precious")
        words += [f"--{name}", tmp_path / name]
    with subprocess.Popen([*PANOPTIPONG, *words], cwd=ROOT, stderr=subprocess.PIPE) as process:
        try:
            wait_until(lambda: len(list(tmp_path.glob(".*.draft"))) == len(names))
        finally:
            process.send_signal(number)
        assert process.communicate()[1] == b"" and process.returncode == 1
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(names, "precious")


def test_the_report_says_when_each_fault_came_and_marks_an_instant_one(capsys, tmp_path):
    faults = '[{do = "move", nodes = 1, at = 1}, {do = "partition", nodes = "1..3", at = 1.5, for = 0.5}]'
    (scenario := tmp_path / "faults.toml").write_text(f"nodes = 4\nseconds = 3\nfaults = {faults}")
    sim(capsys, scenario, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<td>move</td><td>1</td><td>at 1.0 s</td>" in page
    assert "<td>partition</td><td>1..3</td><td>from 1.5 to 2.0 s</td>" in page
    assert page.count('<path class="fault"') == 4  # Both, on both plots over time.
