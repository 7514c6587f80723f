import tomllib

import tomlkit
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QCheckBox, QLabel, QMessageBox, QPlainTextEdit, QTreeWidget

from engagekit.acquisition import scan
from engagekit.app.designer.form import SettingsForm
from engagekit.app.designer.questions import Questions
from engagekit.app.designer.tabs import TABS
from engagekit.devices.ble.scanning import Sighting
from engagekit.probes.study.document import save_study
from engagekit.probes.study.file import load_study, section_at
from engagekit.probes.study.ids import questions_at

STARTS = Qt.MatchFlag.MatchStartsWith


def field(user, window, *place):
    def found():
        return [
            f.editors[place[-1]]
            for f in user.sees(window, SettingsForm)
            if f.place == place[:-1] and place[-1] in f.editors
        ]

    user.wait(found)
    return found()[0]


def opened(window, folder, tab, **values):
    save_study(folder, values)
    window.open_study(folder)
    window.workspace.page.show_tab(tab)
    return window.workspace.page


def pick(box, words):
    box.setCurrentText(words)
    assert box.currentText() == words
    box.activated.emit(box.currentIndex())


def test_every_key_has_a_field_and_looking_changes_nothing(user, window, tmp_path):
    quiz = [{"text": "?", "options": ["a", "b"], "correct": "a"}]
    items = [
        {"text": "?", "score": "s"},
        {"text": "?", "options": ["a", "b"]},
        {"text": "?", "kind": "number"},
    ]
    triggers = [{"id": on, "on": on} for on in ("interval", "key", "estimate")]
    values = {
        "stimuli": [
            {"file": "a.mp4", "topic": "t", "quiz": quiz},
            {"pages": "a.md", "id": "p"},
            {"id": "r", "duration_s": 5},
        ],
        "devices": [{"device": "polar"}],
        "questionnaires": [{"id": "q", "items": items}],
        "factors": [{"id": "f", "assign": "set", "levels": ["x", "y"]}],
        "probes": [*triggers, {"id": "m", "on": "marker", "match": "(?P<g>.)"}],
        "sessions": [{"id": "s"}],
        "opt_ins": [{"id": "o"}],
        "label": {"from": "m.g"},
    }
    offered = {}
    for name, more in {"without": {}, "with": {"blocks": [{"id": "b", "over": ["t"]}]}}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "study.toml").write_text(source := tomlkit.dumps({"version": 2} | values | more))
        window.open_study(tmp_path / name)
        page = window.workspace.page

        def note(page=page):
            for form in page.body.findChildren(SettingsForm):
                if form.place[-1:] != ("options",):
                    offered.setdefault(section_at(form.place), set()).update(form.editors)

        for tab in ["Blocks"] if more else TABS:
            page.show_tab(tab)
            note()
            for position in range(page.body.list.count() if hasattr(page.body, "list") else 0):
                page.body.select(position)
                note()
                for questions in page.body.findChildren(Questions):
                    for number in range(len(questions_at(window.workspace.state.study, questions.place))):
                        questions.open(number)
                        note()
        assert window.workspace.state.document.text == source

    keys = {section: {f.alias or key for key, f in section.model_fields.items()} for section in offered}
    missing = {key for section in offered for key in keys[section] - offered[section]}
    lists = {"stimuli", "factors", "questionnaires", "probes", "blocks", "sessions", "devices", "opt_ins"}
    tables = {"label", "probe", "screen", "texts", "practice", "quiz", "items", "options"}
    by_button = {"device", "file", "quiz_file"}
    assert (len(offered), missing) == (15, {"version", *lists, *tables, *by_button})


def test_only_the_fields_of_a_kind_are_shown_and_the_others_leave_the_file(user, window, tmp_path):
    item = {"text": "?", "levels": 7, "low": "no", "reverse": True}
    opened(window, tmp_path, "Questionnaires", questionnaires=[{"id": "q", "items": [item]}])
    place = "questionnaires", 0, "items", 0

    pick(field(user, window, *place, "kind"), "Any of several options")
    field(user, window, *place, "options").setPlainText("Tea\n\nMilk\n")
    field(user, window, *place, "correct").findChildren(QCheckBox)[-1].click()
    field(user, window, *place, "options").setPlainText("Tea\nOat milk")

    (form,) = (form for form in user.sees(window, SettingsForm) if form.place == place)
    assert not {"levels", "low", "minimum"} & form.editors.keys()
    assert tomllib.loads(user.saved(window).source)["questionnaires"][0]["items"] == [
        {"text": "?", "kind": "multiple", "options": ["Tea", "Oat milk"], "correct": ["Oat milk"]}
    ]


def test_a_duplicated_question_follows_its_original_under_a_new_name(user, window, tmp_path):
    items = [{"text": "First?", "levels": 7}, {"text": "Last?"}]
    page = opened(window, tmp_path, "Questionnaires", questionnaires=[{"id": "q", "items": items}])

    user.click(page.body.findChild(Questions), "Duplicate")
    user.type(field(user, window, "questionnaires", 0, "items", 1, "text"), "Second?")

    saved = [(item.id, item.text, item.levels) for item in user.saved(window).questionnaires[0].items]
    assert saved == [("q1", "First?", 7), ("q3", "Second?", 7), ("q2", "Last?", 5)]


def test_a_version_1_file_is_upgraded_by_the_first_edit_and_not_by_looking(user, window, tmp_path):
    file = tmp_path / "study.toml"
    file.write_text(old := "version = 1  # mine\n[[videos]]  # first\nfile = 'a.mp4'\n", encoding="utf-8")
    window.open_study(tmp_path)
    window.workspace.show_page("Participants")
    window.workspace.show_page("Design")
    assert file.read_text(encoding="utf-8") == old

    user.type(field(user, window, "stimuli", 0, "title"), "Ice")

    new = "version = 2  # mine\n[[stimuli]]  # first\nfile = 'a.mp4'\ntitle = \"Ice\"\n"
    assert user.saved(window).source == new


def test_typing_a_name_through_a_taken_one_mixes_up_no_references(user, window, tmp_path):
    stimuli = [{"id": name, "duration_s": 5} for name in ("a", "part1")]
    opened(window, tmp_path, "Stimuli", stimuli=stimuli, blocks=[{"id": "b", "steps": ["a", "part1"]}])

    user.type(field(user, window, "stimuli", 0, "id"), "part1")
    assert any("is taken" in each.text() for each in user.sees(window, QLabel))
    user.qtbot.keyClicks(field(user, window, "stimuli", 0, "id"), "0")

    assert user.saved(window).blocks[0].steps == ["part10", "part1"]


def retype(line, *texts):
    for text in texts:
        line.setText(text)


def test_a_renamed_quiz_part_keeps_its_step_whatever_is_typed_on_the_way(user, window, tmp_path):
    quiz = [{"text": part, "options": ["a", "b"], "correct": "a", "part": part} for part in ("late", "pre")]
    stimuli = [{"id": name, "topic": "bees", "duration_s": 9, "quiz": quiz} for name in ("easy", "hard")]
    blocks = [{"id": "main", "over": ["bees"], "steps": ["quiz:pre", "play", "quiz:late"]}]
    opened(window, tmp_path, "Stimuli", stimuli=stimuli, blocks=blocks)
    retype(field(user, window, "stimuli", 0, "quiz", 0, "part"), "l", "", "p", "pre", "prep")
    study = window.workspace.state.study
    assert study.blocks[0].steps == ["quiz:pre", "play", "quiz:prep"]
    assert [each.quiz[0].part for each in study.stimuli] == ["prep", "prep"]


def test_a_question_that_leaves_a_quiz_part_leaves_its_step_to_the_others(user, window, tmp_path):
    quiz = [{"text": text, "options": ["a", "b"], "correct": "a", "part": "late"} for text in "xy"]
    blocks = [{"id": "main", "over": ["bees"], "steps": ["play", "quiz:late"]}]
    opened(
        window, tmp_path, "Stimuli", stimuli=[{"id": "bees", "duration_s": 9, "quiz": quiz}], blocks=blocks
    )
    retype(field(user, window, "stimuli", 0, "quiz", 0, "part"), "pre")
    assert window.workspace.state.study.blocks[0].steps == ["play", "quiz:late"]


def test_the_label_follows_a_renamed_group_of_a_pattern(user, window, tmp_path):
    pattern = r"(?P<{}>\d) (?P<mood>\d)"
    probes = [{"id": "task", "on": "marker", "stream": "Task", "match": pattern.format("focus")}]
    others = {"lsl_streams": ["Task"], "stimuli": [{"id": "work", "duration_s": 9}]}
    opened(window, tmp_path, "Probes", probes=probes, label={"from": "task.focus", "levels": 5}, **others)
    retype(field(user, window, "probes", 0, "match"), *map(pattern.format, ["f", "", "m", "mood", "moody"]))
    assert window.workspace.state.study.label.source == "task.moody"


def test_a_tab_comes_back_at_its_entry_and_conditions_keep_their_order(user, window, tmp_path):
    factors = [{"id": "arm", "levels": ["a", "b"]}, {"id": "pretest", "levels": ["c", "d"]}]
    stimuli = [{"id": "one", "duration_s": 9}, {"id": "two", "duration_s": 9, "only": {"pretest": "c"}}]
    page = opened(window, tmp_path, "Stimuli", factors=factors, stimuli=stimuli)
    page.body.select(1)
    page.show_tab("Factors")
    page.show_tab("Stimuli")
    ticks = field(user, window, "stimuli", 1, "only").findChildren(QCheckBox)
    assert [tick.text() for tick in ticks] == ["a", "b", "c", "d"]


def test_a_click_on_a_problem_opens_its_question_and_scrolls_to_the_field(user, window, lecture, tmp_path):
    quiz = [{"text": f"{number}?", "options": ["a", "b"], "correct": "a"} for number in range(12)]
    quiz[-1]["correct"] = "c"
    values = {"version": 2, "stimuli": [{"file": str(lecture), "probes_s": [45], "quiz": quiz}]}
    (tmp_path / "study.toml").write_text(tomlkit.dumps(values), encoding="utf-8")
    window.resize(1350, 720)
    window.open_study(tmp_path)
    page = window.workspace.page
    page.show_tab("Texts")
    user.wait(lambda: page.problems.findItems("Stimulus “ice”, question 12, Right answer", STARTS))
    (item,) = page.problems.findItems("Stimulus “ice”, question 12", STARTS)
    page.problems.scrollToItem(item)

    spot = page.problems.visualItemRect(item).center()
    user.qtbot.mouseClick(page.problems.viewport(), Qt.MouseButton.LeftButton, pos=spot)

    editor = field(user, window, "stimuli", 0, "quiz", 11, "correct")
    user.wait(lambda: editor.visibleRegion().boundingRect() == editor.rect())
    assert (editor.currentText(), window.width(), window.height()) == ("c (unknown)", 1350, 720)


def test_a_study_that_measures_nothing_is_not_ready_to_run(user, window, lecture, tmp_path):
    page = opened(window, tmp_path, "Stimuli", stimuli=[{"file": str(lecture)}])
    user.saved(window)
    assert page.verdict.text().startswith("Ready to rehearse")
    assert "no probes" in page.verdict.text()


def test_choosing_a_language_frees_the_texts_that_were_never_changed(user, window, tmp_path):
    texts = {"welcome_title": "Welcome", "end": "Tschüss"}
    opened(window, tmp_path, "Study", stimuli=[{"file": "a.mp4"}], texts=texts)
    pick(field(user, window, "language"), "German")
    saved = user.saved(window).texts
    assert (saved.welcome_title, saved.end) == ("Willkommen", "Tschüss")


def test_a_problem_leads_to_its_field_or_line_and_edits_can_be_undone(user, window, lecture, tmp_path):
    file = tmp_path / "study.toml"
    file.write_text(
        f"[[videos]]\nfile = '{lecture}'\n[[videos]]\nfile = 'gone.mp4'\ncolour = 1\n", encoding="utf-8"
    )
    window.open_study(tmp_path)
    page, state = window.workspace.page, window.workspace.state
    user.wait(lambda: state.problems)

    page.reveal(state.mistakes[0])
    assert field(user, window, "stimuli", 1, "file").text() == "gone.mp4"
    page.reveal(state.mistakes[1])
    assert page.body.text.textCursor().block().text() == "colour = 1"
    page.body.text.appendPlainText("half a line")
    assert "Not saved: line 7" in page.body.note.text()

    page.show_tab("Stimuli")
    page.body.list.setCurrentRow(1)
    user.click(page, "Remove")
    assert len(user.saved(window).stimuli) == 1
    user.click(page, "Undo")
    assert len(tomllib.loads(file.read_text(encoding="utf-8"))["videos"]) == 2


def test_an_edit_in_another_program_is_taken_over_not_overwritten(user, window, tmp_path):
    save_study(tmp_path, {"videos": [{"file": "a.mp4"}]})
    window.open_study(tmp_path)
    window.workspace.page.show_tab("Study")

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
    user.wait(lambda: any(tree.window() is not window for tree in user.sees(window, QTreeWidget)))
    (listed,) = (tree for tree in user.sees(window, QTreeWidget) if tree.window() is not window)
    listed.setCurrentItem(listed.topLevelItem(0))
    user.click(window, "Use in this study")

    assert [(entry.device, entry.name) for entry in user.saved(window).devices] == [("polar", "Polar H10 1A")]


def test_a_range_is_typed_as_it_is_said_and_a_wrong_one_is_one_mistake(user, window, tmp_path):
    stimuli, blocks = [{"id": "rest", "duration_s": 5}], [{"id": "sit", "steps": ["rest"]}]
    opened(
        window, tmp_path, "Sessions", stimuli=stimuli, blocks=blocks, sessions=[{"id": "week", "repeat": 2}]
    )
    days = field(user, window, "sessions", 0, "after_days")
    for typed, meant in {"6-8": [6, 8], "7": [7, 7], "9 to 14": [9, 14], "8, 6": [6, 8]}.items():
        user.type(days, typed)
        assert window.workspace.state.study.sessions[0].after_days == meant

    user.type(days, "soon")
    state = window.workspace.state
    user.wait(lambda: state.problems is not None)
    assert sum("'soon'" in problem.message for problem in state.mistakes) == 1


def test_a_quiz_without_a_topic_names_the_field_that_mends_it(user, window, tmp_path):
    stimuli, blocks = [{"id": "rest", "duration_s": 5}], [{"id": "recall", "steps": ["quiz"]}]
    (tmp_path / "study.toml").write_text(tomlkit.dumps({"version": 2, "stimuli": stimuli, "blocks": blocks}))
    window.open_study(tmp_path)
    window.workspace.page.show_tab("Blocks")
    user.wait(lambda: any("Add a topic beside “Repeat for”" in x.text() for x in user.sees(window, QLabel)))
