import tomllib

from PyQt6.QtWidgets import QMenu, QMessageBox, QPlainTextEdit, QTreeWidget

from engagekit.acquisition import scan
from engagekit.app.designer.tabs import TABS
from engagekit.app.widgets.forms import SettingsForm
from engagekit.devices.ble.scanning import Sighting
from engagekit.probes.study.document import save_study
from engagekit.probes.study.file import load_study, section_at


def field(user, window, *place):
    def found():
        return [
            f.editors[place[-1]]
            for f in user.sees(window, SettingsForm)
            if f.place == place[:-1] and place[-1] in f.editors
        ]

    user.wait(found)
    return found()[0]


def test_a_study_is_designed_from_nothing(user, window, lecture, tmp_path):
    user.will_choose(folder := tmp_path / "new")
    user.click(window, "Create…")
    page = window.workspace.page
    user.wait(lambda: "1 mistake" in page.verdict.text())

    user.will_choose(lecture)
    user.click(page, "Add videos…")
    user.type(field(user, window, "videos", 0, "probes_s"), "9.5, 0:21")
    user.click(page, "Add a question")
    user.type(field(user, window, "videos", 0, "quiz", 0, "text"), "What is <b>ice</b>?")
    field(user, window, "videos", 0, "quiz", 0, "options").setPlainText("Water\nRock\n")
    user.qtbot.keyClick(field(user, window, "videos", 0, "quiz", 0, "correct"), "w")
    page.show_tab("Devices")
    next(a for a in page.findChild(QMenu).actions() if "Band" in a.text()).trigger()
    field(user, window, "devices", 0, "options", "vibrate").toggle()
    page.show_tab("Session")
    user.type(field(user, window, "window_s"), "7,5")
    page.show_tab("Questionnaires")
    user.click(page, "Add a questionnaire")
    user.type(field(user, window, "questionnaires", 0, "items", 0, "text"), "Coffee?")
    field(user, window, "questionnaires", 0, "items", 0, "kind").setCurrentText("choice")
    field(user, window, "questionnaires", 0, "items", 0, "options").setPlainText("Yes\nNo")

    study = user.saved(window)
    assert page.verdict.text() == "✓ Ready to run"
    assert (study.window_s, study.stimuli[0].probes_s, study.stimuli[0].quiz[0].correct) == (
        7.5,
        [9.5, 21],
        "Water",
    )
    assert (study.devices[0].device, list(study.devices[0].options)) == ("band", ["vibrate"])
    assert study.questionnaires[0].items[0].options == ["Yes", "No"]
    assert "# The length of signal before each probe" in study.source
    user.click(window, "Close the study")
    assert window.home.recent.topLevelItem(0).text(1) == str(folder)


def test_every_key_has_a_field_and_looking_changes_nothing(user, window, tmp_path):
    items = [{"text": "?"}, {"text": "?", "options": ["a", "b"]}]
    quiz = [{"text": "?", "options": ["a", "b"], "correct": "a"}]
    values = {
        "videos": [{"file": "a.mp4", "quiz": quiz}],
        "devices": [{"device": "polar"}],
        "questionnaires": [{"id": "a", "items": items}],
    }
    source = save_study(tmp_path, values).source
    window.open_study(tmp_path)
    offered = {}
    for name in TABS:
        window.workspace.page.show_tab(name)
        for form in window.workspace.page.body.findChildren(SettingsForm):
            if form.place[-1:] != ("options",):
                offered.setdefault(section_at(form.place), set()).update(form.editors)

    missing = {key for section, keys in offered.items() for key in section.model_fields.keys() - keys}
    tables = {
        "videos",
        "quiz",
        "devices",
        "device",
        "options",
        "questionnaires",
        "items",
        "probe",
        "screen",
        "texts",
    }
    assert (len(offered), missing) == (9, {"version", "practice", *tables})
    assert window.workspace.state.document.text == source


def test_a_problem_leads_to_its_field_or_line_and_edits_can_be_undone(user, window, lecture, tmp_path):
    file = tmp_path / "study.toml"
    file.write_text(
        f"[[videos]]\nfile = '{lecture}'\n[[videos]]\nfile = 'gone.mp4'\ncolour = 1\n", encoding="utf-8"
    )
    window.open_study(tmp_path)
    page, state = window.workspace.page, window.workspace.state
    user.wait(lambda: state.problems)

    page.reveal(state.mistakes[0])
    assert field(user, window, "videos", 1, "file").text() == "gone.mp4"
    page.reveal(state.mistakes[1])
    assert page.body.text.textCursor().block().text() == "colour = 1"
    page.body.text.appendPlainText("half a line")
    assert "Not saved: line 7" in page.body.note.text()

    page.show_tab("Lectures")
    page.body.list.setCurrentRow(1)
    user.click(page, "Remove")
    assert len(user.saved(window).videos) == 1
    user.click(page, "Undo")
    assert len(tomllib.loads(file.read_text(encoding="utf-8"))["videos"]) == 2


def test_an_edit_in_another_program_is_taken_over_not_overwritten(user, window, tmp_path):
    save_study(tmp_path, {"videos": [{"file": "a.mp4"}]})
    window.open_study(tmp_path)
    window.workspace.page.show_tab("Session")

    save_study(tmp_path, {"title": "Theirs"})
    window.workspace.catch_up()
    user.type(field(user, window, "seed"), "8")
    window.close()

    assert (load_study(tmp_path).title, load_study(tmp_path).seed) == ("Theirs", 8)


def test_a_file_with_a_syntax_error_is_mended_in_the_app(user, window, tmp_path):
    (tmp_path / "study.toml").write_text('seed = 3\ntitle = "Ice\n', encoding="utf-8")
    window.open_study(tmp_path)
    (text,) = user.sees(window, QPlainTextEdit)
    assert text.textCursor().selectedText() == 'title = "Ice'

    user.qtbot.keyClicks(text, 'title = "Ice"')
    user.click(window, "Save and open")

    assert (window.workspace.state.study.title, window.workspace.state.study.seed) == ("Ice", 3)


def test_a_folder_without_a_study_is_explained(user, window, tmp_path):
    window.open_study(tmp_path)

    assert "no study at" in window.findChild(QMessageBox).text()
    assert window.workspace is None


def test_a_scanned_unit_joins_the_study(user, window, tmp_path, monkeypatch):
    found = scan.Scan(
        [Sighting("", "A phone", "1", -40), Sighting("polar", "Polar H10 1A", "2", -50)], [], []
    )
    monkeypatch.setattr(scan, "scan", lambda **_: found)
    save_study(tmp_path, {"videos": [{"file": "a.mp4"}]})
    window.open_study(tmp_path)
    window.workspace.page.show_tab("Devices")

    user.click(window, "Scan…")
    user.wait(lambda: user.sees(window, QTreeWidget))
    listed = user.sees(window, QTreeWidget)[0]
    listed.setCurrentItem(listed.topLevelItem(0))
    user.click(window, "Use in this study")

    assert [(entry.device, entry.name) for entry in user.saved(window).devices] == [("polar", "Polar H10 1A")]
