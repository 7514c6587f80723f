"""Joins the presentation of a stimulus to the participant's page, the screen and other programs' markers."""

from collections import deque
from collections.abc import Callable

from PyQt6.QtCore import QObject, pyqtSignal

from engagekit.app.console.geometry import picture_in, place_of
from engagekit.app.console.media import ended_by
from engagekit.app.console.participant import Stage
from engagekit.app.console.stimulus_page import StimulusPage
from engagekit.app.widgets import every
from engagekit.core.errors import InputError
from engagekit.core.event_kinds import PictureShown
from engagekit.core.recording import Stream
from engagekit.core.sections import Questionnaire, Stimulus
from engagekit.core.streams import Chunk
from engagekit.probes.session import flow, triggers
from engagekit.probes.session.forms import in_order
from engagekit.probes.session.presentation import Marker, Playable, Presentation, Stopwatch
from engagekit.probes.session.session import Session
from engagekit.probes.session.steps import Step
from engagekit.sync.windows.markers import marker_texts

_TICK_MS = 10
_MOST_MARKERS = 10_000


class Playback(QObject):
    over = pyqtSignal()
    broke = pyqtSignal(str)
    presenting = pyqtSignal()
    """A question is about to be painted."""

    def __init__(self, session: Session, page: StimulusPage, stage: Stage) -> None:
        super().__init__(page)
        self._session, self._page, self._stage = session, page, stage
        self._current: Presentation | None = None
        self._picture: PictureShown | None = None
        self._markers = _markers_of(session)
        self._timer = every(_TICK_MS, self._tick, self)
        self._timer.stop()
        video = page.video
        video.loaded.connect(lambda _: self._note_picture())
        video.started.connect(self._pass_to(Presentation.started))
        video.moved.connect(self._pass_to(Presentation.moved))
        video.reached.connect(self._pass_to(Presentation.reached))
        video.ended.connect(self._pass_to(Presentation.ended))
        video.failed.connect(self.fail)
        page.reader.view.failed.connect(self.fail)
        page.reader.turn_wanted.connect(self._pass_to(Presentation.turn))
        page.rated.connect(self._pass_to(Presentation.rate))
        page.answered.connect(self._pass_to(Presentation.answer))
        page.caught.connect(self._on_key)
        page.done.connect(self.end_activity)
        page.presenting.connect(self.presenting)

    @property
    def stimulus(self) -> Stimulus | None:
        """The one on show."""
        return self._current.stimulus if self._current else None

    @property
    def position_s(self) -> float:
        return self._current.player.position_s if self._current else 0.0

    @property
    def duration_s(self) -> float:
        """0 if it has no fixed length."""
        return self._current.player.duration_s if self._current else 0.0

    @property
    def page(self) -> int:
        """From 1. Like ``pages``, it is 0 unless pages are on show."""
        return self._current.page if self._current else 0

    @property
    def pages(self) -> int:
        return self._current.pages if self._current else 0

    @property
    def paused(self) -> bool:
        return bool(self._current and self._current.paused)

    @property
    def asking(self) -> bool:
        return bool(self._current and self._current.asking)

    @property
    def takes_keys(self) -> bool:
        """The stimulus itself does, and not only its probes' questions."""
        if (current := self._current) is None or current.stimulus.external:
            return False
        catches = any(rule.on == "key" for rule in current.step.rules)
        return catches or current.pages > 0 or ended_by(current.stimulus) == "participant"

    def start(self, step: Step) -> None:
        self.halt()
        session, study, page = self._session, self._session.study, self._page
        stimulus = study.stimulus(step.subject)
        page.show_stimulus(stimulus, [rule.key for rule in step.rules if rule.on == "key"])
        try:
            for form in filter(None, (study.questionnaire(rule.ask) for rule in step.rules)):
                page.check_pictures(form)
            if stimulus.medium == "pages":
                page.reader.view.open(study.path(stimulus.pages))
        except InputError as error:
            self.broke.emit(str(error))
            return
        position_s = triggers.resume_position_s(step, stimulus, session.state, study.window_s)
        player: Playable = page.video
        if stimulus.medium != "video":
            duration_s = stimulus.duration_s if stimulus.medium == "activity" else 0.0
            player = Stopwatch(session.rig.clock, position_s, duration_s)
        pages = page.reader.view.count if stimulus.medium == "pages" else 0
        self._current = current = Presentation(session, step, player, self, pages)
        while self._markers:
            current.marker_before(*self._markers.popleft())
        self._timer.start()
        if stimulus.medium == "video":
            page.video.open(study.path(stimulus.file), position_s)
        elif pages:
            self.show_page(current.page)
        current.go_on()

    def set_paused(self, paused: bool) -> None:
        if self._current:
            self._current.set_paused(paused)

    def end_activity(self) -> None:
        if self._current:
            self._current.end_activity()

    def halt(self, *, ending: bool = False) -> None:
        """Stop where it is, without ending the stimulus's step."""
        self._timer.stop()
        self._picture = None
        if current := self._current:
            self._current = None
            current.halt(ending=ending)
        self._page.show_paused(False)
        self._page.video.unload()
        self._stage.lent = False

    def end(self, step: Step, *, skipped: bool = False) -> None:
        begun = self._current and self._current.begun
        position_s = self.position_s if begun else self._session.state.place_in(step.subject).position_s
        was_lent = self._stage.lent
        self.halt(ending=True)
        self._session.record(flow.end_of(step, position_s, skipped))
        if was_lent:
            self._stage.to_participant()
        self.over.emit()

    def ask(self, form: Questionnaire | None) -> None:
        assert self._current
        self._stage.lend(False)
        if not self._stage.operator_has_keyboard:
            self._stage.to_participant()  # the console may be in front in an activity that the operator leads
        if form:
            self._page.ask_form(form, in_order(form.items, self._current.step))
        else:
            self._page.ask_rating()
        self._stage.give_keyboard()

    def dismiss(self) -> None:
        self._page.dismiss()

    def show_page(self, number: int) -> None:
        self._page.reader.show_page(number)

    def show_paused(self, paused: bool) -> None:
        """Another program keeps the screen during a pause, since it cannot be paused from here."""
        self._page.show_paused(paused)
        if self.stimulus and self.stimulus.external and self.stimulus.medium == "activity":
            self._stage.lend(True)

    def finish(self) -> None:
        if self._current:
            self.end(self._current.step)

    def fail(self, reason: str) -> None:
        if stimulus := self.stimulus:
            self.halt()
            video = f"{self._session.study.path(stimulus.file)} cannot be played. " if stimulus.file else ""
            self.broke.emit(video + reason)

    def note_screen(self) -> None:
        window = self._stage.window
        if self._session.begun and window.isVisible() and (screen := window.screen()):
            self._session.note_screen(place_of(screen))

    def _note_picture(self) -> None:
        """Looked at on every tick, since no one signal tells of all that can move a picture."""
        self.note_screen()
        if (stimulus := self.stimulus) is None or stimulus.medium == "activity":
            return
        view = self._page.video if stimulus.medium == "video" else self._page.reader.view
        picture = picture_in(view, stimulus.id, self.page or None)
        if picture != self._picture and (self._picture or picture.rect_px):
            self._picture = picture
            self._session.record(picture)

    def _pass_to(self, method: Callable[..., object]) -> Callable[..., object]:
        """A slot that calls a method of the presentation, if there is one by then."""
        return lambda *values: self._current and method(self._current, *values)

    def _on_key(self, name: str) -> None:
        if self._current and self._current.press(name) and not self.asking:
            self._page.acknowledge()

    def _tick(self) -> None:
        self._note_picture()
        while self._current and self._markers:
            self._current.marker(*self._markers.popleft())
        if self._current:
            self._current.tick()


def _markers_of(session: Session) -> deque[Marker]:
    """A queue that the rig's thread fills for as long as the session lasts."""
    markers: deque[Marker] = deque(maxlen=_MOST_MARKERS)
    streams = {rule.stream for rule in session.study.probes if rule.on == "marker"}

    def keep(chunk: Chunk) -> None:
        if chunk.info.name in streams:
            texts = marker_texts(Stream(chunk.info, chunk.times_s, chunk.values))
            for text, stamp_s in zip(texts, chunk.times_s.tolist(), strict=True):
                markers.append((chunk.info.name, text, stamp_s))

    if streams:
        session.rig.add_monitor(keep)
    return markers
