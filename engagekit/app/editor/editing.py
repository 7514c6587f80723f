"""A lecture's probes by hand: listen, drag, add and remove."""

from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QHideEvent
from PyQt6.QtWidgets import QCheckBox, QComboBox, QWidget

from engagekit.app.designer.wording import message_in_words
from engagekit.app.editor.lectures import LectureShelf
from engagekit.app.editor.probe_list import ProbeList
from engagekit.app.editor.timeline import ProbeTimeline
from engagekit.app.open_study import OpenStudy
from engagekit.app.tasks import Task, in_background
from engagekit.app.widgets import button, card, column, label, on_key, row, say
from engagekit.app.widgets.video import VideoView
from engagekit.core.sections import Stimulus
from engagekit.core.text import clock_text
from engagekit.probes.plan.lecture import Lecture
from engagekit.probes.study.lines import Place
from engagekit.probes.study.rules import placed_stimuli
from engagekit.probes.study.variants import sharing_with

_CLOSE_UP_S = 30.0
_LEAD_IN_S = 5.0
_NUDGE_S = 0.1
HELP = "Drag a probe to move it; it snaps to pauses unless Shift is held. Double-click to add one."


class ProbeEditor(QWidget):
    def __init__(self, state: OpenStudy) -> None:
        super().__init__()
        self._state = state
        self._task: Task | None = None
        self._shelf = LectureShelf()
        self.lecture: Lecture | None = None
        self.selected = -1
        self.chooser = QComboBox()
        self.chooser.setMinimumWidth(260)
        self.chooser.activated.connect(self._open)
        self.shared = QCheckBox("Same probes in its variants")
        self.shared.clicked.connect(self._link)
        self.video = VideoView()
        self.video.moved.connect(self._follow)
        self.video.failed.connect(lambda reason: self._say(f"The video cannot be played: {reason}", "bad"))
        self.probes = ProbeList()
        self.probes.picked.connect(self.select)
        self.overview, self.close_up = ProbeTimeline(overview=True), ProbeTimeline(overview=False)
        for timeline in (self.overview, self.close_up):
            timeline.sought.connect(self.video.seek)
            timeline.picked.connect(self.select)
            timeline.dropped.connect(self._move)
            timeline.added.connect(self._add)
        self.note, self._clock = label(HELP, "muted", wrap=True), label("", "muted")
        self.mistakes = label(wrap=True)
        self._lay_out()
        state.replaced.connect(self._replaced)
        state.checked.connect(self._show_mistakes)

    def _lay_out(self) -> None:
        self._play = button("Play", self._toggle)
        self._play.setFixedWidth(80)
        for stopped in (self.video.reached, self.video.ended):
            stopped.connect(lambda: self._play.setText("Play"))
        self._need_probe = [button("Audition", self._audition), button("Remove", self._remove)]
        self._need_lecture = [self._play, button("Add here", lambda: self._add(self.video.position_s))]
        self._heading = row(label("Probes", "title"), self.chooser, None, spacing=10)
        controls = row(self._play, self._clock, None, self.shared, self._need_lecture[1], *self._need_probe)
        middle = row(self.video, self.probes, spacing=12)
        middle.setStretch(0, 3)
        middle.setStretch(1, 4)
        timelines = card(self.overview, self.close_up, margin=8)
        layout = column(self._heading, middle, controls, timelines, self.mistakes, self.note, spacing=10)
        self.setLayout(layout)
        layout.setStretch(1, 1)
        # The key that a Mac calls delete is Backspace.
        keys = {"Space": self._toggle, "Del": self._remove, "Backspace": self._remove, "A": self._audition}
        keys |= {"Left": partial(self._nudge, -_NUDGE_S), "Right": partial(self._nudge, _NUDGE_S)}
        for key, action in keys.items():
            on_key(key, action, self).setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)

    def refresh(self) -> None:
        position = max(self.chooser.currentIndex(), 0)
        self.chooser.clear()
        for place, video in self._videos:
            self.chooser.addItem(f"{video.id} (practice)" if place == ("practice",) else video.id)
        self.chooser.setCurrentIndex(min(position, self.chooser.count() - 1))
        self._open()

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._pause()

    @property
    def _videos(self) -> list[tuple[Place, Stimulus]]:
        return [(place, each) for place, each in placed_stimuli(self._state.study) if each.medium == "video"]

    def _linked(self, place: Place) -> list[int]:
        """The variants that get the same probes."""
        entries, study = self._state.document.get(("stimuli",)), self._state.study
        return self._state.links.linked(entries, study, int(place[1]), "probes_s") if place[1:] else []

    def _link(self, linked: bool) -> None:
        study, number = self._state.study, int(self._current[0][1])
        if linked:
            with self._state.editing() as document:
                self._state.links.link(document, study, number, "probes_s")
        else:
            self._state.links.unlink(study, number, "probes_s")
        self.select(-1)

    @property
    def _current(self) -> tuple[Place, Stimulus]:
        videos, position = self._videos, self.chooser.currentIndex()
        return videos[position] if 0 <= position < len(videos) else ((), Stimulus())

    @property
    def _probes_s(self) -> list[float]:
        return list(self._current[1].probes_s)

    def _replaced(self) -> None:
        if self.isVisible():
            self.refresh()

    def _open(self) -> None:
        if self._task:
            self._task.cancel()
        self._pause()
        self.video.unload()
        self._show_lecture(None)
        self._show_mistakes()
        if not self._current[1].file:
            self._say("This page places probes in videos. Add one under Design first.")
            return
        work = partial(self._shelf.open, self._state.study, self._current[1])
        self._task = in_background(self, work, self._show_lecture, lambda error: self._say(str(error), "bad"))
        self._task.progressed.connect(lambda done, total, what: self._say(f"{what}… {done / total:.0%}"))

    def _show_lecture(self, lecture: Lecture | None) -> None:
        self.lecture, self.selected = lecture, -1
        self.overview.end_s = lecture.hints.duration_s if lecture else 60
        for timeline in (self.overview, self.close_up):
            timeline.set_lecture(lecture)
        self._centre(0)
        if lecture:
            self.video.open(self._state.study.path(self._current[1].file))
            self._say(" ".join([*lecture.notes, HELP]))
        self._show_probes()

    def _show_probes(self) -> None:
        probes_s = self._probes_s if self.lecture else []
        place = self._current[0]
        self.shared.setVisible(bool(place[1:] and sharing_with(self._state.study, int(place[1]), "probes_s")))
        self.shared.setChecked(bool(self._linked(place)))
        self.probes.show_probes(self.lecture, probes_s, self.selected)
        chosen = 0 <= self.selected < len(probes_s)
        for timeline in (self.overview, self.close_up):
            timeline.probes_s, timeline.selected = list(probes_s), self.selected
            timeline.window_s = self._window_s
            timeline.update()
        for tool in self._need_lecture + self._need_probe:
            tool.setEnabled(chosen if tool in self._need_probe else self.lecture is not None)

    def _show_mistakes(self) -> None:
        """Those in this video's probes, which would otherwise be seen only under Design."""
        place = (*self._current[0], "probes_s")
        if place[0] == "videos":  # a version 1 file
            place = ("stimuli", *place[1:])
        found = [each for each in self._state.mistakes if each.place[: len(place)] == place]
        say(self.mistakes, " ".join(message_in_words(each.message) for each in found[:2]), "bad")

    @property
    def _window_s(self) -> float:
        """Practice gives no windows, so its probes may be close."""
        return 1.0 if self._current[0] == ("practice",) else self._state.study.window_s

    def select(self, number: int) -> None:
        self.selected = number
        self._show_probes()
        if 0 <= number < len(self._probes_s):
            self._pause()
            self.video.seek(self._probes_s[number])
            self._centre(self._probes_s[number])

    def _centre(self, time_s: float) -> None:
        if not self.close_up.dragging:
            start_s = max(min(time_s - _CLOSE_UP_S / 2, self.overview.end_s - _CLOSE_UP_S), 0)
            self.close_up.start_s, self.close_up.end_s = start_s, start_s + _CLOSE_UP_S
            self.overview.detail_s = self.close_up.start_s, self.close_up.end_s
            self.overview.update()
            self.close_up.update()

    def _follow(self, time_s: float) -> None:
        if not self.close_up.start_s <= time_s <= self.close_up.end_s:
            self._centre(time_s)
        self._clock.setText(f"{clock_text(time_s, 1)} / {clock_text(self.overview.end_s)}")
        self.overview.set_playhead(time_s)
        self.close_up.set_playhead(time_s)

    def _store(self, probes_s: list[float], chosen_s: float | None = None) -> None:
        probes_s = sorted(set(probes_s))
        with self._state.editing() as document:
            document.set((*self._current[0], "probes_s"), probes_s)
        self.select(probes_s.index(chosen_s) if chosen_s in probes_s else -1)
        self._say(HELP)  # what was said of the earlier probes no longer holds

    def _add(self, time_s: float, others_s: list[float] | None = None) -> None:
        if self.lecture:
            time_s = round(min(max(time_s, 0.1), self.lecture.hints.duration_s - 0.1), 2)
            self._store([*(self._probes_s if others_s is None else others_s), time_s], time_s)

    def _without(self, number: int) -> list[float]:
        return [time_s for n, time_s in enumerate(self._probes_s) if n != number]

    def _move(self, number: int, time_s: float) -> None:
        self._add(time_s, self._without(number))

    def _nudge(self, by_s: float) -> None:
        if self.selected >= 0:
            self._move(self.selected, self._probes_s[self.selected] + by_s)

    def _remove(self) -> None:
        if self.selected >= 0:
            self._store(self._without(self.selected))

    def _audition(self) -> None:
        """Play up to the chosen probe and stop there, as it will for a participant."""
        if self.selected >= 0:
            cue_s = self._probes_s[self.selected]
            self.video.seek(cue_s - _LEAD_IN_S)
            self._start(cue_s)

    def _toggle(self) -> None:
        if self.video.playing:
            self._pause()
        elif self.lecture:
            self._start(None)

    def _start(self, cue_s: float | None) -> None:
        self.video.stop_at(cue_s)
        self.video.play()
        self._play.setText("Pause")

    def _pause(self) -> None:
        self.video.pause()
        self._play.setText("Play")

    def _say(self, text: str, role: str = "muted") -> None:
        say(self.note, text, role)
