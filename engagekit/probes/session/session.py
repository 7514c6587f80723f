"""One participant's session: the state machine joined to the journal, the rig and the study's folder."""

import math
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from engagekit.acquisition.rig import Rig, RigSettings
from engagekit.acquisition.status import Alarm
from engagekit.core.errors import InputError
from engagekit.core.event_kinds import (
    Consent,
    Cover,
    Fields,
    GazeCalibration,
    LevelsSet,
    Note,
    PageTurn,
    PictureShown,
    ProbePlan,
    ProbeStamp,
    ScreenChange,
    SessionEnd,
    SessionInfo,
    StartCheck,
    StimulusRead,
    SyncCheck,
    VideoPosition,
    VideoResume,
    VideoStart,
    WindowQuality,
    to_data,
)
from engagekit.core.events import Event, F, last_of
from engagekit.core.folder import JOURNAL, STUDY_FILE, part_number, part_path, part_paths
from engagekit.core.journal import JournalEntry
from engagekit.devices.units import why_unnamed
from engagekit.probes.data.pending import refuse_half_renamed
from engagekit.probes.session import flow, lag, readiness
from engagekit.probes.session.awake import KeepAwake
from engagekit.probes.session.hashing import Hasher
from engagekit.probes.session.monitor import LATE_PACKETS_S, Monitor
from engagekit.probes.session.options import SessionOptions, rig_settings
from engagekit.probes.session.rehearsals import refuse_to_mix
from engagekit.probes.session.reminders import catch_up
from engagekit.probes.session.rescue import Rescue
from engagekit.probes.session.steps import CAMERAS, CONSENT, Step, StepKind, shown_in, steps_for
from engagekit.probes.session.store import (
    CHECKSUMS,
    Journal,
    assignment_in,
    describe_session,
    folder_of,
    keep_study,
    study_as_run,
    study_lock,
)
from engagekit.probes.session.visits import (
    declined_opt_ins,
    doubts_about,
    due_number,
    unchecked,
    visits_of,
)
from engagekit.probes.study.allocation import Assignment
from engagekit.probes.study.model import Study
from engagekit.probes.study.roster import assignment_of, enrol, preview, set_dropout

LIVE_MODEL = "Live model"
"""Its name in the start check."""
_WHILE_PLAYING = (
    *(VideoStart, VideoResume, VideoPosition, PageTurn, ProbeStamp, LevelsSet, ProbePlan),
    *(WindowQuality, Note, StimulusRead, PictureShown, ScreenChange, Cover),
)
"""Events for which the app does not wait on the disk, because the lecture would stutter."""


class Session:
    """Making one takes the study's lock and stores nothing. :meth:`begin` starts to record.

    Making it, :meth:`begin`, :meth:`release_devices` and :meth:`close` can take seconds.
    """

    def __init__(self, study: Study, participant: str, options: SessionOptions) -> None:
        self.options = options
        self.rescued: list[str] = []
        """What went wrong with the disk. The end check brings home what was written elsewhere."""
        self.begun = False
        self.overridden: dict[str, str] = {}
        """What the operator chose to start without, in a session that has no start check of its own."""
        self._awake: KeepAwake | None = None
        self._hasher: Hasher | None = None
        self._event_lock = threading.Lock()
        self._reminders = catch_up(study)
        with ExitStack() as resources:
            resources.enter_context(study_lock(study.folder))
            refuse_half_renamed(study.folder)
            entry = preview(study, participant)
            self.participant, self._was_dropout = entry.participant, entry.dropout
            self._visits = visits_of(study.folder, self.participant)
            self.number = options.number or due_number(self._visits, len(study.visits))
            """Which of the participant's sessions it is."""
            self.folder = folder_of(study.folder, self.participant, self.number)
            self._todays_study = study
            self.study = study_as_run(self.folder, study)
            self.journal = Journal(self.folder / JOURNAL)
            resources.callback(self.journal.close)
            self._rescue = Rescue(study.folder, self.participant, self.number, self.journal)
            self.state = flow.rebuild(self.journal.entries)
            self._refuse_unless_planned()
            self._plan(assignment_in(self.info) or assignment_of(self.study, entry))
            settings = rig_settings(self.study, self.steps, self.state, options)
            self._refuse_unless_resumable(settings)
            self.unplayable = readiness.file_problems(self.study, self._steps_to_come)
            self._with_sound = readiness.with_sound(self.study, self._steps_to_come)
            resumed, today = bool(self.journal.entries), options.now().date()
            self.doubts = [] if resumed else doubts_about(self.study, self._visits, self.assignment, today)
            """Reasons not to begin a later session today, which the operator may overrule."""
            self.unchecked = [number for number in unchecked(self._visits) if number < self.number]
            """The participant's earlier sessions that still lack their end check."""
            self.changes = readiness.changes_for(
                self.study, self._steps_to_come, self.participant, resumed=resumed
            )
            """What this participant would be given that differs from what the last one, or they, had."""
            self.rig = Rig(settings, simulators=options.simulators)
            resources.callback(self.rig.stop)
            self._screen: ScreenChange | None = None
            self.rig.person.screen_origin_px = options.screen.get("screen_origin_px", (0, 0))
            self.monitor = Monitor(
                self.study,
                self.steps,
                self.rig,
                self.journal.entries.copy,
                lambda: self.state.done,
                self.record,
            )
            self._resources = resources.pop_all()

    @property
    def finished(self) -> bool:
        return self.state.outcome == "finished"

    @property
    def declined(self) -> list[str]:
        """The opt-ins that the participant did not agree to."""
        return declined_opt_ins(self.study, self._visits, (entry.event for entry in self.journal.entries))

    @property
    def step(self) -> Step:
        return flow.current_step(self.steps, self.state)

    @property
    def events(self) -> list[Event]:
        """Those of this part, which are on the rig's clock."""
        return [entry.event for entry in self.journal.entries if entry.part == self.state.part]

    @property
    def info(self) -> SessionInfo:
        """As the latest part was opened."""
        return self.last(SessionInfo) or SessionInfo()

    def last(self, kind: type[F]) -> F | None:
        """The fields of the latest event of a kind, in any part."""
        return last_of((entry.event for entry in self.journal.entries), kind)

    def begin(self, opt_ins: Mapping[str, bool] | None = None) -> None:
        """Enrol the participant and open a new part. If consent is the current step, it has been given.

        ``opt_ins`` says, by id, which of the consent's separate choices the participant agreed to.
        """
        consenting = self.step == CONSENT
        if not self.journal.entries:
            self._plan(assignment_of(self.study, enrol(self.study, self.participant)))
        if self._was_dropout:
            set_dropout(self.study.folder, self.participant, False)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._resources.enter_context(study_lock(self.folder))
        part = 1 + max([self.state.part, *(part_number(path) or 0 for path in part_paths(self.folder))])
        keep_study(self.folder, self._todays_study, part)
        (self.folder / CHECKSUMS).unlink(missing_ok=True)
        expected_s = readiness.expected_length_s(self.study, self._steps_to_come)
        self.rig.start_recording(part_path(self.folder, part), expected_s)
        self.rig.start_publishing()
        self.begun = True
        screen = {"viewing_distance_m": self.info.viewing_distance_m, **self.options.screen}
        self.record(
            describe_session(
                self.study,
                self.participant,
                self.assignment,
                self.number,
                part,
                self.options.simulated,
                self.options.now(),
                screen,
            )
        )
        if size := self.info.screen_px:
            self._screen = ScreenChange(size, self.info.screen_origin_px)
        shown = readiness.stimuli_in(self.study, self.steps)
        paths = {each.id: self.study.path(each.file) for each in shown if each.file}
        self._hasher = Hasher(paths, self.info.stimuli or {}, self.record)
        self._resources.callback(self._hasher.close)
        if consenting:
            self.record(Consent(opt_ins=dict(opt_ins) if opt_ins else None))
        if self.overridden:
            self.record(StartCheck(self.overridden))
        self.rig.start()
        if calibration := self.last(GazeCalibration):
            self.rig.command("calibration", to_data(calibration))
        self.monitor.start(part_path(self.folder, part))
        self._awake = KeepAwake()
        self._resources.callback(self._awake.release)

    def record(self, fields: Fields, time_s: float | None = None) -> Event:
        """Journal an event, send it to the recording and LSL, and move the state on."""
        with self._event_lock:
            event = Event.of(self.rig.clock() if time_s is None else time_s, fields)
            self.state = flow.apply(self.state, event)
            if not fields.journal_only:
                self.rig.emit(event)
            self.journal.append(
                JournalEntry(self.state.part, event), urgent=not isinstance(fields, _WHILE_PLAYING)
            )
        if self._hasher and isinstance(fields, VideoStart):
            self._hasher.playing(fields.video)
        return event

    def note_screen(self, screen: ScreenChange) -> None:
        """Record the screen that the participant's window is on, if it is not the one last recorded."""
        if screen != self._screen:
            self._screen = screen
            self.rig.person.screen_origin_px = screen.screen_origin_px or (0, 0)
            self.record(screen)

    def note_cover(self, covered: bool) -> None:
        """Record whether the participant's page is covered. No wristband calls for an answer while it is."""
        if covered != self.state.covered:
            self.record(Cover(covered))
            if self.state.open_probe:
                self.rig.command("probe", not covered)

    def response_clock(self) -> float:
        """For response times. It stands still while the participant's page is covered."""
        now_s = self.rig.clock()
        return now_s - self.state.covered_s(-math.inf, now_s)

    def not_ready(self) -> dict[str, str]:
        """What would fail the start check now, each with the reason.

        A rehearsal may be held at another computer, so it is only warned of the sound and the screen.
        """
        failing = {d.title: d.why_not_ready for d in self.rig.status() if d.required and not d.ready}
        if not self.options.simulate:
            failing |= self._computer_problems()
        if flow.needs_devices(self.steps, self.state) and (reason := self.monitor.why_no_estimate()):
            failing[LIVE_MODEL] = reason
        return failing

    def camera_on(self) -> bool:
        return self.begun and any(d.name in CAMERAS and d.state != "stopped" for d in self.rig.status())

    def alarms(self) -> list[Alarm]:
        """The rig's and the session's own. Devices raise none before they are on or after they are off."""
        worn = StepKind.START_CHECK in self.state.done_in_part and flow.needs_devices(self.steps, self.state)
        alarms = [a for a in self.rig.alarms() if worn or not a.key.startswith(("device:", "quality:"))]
        if self.journal.problem:
            kept = f"{self.journal.problem} Answers are held in memory. Free space, or record elsewhere."
            alarms.insert(0, Alarm("disk", kept, True, 0.0))
        if self.monitor.problem:
            alarms.append(Alarm("monitor", f"{self.monitor.problem} Recording is not affected.", False, 0.0))
        checking = self.step.kind == StepKind.START_CHECK
        for name, text in self._computer_problems().items():
            alarms.append(Alarm(f"computer:{name}", text, False, 0.0))
        if checking and (text := self.monitor.model_note):
            alarms.append(Alarm("model", text, False, 0.0))
        if self._awake and self._awake.refused and not worn and not self.options.simulate:
            text = "This computer could not be kept awake. Turn off sleep and the screen saver yourself."
            alarms.append(Alarm("awake", text, False, 0.0))
        if not last_of(self.events, VideoStart):
            alarms += [Alarm(f"reminder:{n}", text, False, 0.0) for n, text in enumerate(self._reminders)]
        return alarms

    def act_out_nods(self, cues_s: Sequence[float]) -> None:
        """Have the wearer of any simulated devices follow the nod-and-tap check."""
        for cue_s in cues_s:
            self.rig.person.nod(cue_s)
            self.rig.person.tap(cue_s)

    def check_lags(self, start_s: float) -> list[lag.Lag]:
        """Measure and record the nod-and-tap check that began at ``start_s``."""
        streams = self.rig.recent_recording(self.rig.clock() - start_s).streams
        lags = lag.measure_lags(streams, start_s, start_s + lag.DURATION_S)
        reference = lags[0].reference if lags else ""
        self.record(SyncCheck(reference, {each.stream: each.lag_s for each in lags}))
        return lags

    def release_devices(self) -> None:
        """Switch the devices off, once the last window is complete."""
        if self.rig.status():
            time.sleep(max(0.0, self.monitor.last_window_end_s() + LATE_PACKETS_S - self.rig.clock()))
        self.rig.stop_devices()

    def move_to(self, folder: Path) -> None:
        """Carry on in another folder after the disk has failed. It may serve several sessions."""
        self._rescue.move(self.rig, folder)

    def close(self, outcome: str = "stopped") -> None:
        """End the part and let go of everything. A stopped session can be resumed."""
        with self._resources:
            if not self.begun:
                return
            self.begun = False
            self.release_devices()
            self.monitor.stop()
            if self._hasher:
                self._hasher.close()
            self.record(SessionEnd(outcome))
            self.rig.stop()
            recording = self.rig.stop_recording()
            if recording.path.parent != self.folder:
                self._rescue.note(recording.path.parent)
            if recording.problem:
                self.rescued.append(recording.problem)
            if not self._rescue.save_journal():
                self.rescued.append(f"{self.journal.problem} The latest answers are only in the recording.")

    @property
    def _steps_to_come(self) -> list[Step]:
        return [step for step in self.steps if step.key not in self.state.done]

    def _computer_problems(self) -> dict[str, str]:
        silent = self._with_sound - self.state.done and not self.options.has_sound()
        problems = {
            "Sound": readiness.NO_SOUND if silent else "",
            "Screen": readiness.screen_problem(
                self.rig.settings.devices, self.options.screen.get("screen_px")
            ),
        }
        return {name: text for name, text in problems.items() if text}

    def _plan(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self.steps = steps_for(self.study, assignment, self.number, self.options.simulate)
        self.playlist = shown_in(self.steps)

    def _refuse_unless_planned(self) -> None:
        if self.number > len(self.study.visits):  # the study has lost sessions since
            refuse_to_mix(self.study.folder, self.options.simulated)
            raise InputError(f"{self.folder} already holds a recording, which is kept. Choose another ID.")

    def _refuse_unless_resumable(self, settings: RigSettings) -> None:
        same_kind = self.info.simulated == self.options.simulated
        if same_kind and self.finished and self.study is not self._todays_study:
            return  # opened only to be checked and backed up again
        real = [] if self.options.simulate else settings.devices
        if unnamed := why_unnamed(each for each in real if each.device not in self.options.simulators):
            raise InputError(
                f"{unnamed} Use Design > Devices in the app, or write it into {STUDY_FILE}. "
                '"engagekit scan" lists the units in range.'
            )
        refuse_to_mix(self.study.folder, self.options.simulated)
        if any(visit.over and visit.number == self.number for visit in self._visits):
            raise InputError(f"{self.folder} already holds a recording, which is kept. Choose another ID.")
