"""Who gets what: a slot's conditions and playlist, and the tasks that those give in each session.

Slots are numbered from 1 and each has a fixed assignment, so a slot can be given out again.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from engagekit.core.design import ProbeRule, StepBlock, holds
from engagekit.core.events import RATING_PROBE
from engagekit.core.sections import Stimulus
from engagekit.probes.study.arrangement import (
    Action,
    BlockStep,
    Rotation,
    blocks_of,
    parse_step,
    rotation_of,
    session_of,
)
from engagekit.probes.study.dealing import Deal, Dealer
from engagekit.probes.study.model import Study, topic_key

_LONGEST_LISTED = 10_000


@dataclass(frozen=True, slots=True)
class Assignment:
    """What the roster keeps for a participant. All else follows from it and the study."""

    playlist: tuple[str, ...]
    """The ids of their stimuli, in the order in which each first comes."""
    slot: int | None = None
    levels: Mapping[str, str] = field(default_factory=dict)
    """By between factor."""


@dataclass(frozen=True, slots=True)
class Scheduled:
    """One step of one round of a block, as it falls to one person."""

    action: Action
    """``play`` has become ``show``."""
    subject: str
    """The id of the stimulus that is shown or quizzed, or of the questionnaire."""
    block: StepBlock
    position: int
    """The round, from 1."""
    levels: Mapping[str, str]
    part: str = ""
    """Of the quiz."""
    ends_rounds: bool = False
    """It is the last step in the last round of a block over topics."""


class Allocator:
    """For one study. Keep it when many slots are wanted."""

    def __init__(self, study: Study) -> None:
        self.study, self.dealer = study, Dealer(study)
        self._blocks = [(b, [parse_step(study, text) for text in b.steps]) for b in blocks_of(study)]
        self._stimuli = {stimulus.id: stimulus for stimulus in study.stimuli}
        self._sessions = list(dict.fromkeys(visit.id for visit in study.visits))

    def assignment(self, slot: int, levels: Mapping[str, str] | None = None) -> Assignment:
        """``levels`` take the place of the slot's own."""
        deal = self.dealer.deal(slot, levels)
        scheduled = (each for session in self._sessions for each in self._walk(session, deal))
        shown = dict.fromkeys(each.subject for each in scheduled if each.action == "show")
        return Assignment(tuple(shown), slot, deal.levels)

    def sessions_of(self, slot: int) -> tuple[Mapping[str, str], dict[str, list[Scheduled]]]:
        """A slot's level of each between factor, and what it gets in each session, by the session's id."""
        deal = self.dealer.deal(slot)
        return deal.levels, {session: list(self._walk(session, deal)) for session in self._sessions}

    def schedule(self, assignment: Assignment, session: str) -> list[Scheduled]:
        """What the blocks give a person in the session with this id. Their playlist outranks their slot."""
        deal = self.dealer.deal(assignment.slot or 1, assignment.levels)
        given = [self._stimuli[name] for name in dict.fromkeys(assignment.playlist)]
        if not self.study.blocks:
            return list(self._walk(session, replace(deal, variants=given), as_given=True))
        topics = list(dict.fromkeys(topic_key(stimulus.topic) for stimulus in given))
        added = [variant for variant in deal.variants if topic_key(variant.topic) not in topics]
        orders = dict(deal.orders)
        for rotation in self._first_to_show(deal) & orders.keys():
            stored = [topic for topic in topics if topic in rotation[0]]
            orders[rotation] = stored + [topic for topic in orders[rotation] if topic not in stored]
        return list(self._walk(session, replace(deal, orders=orders, variants=[*given, *added])))

    def _first_to_show(self, deal: Deal) -> set[Rotation]:
        """The orders that a playlist holds: those of the blocks in which all their topics first come."""
        seen: set[str] = set()
        first = set()
        for session in self._sessions:
            for block, steps in self._running(session, deal):
                rotation = rotation_of(self.study, block)
                seen |= {step.name for step in steps if step.action == "show"}
                if BlockStep("play") in steps:
                    if not (seen & rotation[0] or block.positions):
                        first.add(rotation)
                    seen |= rotation[0]
        return first

    def _running(self, session: str, deal: Deal) -> Iterator[tuple[StepBlock, list[BlockStep]]]:
        for block, steps in self._blocks:
            if session_of(self.study, block) == session and holds(block.only, {**deal.levels, **block.set}):
                yield block, steps

    def _walk(self, session: str, deal: Deal, as_given: bool = False) -> Iterator[Scheduled]:
        by_topic: dict[str, list[Stimulus]] = {}
        for variant in deal.variants:
            by_topic.setdefault(topic_key(variant.topic), []).append(variant)
        for block, steps in self._running(session, deal):
            rotation, levels = rotation_of(self.study, block), {**deal.levels, **block.set}
            rounds: list[Stimulus | None]
            if not block.over:
                rounds = [None]
            elif as_given:
                rounds = [variant for variant in deal.variants if topic_key(variant.topic) in rotation[0]]
            else:
                topics = deal.orders.get(rotation) or [topic_key(topic) for topic in block.over]
                rounds = [v for topic in topics if (v := self._variant(by_topic.get(topic, []), levels))]
            for position, current in enumerate(rounds, 1):
                if block.positions and position not in block.positions:
                    continue
                scheduled = list(self._round(block, steps, position, current, deal, by_topic))
                if scheduled and block.over and position == len(rounds):
                    scheduled[-1] = replace(scheduled[-1], ends_rounds=True)
                yield from scheduled

    def _round(
        self,
        block: StepBlock,
        steps: Sequence[BlockStep],
        position: int,
        current: Stimulus | None,
        deal: Deal,
        by_topic: Mapping[str, list[Stimulus]],
    ) -> Iterator[Scheduled]:
        """A stimulus has the block's conditions and its own. Forms also have those of the one before them."""
        in_block = {**deal.levels, **block.set}
        in_round = in_block | (self._own_levels(current, deal) if current else {})
        levels, quizzed = in_round, current
        for step in steps:
            if step.action in ("play", "show"):
                named = self._variant(by_topic.get(step.name, []), in_round)
                if shown := current if step.action == "play" else named:
                    own = self._own_levels(shown, deal)
                    levels, quizzed = in_round | own, current or shown
                    followed = {factor: in_round[factor] for factor in self.dealer.by_context(shown)}
                    yield Scheduled("show", shown.id, block, position, in_block | followed | own)
            elif step.action == "quiz":
                if quizzed and quizzed.questions(step.name):
                    its = in_block | self._own_levels(quizzed, deal)
                    yield Scheduled("quiz", quizzed.id, block, position, its, step.name)
            elif step.action == "ask":
                if (form := self.study.questionnaire(step.name)) and holds(form.only, levels):
                    yield Scheduled("ask", form.id, block, position, levels)
            elif step.action != "unknown":
                yield Scheduled(step.action, "", block, position, in_block)

    def _variant(self, variants: Sequence[Stimulus], levels: Mapping[str, str]) -> Stimulus | None:
        """Of those that fit here, the one that is the most particular about it."""
        fitting = [variant for variant in variants if holds(self.dealer.by_context(variant), levels)]
        return max(fitting, key=lambda variant: len(self.dealer.by_context(variant)), default=None)

    def _own_levels(self, stimulus: Stimulus, deal: Deal) -> dict[str, str]:
        """The variant that a person was given decides the level, even if their slot now has another."""
        levels = dict(deal.topic_levels.get(topic_key(stimulus.topic), {}))
        for factor, level in levels.items():
            if (wanted := stimulus.only.get(factor)) and level not in wanted:
                levels[factor] = wanted[0]
        return levels | stimulus.set


def rules_in(study: Study, shown: Scheduled) -> list[ProbeRule]:
    """The probes that run during a stimulus. One whose questionnaire is for other conditions does not."""
    known, rules = study.probe_rules, []
    for name in [RATING_PROBE] if shown.block.probes is None else dict.fromkeys(shown.block.probes):
        if (rule := known.get(name)) and holds(rule.only, shown.levels):
            form = study.questionnaire(rule.ask)
            if not form or holds(form.only, shown.levels):
                rules.append(rule)
    return rules


def assignment_for(study: Study, slot: int) -> Assignment:
    return Allocator(study).assignment(slot)


def playlist_for(study: Study, slot: int) -> tuple[str, ...]:
    """The stimulus ids of a slot, in the order in which each first comes."""
    return assignment_for(study, slot).playlist


def playlists(study: Study) -> list[tuple[str, ...]]:
    """The different playlists, in the order in which they are first given out.

    Args:
        study: As ``load_study`` gives it.
    """
    if not study.stimuli:
        return []
    allocator = Allocator(study)
    slots = range(1, min(allocator.dealer.cycle, _LONGEST_LISTED) + 1)
    return list(dict.fromkeys(allocator.assignment(slot).playlist for slot in slots))
