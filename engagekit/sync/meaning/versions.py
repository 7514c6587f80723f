"""A version: one thing as it was asked or shown, with the mark that stands for its content.

What goes into a mark is what counts as meaning. Titles, the label of X, the order of options and questions,
and white space do not. A fact that an item lacks, such as a picture, is left out of its mark, so that marks
which a study has declared the same hold in every release. How an item is scored belongs to its score's mark.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from engagekit.core.asked import AskedForm, AskedItem, StimulusFile
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.scoring import CORRECT
from engagekit.sync.meaning.declarations import mark_of
from engagekit.sync.meaning.sessions import Presented, PresentedFile
from engagekit.sync.wording import scale_labels, scale_range

Subject = Literal["rating", "video", "probes", "item", "question", "quiz", "score", "marker", "level"]
"""An item and a score belong to a questionnaire, and a question to a quiz. ``video`` is any stimulus.

A ``marker`` is how a probe reads another program's text, and a ``level`` is what a stimulus or block sets.
"""
NEVER_THE_SAME = frozenset({"quiz", "score", "level"})
"""Quizzes and scores follow from their questions, and a window keeps the level that it was recorded with."""
_SAME_LENGTH_S = 0.25  # two players differ by less over one file


@dataclass(frozen=True, slots=True, eq=False)
class Version:
    subject: Subject
    holder: str
    """The id of its stimulus or questionnaire. For a part of a quiz, see ``quiz_holder``.

    A marker has its probe's, and a level its factor's.
    """
    id: str
    mark: str
    facts: Mapping[str, str]
    """Its content in words, to say how two versions differ."""
    asked: AskedItem | None = None
    correct: str = ""
    high_from: int = 0
    showing: PresentedFile | None = None

    def title(self, name: str = "") -> str:
        """``name`` takes the place of its id."""
        name, part = name or self.id, self.holder.partition(":")[2]
        return {
            "rating": "the probe question",
            "video": f"the {_medium(self.showing)} {name}",
            "probes": f"the timing of the probes in {self.holder}",
            "item": f"item {name} of {self.holder}",
            "question": f"question {name} of the quiz on {self.holder}",
            "quiz": f"the quiz on {name}" + (f", part {part}," if part else ""),
            "score": f"the score {name} of {self.holder}",
            "marker": marker_title(self.holder),
            "level": f"{level_title(self.holder)}{name}",
        }[self.subject]


def marker_title(probe: str) -> str:
    return f"the marker of the probe {probe}"


def level_title(factor: str) -> str:
    """It goes on with the stimulus or block that gives the level."""
    return f"the level of {factor} in "


def named_groups(match: str) -> set[str]:
    try:
        return set(re.compile(match).groupindex)
    except re.error:  # the check reports it
        return set()


def _medium(showing: PresentedFile | None) -> str:
    file = showing.file if showing else None
    return "reading" if file and file.pages else "activity" if file and file.text is not None else "video"


def differences(old: Version, new: Version) -> str:
    names = (name for name in {**old.facts, **new.facts} if old.facts.get(name) != new.facts.get(name))
    return "; ".join(
        f"{name}: {old.facts.get(name) or 'none'} before, {new.facts.get(name) or 'none'} now"
        for name in names
    )


def rating_version(info: SessionInfo) -> Version | None:
    if (asked := info.probe_question) is None:
        return None
    facts = _facts(asked) | {"high from": str(info.high_from)}
    return Version(
        "rating", "", "probe", mark_of(_shape(asked), facts), facts, asked, high_from=info.high_from
    )


def forms_asked(info: SessionInfo) -> dict[str, tuple[AskedItem, ...]]:
    forms = info.questionnaires or {}
    return {form: items for form, items in forms.items() if info.asks is None or form in info.asks}


def asked_versions(session: Presented) -> Iterator[Version]:
    """All but the stimuli themselves, the scores, and the quizzes as wholes."""
    info = session.info
    if rating := rating_version(info):
        yield rating
    shown = {showing.video for showing in session.showings}
    for video, probes_s in (info.probes_s or {}).items():
        if video in shown:
            facts = {"seconds": ", ".join(f"{time_s:g}" for time_s in probes_s)}
            if pages := (info.probe_pages or {}).get(video):
                facts["pages"] = ", ".join(map(str, pages))
            yield Version("probes", video, video, mark_of("probes", video, facts), facts)
    yield from _design_versions(info)
    for form, items in forms_asked(info).items():
        heading = (info.questionnaire_headings or {}).get(form, AskedForm())
        yield from _item_versions(form, heading.intro, heading.when, items)
    for video, questions in (info.quizzes or {}).items():
        key = session.keys.get(video, {})
        for part in dict.fromkeys(asked.part for asked in questions if asked.id in key):
            its = (asked for asked in questions if asked.part == part)
            yield from _each_once([_question(video, asked, key.get(asked.id, "")) for asked in its])


@lru_cache(maxsize=64)  # most sessions of a study were asked the same
def _item_versions(form: str, intro: str, when: str, items: tuple[AskedItem, ...]) -> tuple[Version, ...]:
    asked = f"{when} the lectures" if when in ("before", "after") else when
    setting = {"introduction": _quoted(intro), "asked": asked}
    return tuple(_each_once([_version("item", form, item, setting) for item in items]))


def _design_versions(info: SessionInfo) -> Iterator[Version]:
    """A pattern without named groups says only when a probe comes, which is no part of its meaning."""
    for probe, rule in (info.probe_rules or {}).items():
        if named_groups(rule.match):
            facts = {"stream": rule.stream, "pattern": f"“{rule.match}”"}
            yield Version("marker", probe, probe, mark_of("marker", probe, facts), facts)
    for giver, levels in (info.sets or {}).items():
        for factor, level in levels.items():
            yield Version("level", factor, giver, mark_of("level", factor, giver, level), {"level": level})


def quiz_holder(video: str, part: str | None) -> str:
    return f"{video}:{part}" if part else video


def quiz_versions(video: str, questions: Mapping[str, AskedItem]) -> Iterator[Version]:
    """One for each part. Scores can be compared if they count the same questions, by their names here."""
    for part in dict.fromkeys(asked.part for asked in questions.values()):
        holder = quiz_holder(video, part)
        facts = {"questions": ", ".join(sorted(name for name in questions if questions[name].part == part))}
        yield Version("quiz", holder, video, mark_of("quiz", holder, facts), facts)


def score_of(item: AskedItem) -> str:
    """The name of the score that it counts towards, if any."""
    return item.score or (CORRECT if item.answer_key else "")


def score_versions(form: str, total: str, items: Mapping[str, AskedItem]) -> Iterator[Version]:
    """Scores can be compared if they count the same items, given by name on reading, in the same way."""
    for score in filter(None, dict.fromkeys(map(score_of, items.values()))):
        counting = sorted(_as_scored(name, item) for name, item in items.items() if score_of(item) == score)
        facts = {"items": ", ".join(counting), "total": "sum" if score == CORRECT else total}
        yield Version("score", form, score, mark_of("score", form, score, facts), facts)


def _as_scored(name: str, item: AskedItem) -> str:
    if item.answer_key:
        return f"{name} (answer key {item.answer_key[:6]})"
    within = f" within {_range(item)}" if item.kind == "number" else ""
    return f"{name} (reversed{within})" if item.reverse else name


def video_versions(showings: Sequence[PresentedFile]) -> tuple[list[Version], list[list[str]]]:
    """A version for each showing, given earliest first, and the pairs of marks that are taken to be one file.

    A file goes by its sampled hash, which is always known, unless the whole hash shows it to be another.
    One that was never identified is taken for the first identified file of its length.
    """
    versions, first_sha256 = [], dict[str, str]()
    for showing in showings:
        if file := showing.file:
            content = file.sampled_sha256
            if file.sha256 and first_sha256.setdefault(content, file.sha256) != file.sha256:
                content = file.sha256
            facts = _stimulus_facts(file, content)
        else:
            content = f"{showing.duration_s or 0:.1f} s long"
            facts = {"file": content}
        mark = mark_of("video", showing.video, content)
        versions.append(Version("video", showing.video, showing.video, mark, facts, showing=showing))
    distinct = {version.mark: version.showing for version in versions if version.showing}
    pairs = []
    for mark, showing in distinct.items():
        if not showing.file:
            alike = [other for other, its in distinct.items() if its.file and _as_long(showing, its)]
            pairs += [[mark, other] for other in alike[:1]]
    return versions, pairs


def _stimulus_facts(file: StimulusFile, content: str) -> dict[str, str]:
    if file.text is not None:
        length = f"{file.duration_s:g} s" if file.duration_s else "open"
        screen = "another program's" if file.external else "engagekit's"
        return {"text": _quoted(file.text), "length": length, "screen": screen}
    return {"file": f"{file.size_bytes:,} bytes ({content[:6]})", "pages": str(file.pages or "")}


def _as_long(one: PresentedFile, other: PresentedFile) -> bool:
    apart_s = abs((one.duration_s or math.nan) - (other.duration_s or math.nan))
    return one.video == other.video and not apart_s > _SAME_LENGTH_S  # an unknown length shows no change


def _quoted(text: str) -> str:
    return f"“{' '.join(text.split())}”" if text.strip() else ""


def _shape(asked: AskedItem) -> str:
    if asked.kind in ("choice", "multiple"):
        return f"{asked.kind}{len(asked.options)}"
    if asked.kind not in ("scale", "slider"):
        return asked.kind
    values = "" if asked.first == asked.step == 1 else f"from{asked.first}by{asked.step}"
    return f"{asked.kind}{asked.levels}{values}".replace("-", "minus")


def _range(asked: AskedItem) -> str:
    ends = {"at least": asked.minimum, "at most": asked.maximum}
    return " and ".join(f"{words} {end:g}" for words, end in ends.items() if end is not None)


def _facts(asked: AskedItem) -> dict[str, str]:
    facts = {"wording": _quoted(asked.text), "kind": asked.kind}
    rarer = {
        "range": _range(asked),
        "picture": asked.image,
        "answer key": asked.answer_key,
        "part": asked.part,
    }
    if asked.kind in ("choice", "multiple"):
        facts["options"] = ", ".join(sorted(map(_quoted, asked.options)))
    elif asked.kind in ("scale", "slider"):
        labels = scale_labels(asked)
        facts["levels"] = str(asked.levels)
        facts["labels"] = ", ".join(f"{n} {_quoted(text)}" for n, text in labels.items() if text.strip())
        rarer["values"] = "" if asked.first == asked.step == 1 else scale_range(asked)
    return facts | {name: fact for name, fact in rarer.items() if fact}


def _version(subject: Subject, holder: str, asked: AskedItem, more: Mapping[str, str]) -> Version:
    facts = {**_facts(asked), **more}
    return Version(subject, holder, asked.id, mark_of(_shape(asked), holder, facts), facts, asked)


def _question(video: str, asked: AskedItem, correct: str) -> Version:
    return replace(_version("question", video, asked, {"right answer": _quoted(correct)}), correct=correct)


def _each_once(versions: Sequence[Version]) -> Iterator[Version]:
    """Words that a form asks twice, such as "Why?", take their meaning from the question before them."""
    counts, before = Counter(version.mark for version in versions), None
    for version in versions:
        if counts[version.mark] > 1 and version.asked:
            follows = before.facts["wording"] if before else ""
            mark = mark_of(_shape(version.asked), version.mark, before and before.mark)
            before = replace(version, mark=mark, facts={**version.facts, "follows": follows})
        else:
            before = version
        yield before
