"""A trained model's running estimate during a replay."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtCore import QTimer
from PyQt6.QtWidgets import QFileDialog, QWidget

from engagekit.acquisition.replay import Replay
from engagekit.app.tasks import in_background
from engagekit.app.widgets import button, label, row
from engagekit.app.widgets.dialogs import show_error
from engagekit.core.progress import Progress
from engagekit.probes.data.review import Review

if TYPE_CHECKING:
    from engagekit.analysis.live import LiveEstimator


class EstimateView(QWidget):
    def __init__(self, review: Review, replay: Callable[[], Replay]) -> None:
        super().__init__()
        self._review, self._replay = review, replay
        self._prepared_for = review.parts[-1]
        self._estimator: LiveEstimator | None = None
        self._busy = False
        self._estimated_s: float | None = None
        self.text = label("", "strong")
        self.setLayout(row(self.text, button("Live estimate…", self._ask)))
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._update)

    def load(self, model: Path) -> None:
        recording = self._review.parts[-1].recording

        def work(progress: Progress) -> "LiveEstimator":
            from engagekit.analysis.live import LiveEstimator

            estimator = LiveEstimator(model)
            estimator.prepare_replay(recording)
            return estimator

        self.text.setText("Loading the model…")
        self._run(work, self._loaded)

    def stop(self) -> None:
        self._timer.stop()

    def _ask(self) -> None:
        if file := QFileDialog.getOpenFileName(self, "Choose a trained model")[0]:
            self.load(Path(file))

    def _loaded(self, estimator: "LiveEstimator") -> None:
        self._estimator, self._estimated_s = estimator, None
        self._prepared_for = self._review.parts[-1]
        self._timer.start(1000)
        self._update()

    def _update(self) -> None:
        replay, estimator = self._replay(), self._estimator
        if self._busy or estimator is None or replay.time_s == self._estimated_s:
            return
        end_s = self._estimated_s = replay.time_s
        recent = replay.recent_recording(estimator.history_s)
        parts, part = self._review.parts, self._review.part_at(end_s)
        is_prepared, self._prepared_for = part is self._prepared_for, part

        def work(progress: Progress) -> str:
            """From one part and on its own clock, as the estimate was made live."""
            if not is_prepared:
                estimator.read_baseline(each.recording for each in parts if each.start_s <= part.start_s)
            streams = part.own_samples(recent.streams)
            if (estimate := estimator.estimate(streams, end_s - part.shift_s, part.recording.events)) is None:
                return "No usable window here"
            replay.publish(replace(estimate, time_s=end_s).chunk())
            return f"Estimate {estimate.text()}"

        self._run(work, self.text.setText)

    def _run(self, work: Callable[[Progress], object], done: Callable[..., object]) -> None:
        def succeed(result: object) -> None:
            self._busy = False
            done(result)

        def fail(error: BaseException) -> None:
            self._busy = False
            self.stop()
            self.text.clear()
            show_error(self, error)

        self._busy = True
        in_background(self, work, succeed, fail)
