"""Loading, reloading, and every way in which a script goes wrong."""

import threading

import pytest

from node.errors import Problem
from node.scripting import DOWN, UP, slot
from node.scripting.library import Library, script_folder
from scripts.nodes import wait_until


@pytest.fixture
def library():
    return Library()


def only_file(library):
    (file,) = library.files()
    return file


def loaded_bot(library, folder, statement):
    folder.write_bot("mine", statement)
    library.load(folder.path)
    return library.bot("mine")


@pytest.mark.parametrize(
    ("body", "line", "words"),
    [
        ("\nx = 1\ndef broken(:\n", 4, "SyntaxError"),
        ("import no_such_module\n", 3, "ModuleNotFoundError"),
        ("raise SystemExit(3)\n", 3, "SystemExit"),
        ("while True: pass\n", 3, "still running"),
        ("@script.bot\ndef play(): pass\n", 3, "must take (sight)"),
        ("@script.bot\nasync def play(sight): pass\n", 3, "plain def"),
        ("@script.on('goal')\ndef cheer(game, data): pass\n", 3, "join, leave, hit, point"),
        ("@script.chat\ndef roll(player, text): pass\n", 3, "needs a name"),
        ("script.call('strong', None)\n", 3, "not while it loads"),
        ("del script\n", 1, "script = Script()"),
    ],
)
def test_a_failed_load_names_the_line_and_keeps_the_last_version(
    library, folder, monkeypatch, caplog, body, line, words
):
    bot = loaded_bot(library, folder, "return UP")
    if "while" in body:
        monkeypatch.setattr(slot, "LOAD_LIMIT_S", 0.5)
    folder.write("mine", body)
    library.load(folder.path)
    assert bot(None) == UP
    assert f"mine.py:{line}: " in caplog.text
    assert words in caplog.text
    assert "last good version is still running" in caplog.text


def test_state_outlives_a_reload_and_a_deletion(library, folder):
    counting = "script.state['n'] = script.state.get('n', 0) + 1; return "
    bot = loaded_bot(library, folder, counting + "UP")
    assert bot(None) == UP
    (folder.path / "mine.py").unlink()
    library.load(folder.path)
    assert (bot(None), library.own_bots()) == (None, [])
    loaded_bot(library, folder, counting + "DOWN")
    assert bot(None) == DOWN
    assert only_file(library).state == {"n": 2}


@pytest.mark.parametrize("statement", ["1 / 0", "return None", "return 'up'", "raise SystemExit"])
def test_one_that_keeps_failing_is_off_until_it_is_saved(library, folder, caplog, statement):
    bot = loaded_bot(library, folder, statement)
    for _ in range(slot.MAX_FAULTS):
        assert only_file(library).running
        assert bot(None) is None
    assert not only_file(library).running
    assert [record.levelname for record in caplog.records] == ["WARNING", "ERROR"]
    assert "switched off" in caplog.text
    loaded_bot(library, folder, "return UP")
    assert bot(None) == UP


@pytest.mark.parametrize(("every", "survives"), [(2, False), (20, True)])
def test_faults_count_only_while_they_are_recent(library, folder, every, survives):
    bot = loaded_bot(library, folder, f"return UP if sight % {every} else 1 / 0")
    for turn in range(300):
        bot(turn)
    assert only_file(library).running == survives


def test_one_that_keeps_overrunning_its_turn_is_switched_off(library, folder, monkeypatch):
    monkeypatch.setattr(slot, "TURN_S", 0.001)
    bot = loaded_bot(library, folder, "import time; time.sleep(0.002); return UP")
    assert [bot(None) for _ in range(slot.MAX_FAULTS + 1)] == [UP] * slot.MAX_FAULTS + [None]
    assert "longer than a turn" in only_file(library).problem


def test_an_endless_loop_is_ended_and_other_scripts_go_on(library, folder):
    folder.write_bot("other", "return DOWN")
    bot = loaded_bot(
        library, folder, "while True: sight['thread'] = __import__('threading').current_thread()"
    )
    seen = {}
    assert bot(seen) is None
    assert "mine.py:5: still running" in library.files()[0].problem
    assert library.bot("other")(None) == DOWN
    wait_until(lambda: not seen["thread"].is_alive())


def test_a_loop_that_catches_everything_is_brought_to_rest(library, folder):
    folder.write(
        "mine",
        """
        @script.bot
        def play(seen):
            seen["thread"] = __import__("threading").current_thread()
            while True:
                try:
                    while True: seen["spins"] += 1
                except BaseException: pass
        """,
    )
    library.load(folder.path)
    seen, spins = {"spins": 0}, []
    assert library.bot("mine")(seen) is None
    wait_until(lambda: not any(thread.name == "script stopper" for thread in threading.enumerate()))
    wait_until(lambda: spins.append(seen["spins"]) or spins[-5:] == [seen["spins"]] * 5)
    assert not only_file(library).running


def test_a_blocked_script_is_left_behind(library, folder):
    bot, release = loaded_bot(library, folder, "sight.wait()"), threading.Event()
    assert bot(release) is None
    assert "mine.py:5: still running" in only_file(library).problem
    release.set()


def test_a_call_by_name_reaches_the_newest_version_and_blames_the_right_line(library, folder):
    folder.write("helper", "def choose(move): return move")
    folder.write_bot("mine", "return script.call('helper.choose', UP)")
    library.load(folder.path)
    bot = library.bot("mine")
    assert bot(None) == UP
    folder.write("helper", "def choose(move): return -move")
    library.load(folder.path)
    assert bot(None) == DOWN
    folder.write("helper", "def choose(move): return move / 0")
    library.load(folder.path)
    assert bot(None) is None
    assert "helper.py:3: ZeroDivisionError" in library.files()[1].problem
    with pytest.raises(LookupError, match="no function 'pick'"):
        library.function("helper.pick")


def test_prints_stay_off_standard_output(library, folder, capsys):
    loaded_bot(library, folder, "print('thinking'); return UP")(None)
    assert capsys.readouterr() == ("", "thinking\n")


def test_editors_own_files_are_skipped(library, folder):
    for name in (".#mine.py", "_draft.py", "mine.py~", "notes.txt"):
        (folder.path / name).write_text("not Python (")
    library.load(folder.path)
    assert library.files() == []


def test_a_folder_that_is_not_one_is_refused(folder):
    folder.write_bot("mine", "return UP")
    with pytest.raises(Problem, match="There is no folder"):
        script_folder(folder.path / "missing")
    with pytest.raises(Problem, match="is a file"):
        script_folder(folder.path / "mine.py")
