"""From a study file to the wording that a session keeps."""

# ruff: noqa: RUF012 (pydantic copies each default, and ruff cannot see that these are its models)

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from pydantic import ConfigDict

from engagekit.core.asked import AskedForm, AskedItem, AskedLabel, AskedProbe
from engagekit.core.design import Factor, LabelSettings, ProbeRule, SessionEntry, StepBlock
from engagekit.core.scoring import scored_items
from engagekit.core.sections import Item, ProbeSettings, Questionnaire, Stimulus, StudySection
from engagekit.core.stimuli import digest_of, identify
from engagekit.core.study_data import path_in, read_named_files, upgraded
from engagekit.core.toml import parse_toml
from engagekit.sync.meaning.declarations import block_name

_DIGEST_DIGITS = 12
_PLACES = {place: f"{place} the stimuli" for place in ("before", "between", "after")}


class Worded(Protocol):
    id: str
    text: str


class Asks(Protocol):
    """A whole study, or an ``Asking``."""

    probe: ProbeSettings
    stimuli: list[Stimulus]
    questionnaires: list[Questionnaire]
    factors: list[Factor]
    probes: list[ProbeRule]
    blocks: list[StepBlock]
    sessions: list[SessionEntry]
    label: LabelSettings

    @property
    def folder(self) -> Path: ...

    @property
    def opt_ins(self) -> Sequence[Worded]: ...


class Asking(StudySection):
    """As much of a study file as says what is asked."""

    model_config = ConfigDict(extra="ignore")
    folder: Path
    probe: ProbeSettings = ProbeSettings()
    stimuli: list[Stimulus] = []
    questionnaires: list[Questionnaire] = []
    factors: list[Factor] = []
    probes: list[ProbeRule] = []
    blocks: list[StepBlock] = []
    sessions: list[SessionEntry] = []
    label: LabelSettings = LabelSettings()

    @property
    def opt_ins(self) -> Sequence[Worded]:
        """They have no versions, so they are not read."""
        return ()


def asking_in(source: str, folder: Path) -> Asking:
    """Files that it names are read from ``folder``. Raises ``ValueError``."""
    data = upgraded(parse_toml(source))
    read_named_files(data, folder)  # one that is missing asks nothing, and the check reports it
    return Asking.model_validate(data | {"folder": folder})


def asked_in(
    study: Asks, shown: Sequence[Stimulus], quizzed: Sequence[Stimulus], asks: Collection[str] | None = None
) -> dict[str, Any]:
    """The fields of ``SessionInfo`` that say what is asked, and where.

    ``asks`` holds the ids that the session's steps and probes ask. By default it asks every questionnaire.
    """
    probe, forms, folder = study.probe, study.questionnaires, study.folder
    asked = tuple(form.id for form in forms if asks is None or form.id in asks)
    return {
        "rating_levels": probe.levels,
        "high_from": probe.high_from,
        "probe_question": AskedItem(
            "rating", probe.question, "scale", tuple(probe.labels), probe.levels, probe.low, probe.high
        ),
        "distracted_label": probe.distracted_label if probe.allow_distracted else None,
        "questionnaires": {form.id: tuple(_item(item, folder) for item in form.items) for form in forms},
        "questionnaire_headings": {
            form.id: AskedForm(form.title, form.intro, _when(study, form), form.total, (*scored_items(form),))
            for form in forms
        },
        "asks": None if len(asked) == len(forms) else asked,
        "opt_ins": {each.id: each.text for each in study.opt_ins} or None,
        "quizzes": {each.id: tuple(_questions(each, folder)) for each in quizzed if each.quiz},
        "probes_s": {each.id: tuple(each.probes_s) for each in shown},
        "probe_pages": {each.id: tuple(each.probe_pages) for each in shown if each.pages} or None,
        "sets": _sets(shown, study.blocks) or None,
        **design_of(study.factors, study.probes, study.label),
    }


def _sets(stimuli: Sequence[Stimulus], blocks: Sequence[StepBlock]) -> dict[str, dict[str, str]]:
    own = {each.id: dict(each.set) for each in stimuli if each.set}
    return own | {block_name(block.id): dict(block.set) for block in blocks if block.set}


def _when(study: Asks, form: Questionnaire) -> str:
    """``before`` or ``after`` if it is asked once, where version 1 asks it. Otherwise its places in words."""
    in_probes = ["in probes"] if any(rule.ask == form.id for rule in study.probes) else []
    if not study.blocks:
        return ", ".join(in_probes) or form.when
    places = []
    for number, session in enumerate([each.id for each in study.sessions] or [""]):
        blocks = [b for b in study.blocks if b.session == session or not (b.session or number)]
        here = _places(study, blocks, form.id)
        places += [f"{_PLACES[place]} of session {session}" if number else place for place in here]
    if places in (["before"], ["after"]) and not in_probes:
        return places[0]
    distinct = [_PLACES.get(place, place) for place in dict.fromkeys(places)]
    repeated = ["more than once"] if len(places) > len(distinct) else []
    return ", ".join([*distinct, *repeated, *in_probes])


def _places(study: Asks, blocks: Sequence[StepBlock], form: str) -> Iterator[str]:
    """Where one session's blocks ask a form: ``before``, ``between`` or ``after`` its stimuli."""
    forms = {each.id for each in study.questionnaires}
    topics = {each.topic.strip().casefold() for each in study.stimuli if not each.baseline}
    # Two rounds are enough to show what comes between rounds.
    steps = [step for block in blocks for step in block.steps * (2 if len(block.over) > 1 else 1)]
    names = [tuple(word.strip() for word in step.rpartition(":")[::2]) for step in steps]
    asked = [name if word.lower() in ("", "ask") and name in forms else "" for word, name in names]
    showing = [
        number
        for number, (word, name) in enumerate(names)
        if word.lower() in ("", "show") and not asked[number] and name.casefold() in {"play", *topics}
    ]
    for number in (number for number, name in enumerate(asked) if name == form):
        yield (
            "before" if not showing or number < showing[0] else "after" if number > showing[-1] else "between"
        )


def design_of(factors: Sequence[Factor], probes: Sequence[ProbeRule], label: LabelSettings) -> dict[str, Any]:
    """The fields of ``SessionInfo`` that say what the conditions, the probes and the label are."""
    levels = {factor.id: tuple(factor.levels) for factor in factors}
    rules = {
        rule.id: AskedProbe(
            rule.on, rule.ask, tuple(g for g in rule.groups if g not in levels), rule.stream, rule.match
        )
        for rule in probes
    }
    classes = tuple(label.positive), tuple(label.ignore), tuple(label.cuts), label.levels, label.high_from
    asked = None if label.is_plain_rating else AskedLabel(label.source, *classes)
    return {"factors": levels or None, "probe_rules": rules or None, "label": asked}


def keys_of(quizzed: Sequence[Stimulus]) -> dict[str, dict[str, str]]:
    """The option that scores, by video and question."""
    return {video.id: {q.id: q.correct for q in video.quiz} for video in quizzed if video.quiz}


def _picture(written: str, folder: Path) -> str:
    """One that cannot be read goes by its name."""
    if written:
        with suppress(OSError, ValueError):
            return identify(path_in(folder, written)).sampled_sha256[:_DIGEST_DIGITS]
    return written and digest_of(written)[:_DIGEST_DIGITS]


def _questions(stimulus: Stimulus, folder: Path) -> Iterator[AskedItem]:
    for each in stimulus.quiz:
        picture = _picture(each.image, folder)
        yield AskedItem(each.id, each.text, "choice", tuple(each.options), part=each.part, image=picture)


def _item(item: Item, folder: Path) -> AskedItem:
    key = sorted(answer.split() for answer in item.correct)
    return AskedItem(
        item.id,
        item.text,
        item.kind,
        tuple(item.labels if item.is_ranked and item.labels else item.options),
        item.levels if item.is_ranked else 0,
        item.low,
        item.high,
        item.first,
        item.step,
        item.score,
        item.reverse,
        minimum=item.minimum,
        maximum=item.maximum,
        image=_picture(item.image, folder),
        answer_key=digest_of(key)[:_DIGEST_DIGITS] if key else "",
    )
