"""The Probes page: the editor, with proposing, transcribing and importing."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtWidgets import QFileDialog, QSpinBox, QWidget

from engagekit.app.editor.editing import HELP, ProbeEditor
from engagekit.app.editor.transcribing import TranscribeDialog
from engagekit.app.open_study import OpenStudy
from engagekit.app.tasks import in_background, run_with_progress
from engagekit.app.widgets import button
from engagekit.app.widgets.dialogs import ask, show_error
from engagekit.core.errors import EngagekitError
from engagekit.core.sections import Stimulus
from engagekit.core.text import counted
from engagekit.probes.plan.lecture import Lecture, propose, transcribed
from engagekit.probes.plan.lists import read_probe_list
from engagekit.probes.plan.transcribe import Transcriber, require_speech, stored_transcript
from engagekit.probes.plan.transcript import Transcript


class ProbesPage(ProbeEditor):
    def __init__(self, state: OpenStudy) -> None:
        super().__init__(state)
        self.every = QSpinBox()
        self.every.setRange(5, 3600)
        self.every.setValue(60)
        self.every.setPrefix("every ")
        self.every.setSuffix(" s")
        tools = [
            button("Propose", self._propose, "primary"),
            button("Propose for all", self._propose_for_all),
            button("Transcribe…", self._choose_model),
            button("Import…", self._import),
        ]
        self._need_lecture += tools
        before: QWidget = self.chooser
        for tool in (self.every, *tools):
            self._heading.addWidget(tool)
            self.setTabOrder(before, before := tool)

    def _replace(self, probes_s: list[float], note: str) -> None:
        def replace() -> None:
            self._store(probes_s)
            self._say(note)

        if self._probes_s:
            old = counted(len(self._probes_s), "probe")
            ask(self, f"Replace this video's {old} with {len(probes_s)}?", [("Replace", replace)])
        else:
            replace()

    def _choose_model(self) -> None:
        if not self.lecture:
            return
        if self.lecture.why_not_transcribe:
            self._say(self.lecture.why_not_transcribe, "warn")
            return
        try:
            require_speech()
        except EngagekitError as error:
            show_error(self, error)
            return
        last = self._shelf.transcriber or self.lecture.transcript
        TranscribeDialog(self, last.model, last.language, partial(self._transcribe, then=self._offer)).open()

    def _offer(self) -> None:
        if self._probes_s:
            self._say("Transcribed. The probes have not moved: Propose places them at the ends of sentences.")
        else:
            self._place()

    def _transcribe(self, transcriber: Transcriber, then: Callable[[], object]) -> None:
        if not (lecture := self.lecture):
            return

        def done(heard: Lecture) -> None:
            self._shelf.transcriber = transcriber
            if self.lecture and self.lecture.video == heard.video:
                self._show_transcript(heard.transcript)
                then()

        work = partial(transcribed, lecture, transcriber, self.every.value(), self._window_s, self._probes_s)
        run_with_progress(self, "Transcribing", work, done).finished.connect(self._catch_up)

    def _catch_up(self) -> None:
        """With what a task transcribed, even if it was then cancelled."""
        if lecture := self.lecture:

            def done(transcript: Transcript) -> None:
                if self.lecture is lecture:
                    self._show_transcript(transcript)

            in_background(self, lambda _: stored_transcript(lecture.video), done)

    def _show_transcript(self, transcript: Transcript) -> None:
        if self.lecture and transcript != self.lecture.transcript:
            self.lecture = self.lecture.with_transcript(transcript)
            for timeline in (self.overview, self.close_up):
                timeline.set_lecture(self.lecture)
            if not (self.overview.dragging or self.close_up.dragging):
                self._show_probes()

    def _propose(self) -> None:
        if self._shelf.transcriber and self.lecture and not self.lecture.why_not_transcribe:
            self._transcribe(self._shelf.transcriber, self._place)
        else:
            self._place()

    def _place(self) -> None:
        if self.lecture:
            plan = propose(self.lecture, self.every.value(), self._window_s)
            self._replace(plan.probes_s, " ".join([*plan.notes, HELP]))

    def _propose_for_all(self) -> None:
        study, every_s = self._state.study, self.every.value()
        empty: dict[int, Stimulus] = {}
        linked = {int(place[1]): self._linked(place) for place, _ in self._videos if place[1:]}
        for number, others in linked.items():
            if not (study.stimuli[number].probes_s or empty.keys() & others):
                empty[number] = study.stimuli[number]

        def store(plans: dict[int, list[float]]) -> None:
            with self._state.editing() as document:
                for number, probes_s in plans.items():
                    for variant in (number, *linked[number]):
                        document.set(("stimuli", variant, "probes_s"), probes_s)
            self._show_probes()
            none = [empty[number].id for number, probes_s in plans.items() if not probes_s]
            told = []
            if placed := len(plans) - len(none):
                told.append(f"Proposed probes for {counted(placed, 'lecture')}.")
            if none:
                told.append(
                    f"No probe fits in {', '.join(none)}. Shorten the interval above, or the window of "
                    f"{study.window_s:g} s under Design > Study."
                )
            if any(study.stimuli[number].probes_s for number in linked):
                told.append("Lectures that had probes were left alone.")
            self._say(" ".join(told), "warn" if none else "muted")

        work = partial(self._shelf.propose_for, study, empty, every_s)
        run_with_progress(self, "Proposing probes", work, store).finished.connect(self._catch_up)

    def _import(self) -> None:
        kinds = "Probe lists (*.csv *.tsv *.txt *.json);;All files (*)"
        if file := QFileDialog.getOpenFileName(self, "Import probes", str(self._state.folder), kinds)[0]:
            try:
                probes_s = read_probe_list(Path(file), self._current[1].id)
            except EngagekitError as error:
                show_error(self, error)
            else:
                self._replace(probes_s, f"Imported {counted(len(probes_s), 'probe')}.")
