"""The replay window: traces, probes and the participant's screen, all following one replay clock."""

from bisect import bisect_right
from dataclasses import replace
from functools import partial
from html import escape
from pathlib import Path
from textwrap import shorten

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QCloseEvent
from PyQt6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QInputDialog, QMainWindow, QWidget

from engagekit.acquisition.lsl.privacy import privacy_doubt
from engagekit.acquisition.lsl.setup import Doubt, LslMode
from engagekit.acquisition.replay import Replay, check_speed
from engagekit.app.application import application
from engagekit.app.equipment import ask_how_to_publish
from engagekit.app.replay.annotator import Annotator
from engagekit.app.replay.estimate import EstimateView
from engagekit.app.replay.gaze import GazeSwitch
from engagekit.app.replay.overview import Overview
from engagekit.app.replay.places import time_of_place
from engagekit.app.tasks import Task, in_background
from engagekit.app.widgets import button, card, column, every, label, on_key, row, say, size_to_fit, table
from engagekit.app.widgets.dialogs import ask, show_error
from engagekit.app.widgets.forms import VIDEO_FILES
from engagekit.app.widgets.seen import SeenView
from engagekit.app.widgets.traces import TracesView
from engagekit.core.errors import EngagekitError
from engagekit.core.progress import Progress
from engagekit.core.recording import Stream
from engagekit.core.text import clock_text
from engagekit.probes.data.review import Review, load_review
from engagekit.probes.data.screens import Seen
from engagekit.sync.channels.corrections import ShiftsGiven, SignalsGiven

_SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16)
_FASTEST_VIDEO = 4  # above this the picture is stepped, not played
_DRIFT_S = 0.25  # how far a playing video may stray from the signals before it is put back
_LONGEST_QUESTION = 90


def _caption(seen: Seen, title: str, position_s: float, moving: bool, found: bool) -> str:
    if seen.medium == "step":
        return "No stimulus on show"
    place = (
        f", page {seen.page} of {seen.pages}" if seen.medium == "pages" else f" at {clock_text(position_s)}"
    )
    missing = "" if found or seen.medium == "activity" else f" ({seen.medium} not found)"
    asking = (
        f" to ask “{shorten(seen.question, _LONGEST_QUESTION, placeholder='…')}”" if seen.question else ""
    )
    return f"{title}{place}{missing}{'' if moving else f', paused{asking}'}"


class Player(QWidget):
    def __init__(self, review: Review, replay: Replay, lsl: LslMode, start_s: float) -> None:
        super().__init__()
        self.review, self.replay, self._lsl = review, replay, lsl
        self.annotator: Annotator | None = None
        self._privacy_check: Task | None = None
        self._own_video: Path | None = None
        self._shown_file: Path | None = None
        self._shown: object = None
        self._sought: tuple[float, float] = (-1.0, -1.0)
        self.seen, self.traces = SeenView(), TracesView(self._recent, replay.start_s)
        self.video, self.gaze = self.seen.video, GazeSwitch(review, self.seen)
        self.traces.plot.marks = [(m.time_s, m.text[:80]) for m in review.moments if m.marked]
        self.overview = Overview(review, replay.start_s, replay.end_s)
        self.overview.sought.connect(self.seek)
        moments = ([clock_text(m.time_s - replay.start_s), m.text] for m in review.moments)
        self.moments = table(["At", "What happened"], moments)
        for number, moment in enumerate(review.moments):
            if item := self.moments.topLevelItem(number):
                item.setToolTip(1, f"<p>{escape(moment.text)}</p>")
        self.moments.itemClicked.connect(
            lambda: self.seek(review.moments[self.moments.currentIndex().row()].time_s - replay.start_s)
        )
        self.speed = QComboBox()
        for speed in sorted({*_SPEEDS, replay.speed}):
            self.speed.addItem(f"{speed:g}×", float(speed))
        self.speed.setCurrentIndex(self.speed.findData(float(replay.speed)))
        self.speed.currentIndexChanged.connect(lambda: self.replay.set_speed(self.speed.currentData()))
        self.publish = QCheckBox("Publish to LSL")
        self.publish.setChecked(lsl != "off")
        self.publish.toggled.connect(self._restart)
        self.estimate = EstimateView(review, lambda: self.replay)
        self.caption, self._clock = label("", "muted", wrap=True), label("", "muted")
        self.note = label("", "warn", wrap=True)
        self._lay_out()
        replay.seek(start_s)
        self._restart()
        self._timer = every(50, self._follow, self)

    def _lay_out(self) -> None:
        recording = self.review.recording
        self._play = button("Play", self.toggle, "primary")
        self._play.setFixedWidth(84)
        self._annotate = button("Annotate…", self._ask_annotator)
        facts = [f"session {recording.session}"] if recording.info.session_id else []
        if len(self.review.parts) > 1:
            facts.append(f"{len(self.review.parts)} parts")
        elif recording.part > 1:
            facts.append(f"part {recording.part}")
        if recording.simulated:
            facts.append("simulated")
        about = label(" · ".join(facts), "muted")
        tools = self.estimate, button("Own video…", self._ask_video), self._annotate
        heading = row(label(recording.participant, "title"), about, None, *tools, spacing=10)
        left = column(self.seen, self.caption, self.gaze, self.moments)
        left.setStretch(0, 3)
        left.setStretch(3, 2)
        middle = row(left, traces := card(self.traces, margin=8), spacing=12)
        middle.setStretch(0, 2 if self.review.seen else 1)
        middle.setStretch(1, 3)
        traces.setVisible(bool(self.review.signals))
        self.moments.setVisible(len(self.review.moments) > (0 if self.review.signals else 1))
        controls = row(self._play, self.speed, self._clock, None, self.publish, spacing=12)
        self._layout = column(
            heading, middle, card(self.overview, margin=8), controls, self.note, spacing=10, margin=18
        )
        self._layout.setStretch(1, 1)
        self.setLayout(self._layout)
        self.moments.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        on_key("Space", self.toggle, self)
        on_key("Home", partial(self.seek, 0), self)
        for key, steps in {"+": 1, "=": 1, "-": -1}.items():
            on_key(key, partial(self.traces.zoom, steps), self)
        for key, by_s in {"Left": -5, "Right": 5, "Shift+Left": -1, "Shift+Right": 1}.items():
            on_key(key, partial(self._skip, by_s), self)

    @property
    def elapsed_s(self) -> float:
        return self.replay.time_s - self.replay.start_s

    def toggle(self) -> None:
        if self.replay.playing:
            self.replay.pause()
        else:
            if self.replay.finished:
                self.seek(0)
            self.replay.play()
        self._follow()

    def seek(self, elapsed_s: float) -> None:
        self.replay.seek(self.replay.start_s + elapsed_s)
        self._follow()

    def _skip(self, by_s: float) -> None:
        self.seek(self.elapsed_s + by_s)

    def annotate(self, annotator: str) -> None:
        """Start labelling, or carry on with this annotator's earlier labels."""
        self.annotator = Annotator(self, self.review, annotator, lambda: self.replay.time_s)
        self._layout.insertWidget(2, self.annotator)
        self._annotate.setEnabled(False)

    def shut_down(self) -> None:
        self._timer.stop()
        self.estimate.stop()
        self.video.unload()
        self.replay.stop()

    def _restart(self) -> None:
        """Outlets open when a replay starts, so publishing is switched by going on in a new one."""
        old = self.replay
        wanted: LslMode = "machine" if self._lsl == "off" else self._lsl
        mode = wanted if self.publish.isChecked() else "off"
        if self._privacy_check:
            self._privacy_check.cancel()
        if mode == "machine":
            self._privacy_check = in_background(self, lambda _: privacy_doubt(), self._ask_if_not_private)
        playing = old.playing
        old.stop()
        self.replay = Replay(self.review.recording, old.speed, mode)
        self.replay.start()
        self.replay.seek(old.time_s)
        if playing:
            self.replay.play()
        self._shown = None

    def _ask_if_not_private(self, doubt: Doubt | None) -> None:
        if doubt:
            ask_how_to_publish(self, doubt, self._publish_in, cancelled=lambda: self._publish_in("off"))

    def _publish_in(self, mode: LslMode) -> None:
        self._lsl = mode
        if mode == "off":
            self.publish.setChecked(False)
        else:
            self._restart()

    def _recent(self, seconds: float) -> list[Stream]:
        recent = ((stream, self.replay.recent(stream.key, seconds)) for stream in self.review.signals)
        return [replace(stream, times_s=r.times_s, values=r.values) for stream, r in recent if r]

    def _follow(self) -> None:
        replay = self.replay
        if (now := (replay.time_s, replay.playing, replay.problem)) == self._shown:
            return
        self._shown, time_s = now, now[0]
        self._play.setText("Pause" if replay.playing else "Play")
        self._clock.setText(f"{clock_text(self.elapsed_s, 1)} / {clock_text(self.overview.end_s)}")
        self.overview.set_playhead(self.elapsed_s)
        self.traces.show_until(time_s)
        past = bisect_right(self.review.moments, time_s + 1e-6, key=lambda moment: moment.time_s)
        self.moments.setCurrentItem(self.moments.topLevelItem(past - 1))
        notes = [replay.problem, *replay.notes, *self.review.problems[:3]]
        say(self.note, " ".join(filter(None, notes)), "warn")
        self._follow_screen(time_s)
        self.gaze.follow(None if self._own_video else time_s)
        if self.annotator:
            self.annotator.follow()

    def _follow_screen(self, time_s: float) -> None:
        for widget in (self.seen, self.caption):
            widget.setVisible(bool(self._own_video or self.review.seen))
        if self._own_video:
            self.caption.setText(f"{self._own_video.name} at {clock_text(self.elapsed_s)}")
            self._follow_video(self._own_video, self.elapsed_s, True)
            return
        seen = self.review.seen_at(time_s) or Seen(time_s, "step")
        _, position_s, moving = self.review.on_screen(time_s) or ("", 0.0, False)
        file = self.review.videos.get(seen.stimulus)
        title = self.review.titles.get(seen.stimulus, seen.stimulus)
        self.caption.setText(_caption(seen, title, position_s, moving, found=bool(file)))
        self._follow_video(file if seen.medium == "video" else None, position_s, moving)
        if seen.medium == "pages" and file:
            self.seen.show_page(file, seen.page)
        elif seen.medium != "video" or not file:
            self.seen.show_words(seen.text)

    def _follow_video(self, file: Path | None, position_s: float, moving: bool) -> None:
        if file != self._shown_file:
            self._shown_file = file
            if file:
                self.video.open(file, position_s)
            else:
                self.video.unload()
        if file:
            self.seen.show_video()
            speed = self.replay.speed
            runs = moving and self.replay.playing and speed <= _FASTEST_VIDEO
            self.video.set_speed(min(speed, _FASTEST_VIDEO))
            self.video.set_muted(speed > 2)
            if runs:
                self.video.play()
            else:
                self.video.pause()
            self._keep_in_step(position_s, _DRIFT_S * max(speed, 1) if runs else 0.0)

    def _keep_in_step(self, position_s: float, slack_s: float) -> None:
        """While playing, one seek gets time to land before the next; a slow decoder would never catch up."""
        now_s, (sought_s, at_s) = self.replay.clock(), self._sought
        settling = self.replay.playing and now_s - at_s < 0.5
        if abs(self.video.position_s - position_s) > slack_s and position_s != sought_s and not settling:
            self._sought = position_s, now_s
            self.video.seek(position_s)

    def _ask_video(self) -> None:
        title = "A video that begins when the recording does"
        if file := QFileDialog.getOpenFileName(self, title, "", VIDEO_FILES)[0]:
            self._own_video, self._shown = Path(file), None

    def _ask_annotator(self) -> None:
        name, given = QInputDialog.getText(self, "Annotate", "Annotator's name or initials:")
        if given:
            try:
                self.annotate(name.strip())
            except EngagekitError as error:
                show_error(self, error)


class ReplayWindow(QMainWindow):
    """Opens a recording in the background, then shows its player."""

    failed = pyqtSignal(object)
    closed = pyqtSignal()

    def __init__(
        self,
        path: Path,
        speed: float = 1.0,
        lsl: LslMode = "off",
        model: Path | None = None,
        *,
        play: bool = False,
        signal: SignalsGiven = None,
        shift: ShiftsGiven = None,
        at: tuple[str, float] | None = None,
    ) -> None:
        """``at`` is a showing's step key, and a place on its stimulus: seconds, or pages from 0."""
        application()
        check_speed(speed)
        super().__init__()
        self.player: Player | None = None
        self._discarding = False
        self._lsl, self._model, self._play, self._at = lsl, model, play, at
        self.setWindowTitle(f"{path.name} – engagekit replay")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        size_to_fit(self, 1280, 840)
        self.waiting = label(f"Opening {path.name}…", "muted", wrap=True)
        self.waiting.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setCentralWidget(self.waiting)

        def load(progress: Progress) -> tuple[Review, Replay]:
            review = load_review(path, signal, shift)
            return review, Replay(review.recording, speed, "off")

        self._loading = in_background(self, load, self._show, self._fail)

    def _show(self, loaded: tuple[Review, Replay]) -> None:
        review, replay = loaded
        feeds_others = self._play and self._lsl != "off"  # and they should get every sample
        start_s = review.asked.start_s if feeds_others else review.opening_s()
        if self._at and (asked_s := time_of_place(review, *self._at)) is not None:
            start_s = asked_s
        self.player = Player(review, replay, self._lsl, start_s)
        self.setCentralWidget(self.player)
        if participant := review.recording.participant:  # everyone's file has the same name
            self.setWindowTitle(f"{participant}, {self.windowTitle()}")
        if self._model:
            self.player.estimate.load(self._model)
        if self._play:
            self.player.toggle()

    def _fail(self, error: BaseException) -> None:
        say(self.waiting, str(error), "bad")
        self.failed.emit(error)

    def closeEvent(self, event: QCloseEvent | None) -> None:
        def discard_and_close() -> None:
            self._discarding = True
            self.close()

        annotator = self.player and self.player.annotator
        if event and annotator and not self._discarding and not annotator.save():
            event.ignore()
            ask(self, "Your last labels could not be saved.", [("Discard them", discard_and_close)])
            return
        if self.player:
            self.player.shut_down()
        self._loading.cancel()
        self.closed.emit()
