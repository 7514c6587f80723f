"""Work that follows a session on a thread of its own: judging each window, and the live estimate."""

import logging
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from engagekit.acquisition.rig import Rig
from engagekit.core.event_kinds import Fields, ProbeShown
from engagekit.core.events import Event, playing_of, timed
from engagekit.core.recording import Stream
from engagekit.probes.session.usable import judge_window
from engagekit.probes.study.model import Study
from engagekit.sync.reading import earlier_parts
from engagekit.sync.windows import HISTORY_S

if TYPE_CHECKING:
    from engagekit.analysis.live import Estimate, LiveEstimator

LATE_PACKETS_S = 2.0
"""How long after a moment its last samples may still arrive."""
_EVERY_S = 1.0

_log = logging.getLogger(__name__)


class Monitor:
    def __init__(
        self,
        study: Study,
        rig: Rig,
        events: Callable[[], Sequence[Event]],
        record: Callable[[Fields], object],
    ) -> None:
        self.estimate: Estimate | None = None
        self.problem = ""
        self._study, self._rig, self._events, self._record = study, rig, events, record
        self._estimator: LiveEstimator | None = None
        self._part = Path()
        self._judged = 0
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

    def _run(self) -> None:
        self._attempt("The live estimate is off", self._load_model)
        last = False
        while not last:
            last = self._stopped.wait(_EVERY_S)
            self._attempt("A window could not be judged", self._judge)
            if self._estimator and not self._attempt("The live estimate has stopped", self._estimate):
                self._estimator = self.estimate = None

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
            estimator.read_baseline(earlier_parts(self._part))
            self._estimator = estimator

    def _streams(self, seconds: float) -> list[Stream]:
        return self._rig.recent_recording(seconds).streams

    def _judge(self) -> None:
        events, window_s = self._events(), self._study.window_s
        probes = [(onset_s, probe) for onset_s, probe in timed(events, ProbeShown) if not probe.practice]
        for onset_s, probe in probes[self._judged :]:
            if (age_s := self._rig.clock() - onset_s) < LATE_PACKETS_S and not self._stopped.is_set():
                return
            self._judged += 1
            streams = self._streams(age_s + window_s + HISTORY_S)
            self._record(judge_window(streams, events, onset_s, probe, window_s, self._rig.alarms()))

    def _estimate(self) -> None:
        events, now_s = self._events(), self._rig.clock()
        playing = playing_of(events)
        if self._estimator and self._estimator.needs_baseline and not playing:
            streams = self._streams(self._estimator.history_s + LATE_PACKETS_S)
            self._estimator.follow(streams, now_s - LATE_PACKETS_S, events)
        if self._estimator and playing and playing[-1].end_s > now_s:
            streams = self._streams(self._estimator.history_s + LATE_PACKETS_S)
            self.estimate = self._estimator.estimate(streams, now_s - LATE_PACKETS_S / 2, events)
            if self.estimate:
                self._rig.publish(self.estimate.chunk())
