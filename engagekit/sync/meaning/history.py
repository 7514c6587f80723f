"""Every version that a study has had, and the name that each goes by.

Versions that mean the same share a name. The earliest keeps its id, and each later one that would clash with
it becomes ``ID_v2``, ``ID_v3`` and so on. Within a form, items are matched by meaning and not by id, so one
that moved keeps the name that it first had. No file is opened here.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from engagekit.core.asked import AskedItem
from engagekit.sync.meaning.declarations import join_marks
from engagekit.sync.meaning.sessions import Presented
from engagekit.sync.meaning.versions import (
    NEVER_THE_SAME,
    Version,
    asked_versions,
    quiz_versions,
    score_versions,
    video_versions,
)


@dataclass(frozen=True, slots=True, eq=False)
class Named:
    """One session's version of one thing."""

    session: Presented
    version: Version
    name: str
    marks: tuple[str, ...]
    """Its own and all that mean the same, the one declared last at the end."""


class StudyHistory:
    """``declared`` holds the marks on each line of the study's ``same``."""

    def __init__(self, sessions: Iterable[Presented], declared: Sequence[list[str]]) -> None:
        sessions = sorted(sessions, key=lambda session: (session.unix_s, session.participant))
        shown = sorted(((s, each) for s in sessions for each in s.showings), key=lambda pair: pair[1].unix_s)
        videos, one_file = video_versions([showing for _, showing in shown])
        asked = [(session, version) for session in sessions for version in asked_versions(session)]
        self._same = join_marks([*one_file, *declared])
        self._ids = {version.id for version in videos} | {version.id for _, version in asked}
        self._names: defaultdict[tuple[str, str], dict[object, str]] = defaultdict(dict)
        self._taken: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        self._times_asked: Counter[object] = Counter()
        self._held: defaultdict[tuple[Presented, str, str], list[Named]] = defaultdict(list)
        self._of: defaultdict[Presented, list[Named]] = defaultdict(list)
        self._shown: defaultdict[str, list[Named]] = defaultdict(list)
        self.entries: list[Named] = []
        """For any one subject, the earliest first."""
        for (session, _), version in zip(shown, videos, strict=True):
            self._add(session, version)
        for session, version in asked:
            self._add(session, version)
        totals = [(session, version) for session in sessions for version in self._totals(session)]
        self._ids |= {version.id for _, version in totals}
        for session, version in totals:
            self._add(session, version)

    def of(self, session: Presented, subject: str = "", holder: str | None = None) -> list[Named]:
        if subject and holder is not None:
            return list(self._held.get((session, subject, holder), ()))
        return [
            named
            for named in self._of[session]
            if subject in {"", named.version.subject} and holder in {None, named.version.holder}
        ]

    def shown_to(self, participant: str) -> list[Named]:
        """The stimuli of all their sessions, the earliest first."""
        return list(self._shown.get(participant, ()))

    def _totals(self, session: Presented) -> Iterator[Version]:
        for video in session.keys:
            yield from quiz_versions(video, self._by_name(session, "question", video))
        for form, heading in (session.info.questionnaire_headings or {}).items():
            yield from score_versions(form, heading.total, self._by_name(session, "item", form))

    def _by_name(self, session: Presented, subject: str, holder: str) -> dict[str, AskedItem]:
        return {
            each.name: each.version.asked for each in self.of(session, subject, holder) if each.version.asked
        }

    def _add(self, session: Presented, version: Version) -> None:
        own = (version.mark,)
        marks = own if version.subject in NEVER_THE_SAME else self._same.get(version.mark, own)
        held = version.subject, version.holder
        names, taken = self._names[held], self._taken[held]
        # Whatever is declared, two items of one sitting are two answers and need two names.
        meaning = marks, self._times_asked[session, held, marks] if version.asked else 0
        self._times_asked[session, held, marks] += 1
        if meaning not in names:
            suffix = "quiz" if version.subject == "quiz" else "v"
            later = (name for n in count(2) if (name := f"{version.id}_{suffix}{n}") not in self._ids)
            names[meaning] = next(n for n in later if n not in taken) if version.id in taken else version.id
            taken.add(names[meaning])
        named = Named(session, version, names[meaning], marks)
        self.entries.append(named)
        self._of[session].append(named)
        self._held[session, *held].append(named)
        if version.showing:
            self._shown[session.participant].append(named)
