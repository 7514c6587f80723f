import pytest
from PyQt6.QtCore import QEvent, Qt
from PyQt6.QtGui import QKeyEvent

from engagekit.app.console.keys import answer_of
from engagekit.app.console.question import QuestionPage
from engagekit.core.sections import Item
from engagekit.probes.study.texts import Texts


@pytest.mark.parametrize(
    ("key", "text", "answer"),
    [
        ("3", "3", "3"),
        ("3", "٣", "3"),
        ("X", "x", "X"),
        ("0", "0", "X"),
        ("Space", " ", ""),
        ("Down", "", ""),
    ],
)
def test_keys_stand_for_answers(key, text, answer):
    event = QKeyEvent(QEvent.Type.KeyPress, Qt.Key[f"Key_{key}"], Qt.KeyboardModifier.NoModifier, text)
    assert answer_of(event) == answer


def test_the_keypad_works_without_num_lock(monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    assert (
        answer_of(QKeyEvent(QEvent.Type.KeyPress, Qt.Key.Key_Left, Qt.KeyboardModifier.KeypadModifier)) == "4"
    )


@pytest.mark.parametrize(
    ("typed", "expected"),
    [("25", [25]), (" 7,5", [7.5]), ("٢٥", [25]), ("1,500", []), ("nan", []), ("old", []), ("", [])],
)
def test_a_number_is_read_or_asked_for_again(qtbot, monkeypatch, typed, expected):
    monkeypatch.setattr("engagekit.app.console.pages.SETTLING_S", 0)
    answers = []
    page = QuestionPage(Item(text="Age?", kind="number"), "", "", Texts(), None, answers.append, None)
    qtbot.addWidget(page)
    page.entry.setText(typed)
    page.default.click()
    assert answers == expected
