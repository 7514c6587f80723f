"""Rules for blocks, their steps, and sessions."""

from collections import Counter
from collections.abc import Iterator, Sequence

from engagekit.core.design import StepBlock
from engagekit.core.sections import Stimulus
from engagekit.core.text import counted, did_you_mean
from engagekit.probes.study.arrangement import STEP_WORDS, BlockStep, blocks_of, parse_step, session_of
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study, topic_key
from engagekit.probes.study.rules.problem import Problem, id_problems, repeats, some_of, unknown
from engagekit.probes.study.rules.stimuli import position_problems
from engagekit.probes.study.rules.versions import replaced_by_blocks

MAX_STEPS = 2000
MAX_SESSIONS = 1000

Topics = dict[str, list[Stimulus]]
"""The variants, by the topic's key."""


def size_problems(study: Study) -> Iterator[Problem]:
    """Found by counting, so that nothing of this size is ever laid out."""
    counts = [len(block.steps) * max(len(block.over), 1) for block in study.blocks]
    if sum(counts) > MAX_STEPS:
        yield Problem(
            ("blocks", counts.index(max(counts)), "steps"),
            f"The blocks come to {sum(counts):,} steps, past the limit of {MAX_STEPS:,}. Many short trials "
            "belong in the program that makes them, which can run here as one activity.",
        )
    if (sessions := sum(entry.repeat for entry in study.sessions)) > MAX_SESSIONS:
        message = f"Each person would come {sessions:,} times, past the limit of {MAX_SESSIONS:,}."
        yield Problem(("sessions",), message)


def session_problems(study: Study) -> Iterator[Problem]:
    used = {session_of(study, block) for block in blocks_of(study)}
    is_clear = used <= {entry.id for entry in study.sessions}
    for number, entry in enumerate(study.sessions):
        if used and is_clear and entry.id not in used:
            message = f"Nothing happens in the session {entry.id!r}. Put a block in it, or remove it."
            yield Problem(("sessions", number, "id"), message)
        if entry.id or len(study.sessions) > 1:
            yield from id_problems(("sessions", number, "id"), entry.id, "session")
        if entry.after_days and number == 0 and entry.repeat == 1:
            message = "No session comes before the first, so these days have no effect."
            yield Problem(("sessions", number, "after_days"), message, warning=True)
    yield from repeats((("sessions", n, "id"), entry.id) for n, entry in enumerate(study.sessions))


def block_problems(study: Study) -> Iterator[Problem]:
    if not study.blocks:
        yield from position_problems(study)
        return
    yield from replaced_by_blocks(study)
    topics = {topic_key(topic): variants for topic, variants in study.topics.items()}
    on_quizzes: set[str] = set()
    for number, block in enumerate(study.blocks):
        place: Place = ("blocks", number)
        yield from id_problems((*place, "id"), block.id, "block")
        if block.session:
            yield from unknown((*place, "session"), block.session, [s.id for s in study.sessions], "session")
        for position, name in enumerate(block.probes or ()):
            yield from unknown((*place, "probes", position), name, study.probe_rules, "probe")
        yield from _condition_problems(study, block, (*place, "only"))
        yield from _round_problems(study, block, place, topics)
        yield from _step_problems(study, block, (*place, "steps"), topics, on_quizzes)
    yield from repeats((("blocks", n, "id"), block.id) for n, block in enumerate(study.blocks))


def _condition_problems(study: Study, block: StepBlock, place: Place) -> Iterator[Problem]:
    for factor in study.factors:
        wanted = block.only.get(factor.id)
        if wanted and factor.assign != "between" and block.set.get(factor.id) not in wanted:
            yield Problem(
                (*place, factor.id),
                f"The block {block.id!r} would never run, since {factor.id!r} has no level for a whole "
                "person. Put this condition on its stimuli, questionnaires or probes instead.",
            )


def _variant_advice(study: Study, name: str) -> str:
    """For a variant's id where its topic is wanted."""
    for stimulus in study.stimuli:
        if topic_key(stimulus.id) == topic_key(name):
            return f"It is a variant of the topic {stimulus.topic!r}. Name that, and each person gets theirs."
    return ""


def _round_problems(study: Study, block: StepBlock, place: Place, topics: Topics) -> Iterator[Problem]:
    for position, name in enumerate(block.over):
        if topic_key(name) not in topics:
            advice = _variant_advice(study, name) or did_you_mean(name, study.topics)
            yield Problem((*place, "over", position), f"There is no topic {name!r}. {advice}")
    counts = Counter(map(topic_key, block.over))
    repeated = next((name for name in block.over if counts[topic_key(name)] > 1), None)
    if repeated and (block.order or study.order) != "fixed":
        message = f"{repeated!r} comes more than once, which needs a fixed order. Fix it, or list it once."
        yield Problem((*place, "over"), message)
    rounds = max(len(block.over), 1)
    for position in block.positions:
        if not 1 <= position <= rounds:
            message = f"The block has {counted(rounds, 'round')}, so there is no round {position}."
            yield Problem((*place, "positions"), message)


def _step_problems(
    study: Study, block: StepBlock, place: Place, topics: Topics, on_quizzes: set[str]
) -> Iterator[Problem]:
    """``on_quizzes`` gathers what was said of quizzes, since one is often asked both before and after."""
    if not block.steps:
        yield Problem(place, f"The block {block.id!r} has no steps. Add one, or remove it.")
    steps = [parse_step(study, text) for text in block.steps]
    quizzed = [variant for topic in block.over for variant in topics.get(topic_key(topic), ())]
    is_clear = all(topic_key(topic) in topics for topic in block.over)
    for position, (text, step) in enumerate(zip(block.steps, steps, strict=True)):
        at = (*place, position)
        yield from _ambiguity_problems(study, text, step, at, topics)
        if step.action == "unknown":
            is_clear = is_clear and bool(block.over)
            names = [*study.topics, *(form.id for form in study.questionnaires), *STEP_WORDS]
            advice = _variant_advice(study, step.name) or did_you_mean(step.name, names)
            yield Problem(at, f"The step {text!r} is no topic and no questionnaire. {advice}")
        elif step.action == "play" and not block.over:
            is_clear = False
            message = f"The block {block.id!r} runs over no topics, so there is nothing to play."
            yield Problem(at, f"{message} List its topics, or name a topic as the step.")
        elif step.action == "show" and not block.over:
            quizzed = topics[step.name]
        elif step.action == "quiz" and is_clear:
            for problem in _quiz_problems(block, step.name, quizzed, at):
                if problem.message not in on_quizzes:
                    on_quizzes.add(problem.message)
                    yield problem
    if block.over and steps and all(step.action not in ("play", "quiz", "unknown") for step in steps):
        message = f"The block {block.id!r} runs over topics, but neither plays nor quizzes them."
        yield Problem(place, f"{message} Is the step play missing?", warning=True)


def _ambiguity_problems(
    study: Study, text: str, step: BlockStep, place: Place, topics: Topics
) -> Iterator[Problem]:
    if step.action == "unknown" or ":" in text:
        return
    name = topic_key(text)
    topic = topics[name][0].topic if name in topics else None
    form = next((form.id for form in study.questionnaires if topic_key(form.id) == name), None)
    if name in STEP_WORDS:
        # The word wins, which leaves no doubt if its namesake has been given a place in another way.
        written = {topic_key(each) for block in study.blocks for each in block.steps}
        written |= {f"show:{topic_key(each)}" for block in study.blocks for each in block.over}
        for what, spelled in (
            ("a topic", topic and f"show:{topic}"),
            ("a questionnaire", form and f"ask:{form}"),
        ):
            if spelled and topic_key(spelled) not in written:
                yield Problem(
                    place, f"{text!r} is both the step {name} and {what}. Rename it, or write {spelled}."
                )
    elif topic and form and (text == topic) == (text == form):
        message = (
            f"{text!r} is both a topic and a questionnaire. Rename one, or write show:{topic} or ask:{form}."
        )
        yield Problem(place, message)


def _quiz_problems(
    block: StepBlock, part: str, quizzed: Sequence[Stimulus], place: Place
) -> Iterator[Problem]:
    if not quizzed:
        message = f"Nothing says whose quiz this is. Let the block {block.id!r} run over topics"
        yield Problem(place, f"{message}, or put a topic before this step.")
        return
    if any(stimulus.quiz_file and not stimulus.quiz for stimulus in quizzed):  # which has been reported
        return
    lacking = [stimulus.id for stimulus in quizzed if not stimulus.questions(part)]
    which = f"in the part {part!r}" if part else "outside a part"
    parts = sorted({question.part for stimulus in quizzed for question in stimulus.quiz} - {""})
    if not (part or parts):
        which = "yet"
    if len(lacking) == len(quizzed):
        advice = did_you_mean(part, parts) if part and parts else "Add some, or remove this step."
        yield Problem(place, f"The quiz of {some_of(map(repr, lacking))} has no questions {which}. {advice}")
    elif lacking:
        message = f"The quiz of {some_of(map(repr, lacking))} has no questions {which}, so it is left out."
        yield Problem(place, message, warning=True)
