"""What sets off a probe during a stimulus, and the events that it and its answer become."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, islice, takewhile
from typing import Any

from engagekit.core.design import ProbeRule
from engagekit.core.event_kinds import Answer, LevelsSet, ProbePlan, ProbeShown, ProbeStamp, ProbeText
from engagekit.core.scoring import is_right, scores_of
from engagekit.core.sections import Questionnaire, Stimulus
from engagekit.core.text import plain
from engagekit.probes.session.flow import State, cue_of
from engagekit.probes.session.steps import Step, StepKind
from engagekit.probes.study.dealing import uniform
from engagekit.probes.study.model import Study

_LONGEST_S = 8 * 3600.0
"""How far ahead times are drawn for a stimulus that has no fixed length."""
_MOST_DRAWN = 2000


@dataclass(frozen=True, slots=True)
class Trigger:
    """A probe that is due."""

    rule: ProbeRule
    cue: int | None = None
    cue_s: float | None = None
    lead_s: float = 0.0
    marker: str | None = None
    answers: Mapping[str, str] = field(default_factory=dict)
    estimate: float | None = None


def interval_times_s(step: Step, rule: ProbeRule) -> Iterator[float]:
    """Without end. The same slot always gets the same, and no two steps or rules get the same."""
    shortest_s, longest_s = rule.every_s
    time_s = 0.0
    for number in count():
        time_s += shortest_s + (longest_s - shortest_s) * uniform(*step.seed, step.key, rule.id, number)
        yield round(time_s, 2)


def plan_for(step: Step, state: State, duration_s: float | None) -> ProbePlan | None:
    """To be journalled before the stimulus starts. None if it has a plan already, or needs none."""
    rules = [rule for rule in step.rules if rule.on == "interval" and rule.every_s]
    if step.key in state.plans or not rules:
        return None
    end_s = duration_s or _LONGEST_S
    drawn = {r.id: takewhile(lambda time_s: time_s < end_s, interval_times_s(step, r)) for r in rules}
    return ProbePlan(step.key, {name: tuple(islice(times, _MOST_DRAWN)) for name, times in drawn.items()})


def next_timed(step: Step, stimulus: Stimulus, state: State) -> Trigger | None:
    """The first probe with a planned time that is still to come. It has a ``cue_s``."""
    passed, drawn = state.place_in(stimulus.id).cues, state.plans.get(step.key, {})
    at_cues: Sequence[float] = () if stimulus.medium == "pages" else stimulus.probes_s
    waiting: list[Trigger] = []
    for rule in step.rules:
        times_s = at_cues if rule.on == "cues" else drawn.get(rule.id, ())
        cues = (Trigger(rule, n, time_s) for n, time_s in enumerate(times_s) if (rule.id, n) not in passed)
        waiting += islice(cues, 1)
    return min(waiting, key=lambda trigger: trigger.cue_s or 0.0, default=None)


def on_leaving_page(step: Step, stimulus: Stimulus, state: State) -> Trigger | None:
    """The next probe to ask before the reader may go on from the page on show."""
    reached = state.place_in(stimulus.id)
    if reached.page not in stimulus.probe_pages:
        return None
    cue = stimulus.probe_pages.index(reached.page)
    rules = (rule for rule in step.rules if rule.on == "cues" and (rule.id, cue) not in reached.cues)
    return next((Trigger(rule, cue) for rule in rules), None)


def on_key(step: Step, key: str) -> Trigger | None:
    """``key`` is spelled as in the study file: a character in lower case, or a name such as ``space``."""
    rules = (rule for rule in step.rules if rule.on == "key" and rule.key == key)
    return next((Trigger(rule, lead_s=rule.lead_s) for rule in rules), None)


def on_marker(
    study: Study, step: Step, stream: str, text: str, age_s: float, position_s: float
) -> Iterator[Trigger | LevelsSet]:
    """What another program's marker, stamped ``age_s`` ago, brings about.

    A marker that only sets factors is no probe. A level that the factor does not list is kept as it came.
    """
    factors = {factor.id: factor.levels for factor in study.factors}
    for rule in step.rules:
        if rule.on == "marker" and rule.stream == stream and (found := re.search(rule.match, text)):
            groups = {name: value.strip() for name, value in found.groupdict().items() if value is not None}
            levels = {name: _as_listed(v, factors[name]) for name, v in groups.items() if name in factors}
            answers = {name: value for name, value in groups.items() if name not in factors}
            if levels:
                yield LevelsSet(step.subject, position_s, levels, age_s)
            if answers or rule.ask or not levels:
                yield Trigger(rule, lead_s=age_s + rule.lead_s, marker=text, answers=answers)


def _as_listed(value: str, levels: Sequence[str]) -> str:
    alike = [level for level in levels if plain(level) == plain(value)]
    return alike[0] if len(alike) == 1 else value


def on_estimate(step: Step, state: State, p_high: float, now_s: float) -> Trigger | None:
    """``p_high`` must come from a usable estimate, made since the stimulus last began to move."""
    for rule in step.rules:
        rested = now_s - state.fired_s.get(rule.id, -math.inf) >= rule.gap_s
        if rule.on == "estimate" and rested and p_high > rule.above:
            return Trigger(rule, estimate=p_high)
    return None


def probe_event(
    step: Step, stimulus: Stimulus, state: State, trigger: Trigger, position_s: float
) -> ProbeShown | ProbeStamp:
    """A ``ProbeShown`` must stop the stimulus until it is answered. None may begin while one is open."""
    rule = trigger.rule
    return (ProbeShown if rule.ask else ProbeStamp)(
        stimulus.id,
        position_s,
        probe_index=_index_for(trigger, stimulus, state),
        cue_s=trigger.cue_s,
        practice=step.kind == StepKind.PRACTICE,
        probe=rule.id,
        trigger=rule.on,
        cue=trigger.cue,
        page=state.place_in(stimulus.id).page if stimulus.medium == "pages" else None,
        lead_s=trigger.lead_s or None,
        marker=trigger.marker,
        answers=dict(trigger.answers) or None,
        estimate=trigger.estimate,
        back=(rule.back or None) if stimulus.medium != "activity" else None,
    )


def _index_for(trigger: Trigger, stimulus: Stimulus, state: State) -> int:
    """A planned probe that was cut short is asked again under its own index. No other probe gets that."""
    cut_short = {index: probe for (name, index), probe in state.asked.items() if name == stimulus.id}
    for index, probe in cut_short.items():
        if cue_of(probe) == (trigger.rule.id, trigger.cue):
            return index
    answered = (index for name, index in state.answered if name == stimulus.id)
    return max([*answered, *cut_short], default=-1) + 1


def answer_to(state: State, answer: str, now_s: float) -> Answer:
    """The event for a rating in answer to the probe on show."""
    assert state.open_probe
    _, probe = state.open_probe
    in_sight_s, covered_s = state.probe_times_s(now_s)
    return Answer(probe.video, probe.probe_index, answer, in_sight_s, covered_s=covered_s or None)


def answers_to(
    state: State, form: Questionnaire, answers: Mapping[str, Any], times_s: Mapping[str, float], now_s: float
) -> list[ProbeText | Answer]:
    """The same for a questionnaire. What was written in words stays out of the recording and off LSL."""
    assert state.open_probe
    _, probe = state.open_probe
    in_sight_s, covered_s = state.probe_times_s(now_s)
    in_words = {item.id for item in form.items if item.kind == "text"}
    written = {name: answer for name, answer in answers.items() if name in in_words}
    answer = Answer(
        probe.video,
        probe.probe_index,
        "",
        in_sight_s,
        form.id,
        {name: answer for name, answer in answers.items() if name not in in_words},
        dict(times_s),
        scores_of(form, answers) or None,
        {item.id: is_right(item, answers.get(item.id)) for item in form.items if item.correct} or None,
        covered_s or None,
    )
    return [ProbeText(probe.video, probe.probe_index, form.id, written), answer] if written else [answer]


def resume_position_s(step: Step, stimulus: Stimulus, state: State, window_s: float) -> float:
    """Where it was interrupted, or as much earlier as gives the next probe a whole window of signal.

    A baseline starts afresh, because it is only of use in one piece.
    """
    if stimulus.baseline:
        return 0.0
    position_s = state.place_in(stimulus.id).position_s
    if (trigger := next_timed(step, stimulus, state)) and trigger.cue_s is not None:
        position_s = min(position_s, trigger.cue_s - window_s)
    return max(position_s, 0.0)


def planned_probes(study: Study, steps: Sequence[Step]) -> int | None:
    """How many probes a session has, or None if that depends on how it goes."""
    total = 0
    for step in steps:
        if step.kind == StepKind.STIMULUS:
            if any(rule.on != "cues" for rule in step.rules):
                return None
            stimulus = study.stimulus(step.subject)
            cues = stimulus.probe_pages if stimulus.medium == "pages" else stimulus.probes_s
            total += len(step.rules) * len(cues)
    return total
