"""Pages, activities and every kind of probe, through the real windows and on a clock moved by hand."""

import math

import numpy as np
import pytest
from PIL import Image
from PyQt6.QtCore import QEvent, Qt
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtWidgets import QApplication, QLabel, QPushButton

from engagekit.analysis.live import Estimate
from engagekit.app.console.autopilot import Autopilot
from engagekit.core.design import ProbeRule
from engagekit.core.streams import Channel, Chunk, StreamInfo
from engagekit.probes.study.document import save_study
from tests.app.console.test_crashes import run
from tests.support.studies import FPS, journal_of, shown_frame, video

Key, LEFT = Qt.Key, Qt.MouseButton.LeftButton
MIND = {"id": "mind", "items": [{"id": "away", "text": "Away?", "options": ["No", "Yes"]}]}
TASK = StreamInfo("Task", "Markers", (Channel("marker"),), format="string")


class Sitting:
    """A participant at the window of a running session."""

    def __init__(self, operator, folder):
        self.operator, self.folder, self.now_s = operator, folder, 1000.0

    def write(self, stimuli, probes=(), steps=None, **values):
        (self.folder / "text.md").write_text(
            "\n---\n".join(["One", "Two", "Three", "Four"]), encoding="utf-8"
        )
        steps = steps or [each["id"] for each in stimuli]
        block = {"id": "main", "steps": steps, "probes": [rule["id"] for rule in probes]}
        study = {"version": 2, "window_s": 2, "lsl": "off", "stimuli": stimuli, "probes": list(probes)}
        save_study(self.folder, study | {"blocks": [block], "questionnaires": [MIND]} | values)

    def open(self, at="instructions", **options):
        self.console = self.operator.open(self.folder, simulate=True, **options)
        self.operator.until(lambda: self.console.conductor or self.console.roster.message.text())
        assert self.console.conductor, self.console.roster.message.text()
        self.conductor = self.console.conductor
        self.window, self.playback = self.conductor.window, self.conductor.playback
        self.operator.until(lambda: not self.conductor.starting)
        if self.conductor.step.kind == "start_check":
            self.conductor.pass_start_check()
        assert self.conductor.step.kind == at

    def begin(self, *study, **values):
        self.write(*study, **values)
        self.open()
        self.key(Key.Key_Space)

    def key(self, *keys):
        for key in keys:
            self.operator.qtbot.keyClick(self.window.focusWidget() or self.window, key)

    def click(self, text, within=None):
        QApplication.processEvents()  # a new button is shown on the next turn
        buttons = (within or self.window).findChildren(QPushButton)
        (found,) = (b for b in buttons if text in b.text() + b.accessibleName() and b.isVisibleTo(b.window()))
        self.operator.qtbot.mouseClick(found, LEFT)

    def wait(self, seconds):
        self.now_s += seconds
        self.operator.qtbot.wait(30)

    def marker(self, text, age_s=0.0):
        heard = []
        rig = self.conductor.session.rig
        stop = rig.add_monitor(heard.append)
        rig.publish(Chunk(TASK, np.array([self.now_s - age_s]), np.array([[text]], object)))
        self.operator.until(lambda: heard)
        stop()
        self.wait(0)

    @property
    def text(self):
        return self.conductor.stimulus_page.reader.view.text.toPlainText()

    def events(self, kind, *fields):
        if self.console.session:
            self.console.session.journal.flush()
        return [tuple(e.data.get(name) for name in fields) for e in journal_of(self.folder, kind=kind)]


@pytest.fixture
def sitting(operator, tmp_path, monkeypatch):
    made = Sitting(operator, tmp_path)
    monkeypatch.setattr("engagekit.app.console.pages.SETTLING_S", 0)
    monkeypatch.setattr("engagekit.acquisition.rig.local_clock", lambda: made.now_s)
    yield made
    made.now_s += 60  # the last window's samples need not be waited for


def test_pages_turn_by_key_and_button_and_ask_before_they_are_left(sitting):
    pages = {"id": "text", "pages": "text.md", "probe_pages": [2, 4]}
    sitting.begin([pages], [{"id": "turn", "ask": "mind"}, {"id": "caught", "on": "key", "lead_s": 1}])
    sitting.wait(3)
    sitting.key(Key.Key_Space)
    assert sitting.text == "One"
    assert sitting.conductor.stimulus_page.noted.isVisible()
    for key in (Key.Key_Space, Key.Key_Right):
        held = QKeyEvent(QEvent.Type.KeyPress, key, Qt.KeyboardModifier.NoModifier, "", True)
        QApplication.sendEvent(sitting.window, held)
    sitting.click("Next page")
    sitting.wait(4)
    sitting.key(Key.Key_Left, Key.Key_Left, Key.Key_Return, Key.Key_Right)
    assert (sitting.playback.asking, sitting.playback.page, sitting.playback.pages) == (True, 2, 4)
    sitting.wait(10)
    sitting.key(Key.Key_2)
    assert sitting.text == "Three"
    sitting.wait(1)
    sitting.key(Key.Key_Left, Key.Key_Right, Key.Key_Right)
    sitting.click("Finish")
    sitting.click("No")
    sitting.operator.until(lambda: sitting.console.end_page)

    turns = [(2, 3), (1, 7), (2, 7), (3, 7), (2, 8), (3, 8), (4, 8)]
    assert sitting.events("page", "page", "position_s") == turns
    assert sitting.events("probe_stamp", "probe", "probe_index", "page", "lead_s") == [("caught", 0, 1, 1)]
    assert sitting.events("probe", "probe_index", "page", "position_s") == [(1, 2, 7), (2, 4, 8)]
    assert sitting.events("answer", "answers", "response_time_s") == [
        ({"away": "Yes"}, 10),
        ({"away": "No"}, 0),
    ]
    assert sitting.events("video_end", "position_s", "skipped") == [(8, False)]


def test_a_probe_times_each_question_keeps_words_private_and_goes_back(sitting):
    items = [{"id": "sleepy", "text": "Sleepy?", "levels": 7}, {"id": "why", "text": "Why?", "kind": "text"}]
    sitting.begin(
        [{"id": "text", "pages": "text.md"}],
        [{"id": "caught", "on": "key", "key": "m", "ask": "two", "back": 2}],
        questionnaires=[{"id": "two", "items": items}],
    )
    sitting.key(Key.Key_Space, Key.Key_Space, Key.Key_Space, "M")
    sitting.wait(2)
    sitting.key("6")
    sitting.wait(5)
    sitting.key(*"mum 1", Key.Key_Return)
    assert sitting.events("answer", "answers", "response_times_s") == [
        ({"sleepy": 6}, {"sleepy": 2, "why": 5})
    ]
    assert sitting.events("probe_text", "answers") == [({"why": "mum 1"},)]
    assert sitting.text == "Two"
    sitting.key(Key.Key_Right)
    assert sitting.text == "Three"


def test_an_activitys_time_leaves_out_probes_and_pauses(sitting):
    rest = {"id": "rest", "duration_s": 5, "baseline": True}
    task = {"id": "task", "text": "Count the beans", "duration_s": 25}
    sitting.write([rest, task], steps=["rest", "task", "mind"], probes=[
        {"id": "sample", "on": "interval", "every_s": 10, "ask": "probe"}
    ])  # fmt: skip
    sitting.open(at="video")
    sitting.wait(60)
    assert sitting.events("video_start") == []
    sitting.key(Key.Key_Space)
    sitting.wait(5)
    sitting.key(Key.Key_Space)
    sitting.wait(10)
    sitting.wait(7)
    sitting.key("4", Key.Key_Return)
    sitting.wait(6)
    sitting.console.dashboard.refresh()
    sitting.click("Pause", sitting.console)
    sitting.wait(100)
    assert (sitting.playback.position_s, sitting.playback.duration_s) == (16, 25)
    sitting.console.dashboard.refresh()
    sitting.click("Resume", sitting.console)
    sitting.wait(4)
    sitting.key("x")
    sitting.wait(5)
    sitting.wait(3)
    sitting.key("1", Key.Key_Return)

    assert sitting.events("video_start", "video", "baseline") == [("rest", True), ("task", False)]
    assert sitting.events("probe", "cue_s", "position_s") == [(10, 10), (20, 20)]
    assert sitting.events("answer", "answer", "response_time_s") == [("4", 7), ("X", 0)]
    assert sitting.events("video_end", "position_s") == [(5,), (25,)]
    assert sitting.events("form_answer", "value", "response_time_s") == [("No", 3)]


def test_another_program_has_the_screen_but_for_a_question_and_no_marker_is_lost(sitting):
    rules = [
        {"id": "theirs", "on": "marker", "stream": "Task", "match": r"focus=(?P<focus>\d)"},
        {"id": "ours", "on": "marker", "stream": "Task", "match": "^ask", "ask": "mind"},
        {"id": "load", "on": "marker", "stream": "Task", "match": r"load=(?P<load>\w+)"},
    ]
    sitting.begin(
        [{"id": "task", "external": True, "until": "operator", "set": {"load": "low"}}],
        rules,
        lsl_streams=["Task"],
        factors=[{"id": "load", "assign": "set", "levels": ["low", "high"]}],
    )
    sitting.wait(40)
    assert sitting.events("video_start") == []
    sitting.click("Start the activity", sitting.console)
    (end,) = sitting.console.dashboard.action_buttons
    sitting.operator.qtbot.mouseDClick(end, LEFT)  # the second half of a double click on Start
    sitting.operator.qtbot.mouseRelease(end, LEFT)
    assert not sitting.window.isVisible()
    assert sitting.console.isMinimized()
    sitting.wait(5)
    sitting.marker("load=HIGH", 0.5)
    sitting.marker("ask", 0.25)
    assert sitting.window.isVisible()
    sitting.marker("focus=3", 1)
    sitting.marker("ask again")
    sitting.wait(2)
    sitting.key("1", "2")
    assert not sitting.window.isVisible()
    sitting.marker("ask once more")
    sitting.click("End the activity", sitting.console)
    assert sitting.events("video_end") == []
    sitting.key("1")

    assert sitting.events("levels", "levels", "lead_s") == [({"load": "high"}, 0.5)]
    assert sitting.events("probe_stamp", "probe_index", "answers", "lead_s") == [(1, {"focus": "3"}, 1)]
    assert sitting.events("probe", "probe_index", "lead_s") == [(0, 0.25), (2, 2), (3, None)]
    assert sitting.events("answer", "probe_index") == [(0,), (2,), (3,)]
    assert sitting.events("video_end", "position_s") == [(5,)]
    assert sitting.window.isVisible()


def test_only_a_new_usable_estimate_sets_off_a_probe(sitting):
    sitting.write([{"id": "task", "until": "participant"}])
    sitting.open()
    session = sitting.conductor.session
    step = next(each for each in session.steps if each.kind == "video")
    # A study with this rule needs a trained model, which is tested with the monitor.
    step.rules.append(ProbeRule(id="nudge", on="estimate", above=0.7, gap_s=30, ask="mind"))

    def asks(p_high, age_s=1, trust=1.0):
        session.monitor.estimate = Estimate(sitting.now_s + 2 - age_s, 2, 0.5, p_high, 2, {"ecg": trust})
        sitting.wait(2)
        return sitting.playback.asking

    sitting.key(Key.Key_Space)
    assert not any([asks(0.9, age_s=3), asks(math.nan), asks(0.9, trust=0), asks(0.7)])
    assert asks(0.8)
    sitting.key("1")
    assert not asks(0.9)
    sitting.wait(40)
    assert not sitting.playback.asking
    assert asks(0.95)
    sitting.key("1", Key.Key_Space)
    assert sitting.events("probe", "estimate") == [(0.8,), (0.95,)]
    assert sitting.playback.stimulus
    sitting.click("I have finished")
    assert sitting.events("video_end", "skipped") == [(False,)]


def test_a_video_plays_through_stamps_and_goes_back_after_an_answer(sitting, tmp_path):
    rules = [{"id": "again", "ask": "mind", "back": 1}, {"id": "tick", "on": "interval", "every_s": 1}]
    sitting.write([video(tmp_path, "a", 1.5, [1.25]) | {"id": "a"}], rules)
    sitting.open(full_screen=False)
    sitting.key(Key.Key_Space)
    sitting.operator.until(lambda: sitting.playback.asking)
    assert shown_frame(sitting.conductor.stimulus_page.video) == 1.25 * FPS
    sitting.key("2")
    sitting.operator.until(lambda: sitting.console.end_page)
    kinds = [event.kind for event in journal_of(tmp_path) if event.kind.startswith(("video", "probe"))]
    assert kinds == ["probe_plan", "video_start", "probe_stamp", "probe", "video_resume", "video_end"]
    assert sitting.events("video_resume", "position_s") == [(pytest.approx(0.25, abs=0.2),)]


def test_a_page_that_cannot_be_drawn_is_tried_again_where_it_failed(sitting, tmp_path):
    (tmp_path / "slides").mkdir()
    for number in (1, 2, 3):
        Image.new("RGB", (16, 9), "red").save(tmp_path / "slides" / f"{number}.png")
    sitting.begin([{"id": "slides", "pages": "slides"}])
    (tmp_path / "slides" / "2.png").write_text("no longer a picture")
    sitting.key(Key.Key_Right)
    assert "2.png cannot be shown" in sitting.conductor.prompt.text
    assert not any("png" in each.text() for each in sitting.window.findChildren(QLabel))
    Image.new("RGB", (16, 9), "blue").save(tmp_path / "slides" / "2.png")
    sitting.click("Try again", sitting.console)
    assert sitting.window.grab().toImage().pixelColor(sitting.window.rect().center()).name() == "#0000ff"
    sitting.wait(2)
    sitting.conductor.skip()
    assert sitting.events("video_start", "page") == [(1,), (2,)]
    assert sitting.events("video_end", "position_s", "skipped") == [(2, True)]


def test_opt_ins_start_unticked(sitting):
    opt_ins = [{"id": name, "text": f"May we {name}?"} for name in ("share", "write", "film")]
    sitting.write([{"id": "task", "duration_s": 1}], consent="May we record you?", opt_ins=opt_ins)
    sitting.open(at="consent")
    sitting.click("May we write?")
    sitting.key("3", "3", Key.Key_Space)
    sitting.click("I agree")
    sitting.operator.at(sitting.console, "instructions")
    assert sitting.events("consent", "opt_ins") == [({"share": False, "write": True, "film": False},)]


def test_pages_and_an_activity_carry_on_after_the_app_is_killed(sitting, tmp_path):
    stimuli = [
        {"id": "text", "pages": "text.md", "probe_pages": [1]},
        {"id": "task", "duration_s": 30, "probes_s": [0.2, 20]},
    ]
    sitting.write(stimuli, [{"id": "turn", "ask": "mind"}])
    for death in (("page", '"page": 3'), ("answer", '"task"')):
        killed = run(tmp_path, *death)
        assert killed.returncode != 0
        assert "Traceback" not in killed.stderr
    sitting.open(at="welcome_back")
    sitting.key(Key.Key_Space)
    resumed_s = sitting.playback.position_s
    sitting.wait(20)
    sitting.key("2")
    sitting.wait(10)
    assert sitting.events("video_start", "video", "page") == [("text", 1), ("text", 3), *[("task", None)] * 2]
    assert sitting.events("page", "page") == [(2,), (3,), (4,)]
    assert resumed_s == sitting.events("probe", "position_s")[1][0] >= 0.2
    assert sitting.events("answer", "video", "probe_index") == [("text", 0), ("task", 0), ("task", 1)]
    assert sitting.events("video_end", "video") == [("text",), ("task",)]


def test_the_autopilot_gets_through_every_kind_of_stimulus_and_item(sitting):
    items = [
        {"text": "Slide", "kind": "slider"},
        {"text": "Several", "kind": "multiple", "options": ["a", "b"]},
        {"text": "Hours", "kind": "number", "maximum": 24},
        {"text": "Words", "kind": "text"},
    ]
    stimuli = [
        {"id": "text", "pages": "text.md", "probe_pages": [4]},
        {"id": "own", "until": "participant"},
        {"id": "led", "until": "operator", "external": True},
    ]
    sitting.write(stimuli, [{"id": "turn", "ask": "all"}], questionnaires=[{"id": "all", "items": items}])
    sitting.open()
    Autopilot(sitting.console, patience_s=0, activity_s=0)
    sitting.operator.until(lambda: sitting.console.end_page)
    assert sitting.events("video_end", "video", "skipped") == [
        ("text", False),
        ("own", False),
        ("led", False),
    ]
    assert sitting.events("answer", "answers") == [({"q1": 1, "q2": ["b"], "q3": 24},)]


def test_a_level_that_a_marker_set_just_before_an_activity_holds_in_it(sitting):
    rules = [
        {"id": "theirs", "on": "marker", "stream": "Task", "match": r"focus=(?P<focus>\d)"},
        {"id": "load", "on": "marker", "stream": "Task", "match": r"load=(?P<load>\w+)"},
    ]
    stimuli = [{"id": "task", "duration_s": 5}, {"id": "easy", "duration_s": 5, "set": {"load": "low"}}]
    factors = [{"id": "load", "assign": "set", "levels": ["low", "high"]}]
    sitting.write(stimuli, rules, ["task", "mind", "easy"], lsl_streams=["Task"], factors=factors)
    sitting.open()
    for text in ("load=low", "focus=2", "load=high"):
        sitting.marker(text)
    sitting.key(Key.Key_Space)
    sitting.wait(5)
    sitting.marker("load=high")
    sitting.key("1", Key.Key_Return)
    assert sitting.events("video_start", "video") == [("task",), ("easy",)]
    assert sitting.events("levels", "video", "levels") == [("task", {"load": "high"})]
    assert sitting.events("probe_stamp") == []


def test_on_one_screen_a_class_goes_on_while_the_operator_looks_at_the_console(sitting):
    lesson = {"id": "lesson", "text": "Listen to the teacher", "until": "operator", "probes_s": [30]}
    sitting.begin([lesson], [{"id": "cue", "ask": "mind"}])
    sitting.window.operator_wanted.emit()
    sitting.wait(20)
    assert (sitting.window.isVisible(), sitting.playback.position_s) == (False, 20)
    sitting.wait(10)
    assert sitting.window.isVisible()
    sitting.window.operator_wanted.emit()
    sitting.click("End the activity", sitting.console)
    assert sitting.window.isVisible()
    sitting.key("2")
    assert sitting.events("video_pause") == []
    assert sitting.events("video_end", "position_s") == [(30,)]
