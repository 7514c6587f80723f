"""A study's blocks, with what each step names, and the blocks that a file without any stands for."""

from dataclasses import dataclass
from typing import Literal

from engagekit.core.design import Order, StepBlock
from engagekit.core.events import RATING_PROBE
from engagekit.probes.study.model import Study, topic_key

BASELINE_STEP = "baseline_s"
"""The rest that this key asks for. It is a step only in a study without blocks."""
STEP_WORDS = "play", "quiz", "break"
"""Steps that are no topic or questionnaire."""

Action = Literal["play", "show", "ask", "quiz", "break", "baseline", "unknown"]
Rotation = tuple[frozenset[str], Order]
"""Blocks that have the same topics and the same kind of order share a person's order."""


@dataclass(frozen=True, slots=True)
class BlockStep:
    action: Action
    name: str = ""
    """The topic's key, the questionnaire's id or the part of the quiz."""


def blocks_of(study: Study) -> list[StepBlock]:
    return study.blocks or default_blocks(study)


def default_blocks(study: Study) -> list[StepBlock]:
    """What version 1 does, and any file without blocks: forms, a rest, each topic, and forms again."""
    in_probes = {rule.ask for rule in study.probes if rule.ask}
    rests = [topic for topic, variants in study.topics.items() if all(each.baseline for each in variants)]
    topics = [topic for topic in study.topics if topic not in rests]
    own_probes = [rule.id for rule in study.probes]
    probes = own_probes if any(rule.on == "cues" for rule in study.probes) else [RATING_PROBE, *own_probes]

    def forms(when: str) -> StepBlock:
        asked = (form for form in study.questionnaires if form.when == when and form.id not in in_probes)
        return StepBlock(id=when).model_copy(update={"steps": [f"ask:{form.id}" for form in asked]})

    def quizzes(name: str) -> StepBlock:
        steps = ["quiz"] if topics and any(each.quiz for each in study.stimuli) else []
        return StepBlock(id=name, over=topics, steps=steps, positions=study.quiz_positions)

    resting = [BASELINE_STEP] if study.baseline_s else []
    resting += [f"show:{topic}" for topic in rests]
    playing = ["play", "break"] if study.breaks else ["play"]
    blocks = [
        forms("before"),
        quizzes("pretest"),
        StepBlock(id="rest", steps=resting),
        StepBlock(id="main", over=topics, steps=playing if topics else [], probes=probes),
        quizzes("posttest"),
        forms("after"),
    ]
    return [block for block in blocks if block.steps]


def parse_step(study: Study, text: str) -> BlockStep:
    """``show:TOPIC`` and ``ask:ID`` say which is meant where a bare name could be several things."""
    word, colon, name = (part.strip() for part in text.partition(":"))
    word = word.lower()
    if word == "quiz":
        return BlockStep("quiz", name)
    if not colon and word in ("play", "break"):
        return BlockStep("play" if word == "play" else "break")
    if text == BASELINE_STEP and not study.blocks:
        return BlockStep("baseline")
    if not (colon and word in ("show", "ask")):
        word, name = "", text.strip()
    if word != "show" and (forms := [form.id for form in study.questionnaires if form.id.strip() == name]):
        return BlockStep("ask", forms[0])
    if word != "ask" and any(topic_key(each.topic) == topic_key(name) for each in study.stimuli):
        return BlockStep("show", topic_key(name))
    return BlockStep("unknown", name)


def rotation_of(study: Study, block: StepBlock) -> Rotation:
    return frozenset(map(topic_key, block.over)), block.order or study.order


def session_of(study: Study, block: StepBlock) -> str:
    """The id of the session that a block belongs to."""
    return block.session or study.visits[0].id


def topics_with_levels(study: Study, factor: str) -> list[str]:
    """The keys of the topics that each get a level of a within factor, as listed.

    Those are the topics whose variants name it. One that only accompanies them, such as a page of
    instructions in each of their rounds, gets none: it follows the level of the round.
    """
    naming = [topic_key(t) for t, variants in study.topics.items() if any(factor in v.only for v in variants)]
    in_rounds = {topic_key(topic) for block in study.blocks for topic in block.over}
    accompanying = {
        parse_step(study, text).name
        for block in study.blocks
        if any(topic_key(topic) in naming for topic in block.over)
        for text in block.steps
    }
    return [topic for topic in naming if topic in in_rounds or topic not in accompanying]
