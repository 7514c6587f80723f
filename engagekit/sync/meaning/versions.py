"""A version: one thing as it was asked or shown, with the mark that stands for its content.

What goes into a mark is what counts as meaning. Titles, the label of X, the order of options and questions,
and white space do not.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from engagekit.core.event_kinds import AskedForm, AskedItem, SessionInfo
from engagekit.sync.meaning.declarations import mark_of
from engagekit.sync.meaning.sessions import Presented, Showing
from engagekit.sync.wording import scale_labels

Subject = Literal["rating", "video", "probes", "item", "question", "quiz"]
"""An item belongs to a questionnaire, and a question to a quiz."""
_SAME_LENGTH_S = 0.25  # two players differ by less over one file


@dataclass(frozen=True, slots=True, eq=False)
class Version:
    subject: Subject
    holder: str
    """The id of its video or questionnaire."""
    id: str
    mark: str
    facts: Mapping[str, str]
    """Its content in words, to say how two versions differ."""
    asked: AskedItem | None = None
    correct: str = ""
    high_from: int = 0
    showing: Showing | None = None

    def title(self, name: str = "") -> str:
        """``name`` takes the place of its id."""
        name = name or self.id
        return {
            "rating": "the probe question",
            "video": f"the video {name}",
            "probes": f"the timing of the probes in {self.holder}",
            "item": f"item {name} of {self.holder}",
            "question": f"question {name} of the quiz on {self.holder}",
            "quiz": f"the quiz on {self.holder}",
        }[self.subject]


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


def asked_versions(session: Presented) -> Iterator[Version]:
    """All but the videos' files, and the quizzes as wholes."""
    info = session.info
    if rating := rating_version(info):
        yield rating
    shown = {showing.video for showing in session.showings}
    for video, probes_s in (info.probes_s or {}).items():
        if video in shown:
            facts = {"seconds": ", ".join(f"{time_s:g}" for time_s in probes_s)}
            yield Version("probes", video, video, mark_of("probes", video, facts), facts)
    for form, items in (info.questionnaires or {}).items():
        heading = (info.questionnaire_headings or {}).get(form, AskedForm())
        setting = {"introduction": _quoted(heading.intro), "asked": f"{heading.when} the lectures"}
        yield from _each_once([_version("item", form, item, setting) for item in items])
    for video, questions in (info.quizzes or {}).items():
        if key := session.keys.get(video):
            yield from _each_once([_question(video, asked, key.get(asked.id, "")) for asked in questions])


def quiz_version(video: str, questions: Sequence[str]) -> Version:
    """Scores can be compared if they count the same questions. ``questions`` are their names on reading."""
    facts = {"questions": ", ".join(sorted(questions))}
    return Version("quiz", video, video, mark_of("quiz", video, facts), facts)


def video_versions(showings: Sequence[Showing]) -> tuple[list[Version], list[list[str]]]:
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
            facts = {"file": f"{file.size_bytes:,} bytes ({content[:6]})"}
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


def _as_long(one: Showing, other: Showing) -> bool:
    apart_s = abs((one.duration_s or math.nan) - (other.duration_s or math.nan))
    return one.video == other.video and not apart_s > _SAME_LENGTH_S  # an unknown length shows no change


def _quoted(text: str) -> str:
    return f"“{' '.join(text.split())}”" if text.strip() else ""


def _shape(asked: AskedItem) -> str:
    return {"scale": f"scale{asked.levels}", "choice": f"choice{len(asked.options)}"}.get(
        asked.kind, asked.kind
    )


def _facts(asked: AskedItem) -> dict[str, str]:
    facts = {"wording": _quoted(asked.text), "kind": asked.kind}
    if asked.kind == "choice":
        facts["options"] = ", ".join(sorted(map(_quoted, asked.options)))
    elif asked.kind == "scale":
        labels = scale_labels(asked)
        facts["levels"] = str(asked.levels)
        facts["labels"] = ", ".join(f"{n} {_quoted(text)}" for n, text in labels.items() if text.strip())
    return facts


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
