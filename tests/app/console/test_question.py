from types import SimpleNamespace

import pytest
from PyQt6.QtCore import QPoint, QRect, Qt
from PyQt6.QtWidgets import QLabel, QScrollArea

from engagekit.app.console.keys import Repeats
from engagekit.app.console.participant import ParticipantScreen
from engagekit.app.console.question import QuestionPage
from engagekit.app.console.stimulus_page import StimulusPage
from engagekit.core.sections import Item
from engagekit.probes.study.model import Study
from engagekit.probes.study.texts import Texts

Key = Qt.Key
COUNTRIES = [f"Country {number}" for number in range(1, 61)]
GERMAN = [
    "Überhaupt nicht",
    "Größtenteils unzutreffend",
    "Unentschiedenheit",
    "Aufmerksamkeitsschwierigkeiten",
]


@pytest.fixture
def screen(qtbot, monkeypatch):
    monkeypatch.setattr("engagekit.app.console.pages.SETTLING_S", 0)
    made = ParticipantScreen()
    qtbot.addWidget(made)
    made.resize(1366, 768)
    made.show()
    made.answers = []
    return made


def ask(screen, given=None, at_once=False, **item):
    page = QuestionPage(
        Item(text="?", **item), "", "", Texts(), given, screen.answers.append, None, at_once=at_once
    )
    screen.show_page(page)
    screen.grab()  # lays it out
    return page


@pytest.mark.parametrize(
    ("item", "keys", "expected"),
    [
        ({"levels": 21, "first": 0, "step": 5}, "55", [55]),
        ({"levels": 21, "first": 0, "step": 5}, ["5", Key.Key_Right], [10]),
        ({"levels": 11, "first": 0}, "10", [10]),
        ({"levels": 11, "first": 0}, "0", [0]),
        ({"levels": 10}, "0", [10]),
        ({"levels": 7, "first": -3}, "-2", [-2]),
        ({"levels": 5}, "7", []),
        ({"levels": 101, "first": 0}, "100", [100]),
        ({"kind": "slider"}, "", []),
        ({"kind": "slider", "required": False}, "", [None]),
        ({"kind": "slider"}, [Key.Key_Left, Key.Key_Up, Key.Key_Left], [59]),
        ({"kind": "slider"}, [Key.Key_End, Key.Key_Right], [100]),
        ({"options": COUNTRIES}, "42", ["Country 42"]),
        ({"options": COUNTRIES}, [Key.Key_Down, Key.Key_Down], ["Country 2"]),
        ({"kind": "multiple", "options": ["a", "b", "c"]}, "3122", [["a", "c"]]),
        (
            {"kind": "multiple", "options": COUNTRIES},
            ["1", "2", Key.Key_Down, " "],
            [["Country 1", "Country 12"]],
        ),
        ({"kind": "number", "minimum": 0, "maximum": 24}, "24", [24]),
        ({"kind": "number", "minimum": 0, "maximum": 24}, "24.5", []),
        ({"kind": "number", "minimum": 0, "required": False}, "-1", []),
    ],
)
def test_an_item_is_answered_with_keys(qtbot, screen, item, keys, expected):
    page = ask(screen, **item)
    for key in [*keys, Key.Key_Return]:
        qtbot.keyClick(page.entry or screen, key)
    assert screen.answers == expected
    assert bool(page.complaint.text().strip()) == (not expected)


def test_a_slider_is_set_where_it_is_clicked(qtbot, screen):
    page = ask(screen, kind="slider", levels=11, first=0, step=10)
    line = page.field.line
    for x in (0, line.width() // 2, line.width() - 1):
        qtbot.mouseClick(line, Qt.MouseButton.LeftButton, pos=QPoint(x, 10))
        qtbot.mouseClick(page.default, Qt.MouseButton.LeftButton)
    assert screen.answers == [0, 50, 100]


def test_a_probe_takes_one_key_unless_the_number_could_go_on(qtbot, screen):
    ask(screen, at_once=True, levels=9)
    qtbot.keyClick(screen, "1")
    ask(screen, at_once=True, levels=11, first=0)
    qtbot.keyClicks(screen, "10\r")
    assert screen.answers == [1, 10]


def test_a_key_meant_for_what_came_before_is_no_answer(qtbot, screen, monkeypatch):
    monkeypatch.setattr("engagekit.app.console.pages.SETTLING_S", 60)
    page = ask(screen, at_once=True, levels=5)
    qtbot.keyClick(screen, "1")
    assert (screen.answers, page.field.chosen) == ([], [])


def test_an_earlier_answer_is_shown_again_and_a_long_list_follows_the_keys(qtbot, screen):
    page = ask(screen, ["Country 2"], kind="multiple", options=COUNTRIES)
    assert page.field.buttons[59].visibleRegion().isEmpty()
    qtbot.keyClicks(screen, "60\r")
    assert not page.field.buttons[59].visibleRegion().isEmpty()
    assert screen.answers == [["Country 2", "Country 60"]]


@pytest.mark.parametrize("levels", [2, 5, 7, 9])
@pytest.mark.parametrize("words", [GERMAN, ["完全没有走神而且一直专注于任务"], ["Agree", "Strongly agree"]])
def test_no_label_of_a_scale_or_of_the_rating_is_cut(screen, levels, words):
    labels = (words * 9)[:levels]
    rating = StimulusPage(Study(probe={"levels": levels, "labels": labels}), float)
    for show in (lambda: ask(screen, labels=labels), lambda: (screen.show_page(rating), rating.ask_rating())):
        show()
        screen.grab()
        shown = [each for each in screen.page.findChildren(QLabel) if each.text() in labels]
        assert len(shown) == levels
        for each in shown:
            room = QRect(0, 0, each.contentsRect().width(), 0)
            needed = each.fontMetrics().boundingRect(room, Qt.TextFlag.TextWordWrap, each.text())
            assert needed.width() <= room.width()
            assert needed.height() <= each.visibleRegion().boundingRect().height() + 1
        assert not any(a.horizontalScrollBar().maximum() for a in screen.page.findChildren(QScrollArea))


def test_a_repeat_that_x11_sends_as_a_release_and_a_press_is_no_press():
    """The times are those of a space bar held down under Xvfb."""

    def event(at_ms):
        return SimpleNamespace(key=lambda: 32, timestamp=lambda: at_ms, isAutoRepeat=lambda: False)

    repeats = Repeats()
    assert not repeats.is_repeat(event(2964772))
    repeats.note_release(event(2965512))
    assert repeats.is_repeat(event(2965512))
    repeats.note_release(event(2965638))
    assert not repeats.is_repeat(event(2965700))
