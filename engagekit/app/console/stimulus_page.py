"""The page on which any stimulus is shown, with its probes over it."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from PyQt6.QtCore import Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QKeyEvent, QResizeEvent
from PyQt6.QtWidgets import QFrame, QLayout, QStackedLayout, QWidget

from engagekit.app.console.keys import answer_of, key_name
from engagekit.app.console.media import ActivityPage, Reader
from engagekit.app.console.options import AnswerButton, centred, scale
from engagekit.app.console.pages import Page
from engagekit.app.console.question import QuestionPage, question_of
from engagekit.app.widgets import card, column, label, row, set_role
from engagekit.app.widgets.page_view import read_picture
from engagekit.app.widgets.video import VideoView
from engagekit.core.events import DISTRACTED
from engagekit.core.sections import Item, Questionnaire, Stimulus
from engagekit.core.streams import Clock
from engagekit.probes.study.model import Study

_NOTED_MS = 600


class StimulusPage(Page):
    rated = pyqtSignal(str)
    answered = pyqtSignal(object, object)
    """A probe's questionnaire is complete. Carries its answers and response times, by item."""
    caught = pyqtSignal(str)
    """A self-caught key went down. Carries its name."""
    done = pyqtSignal()
    """The participant has ended the activity."""
    presenting = pyqtSignal()
    """A question is about to be painted."""

    def __init__(self, study: Study, clock: Clock) -> None:
        super().__init__()
        self._study, self._clock = study, clock
        self.asking = False
        self.question: QuestionPage | None = None
        """The one on show, if the probe asks a questionnaire."""
        self._keys: Collection[str] = ()
        self.video, self.reader = VideoView(self), Reader(study.texts)
        self.video.setCursor(Qt.CursorShape.BlankCursor)
        self.activity: ActivityPage | None = None
        self._media = QStackedLayout(self)
        self._media.addWidget(self.video)
        self._media.addWidget(self.reader)
        self.choices: dict[str, AnswerButton] = {}
        self._rating = self._veil(column(None, self._rating_card(), None))
        self._paused = self._veil(column(centred(study.texts.paused, "title")))
        self._questions = column()
        self._form = self._veil(self._questions)
        set_role(self._form, "cover")
        self.noted = label("✓", "noted")
        self.noted.setParent(self)
        self.noted.hide()
        self._noted_timer = QTimer(self)
        self._noted_timer.setSingleShot(True)
        self._noted_timer.timeout.connect(self.noted.hide)

    @property
    def takes_keys(self) -> bool:
        """For a question. A stimulus that takes keys is paused, and not covered."""
        return self.asking

    def show_stimulus(self, stimulus: Stimulus, keys: Collection[str] = ()) -> None:
        """Bring up its view. ``keys`` are the self-caught ones, which then do nothing else."""
        self._keys = keys
        if self.activity:
            self._media.removeWidget(self.activity)
            self.activity.deleteLater()
            self.activity = None
        view: QWidget = self.video if stimulus.medium == "video" else self.reader
        if stimulus.medium == "activity":
            view = self.activity = ActivityPage(stimulus, self._study.texts, self.done.emit)
            self._media.addWidget(view)
        self._media.setCurrentWidget(view)
        for veil in (self._rating, self._paused):  # text must not be read while its time is not counted
            set_role(veil, "veil" if view is self.video else "cover")
        self.appeared()

    def check_pictures(self, form: Questionnaire) -> None:
        """Raises ``InputError`` now for a picture that would fail in the middle of a probe."""
        for item in form.items:
            if item.image:
                read_picture(self._study.path(item.image))

    def ask_rating(self) -> None:
        """It has been painted when this returns."""
        self._present(self._rating)

    def ask_form(self, form: Questionnaire, items: Sequence[Item], first: int = 0) -> None:
        """A question at a time. The first has been painted when this returns."""
        answers: dict[str, Any] = {}
        times_s: dict[str, float] = {}
        study = self._study

        def ask(at: int) -> None:
            if at == len(items):
                self.answered.emit(answers, times_s)
                return

            def answered(value: object) -> None:
                answers[items[at].id], times_s[items[at].id] = value, self._clock() - shown_s
                ask(at + 1)

            given, back = answers.get(items[at].id), partial(ask, at - 1)
            self._show_question(
                question_of(
                    items,
                    at,
                    form.title,
                    form.intro,
                    study.texts,
                    study.folder,
                    given,
                    answered,
                    back,
                    at_once=True,
                )
            )
            shown_s = self._clock()

        ask(first)

    def dismiss(self) -> None:
        self.asking = False
        self._drop_question()
        self._rating.hide()
        self._form.hide()
        for choice in self.choices.values():
            choice.setDown(False)
        self.appeared()
        self.reader.appeared()
        if self.activity:
            self.activity.appeared()

    def show_paused(self, paused: bool) -> None:
        self._paused.setVisible(paused)
        self._paused.raise_()

    def acknowledge(self) -> None:
        """A small tick, for a moment, so that the participant need not wonder whether a press counted."""
        self.noted.adjustSize()
        self.noted.move(12, 8)
        self.noted.show()
        self.noted.raise_()
        self._noted_timer.start(_NOTED_MS)

    def press(self, event: QKeyEvent) -> None:
        view = self._media.currentWidget()
        if self.question:
            self.question.press(event)
        elif self.asking:
            self._rate(answer_of(event))
        elif (name := key_name(event)) in self._keys:
            if self.settled:
                self.caught.emit(name)
        elif isinstance(view, Page) and self._paused.isHidden():
            view.press(event)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        for veil in (self._rating, self._paused, self._form):
            veil.setGeometry(self.rect())

    def _rating_card(self) -> QLayout:
        probe = self._study.probe
        ratings = range(1, probe.levels + 1)
        buttons, steps = scale(ratings, [probe.label(rating) for rating in ratings])
        self.choices = dict(zip(map(str, ratings), buttons, strict=True))
        other = []
        if probe.allow_distracted:
            self.choices[DISTRACTED] = AnswerButton(DISTRACTED, probe.distracted_label, upright=False)
            other = [self.choices[DISTRACTED]]
        for answer, choice in self.choices.items():
            # On the way down, like a key, so that response times compare.
            choice.pressed.connect(partial(self._rate, answer))
        middle = row(None, None)
        middle.insertWidget(
            1, card(centred(probe.question, "question"), steps, *other, spacing=18, margin=28), 8
        )
        return middle

    def _rate(self, answer: str) -> None:
        if self.asking and self.settled and answer in self.choices:
            self.rated.emit(answer)

    def _show_question(self, question: QuestionPage) -> None:
        self._drop_question()
        self.question = question
        self._questions.addWidget(question)
        question.show()
        self.setFocusProxy(question.entry)
        self._present(self._form)
        question.appeared()
        if question.entry:
            question.entry.setFocus()

    def _drop_question(self) -> None:
        if question := self.question:
            self.question = None
            self.setFocusProxy(None)
            if screen := self.parentWidget():
                screen.setFocus()  # or the keys would go wherever Qt passes them from a hidden text box
            question.hide()
            self._questions.removeWidget(question)
            question.deleteLater()

    def _present(self, veil: QFrame) -> None:
        veil.show()
        veil.raise_()
        self.asking = True
        self.presenting.emit()
        self.repaint()
        self.appeared()

    def _veil(self, content: QLayout) -> QFrame:
        veil = QFrame(self)
        veil.setProperty("role", "veil")
        veil.setLayout(content)
        veil.hide()
        return veil
