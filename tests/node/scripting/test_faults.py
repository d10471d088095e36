"""Loading, reloading, and every way in which a script goes wrong."""

import pytest

from node.errors import Problem
from node.scripting import DOWN, UP, backlog, slot
from node.scripting.library import Library, script_folder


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
    folder.write_bot("mine", "return UP")
    library.load(folder.path, live=True)
    good = only_file(library).version
    if "while" in body:
        monkeypatch.setattr(slot, "LOAD_LIMIT_S", 0.5)
    folder.write("mine", body)
    library.load(folder.path)
    assert (only_file(library).version, only_file(library).running) == (good, True)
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


def test_in_virtual_time_a_bot_takes_as_long_as_it_likes(library, folder, monkeypatch):
    monkeypatch.setattr(backlog, "CALL_LIMIT_S", 0.001)
    bot = loaded_bot(library, folder, "import time; time.sleep(0.06); return UP")
    assert [bot(None) for _ in range(slot.MAX_FAULTS + 1)] == [UP] * (slot.MAX_FAULTS + 1)
    assert not only_file(library).problem


def test_a_new_empty_file_is_skipped_and_an_emptied_one_keeps_its_version(library, folder):
    bot = loaded_bot(library, folder, "return UP")
    (folder.path / "new.py").touch()
    library.load(folder.path)
    assert (only_file(library).name, library.bot_names()[-1]) == ("mine", "mine")
    (folder.path / "new.py").unlink()
    (folder.path / "mine.py").write_text("")
    library.load(folder.path)
    assert bot(None) == UP
    assert only_file(library).stale
    loaded_bot(library, folder, "return DOWN")
    assert (bot(None), bot.problem) == (DOWN, "")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("", "no longer has a @script.bot"),
        ("script.bot(lambda sight: (", "last good version"),
        ("@script.bot\ndef play(sight): raise Refusal('No', 'not today')", "switched off"),
        (None, "file has gone"),
    ],
)
def test_a_bot_says_why_it_does_not_play_as_its_file_says(library, folder, body, words):
    bot = loaded_bot(library, folder, "return UP")
    assert bot.problem == ""
    if body is None:
        (folder.path / "mine.py").unlink()
    else:
        folder.write("mine", body)
    library.load(folder.path)
    for _ in range(slot.MAX_FAULTS):
        bot(None)
    assert words in bot.problem


def test_a_utf16_file_is_told_to_be_utf8(library, folder):
    (folder.path / "mine.py").write_text("from node.scripting import Script", "utf-16")
    library.load(folder.path)
    assert only_file(library).problem.endswith("save it as UTF-8")


@pytest.mark.parametrize("module", ["aiming", "_aiming", "tools.aiming"])
def test_a_script_imports_a_helper_and_follows_its_changes(library, folder, module):
    helper = folder.path / f"{module.replace('.', '/')}.py"
    helper.parent.mkdir(exist_ok=True)
    folder.write("mine", f"from {module} import MOVE\nscript.bot(lambda sight: MOVE)")
    library.load(folder.path)
    (mine,) = library.files()
    assert "ModuleNotFoundError" in mine.problem
    for text, move, blamed in [
        ("MOVE = -1", UP, False),
        ("MOVE = +1", DOWN, False),
        ("MOVE = (", DOWN, True),
        ("MOVE = -1", UP, False),
    ]:
        helper.write_text(text)
        library.load(folder.path)
        assert library.bot("mine")(None) == move
        assert (f"{helper}:1: SyntaxError" in mine.problem) == blamed
    library.require("mine")


def test_a_program_that_lies_among_the_scripts_is_not_run(library, folder, tmp_path):
    (folder.path / "train.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\nimport absent")
    library.load(folder.path)
    library.require()
    assert only_file(library).is_helper and not (tmp_path / "ran").exists()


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
