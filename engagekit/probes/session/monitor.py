"""Work that follows a session on a thread of its own: judging each window, and the live estimate."""

import logging
import math
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from engagekit.acquisition.rig import Rig
from engagekit.core.catalog import signal_title
from engagekit.core.errors import InputError
from engagekit.core.event_kinds import Fields, VideoStart, WindowQuality
from engagekit.core.events import Event, last_of, playing_of, session_info_of
from engagekit.core.folder import part_path
from engagekit.core.journal import JournalEntry
from engagekit.core.labels import target_of
from engagekit.core.recording import Stream
from engagekit.probes.session.steps import Step, StepKind
from engagekit.probes.session.usable import WindowKey, judge_window, key_of_place, standing
from engagekit.probes.study.model import Study
from engagekit.sync.reading import earlier_parts, read_recording
from engagekit.sync.windows import HISTORY_S
from engagekit.sync.windows.labelled import windows_so_far
from engagekit.sync.windows.places import Place

if TYPE_CHECKING:
    from engagekit.analysis.live import Estimate, LiveEstimator

LATE_PACKETS_S = 2.0
"""How long after a moment its last samples may still arrive."""
_EVERY_S = 1.0
_FED_S = 15.0
"""A signal that the live model needs is there if it has sent anything within this time."""
_SIMULATED_MODEL = "The live model was trained on simulated data, so it says nothing about a real person."

_log = logging.getLogger(__name__)


class Monitor:
    def __init__(
        self,
        study: Study,
        steps: Sequence[Step],
        rig: Rig,
        entries: Callable[[], Sequence[JournalEntry]],
        done: Callable[[], Collection[str]],
        record: Callable[[Fields], object],
    ) -> None:
        """``entries`` gives the journal so far, and ``done`` the keys of the steps that are over."""
        self.estimate: Estimate | None = None
        self.problem = ""
        self.model_note = ""
        """A warning about the live model, such as the signals that it has to do without."""
        self._unfed = "Loading it." if rig.status() else "The study has no device to feed it."
        self._rests = [
            step.key
            for step in steps
            if step.kind == StepKind.BASELINE
            or (step.kind == StepKind.STIMULUS and study.stimulus(step.subject).baseline)
        ]
        self._study, self._rig, self._steps = study, rig, steps
        self._entries, self._done, self._record = entries, done, record
        self._estimator: LiveEstimator | None = None
        self._part = Path()
        self._judged: set[WindowKey] = set()
        """In this part."""
        self._caught_up = False
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="engagekit-session", daemon=True)

    def start(self, part: Path) -> None:
        """``part`` is the file being recorded. The baseline of a resumed session lies in one before it."""
        self._part = part
        if self._rig.status():
            self._thread.start()

    def stop(self) -> None:
        """Judge what is left, and end."""
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join()

    def last_window_end_s(self) -> float:
        """When the latest window of this part ended. Minus infinity if there is none."""
        entries = self._entries()
        with suppress(InputError):  # a label that is not sound, which ``problem`` reports
            for place in self._windows(entries)[entries[-1].part][-1:]:
                return place.onset_s
        return -math.inf

    def why_no_estimate(self) -> str:
        """For the start check. Empty if the study has no live model, or the rig can feed it."""
        return self._unfed if self._study.live_model else ""

    def _run(self) -> None:
        if not self._attempt("The live estimate is off", self._load_model):
            self._unfed = self.problem
        last = False
        while not last:
            last = self._stopped.wait(_EVERY_S)
            self._attempt("A window could not be judged", self.judge)
            if self._estimator and not self._attempt("The live estimate has stopped", self._estimate):
                self._estimator = self.estimate = None
                self._unfed = self.problem

    def _attempt(self, failure: str, work: Callable[[], None]) -> bool:
        try:
            work()
        except Exception as error:  # shown to the operator; the session goes on without it
            _log.exception(failure)
            self.problem = f"{failure}: {error}"
            return False
        return True

    def _load_model(self) -> None:
        if self._study.live_model:
            from engagekit.analysis.live import LiveEstimator

            estimator = LiveEstimator(self._study.path(self._study.live_model))
            if estimator.needs_baseline and not self._rests:
                raise InputError("Its model subtracts a resting baseline, and this session has none.")
            estimator.read_baseline(earlier_parts(self._part))
            self._estimator = estimator

    def _check_feeding(self, estimator: "LiveEstimator") -> None:
        try:
            missing = estimator.missing(self._streams(_FED_S), self._rig.clock())
        except InputError as error:
            self._unfed, self.model_note = str(error), ""
            return
        names = ", ".join(map(signal_title, missing))
        if missing and len(missing) == len(estimator.trained.modalities):
            self._unfed, self.model_note = f"No device sends what it was trained on: {names}.", ""
        elif self._lacks_probabilities(estimator):
            self._unfed = (
                "It gives no probabilities, so it can set off no probe. Train another, such as gated."
            )
        else:
            self._unfed, self.model_note = "", names and f"The live model has to do without {names}."
        if estimator.trained.simulated and not self._rig.settings.simulate:
            self.model_note = f"{_SIMULATED_MODEL} {self.model_note}".strip()

    def _lacks_probabilities(self, estimator: "LiveEstimator") -> bool:
        """As far as a trial estimate can tell, which a model with a baseline cannot give yet."""
        if estimator.needs_baseline or all(rule.on != "estimate" for rule in self._study.probes):
            return False
        trial = estimator.estimate(self._streams(estimator.history_s), self._rig.clock())
        return trial is not None and math.isnan(trial.p_high)

    def _streams(self, seconds: float) -> list[Stream]:
        return self._rig.recent_recording(seconds).streams

    def _events(self) -> list[Event]:
        """Those of this part, which are on the rig's clock."""
        entries = self._entries()
        return [entry.event for entry in entries if entry.part == entries[-1].part]

    def _windows(self, entries: Sequence[JournalEntry]) -> dict[int, list[Place]]:
        """Where a form gives the label, a stimulus's windows count before that form has been answered."""
        target, done = target_of(session_info_of(entry.event for entry in entries)), self._done()
        forms = (s for s in self._steps if s.kind == StepKind.QUESTIONNAIRE and s.key not in done)
        awaited = {step.about for step in forms if target.is_in_form(step.subject)}
        return windows_so_far(entries, self._rig.clock(), awaited)

    def judge(self) -> None:
        """Journal a verdict on each window that has become complete, and withdraw those that are no more."""
        entries, window_s = self._entries(), self._study.window_s
        part, windows = entries[-1].part, self._windows(entries)
        keys = {key_of_place(place, number) for number, places in windows.items() for place in places}
        judged = standing(entry.event for entry in entries).keys()
        if not self._caught_up:
            self._caught_up = True
            for number in sorted(windows.keys() - {part}):
                self._judge_recorded(
                    number, [p for p in windows[number] if key_of_place(p, number) not in judged]
                )
        for key in judged - keys:
            video, probe_index, tile = key
            self._record(WindowQuality(video, probe_index, {}, tile, withdrawn=True))
            self._judged.discard(key)
        for place in windows[part]:
            age_s, key = self._rig.clock() - place.onset_s, key_of_place(place, part)
            if key not in self._judged and (age_s >= LATE_PACKETS_S or self._stopped.is_set()):
                self._judged.add(key)
                streams = self._streams(age_s + window_s + HISTORY_S)
                self._record(judge_window(streams, place, part, window_s, self._rig.alarms()))

    def _judge_recorded(self, part: int, places: Sequence[Place]) -> None:
        """Windows of an earlier part, which a crash left without a verdict."""
        if places:
            with suppress(InputError, OSError):  # a part that cannot be read gives no windows later either
                streams = read_recording(part_path(self._part.parent, part)).streams
                for place in places:
                    self._record(judge_window(streams, place, part, self._study.window_s, ()))

    def _estimate(self) -> None:
        if (estimator := self._estimator) is None:
            return
        events, now_s = self._events(), self._rig.clock()
        playing, start = playing_of(events), last_of(events, VideoStart)
        if start is None:
            self._check_feeding(estimator)
        before_rest = estimator.needs_baseline and set(self._done()).isdisjoint(self._rests)
        if playing and playing[-1].end_s > now_s and not (before_rest or (start and start.baseline)):
            streams = self._streams(estimator.history_s + LATE_PACKETS_S)
            self.estimate = estimator.estimate(streams, now_s - LATE_PACKETS_S / 2, events)
            if self.estimate:
                self._rig.publish(self.estimate.chunk())
        elif estimator.needs_baseline:
            streams = self._streams(estimator.history_s + LATE_PACKETS_S)
            estimator.follow(streams, now_s - LATE_PACKETS_S, events)
