"""One keyboard for two people. Keys go where the focus is, on a clock moved by hand."""

import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QApplication, QScrollArea

from engagekit.analysis.live import Estimate
from engagekit.core.design import ProbeRule
from engagekit.core.events import probes_of
from engagekit.sync.formats.export import export
from engagekit.sync.windows.labelled import windows_so_far
from tests.app.console.test_playback import sitting  # noqa: F401
from tests.support.bids import tsv
from tests.support.studies import video

# ruff: noqa: F811

Key, LEFT = Qt.Key, Qt.MouseButton.LeftButton
TASK = {"id": "task", "text": "+", "duration_s": 60}
CUED = [TASK | {"probes_s": [10]}], [{"id": "rate", "ask": "probe"}]
AGE = {"id": "about", "items": [{"id": "age", "text": "Age?", "kind": "number"}]}


def begin_on_two_screens(sitting, *study, **values):
    sitting.write(*study, **values)
    sitting.open(full_screen=False)
    sitting.key(Key.Key_Space)


def activate(sitting, window):
    window.activateWindow()
    sitting.operator.until(window.isActiveWindow)


def open_note(sitting):
    entry = sitting.console.dashboard.notes.entry
    activate(sitting, sitting.console)
    sitting.operator.qtbot.mouseClick(entry, LEFT)
    entry.setFocus()
    return entry


def press(sitting, *keys):
    """Into whatever has the keyboard, as a real key goes."""
    for key in keys:
        QApplication.processEvents()
        sitting.operator.qtbot.keyClick(QApplication.focusWidget() or QApplication.activeWindow(), key)


def set_off(sitting, trigger):
    if trigger == "marker":
        sitting.wait(10)
        sitting.marker("ask")
        return
    if trigger == "estimate":
        sitting.conductor.session.monitor.estimate = Estimate(sitting.now_s + 9, 2, 0.5, 0.9, 2, {"ecg": 1})
    sitting.wait(10)


@pytest.mark.parametrize("trigger", ["cues", "interval", "marker", "estimate"])
def test_a_probe_that_comes_during_a_note_keeps_its_window_and_waits_under_a_cover(sitting, trigger):
    own = {"interval": {"every_s": 10}, "marker": {"stream": "Task", "match": "ask"}}.get(trigger, {})
    rule = {"id": "rate", "on": trigger, "ask": "probe"} | own
    # A study with an estimate's rule needs a trained model, so that rule is put in afterwards.
    rules, cues = [] if trigger == "estimate" else [rule], {"probes_s": [10]} if trigger == "cues" else {}
    begin_on_two_screens(sitting, [TASK | cues], rules, lsl_streams=["Task"] if trigger == "marker" else [])
    session, buzzing = sitting.conductor.session, []
    if trigger == "estimate":
        sitting.conductor.step.rules.append(ProbeRule(**rule, above=0.7, gap_s=30))
    session.rig.command = lambda _, value: buzzing.append(value)
    open_note(sitting)
    assert (sitting.window.covered, sitting.playback.paused) == (False, False)

    set_off(sitting, trigger)
    assert sitting.window.cover.isVisible()
    press(sitting, *"3 coughs")
    sitting.wait(7)
    assert (sitting.events("answer"), any(buzzing)) == ([], False)
    press(sitting, Key.Key_Return)
    assert (sitting.window.cover.isVisible(), buzzing[-1]) == (False, True)
    sitting.wait(2)
    press(sitting, "4")

    assert sitting.events("note", "text") == [("3 coughs",)]
    assert sitting.events("answer", "answer", "response_time_s", "covered_s") == [("4", 2, 7)]
    assert [(e.time_s, e.data["covered"]) for e in session.events if e.kind == "cover"] == [
        (1010, True),
        (1017, False),
    ]
    (probe,) = probes_of(session.events)
    assert (probe.onset_s, probe.video_position_s, probe.response_time_s) == (1010, 10, 2)
    (window,) = windows_so_far(session.journal.entries, sitting.now_s)[1]
    assert (window.onset_s, window.rating) == (1010, 4)
    assert (window.playing[0].start_s, window.playing[0].end_s) == (1000, 1010)


def cover_a_probe_for_7_s_then_show_it_for_2(sitting):
    begin_on_two_screens(sitting, *CUED)
    open_note(sitting)
    sitting.wait(10)
    sitting.wait(7)
    press(sitting, Key.Key_Return)
    sitting.wait(2)


def test_the_console_does_not_count_a_cover_as_waiting_for_an_answer(sitting):
    cover_a_probe_for_7_s_then_show_it_for_2(sitting)

    sitting.console.dashboard.refresh()

    assert "Waiting for an answer (2 s)." in sitting.console.dashboard.prompt.text()


def test_in_bids_a_covered_probe_lasts_longer_than_its_response_time(sitting, tmp_path):
    cover_a_probe_for_7_s_then_show_it_for_2(sitting)
    press(sitting, "4")
    sitting.wait(50)
    sitting.operator.until(lambda: sitting.console.end_page)
    (table,) = export([tmp_path], tmp_path / "bids", "bids").out.rglob("*_events.tsv")
    probes = tsv(table).query("trial_type == 'probe'")
    assert probes[["duration", "response_time"]].to_numpy().tolist() == [[9, 2]]


def test_a_lecture_plays_on_during_a_note_and_stops_on_its_cue(sitting, tmp_path):
    sitting.write([video(tmp_path, "a", 1.5, [1]) | {"id": "a"}], CUED[1], window_s=1)
    sitting.open(full_screen=False)
    sitting.key(Key.Key_Space)
    open_note(sitting)
    sitting.operator.until(lambda: sitting.playback.asking)
    press(sitting, "2", Key.Key_Return, "5")
    assert sitting.events("probe", "position_s") == [(1,)]
    assert (sitting.events("note", "text"), sitting.events("answer", "answer")) == ([("2",)], [("5",)])
    assert sitting.events("video_pause") == []


@pytest.mark.parametrize("as_probe", [False, True])
def test_a_note_during_a_question_costs_neither_its_answer_nor_its_time(sitting, as_probe):
    rules, steps = ([{"id": "ask", "ask": "about"}], ["task"]) if as_probe else ([], ["task", "about"])
    begin_on_two_screens(
        sitting, [TASK | {"probes_s": [10] if as_probe else []}], rules, steps, questionnaires=[AGE]
    )
    sitting.wait(10 if as_probe else 60)
    activate(sitting, sitting.window)
    press(sitting, "3")
    sitting.wait(1)
    open_note(sitting)
    press(sitting, *"7 sneezes")
    sitting.wait(20)
    press(sitting, Key.Key_Return)
    sitting.wait(2)
    press(sitting, "0", Key.Key_Return)
    assert sitting.events("note", "text") == [("7 sneezes",)]
    if as_probe:
        fields = "answers", "response_times_s", "response_time_s", "covered_s"
        assert sitting.events("answer", *fields) == [({"age": 30}, {"age": 3}, 3, 20)]
    else:
        assert sitting.events("form_answer", "value", "response_time_s") == [(30, 3)]


def test_a_note_keeps_its_keys_wherever_the_focus_strays(sitting):
    begin_on_two_screens(sitting, *CUED)
    open_note(sitting)
    sitting.wait(10)
    press(sitting, "1", Key.Key_Tab, "2")
    sitting.console.dashboard.findChild(QScrollArea).setFocus(Qt.FocusReason.MouseFocusReason)
    press(sitting, "3")
    activate(sitting, sitting.window)  # as a touch on the participant's screen does
    press(sitting, "4", Key.Key_Return)
    assert (sitting.events("note", "text"), sitting.events("answer")) == ([("1234",)], [])


def test_a_click_elsewhere_gives_up_an_empty_note(sitting):
    begin_on_two_screens(sitting, *CUED)
    open_note(sitting)
    sitting.wait(10)
    sitting.console.dashboard.findChild(QScrollArea).setFocus(Qt.FocusReason.MouseFocusReason)
    press(sitting, "4")
    assert (sitting.events("note"), sitting.events("answer", "answer")) == ([], [("4",)])


@pytest.mark.parametrize(
    ("stimulus", "probes", "waits"),
    [
        ({"id": "text", "pages": "text.md"}, [], True),
        (TASK, [{"id": "caught", "on": "key"}], True),
        ({"id": "task", "until": "participant"}, [], True),
        (TASK, [], False),
    ],
)
def test_a_stimulus_that_takes_keys_is_paused_and_gets_none_of_the_note(sitting, stimulus, probes, waits):
    begin_on_two_screens(sitting, [stimulus], probes)
    open_note(sitting)
    assert sitting.playback.paused == waits
    press(sitting, *"a b", Key.Key_PageDown)
    sitting.wait(5)
    press(sitting, Key.Key_Return)
    assert (sitting.playback.paused, sitting.playback.position_s) == (False, 0 if waits else 5)
    assert sitting.events("note", "text") == [("a b",)]
    assert sitting.events("page") + sitting.events("probe_stamp") + sitting.events("video_end") == []


def test_pages_that_begin_during_a_note_wait_and_resume_keeps_the_note(sitting):
    begin_on_two_screens(sitting, [TASK, {"id": "text", "pages": "text.md"}])
    open_note(sitting)
    press(sitting, *"half")
    sitting.wait(60)
    assert (sitting.playback.page, sitting.playback.paused) == (1, True)
    sitting.console.dashboard.refresh()
    sitting.console.dashboard.pause.click()
    press(sitting, Key.Key_Right)
    assert (sitting.events("note", "text"), sitting.playback.page) == ([("half",)], 2)


def test_a_dialog_of_the_console_has_the_keyboard_like_a_note(sitting):
    begin_on_two_screens(sitting, *CUED)
    sitting.console.dashboard.skip.click()
    sitting.wait(10)
    assert sitting.window.cover.isVisible()
    sitting.wait(4)
    sitting.operator.choose(sitting.console, "Cancel")
    sitting.operator.until(lambda: not sitting.window.covered)
    sitting.wait(1)
    press(sitting, "4")
    assert sitting.events("answer", "answer", "response_time_s") == [("4", 1)]


def test_on_one_screen_a_question_waits_behind_the_console_and_that_time_is_not_counted(sitting):
    sitting.begin([{"id": "lesson", "until": "operator", "probes_s": [10]}], CUED[1])
    sitting.window.operator_wanted.emit()
    open_note(sitting)
    sitting.wait(10)
    assert not sitting.window.isVisible()
    press(sitting, "3")
    sitting.wait(5)
    press(sitting, Key.Key_Return)
    assert sitting.window.isVisible()
    sitting.wait(1)
    sitting.window.operator_wanted.emit()
    sitting.wait(30)
    sitting.console.dashboard.show_participant.click()
    sitting.wait(1)
    press(sitting, "4")
    assert sitting.events("note", "text") == [("3",)]
    assert sitting.events("answer", "answer", "response_time_s", "covered_s") == [("4", 2, 35)]
