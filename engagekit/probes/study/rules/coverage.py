"""What ever takes place in a study, found by laying out the sessions of a person in every condition."""

from collections import Counter
from dataclasses import dataclass, field

from engagekit.core.design import ProbeRule
from engagekit.core.sections import Stimulus
from engagekit.probes.study.allocation import Allocator, Scheduled, rules_in
from engagekit.probes.study.arrangement import blocks_of, topics_with_levels
from engagekit.probes.study.model import Study, topic_key

_MOST_STEPS = 40_000
"""Laid out in all, which takes about a second."""


@dataclass(slots=True)
class Coverage:
    is_complete: bool
    """Every condition was looked at. Otherwise what is missing here may still take place."""
    showing: set[str] = field(default_factory=set)
    """The blocks that show a stimulus."""
    probes: set[tuple[str, tuple[str, ...]]] = field(default_factory=set)
    """Each stimulus that is shown, with the ids of the probes that run in it together."""
    levels: dict[str, set[tuple[str, str]]] = field(default_factory=dict)
    """By each stimulus that is shown, the factors and levels under which it is."""
    quizzes: set[tuple[str, str]] = field(default_factory=set)
    """The stimulus and the part."""
    forms: dict[str, set[str]] = field(default_factory=dict)
    """By each questionnaire that is asked as a step, the stimuli that can be the last before it."""
    empty: dict[str, list[dict[str, str]]] = field(default_factory=dict)
    """By session, the groups for whom it holds nothing."""
    filled: set[str] = field(default_factory=set)
    """The sessions that hold something for someone."""
    uneven: set[str] = field(default_factory=set)
    """The within factors whose levels someone does not get equally often."""

    def running(self, study: Study) -> list[tuple[Stimulus, ProbeRule]]:
        stimuli, rules = {each.id: each for each in study.stimuli}, study.probe_rules
        pairs = dict.fromkeys((name, rule) for name, together in sorted(self.probes) for rule in together)
        return [(stimuli[name], rules[rule]) for name, rule in pairs]


def can_fire(rule: ProbeRule, stimulus: Stimulus) -> bool:
    if rule.on == "cues":
        return bool(stimulus.probe_pages if stimulus.medium == "pages" else stimulus.probes_s)
    if rule.on == "interval":
        return not (rule.every_s and 0 < stimulus.duration_s <= rule.every_s[0])
    return True


def coverage_of(study: Study) -> Coverage:
    """An order decides only when something comes, so the orders are fixed, which leaves far fewer slots."""
    blocks = [block.model_copy(update={"order": "fixed", "positions": []}) for block in study.blocks]
    plain = study.model_copy(update={"blocks": blocks, "order": "fixed", "quiz_positions": []})
    allocator = Allocator(plain)
    steps = sum(len(block.steps) * max(len(block.over), 1) for block in blocks_of(plain))
    slots, most = allocator.dealer.round_trip, _MOST_STEPS // (steps + len(study.stimuli) + 10)
    coverage = Coverage(is_complete=slots <= most)
    within = {
        f.id: (f.levels, topics_with_levels(study, f.id)) for f in study.factors if f.assign == "within"
    }
    topics = {stimulus.id: topic_key(stimulus.topic) for stimulus in study.stimuli}
    for slot in range(1, min(slots, most) + 1):
        groups, sessions = allocator.sessions_of(slot)
        for session, schedule in sessions.items():
            if any(each.action != "break" for each in schedule):
                coverage.filled.add(session)
            else:
                coverage.empty.setdefault(session, []).append(dict(groups))
            _add(coverage, plain, schedule)
        shown = [each for schedule in sessions.values() for each in schedule if each.action == "show"]
        for factor, (levels, carriers) in within.items():
            given = {topics[each.subject]: each.levels.get(factor) for each in shown}
            counts = Counter(given[topic] for topic in carriers if topic in given)
            if len({counts[level] for level in levels}) > 1:
                coverage.uneven.add(factor)
    return coverage


def _add(coverage: Coverage, study: Study, schedule: list[Scheduled]) -> None:
    last_shown: set[str] = set()
    for each in schedule:
        if each.action == "show":
            last_shown = {each.subject}
            together = tuple(rule.id for rule in rules_in(study, each))
            coverage.showing.add(each.block.id)
            coverage.probes.add((each.subject, together))
            coverage.levels.setdefault(each.subject, set()).update(each.levels.items())
        elif each.action == "quiz":
            coverage.quizzes.add((each.subject, each.part))
        elif each.action == "ask":
            coverage.forms.setdefault(each.subject, set()).update(last_shown)
