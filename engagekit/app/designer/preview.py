"""Showing screens as a participant will see them, one after another. Nothing is stored."""

from collections.abc import Callable, Sequence

from PyQt6.QtCore import QRectF, QSize, Qt
from PyQt6.QtGui import QKeyEvent, QPainter, QResizeEvent
from PyQt6.QtWidgets import QFrame, QGraphicsScene, QGraphicsView, QPushButton, QWidget

from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets import button, label, row
from engagekit.app.widgets.dialogs import show_dialog, show_error
from engagekit.app.widgets.forms import DropDown
from engagekit.core.design import ProbeRule
from engagekit.core.sections import Questionnaire, Stimulus
from engagekit.probes.session.steps import Step, StepKind
from engagekit.probes.study.arrangement import blocks_of, parse_step
from engagekit.probes.study.model import Study, topic_key

_SIZE = 864, 486
Screen = tuple[str, Callable[[], QWidget]]


class _Stage(QGraphicsView):
    """A screen laid out at its real size and then scaled, so that it wraps and scrolls as it really will."""

    def __init__(self, real: QSize) -> None:
        super().__init__()
        self._real, self._scene = real, QGraphicsScene(self)
        self._scene.setSceneRect(QRectF(0, 0, real.width(), real.height()))
        self.setScene(self._scene)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setStyleSheet("QGraphicsView { background: transparent; }")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        self.setMinimumSize(real.scaled(*_SIZE, Qt.AspectRatioMode.KeepAspectRatio))

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def fill(self, screen: QWidget) -> None:
        self._scene.clear()
        screen.setFixedSize(self._real)
        self._scene.addWidget(screen)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event and event.key() == Qt.Key.Key_Escape:
            event.ignore()  # it closes the dialog, but a participant's screen takes every key
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self.fitInView(self._scene.sceneRect(), Qt.AspectRatioMode.KeepAspectRatio)


def steps_showing(study: Study, stimulus: Stimulus) -> list[Step]:
    """With the probes of the first block that shows it, and each part of its quiz."""
    topic = topic_key(stimulus.topic)
    showing = (
        block
        for block in blocks_of(study)
        if ("play" in block.steps and topic in map(topic_key, block.over))
        or any(parse_step(study, text).name == topic for text in block.steps)
    )
    names = next((block.probes for block in showing), None)
    known = study.probe_rules
    rules = [known[name] for name in ([*known][:1] if names is None else names) if name in known]
    parts = dict.fromkeys(question.part for question in stimulus.quiz)
    quizzes = (Step(StepKind.POST_QUIZ, "Quiz", stimulus.id, quiz_part=part, phase="post") for part in parts)
    return [Step(StepKind.STIMULUS, stimulus.id, stimulus.id, order=1, rules=rules), *quizzes]


def steps_asking(form: Questionnaire) -> list[Step]:
    return [Step(StepKind.QUESTIONNAIRE, form.id, form.id)]


def probe_preview_button(state: OpenStudy, rule: Callable[[], ProbeRule]) -> QPushButton:
    """Over a blank activity, so that it works before the study has its stimuli."""

    def show() -> None:
        blank = Stimulus(id="blank")
        study = state.study.model_copy(update={"stimuli": [blank]})
        screens = _screens(study, Step(StepKind.STIMULUS, "", blank.id, rules=[rule()]))
        _show_screens(made.window() or made, screens[1:], 0)

    made = button("Preview", show, "link")
    return made


def preview_button(state: OpenStudy, steps: Callable[[], Sequence[Step]]) -> QPushButton:
    made = button("Preview", lambda: show_preview(made.window() or made, state.study, steps()), "link")
    return made


def show_preview(parent: QWidget, study: Study, steps: Sequence[Step], first: int = 0) -> None:
    """It opens at the first screen of the step ``first``."""
    by_step = [_screens(study, step) for step in steps]
    _show_screens(parent, [each for of_step in by_step for each in of_step], sum(map(len, by_step[:first])))


def _screens(study: Study, step: Step) -> list[Screen]:
    from engagekit.app.console.preview import screens_of  # it loads the video player

    if len(study.probe.labels) != study.probe.levels:  # none, or a mistake that the check reports
        study = study.model_copy(update={"probe": study.probe.model_copy(update={"labels": []})})
    if step.kind == StepKind.STIMULUS and not step.title:
        return screens_of(study, step)
    title = step.subject if step.kind == StepKind.STIMULUS else step.title
    return [(title if name == title else f"{title} · {name}", make) for name, make in screens_of(study, step)]


def _show_screens(parent: QWidget, screens: Sequence[Screen], first: int) -> None:
    if not screens:
        show_error(parent, "There is nothing to show, because this asks no question.")
        return

    def show(number: int) -> None:
        chooser.offer([(n, f"{n + 1}. {name}") for n, (name, _) in enumerate(screens)], number)
        stage.fill(screens[number][1]())
        previous.setEnabled(number > 0)
        following.setEnabled(number < len(screens) - 1)

    from engagekit.app.console.participant import participant_screen

    stage, chooser = _Stage(participant_screen(parent).size()), DropDown(show)
    previous = button("Previous", lambda: show(chooser.currentIndex() - 1))
    following = button("Next", lambda: show(chooser.currentIndex() + 1))
    controls = row(previous, following, chooser, label("Answers given here are not kept.", "hint"))
    controls.setStretch(2, 1)
    show(min(first, len(screens) - 1))
    show_dialog(parent, "What the participant sees", controls, stage)
