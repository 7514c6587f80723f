"""How a made-up participant's attention comes and goes in a session. It is all drawn before they begin.

Each showing of a stimulus is cut into spells of one difficulty, and a spell ends wherever a probe is planned.
The body follows the difficulty, and so does whatever gives the label. Where the label is a condition, or a
form about the whole stimulus, the spells stay close to one difficulty. With ``--effect``, people have nothing
in common but those effects, so that an analysis has nothing else to find.

Places are in seconds of progress: the position in a video or activity, or in pages, the time that it takes to
read that far without going back.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

import numpy as np

from engagekit.core.events import DISTRACTED
from engagekit.core.labels import Target
from engagekit.core.sections import Stimulus
from engagekit.probes.session import triggers
from engagekit.probes.session.flow import State
from engagekit.probes.session.steps import WATCHING, Step, StepKind
from engagekit.probes.simulate.answers import (
    IGNORED_SHARE,
    Answerer,
    at_level,
    chance_of_knowing,
    for_label,
    height_of,
)
from engagekit.probes.simulate.markers import MarkerWriter
from engagekit.probes.simulate.planting import Effect
from engagekit.probes.study.model import Study, topic_key

AT_REST = 0.0
"""The difficulty during a baseline."""
_IN_CLASS = {1: 0.2, 2: 0.75}
"""The difficulty in a condition whose label is low, and high."""
_EFFECT = 0.5
"""How much a planted effect adds to the difficulty."""
_SPELL_WINDOWS = 1.5
"""How many windows long a spell is, where no planned probe ends it."""
_SPELLS_PER_CONDITION = 4
"""How long a condition holds that a marker sets."""
_KNOWN_BEFORE = 0.1
_KEPT_LATER = 0.7


@dataclass(frozen=True, slots=True)
class Spell:
    end_s: float
    difficulty: float
    """How hard it is to pay attention, from 0 to 1."""
    felt: float
    """The same as the participant would report it, which is a little off."""
    rating: str
    took_s: float
    """To give that rating."""


class Moment(NamedTuple):
    """Something that may set off a probe, and that no plan holds."""

    at_s: float
    kind: Literal["key", "marker", "estimate"]
    text: str = ""
    """The key, or the marker."""
    stream: str = ""
    p_high: float = 0.0


@dataclass(frozen=True, slots=True)
class DrawnShowing:
    page_ends_s: Sequence[float]
    """A video or an activity is one page."""
    spells: list[Spell] = field(default_factory=list)
    moments: list[Moment] = field(default_factory=list)

    @property
    def length_s(self) -> float:
        return self.page_ends_s[-1]

    @property
    def difficulty(self) -> float:
        return float(np.mean([spell.difficulty for spell in self.spells]))

    def page_start_s(self, page: int) -> float:
        return [0.0, *self.page_ends_s][page - 1]

    def spell_after(self, progress_s: float) -> Spell | None:
        return next((spell for spell in self.spells if spell.end_s > progress_s), None)


class Mind:
    """People differ in how hard they find it overall, and attention fades as a stimulus goes on.

    ``rng`` draws the spells and the quizzes. ``other_rng`` draws everything else, so that adding a form or a
    key to a study leaves those as they were.
    """

    def __init__(
        self,
        study: Study,
        target: Target,
        lengths_s: Mapping[str, Sequence[float]],
        rng: np.random.Generator,
        other_rng: np.random.Generator,
        effects: Sequence[Effect] | None,
    ) -> None:
        self._effects = effects
        self._study, self._lengths_s, self._rng, self._other_rng = study, lengths_s, rng, other_rng
        self.target, self.answerer = target, Answerer(target, other_rng, study.label.hard_end)
        self._writers = {r.id: MarkerWriter(study, r, target) for r in study.probes if r.on == "marker"}
        self._disposition, self._mood = rng.normal(0.3, 0.1), 0.0
        self._slowness = other_rng.lognormal(0, 0.15)
        self._topics: dict[str, float] = {}
        self.showings: dict[str, DrawnShowing] = {}
        self.quizzes: dict[str, dict[str, str]] = {}
        """Both by step, for the session that was last drawn."""

    def draw_session(self, steps: Sequence[Step]) -> None:
        self.showings = {step.key: self._showing(step, steps) for step in steps if step.kind in WATCHING}
        self.quizzes = {
            step.key: self._quiz(step)
            for kind in (StepKind.PRE_QUIZ, StepKind.POST_QUIZ)
            for step in steps
            if step.kind == kind
        }

    def level_for(self, step: Step) -> float:
        """How they feel when a questionnaire comes as a step."""
        about = self.showings.get(step.about)
        return (about.difficulty if about else self._disposition) + self._other_rng.normal(0, 0.05)

    def agrees(self) -> bool:
        """To something that they may decline."""
        return bool(self._other_rng.random() < 0.8)

    def _quiz(self, step: Step) -> dict[str, str]:
        stimulus, rng = self._study.stimulus(step.subject), self._rng
        knows = _KNOWN_BEFORE
        if step.phase != "pre":
            about = self.showings.get(step.about)
            hard = about.difficulty if about else self._topics[topic_key(stimulus.topic)]
            knows = chance_of_knowing(hard) * (_KEPT_LATER if step.phase == "delayed" else 1)
        questions = stimulus.questions(step.quiz_part)
        return {q.id: q.correct if rng.random() < knows else str(rng.choice(q.options)) for q in questions}

    def _showing(self, step: Step, steps: Sequence[Step]) -> DrawnShowing:
        stimulus, target = self._study.stimulus(step.subject), self.target
        pages_s = self._lengths_s[stimulus.id]
        if stimulus.medium == "pages":
            pages_s = [round(s * self._slowness * self._other_rng.lognormal(0, 0.15), 2) for s in pages_s]
        showing, levels = DrawnShowing(list(accumulate(pages_s))), dict(step.levels)
        forms_after = [s.subject for s in steps if s.kind == StepKind.QUESTIONNAIRE and s.about == step.key]
        in_probes = any(target.is_in_form(rule.ask) for rule in step.rules)
        by_form = any(map(target.is_in_form, forms_after)) and not in_probes
        overall = float(self._other_rng.uniform(0.05, 0.95)) if by_form else None
        ends_s = self._spell_ends_s(step, stimulus, showing, by_form or target.kind == "factor")
        effects = [
            (effect.levels.items(), *effect.stretch.progress_s(showing.page_ends_s))
            for effect in self._effects or ()
            if stimulus.id in effect.stretch.stimuli
        ]
        if self._effects is not None:
            edges_s = {edge_s for _, *span_s in effects for edge_s in span_s}
            ends_s = sorted({*ends_s, *edges_s, showing.length_s} - {0.0})
        for number, (start_s, end_s) in enumerate(pairwise([0.0, *ends_s])):
            if number % _SPELLS_PER_CONDITION == 0:
                turn = number // _SPELLS_PER_CONDITION + step.order
                showing.moments.extend(self._condition_markers(step, start_s, turn))
            levels |= self._set_by(step, showing.moments)
            if self._effects is not None:
                holds = (its <= levels.items() and from_s < end_s <= to_s for its, from_s, to_s in effects)
                overall = self._disposition + _EFFECT * any(holds)
            elif target.kind == "factor":
                overall = _IN_CLASS.get(target.class_of(levels.get(target.holder)))
            resting = stimulus.baseline and not by_form
            spell = self._spell(end_s, showing.length_s, AT_REST if resting else overall)
            showing.spells.append(spell)
            showing.moments.extend(self._moments(step, start_s, spell, number // _SPELLS_PER_CONDITION))
        showing.moments.sort()
        self._topics[topic_key(stimulus.topic)] = showing.difficulty
        return showing

    def _spell_ends_s(
        self, step: Step, stimulus: Stimulus, showing: DrawnShowing, steady: bool
    ) -> list[float]:
        plan = triggers.plan_for(step, State(), showing.length_s)
        planned = {time_s for times_s in (plan.times_s.values() if plan else ()) for time_s in times_s}
        if any(rule.on == "cues" for rule in step.rules):
            turns_s = [s for page, s in enumerate(showing.page_ends_s, 1) if page in stimulus.probe_pages]
            planned.update(turns_s if stimulus.medium == "pages" else stimulus.probes_s)
        ends_s = sorted(time_s for time_s in planned if time_s <= showing.length_s)
        if ends_s and not steady and all(rule.on in ("cues", "interval") for rule in step.rules):
            return ends_s
        least_s = _SPELL_WINDOWS * (self._study.window_s + max((r.lead_s for r in step.rules), default=0.0))
        return [
            time_s
            for start_s, end_s in pairwise(sorted({0.0, *ends_s, showing.length_s}))
            for time_s in np.linspace(start_s, end_s, max(int((end_s - start_s) / least_s), 1) + 1)[
                1:
            ].tolist()
        ]

    def _spell(self, end_s: float, length_s: float, overall: float | None) -> Spell:
        rng, probe, target = self._rng, self._study.probe, self.target
        self._mood = 0.4 * self._mood + rng.normal(0, 0.26)
        fading = 0.2 * (end_s / length_s - 0.5)
        unbounded = self._disposition + fading + self._mood if overall is None else overall + self._mood / 5
        difficulty, error = float(np.clip(unbounded, 0, 1)), rng.normal(0, 0.35)
        felt = difficulty + error / 4
        height = height_of(difficulty, probe.hard_end)
        rating = str(int(np.clip(round(1 + (probe.levels - 1) * height + error), 1, probe.levels)))
        if target.kind == "rating" and target.label.positive:
            ratings = [str(value) for value in target.steps]
            height = height_of(felt, probe.hard_end)
            rating = for_label(ratings, list(map(target.class_of, ratings)), target, height, self._other_rng)
        if rng.random() < IGNORED_SHARE and probe.allow_distracted:
            rating = DISTRACTED
        return Spell(end_s, difficulty, felt, rating, round(float(rng.lognormal(0.8, 0.35)), 3))

    def _moments(self, step: Step, start_s: float, spell: Spell, turn: int) -> Iterator[Moment]:
        """Each comes late in the spell, so that the window before it lies within the spell."""
        study, target = self._study, self.target
        height = height_of(spell.felt, (study.probe if target.kind == "rating" else study.label).hard_end)
        for rule in step.rules:
            if rule.on in ("cues", "interval"):
                continue
            at_s = round(start_s + (spell.end_s - start_s) * self._other_rng.uniform(0.75, 0.95), 3)
            if rule.on == "key" and (height if rule.id == target.holder else spell.felt) > 0.5:
                yield Moment(at_s, "key", rule.key)
            elif rule.on == "estimate":
                yield Moment(at_s, "estimate", p_high=round(1 / (1 + math.exp(8 * (0.5 - height))), 3))
            elif rule.on == "marker" and (writer := self._writers[rule.id]).is_probe:
                yield Moment(at_s, "marker", self._marker(writer, height, turn), rule.stream)

    def _condition_markers(self, step: Step, start_s: float, turn: int) -> Iterator[Moment]:
        for rule in step.rules:
            if rule.on == "marker" and not (writer := self._writers[rule.id]).is_probe:
                yield Moment(start_s, "marker", self._marker(writer, 0.0, turn), rule.stream)

    def _marker(self, writer: MarkerWriter, height: float, turn: int) -> str:
        """A factor's levels take turns."""
        values, rng = {}, self._other_rng
        for group, possible in writer.values.items():
            if group in writer.factors:
                values[group] = possible[turn % len(possible)]
            elif group == writer.label_group:
                classes = list(map(self.target.class_of, possible))
                values[group] = for_label(possible, classes, self.target, height, rng)
            else:
                values[group] = at_level(possible, rng.random())
        return writer.text(values)

    def _set_by(self, step: Step, moments: Sequence[Moment]) -> dict[str, str]:
        """The conditions that the latest markers set."""
        levels: dict[str, str] = {}
        for moment in moments[-len(step.rules) - 1 :]:
            for outcome in triggers.on_marker(self._study, step, moment.stream, moment.text, 0.0, 0.0):
                levels |= {} if isinstance(outcome, triggers.Trigger) else outcome.levels
        return levels
