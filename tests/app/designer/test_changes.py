"""Editing a study that people have been run on."""

import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QLabel

from engagekit.app.designer.questions import Questions
from engagekit.probes.study.file import load_study
from tests.app.designer.test_designer import field
from tests.support.sittings import sit
from tests.support.studies import make_study


@pytest.fixture
def study(tmp_path):
    items = [{"text": "Age?", "kind": "number"}, {"text": "Tired?"}, {"text": "Hungry?"}]
    folder = make_study(tmp_path / "study", questionnaires=[{"id": "about", "items": items}]).folder
    sit(folder, "P1")
    return folder


def design(window, study, tab):
    window.open_study(study)
    page = window.workspace.show_page("Design")
    page.show_tab(tab)
    return page, window.workspace.notice


def test_questions_keep_their_ids_and_one_with_data_is_not_given_out_again(user, window, study):
    page, notice = design(window, study, "Questionnaires")

    def press(text, question):
        user.click(page, question)
        user.click(page.body.findChild(Questions), text)

    press("Remove", "3. Hungry?")
    press("↑", "2. Tired?")
    user.click(page, "Add a question")
    user.type(field(user, window, "questionnaires", 0, "items", 2, "text"), "Thirsty?")

    items = user.saved(window).questionnaires[0].items
    assert [(item.id, item.text) for item in items] == [("q2", "Tired?"), ("q1", "Age?"), ("q4", "Thirsty?")]
    assert not notice.isVisible()


def test_an_edit_waits_for_a_decision_and_is_asked_about_once(user, window, study):
    _, notice = design(window, study, "Rating")
    before = load_study(study).source

    def reword(text):
        user.type(field(user, window, "probe", "question"), text)
        window.workspace.show_page("Participants")

    reword("Focused?")
    assert "not what P1 had" in notice.text.text()
    assert (notice.isVisible(), load_study(study).source) == (True, before)
    user.click(notice, "Cancel the change")
    assert (notice.isVisible(), field(user, window, "probe", "question").text()[:13]) == (
        False,
        "How difficult",
    )

    reword("Focused?")
    user.click(notice, "Keep them apart")
    assert (load_study(study).probe.question, load_study(study).same) == ("Focused?", [])
    reword("Focused now?")
    assert (notice.isVisible(), load_study(study).probe.question) == (False, "Focused now?")

    page = window.workspace.show_page("Design")
    user.wait(lambda: page.problems.findItems("Click here", Qt.MatchFlag.MatchContains))
    (item,) = page.problems.findItems("Click here", Qt.MatchFlag.MatchContains)
    page.problems.scrollToItem(item)
    spot = page.problems.visualItemRect(item).intersected(page.problems.viewport().rect()).center()
    user.qtbot.mouseClick(page.problems.viewport(), Qt.MouseButton.LeftButton, pos=spot)
    user.click(page, "They mean the same")
    assert [line[:14] for line in user.saved(window).same] == ["probe: scale5-"]


def test_moving_a_probe_asks_too(user, window, study):
    window.open_study(study)
    page, notice = window.workspace.show_page("Probes"), window.workspace.notice
    user.wait(lambda: page.lecture)
    page.select(1)
    user.click(page, "Remove")
    user.wait(notice.isVisible)
    assert "seconds: 1, 2 before, 1 now" in notice.text.text()
    user.click(notice, "Cancel the change")
    user.wait(lambda: page.probes.table.topLevelItemCount() == 2)
    assert load_study(study).stimuli[0].probes_s == [1, 2]


def test_signals_and_shifts_are_typed_in_and_a_huge_key_is_refused(user, window, study):
    page, notice = design(window, study, "Recording")
    field(user, window, "signals").setPlainText("Data[1-8]=eeg:uV\n")
    field(user, window, "shifts").setPlainText("Data=-0.12")
    saved = user.saved(window)
    assert (saved.signals, saved.shifts, notice.isVisible()) == (["Data[1-8]=eeg:uV"], ["Data=-0.12"], False)

    page.show_tab("File")
    page.body.text.setPlainText(".".join("a" * 40_000) + " = 1")
    assert "nested too deeply" in page.body.note.text()


def test_names_that_participants_were_assigned_by_cannot_be_changed(user, window, tmp_path):
    factors = [{"id": "arm", "levels": ["test", "restudy"]}]
    folder = make_study(tmp_path / "study", version=2, factors=factors).folder
    sit(folder, "P1")
    before = (folder / "study.toml").read_text()
    page, _ = design(window, folder, "Factors")
    field(user, window, "factors", 0, "id").setText("group")
    page.show_tab("Stimuli")
    field(user, window, "stimuli", 0, "id").setText("other")
    assert any("were assigned under this name" in each.text() for each in user.sees(window, QLabel))
    assert window.workspace.state.document.text == before
