"""The console while a participant is being run."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QEvent, QObject, pyqtSignal
from PyQt6.QtGui import QHideEvent
from PyQt6.QtWidgets import QFileDialog, QGridLayout, QLayout, QProgressBar, QPushButton, QWidget

from engagekit.app.console.conductor import Conductor
from engagekit.app.console.notes import NotesPanel
from engagekit.app.console.opening import start_check_question
from engagekit.app.console.panels import DeviceCard, Lines, SignalsPanel, StepsPanel
from engagekit.app.tasks import run_with_progress
from engagekit.app.widgets import card, column, every, label, mouse_button, row, say, scrolling
from engagekit.app.widgets.dialogs import ask
from engagekit.core.event_kinds import AppError
from engagekit.core.sections import Stimulus
from engagekit.core.text import clock_text
from engagekit.probes.session.conditions import (
    described_step,
    has_conditions,
    places_of,
    step_title,
    without_file_names,
)
from engagekit.probes.session.drills import DRILL_S, drills_for, run_drill
from engagekit.probes.session.flow import needs_devices
from engagekit.probes.session.session import LIVE_MODEL
from engagekit.probes.session.status import count_probes
from engagekit.probes.session.steps import WATCHING, StepKind
from engagekit.probes.session.triggers import next_timed
from engagekit.probes.session.usable import usable_lines

_STATUS_MS = 500
_TRACES_MS = 100
_CARDS_ACROSS = 3


class Dashboard(QWidget):
    stop_wanted = pyqtSignal()

    def __init__(self, conductor: Conductor) -> None:
        super().__init__()
        self.conductor, self._session, self._stage = conductor, conductor.session, conductor.stage
        self._fault = ""
        self._revealed = False
        self._seen_alarms: set[str] = set()
        """Those that were in force when the operator last had the screen."""
        self._build()
        conductor.changed.connect(self._show_step)
        conductor.start_wanted.connect(self._confirm_start)
        self._stage.switched.connect(self._cover_signals)
        self._stage.switched.connect(self._conceal_if_shared)
        self._cover_signals()
        self.notes.entry.toggled.connect(self._note_toggled)
        every(_STATUS_MS, self.refresh, self)
        every(_TRACES_MS, self.signals.draw, self)

    def report_fault(self, error: BaseException) -> None:
        """An error in the app itself. It is journalled once, and the session goes on."""
        if (text := f"Something went wrong inside engagekit: {error!r}.") != self._fault:
            self._fault = text
            if self._session.begun:
                self._session.record(AppError(text))

    def hideEvent(self, event: QHideEvent | None) -> None:
        """As when the console is minimised for another program's task."""
        self._conceal_if_shared()

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        """A double click must not press the next button too, which appears in the same place."""
        return event is not None and event.type() == QEvent.Type.MouseButtonDblClick

    def to_participant(self) -> None:
        self.notes.submit()
        self.conductor.to_participant()

    def _note_toggled(self, is_open: bool) -> None:
        self.conductor.keyboard.set_note(self.notes.entry if is_open else None)
        self.refresh()

    def _after_note(self, action: Callable[[], object]) -> Callable[[], object]:
        """A button that lets the participant go on finishes an open note, as Enter does."""

        def act() -> None:
            self.notes.submit()
            action()

        return act

    def _toggle_pause(self) -> None:
        if resuming := self.conductor.playback.paused:
            self.notes.submit()
        self.conductor.set_paused(not resuming)

    def _build(self) -> None:
        header, middle = self._build_header(), self._build_middle()
        self.steps, self.usable = StepsPanel(), Lines(8)
        self.notes = NotesPanel(self._session)
        counts = scrolling(column(self.usable, None))
        counts.setStyleSheet("QScrollArea, QScrollArea > QWidget > QWidget { background: transparent; }")
        windows = card(label("Usable windows", "heading"), counts, margin=14)
        self.steps.setFixedWidth(236)
        for side in (windows, self.notes):
            side.setFixedWidth(280)
        body = row(self.steps, scrolling(middle), column(windows, self.notes, spacing=10), spacing=10)
        self.setLayout(column(header, body, spacing=12, margin=16))
        windows.setVisible(bool(self.cards))

    def _build_header(self) -> QLayout:
        session = self._session
        self.recording = label()
        self.show_participant = mouse_button("Participant’s screen (F12)", self.to_participant)
        self.pause = mouse_button("Pause", self._toggle_pause)
        self.skip = mouse_button("Skip…", self._confirm_skip)
        self.stop = mouse_button("Stop…", self.stop_wanted.emit, "danger")
        self.drill = mouse_button("Simulate a fault…", self._choose_drill)
        self.drill.setVisible(False)
        facts = [session.study.name]
        if (planned := len(session.study.visits)) > 1:
            facts.append(f"session {session.number} of {planned}")
        if session.options.simulated:
            facts.append("simulated devices")
        about = label(" · ".join(facts), "muted")
        who = row(label(session.participant, "title"), column(about, self.recording, spacing=0), spacing=16)
        return row(who, None, self.drill, self.show_participant, self.pause, self.skip, self.stop)

    def _build_middle(self) -> QLayout:
        """The current step, the alarms, a card for each device and the live signals."""
        rig = self._session.rig
        self.title, self.prompt, self.count = label("", "heading"), label(wrap=True), label("", "muted")
        self.actions_row = row()
        self.action_buttons: list[QPushButton] = []
        self._bar = QProgressBar()
        self._bar.setMaximum(1000)
        words = row(self.actions_row)
        words.insertWidget(0, self.prompt, 1)
        self.reveal = mouse_button("Show conditions", lambda: self._set_revealed(not self._revealed), "link")
        self.conditions, self.declined = label(wrap=True), label(wrap=True)
        heading = row(self.title, self.reveal, None, self.count, spacing=12)
        now = card(heading, self.conditions, words, self._bar, self.declined, margin=14)
        self.reveal.setHidden(not has_conditions(self._session.study))

        self.alarms = Lines()
        self.move_recording = mouse_button("Record in another folder…", self._move, "danger")
        self.again = mouse_button("Show this step again", self._after_note(self._again))
        self._alarm_card = card(self.alarms, row(self.move_recording, self.again, None), spacing=4, margin=12)
        grid = QGridLayout()
        self.cards: dict[str, DeviceCard] = {}
        for index, device in enumerate(rig.status()):
            reconnect, give_up = (
                partial(rig.restart_device, device.name),
                partial(rig.stop_device, device.name),
            )
            self.cards[device.name] = DeviceCard(device, reconnect, give_up)
            grid.addWidget(self.cards[device.name], *divmod(index, _CARDS_ACROSS))
        self.signals = SignalsPanel(self._session)
        self.signals.setMinimumHeight(280)
        middle = column(now, self._alarm_card, grid, spacing=10)
        middle.addWidget(self.signals, 1)
        if not self.cards:
            self.signals.hide()
            middle.addStretch(1)
        return middle

    def refresh(self) -> None:
        session, playback = self._session, self.conductor.playback
        for device in session.rig.status() if session.begun else ():
            self.cards[device.name].show_status(device, needed=needs_devices(session.steps, session.state))
        if session.begun and (file := session.rig.recording()):
            say(self.recording, f"● Recording {file.path.name}, {file.bytes_written / 1e6:.1f} MB", "bad")
        else:
            say(self.recording, "Not recording", "muted")
        events = [entry.event for entry in session.journal.entries]
        usable = usable_lines(events, places_of(session.study, session.steps, revealed=self._revealed))
        self.usable.show_lines(usable or [("Counted as each window ends.", "muted")])
        self.count.setText(count_probes(events).words("answered"))
        say(self.declined, "\n".join(f"Declined: {text}" for text in session.declined), "warn")
        self.drill.setVisible(bool(drills_for(session)))
        self.notes.catch_up()
        self.conductor.keyboard.follow()
        self.notes.show_hint(waiting=self.conductor.keyboard.waiting)
        self._show_alarms()
        self._show_progress()
        self.pause.setEnabled(playback.stimulus is not None)
        self.pause.setText("Resume" if playback.paused else "Pause")
        self.skip.setEnabled(
            session.begun and self.conductor.step.kind not in {StepKind.START_CHECK, StepKind.END}
        )
        self.stop.setEnabled(not self.conductor.starting)
        self.show_participant.setVisible(self._stage.shared)

    def _show_progress(self) -> None:
        session, playback = self._session, self.conductor.playback
        done = sum(step.key in session.state.done for step in session.steps) / len(session.steps)
        text = self.conductor.prompt.text
        if stimulus := playback.stimulus:
            place = clock_text(playback.position_s)
            if playback.pages:
                done, place = (
                    (playback.page - 1) / playback.pages,
                    f"Page {playback.page} of {playback.pages}",
                )
            elif playback.duration_s:
                done = playback.position_s / playback.duration_s
                place += f" of {clock_text(playback.duration_s)}"
            text = " ".join(filter(None, [f"{place}.", self._awaited(stimulus), text]))
        elif self.conductor.step.kind == StepKind.START_CHECK and session.begun:
            text = self._start_verdict(text)
        self.prompt.setText(self._discreet(text))
        self._bar.setValue(round(1000 * done))

    def _start_verdict(self, advice: str) -> str:
        if not (failing := self._session.not_ready()):
            others = ", ".join(device.title for device in self._session.rig.status() if not device.ready)
            return "Every required device is ready." + (others and f" You can start without {others}.")
        model = f"\n{LIVE_MODEL}: {failing[LIVE_MODEL]}" if LIVE_MODEL in failing else ""
        return f"{advice} Not ready: {', '.join(failing)}.{model}"

    def _discreet(self, text: str) -> str:
        return text if self._revealed else without_file_names(self._session.study, text)

    def _awaited(self, video: Stimulus) -> str:
        """What the stimulus is waiting for."""
        session = self._session
        if self.conductor.keyboard.waiting:
            return "The participant is waiting while you have the keyboard."
        if session.state.open_probe:
            in_sight_s, _ = session.state.probe_times_s(session.rig.clock())
            return f"Waiting for an answer ({in_sight_s:.0f} s)."
        if self.conductor.playback.paused:
            return "Paused. The devices are still recording."
        coming = next_timed(self.conductor.step, video, session.state)
        return f"Next probe at {clock_text(coming.cue_s or 0)}." if coming else ""

    def _show_alarms(self) -> None:
        alarms = self._session.alarms() if self._session.begun else []
        lines = [(alarm.message, "bad" if alarm.urgent else "warn") for alarm in alarms]
        if self._fault:
            lines.insert(0, (self._discreet(f"{self._fault} The recording goes on."), "bad"))
        self.alarms.show_lines(lines)
        self._alarm_card.setVisible(bool(lines))
        self.move_recording.setVisible(any(alarm.key == "disk" for alarm in alarms))
        self.again.setVisible(bool(self._fault) and self._session.begun)
        window = self.conductor.window
        window.camera_sign.setVisible(self._session.camera_on())
        # On one screen nobody watches the console, so the participant is asked to report anything new.
        urgent = {alarm.key for alarm in alarms if alarm.urgent}
        if self._fault:
            urgent.add(self._fault)
        in_force = urgent | {alarm.key for alarm in self._session.rig.alarms()}
        self._seen_alarms = self._seen_alarms & in_force if window.isVisible() else in_force
        window.call_sign.setVisible(self._stage.shared and bool(urgent - self._seen_alarms))

    def _show_step(self) -> None:
        self._name_steps()
        for old in self.action_buttons:
            old.hide()
            old.deleteLater()
        actions = self.conductor.prompt.actions
        self.action_buttons = [
            mouse_button(text, self._after_note(action), "primary" if number == len(actions) else "")
            for number, (text, action) in enumerate(actions, 1)
        ]
        for new in self.action_buttons:
            new.installEventFilter(self)
            self.actions_row.addWidget(new)
        self.refresh()

    def _name_steps(self) -> None:
        session, step = self._session, self.conductor.step
        self.title.setText(step_title(session.study, step, revealed=False))
        self.steps.show_steps(session, step, revealed=self._revealed)
        self.reveal.setText("Hide conditions" if self._revealed else "Show conditions")
        coming = [
            each for each in session.steps if each.kind in WATCHING and each.key not in session.state.done
        ]
        named = {
            "Now": step if step in coming else None,
            "Next": next((s for s in coming if s != step), None),
        }
        lines = (f"{when}: {described_step(session.study, each)}" for when, each in named.items() if each)
        say(self.conditions, "\n".join(lines) if self._revealed else "", "strong")

    def _set_revealed(self, revealed: bool) -> None:
        self._revealed = self.signals.revealed = revealed
        self._name_steps()
        self.refresh()

    def _conceal_if_shared(self) -> None:
        """The console can come back by itself, with the participant looking at it."""
        if self._stage.shared and self._revealed:
            self._set_revealed(False)

    def _choose_drill(self) -> None:
        """The device first, where there are several."""
        drills = drills_for(self._session)

        def choose_fault(device: str) -> None:
            faults = [(each.title, partial(run_drill, self._session, each)) for each in drills[device]]
            ask(self, f"What happens to the simulated {device}? It lasts {DRILL_S:g} s.", faults)

        if len(drills) == 1:
            choose_fault(*drills)
        elif drills:
            ask(self, "Which simulated device?", [(name, partial(choose_fault, name)) for name in drills])

    def _cover_signals(self) -> None:
        self.signals.set_covered(self._stage.shared)

    def _again(self) -> None:
        self._fault = ""
        self.conductor.show_step()

    def _if_still_here(self, action: Callable[[], object]) -> Callable[[], object]:
        """The participant may move on while the operator is being asked."""
        step = self.conductor.step
        return lambda: self.conductor.step == step and action()

    def _confirm_start(self) -> None:
        if not (missing := self._session.not_ready()):
            self.conductor.pass_start_check()
            return
        question = start_check_question(missing)
        ask(self, question, [("Start anyway", self._if_still_here(self.conductor.pass_start_check))])

    def _confirm_skip(self) -> None:
        question = f"Skip the rest of “{self.title.text()}”? It cannot be come back to."
        ask(self, question, [("Skip", self._if_still_here(self._after_note(self.conductor.skip)))])

    def _move(self) -> None:
        dialog = QFileDialog(self, "Carry on recording in")
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.fileSelected.connect(
            lambda folder: run_with_progress(
                self, "Moving the recording", lambda _: self._session.move_to(Path(folder)), cancellable=False
            )
        )
        dialog.open()
