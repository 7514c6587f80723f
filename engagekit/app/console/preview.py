"""The screens of a step as a participant will see them. Nothing runs and nothing is stored."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeAlias

from PyQt6.QtWidgets import QWidget

from engagekit.app.console.notices import notice_for
from engagekit.app.console.pages import ConsentPage, TextPage, TimedPage
from engagekit.app.console.participant import ParticipantScreen
from engagekit.app.console.question import question_of
from engagekit.app.console.stimulus_page import StimulusPage
from engagekit.core.design import ProbeRule
from engagekit.core.errors import InputError
from engagekit.core.pages import read_pages
from engagekit.core.sections import Item, Questionnaire, Stimulus
from engagekit.probes.session.forms import form_of, in_order
from engagekit.probes.session.steps import FORMS, WATCHING, Step, StepKind
from engagekit.probes.study.model import Study

Maker: TypeAlias = Callable[[], QWidget]

_WITHOUT_BUTTON = frozenset({StepKind.FITTING, StepKind.START_CHECK, StepKind.END})
_LONGEST_NAME = 48


def screens_of(study: Study, step: Step) -> list[tuple[str, Maker]]:
    """A name and a maker for each screen. One whose file cannot be read shows the reason instead."""
    return [(name, partial(_on_a_screen, make)) for name, make in _pages_of(study, step)]


def _on_a_screen(make: Maker) -> QWidget:
    screen = ParticipantScreen()

    def explain(reason: str) -> None:
        screen.show_page(TextPage("This cannot be shown", reason))

    try:
        page = make()
    except InputError as error:
        explain(str(error))
        return screen
    screen.show_page(page)
    if isinstance(page, StimulusPage):
        page.video.failed.connect(explain)
        page.reader.view.failed.connect(explain)
        if page.reader.view.number:
            page.reader.show_page(page.reader.view.number)  # again, now that a failure is heard
    return screen


def _nothing(*_: object) -> None:
    """What a button does in a preview."""


def _pages_of(study: Study, step: Step) -> Iterator[tuple[str, Maker]]:
    if step.kind == StepKind.CONSENT:
        yield "Consent", partial(ConsentPage, study, _nothing, _nothing)
    elif step.kind in FORMS:
        form = form_of(study, step)
        for at, item in enumerate(form.items):
            make = partial(question_of, form.items, at, form.title, form.intro, study.texts, study.folder)
            yield f"Question {at + 1}: {_shortened(item.text)}", make
    elif step.kind in WATCHING:
        yield from _stimulus_pages(study, step)
    elif step.kind == StepKind.CALIBRATION:
        yield "Calibration", partial(_calibration, study)
    else:
        yield "Notice", partial(_notice, study, step)
        if step.kind == StepKind.BASELINE:
            yield "Cross", partial(TimedPage, time.monotonic, math.inf, _nothing)
        elif step.kind == StepKind.SYNC_CHECK:
            yield "Circle", partial(TimedPage, time.monotonic, math.inf, _nothing, [math.inf])


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_NAME else f"{line[: _LONGEST_NAME - 1]}…"


def _notice(study: Study, step: Step) -> QWidget:
    page = notice_for(study, step)
    if step.kind == StepKind.READY and study.practice:
        page.add_button(study.texts.practice_again, _nothing)
    if step.kind not in _WITHOUT_BUTTON:
        page.add_button(study.texts.continue_button, _nothing, default=True)
    return page


def _calibration(study: Study) -> QWidget:
    from engagekit.app.console.calibration import CalibrationWidget  # it loads the webcam's code

    return CalibrationWidget(time.monotonic, texts=study.texts)


def _stimulus_pages(study: Study, step: Step) -> Iterator[tuple[str, Maker]]:
    stimulus = study.stimulus(step.subject)
    if stimulus.baseline:
        yield "Notice", partial(_notice, study, step)
    if stimulus.medium == "pages":
        for number in range(1, _page_count(study, stimulus) + 1):
            yield f"Page {number}", partial(_stimulus, study, stimulus, number)
    elif stimulus.medium == "video":
        yield "Video", partial(_stimulus, study, stimulus)
    elif stimulus.external:
        yield "Activity", partial(TextPage, "", "(Another program has the screen.)")
    else:
        yield "Activity", partial(_stimulus, study, stimulus)
    for rule in step.rules:
        if rule.ask:
            yield from _probe_pages(study, step, rule)


def _page_count(study: Study, stimulus: Stimulus) -> int:
    try:
        return len(read_pages(study.path(stimulus.pages)))
    except InputError:
        return 1  # whose maker meets the same error, and shows it


def _stimulus(study: Study, stimulus: Stimulus, number: int = 1) -> StimulusPage:
    page = StimulusPage(study, time.monotonic)
    page.show_stimulus(stimulus)
    if stimulus.medium == "pages":
        reader = page.reader
        reader.view.open(study.path(stimulus.pages))
        reader.show_page(number)
        reader.turn_wanted.connect(
            lambda pages: reader.show_page(min(max(reader.view.number + pages, 1), reader.view.count))
        )
    elif stimulus.medium == "video":
        if not (path := study.path(stimulus.file)).is_file():
            raise InputError(f"There is no video at {path}.")
        page.video.unsetCursor()
        page.video.open(path, stimulus.probes_s[0] if stimulus.probes_s else 0.0)
    return page


def _probe_pages(study: Study, step: Step, rule: ProbeRule) -> Iterator[tuple[str, Maker]]:
    stimulus = study.stimulus(step.subject)

    def rating() -> QWidget:
        page = _stimulus(study, stimulus)
        page.ask_rating()
        return page

    def question(form: Questionnaire, items: Sequence[Item], at: int) -> QWidget:
        page = StimulusPage(study, time.monotonic)
        page.check_pictures(form)
        page.ask_form(form, items, at)
        return page

    name = "Probe" if len(step.rules) == 1 else f"Probe {rule.id}"
    if (form := study.questionnaire(rule.ask)) is None:
        yield name, rating
        return
    items = in_order(form.items, step)
    for at, item in enumerate(items):
        yield f"{name}: {_shortened(item.text)}", partial(question, form, items, at)
