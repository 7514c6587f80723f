"""A questionnaire or a quiz as a step: its items, and the event that their answers become."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from engagekit.core.event_kinds import QuestionnaireAnswers, QuizAnswers
from engagekit.core.events import score_quiz
from engagekit.core.scoring import is_right, scores_of
from engagekit.core.sections import Item, Questionnaire, Stimulus
from engagekit.probes.session.steps import Step, StepKind
from engagekit.probes.study.dealing import shuffled
from engagekit.probes.study.model import Study

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Form:
    step: Step
    title: str
    intro: str
    items: Sequence[Item]
    """In the order in which this participant is asked."""
    source: Questionnaire | Stimulus

    def first_unanswered(self, answers: Mapping[str, Any]) -> int:
        """Its index, or the number of items if there is none."""
        return next((i for i, item in enumerate(self.items) if item.id not in answers), len(self.items))

    def result(self, answers: Mapping[str, Any]) -> QuestionnaireAnswers | QuizAnswers:
        """The event that ends the form."""
        step, source = self.step, self.source
        place: dict[str, Any] = {
            "step": step.key,
            "about": step.about or None,
            "block": step.block or None,
            "position": step.position or None,
            "levels": dict(step.levels) or None,
        }
        if isinstance(source, Questionnaire):
            right = {item.id: is_right(item, answers.get(item.id)) for item in source.items if item.correct}
            scores = scores_of(source, answers)
            return QuestionnaireAnswers(
                source.id, dict(answers), scores=scores or None, right=right or None, **place
            )
        key = {question.id: question.correct for question in source.questions(step.quiz_part)}
        return QuizAnswers(
            video=source.id,
            phase=step.phase,
            score=score_quiz(key, answers),
            out_of=len(key),
            topic=source.topic,
            answers=dict(answers),
            correct=key,
            quiz_part=step.quiz_part or None,
            **place,
        )


def form_of(study: Study, step: Step) -> Form:
    if step.kind == StepKind.QUESTIONNAIRE:
        form = study.questionnaire(step.subject)
        assert form
        return Form(step, form.title, form.intro, in_order(form.items, step), form)
    stimulus, texts = study.stimulus(step.subject), study.texts
    items = [
        Item(id=question.id, text=question.text, options=question.options, image=question.image)
        for question in stimulus.questions(step.quiz_part)
    ]
    before = step.phase == "pre"
    title = texts.pre_quiz_title if before else texts.post_quiz_title
    intro = texts.pre_quiz if before else texts.post_quiz
    return Form(step, texts.quiz_title if study.blocks else title, intro, in_order(items, step), stimulus)


def in_order(items: Sequence[T], step: Step) -> list[T]:
    """As listed, unless the step's block shuffles them. A resumed session gets the same order again."""
    return shuffled(items, *step.seed, step.key) if step.shuffle else list(items)
