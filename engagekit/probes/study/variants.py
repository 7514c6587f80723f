"""Variants of a topic share their probe times and their quiz, until they are unlinked.

The file has no key for this: variants are linked for as long as they have the same, and an edit to one is
made to the others too. Only the wish to keep equal ones apart has to be remembered, while the study is open.
"""

from collections.abc import Sequence
from typing import Any

from engagekit.probes.study.document import StudyDocument
from engagekit.probes.study.ids import free_name, step_names
from engagekit.probes.study.model import Study, topic_key
from engagekit.probes.study.references import carry, drop, uses_of, variants_of

SHARED_KEYS = ("probes_s", "probe_pages", "quiz")
Entries = Sequence[dict[str, Any]]
"""The stimuli as they are written."""


def _written(entries: Entries, number: int, key: str) -> Any:
    return entries[number].get(key) or []


def _copy(document: StudyDocument, number: int, key: str, value: Any) -> None:
    if value:
        document.set(("stimuli", number, key), value)
    else:
        document.remove(("stimuli", number, key))


def sharing_with(study: Study, number: int, key: str) -> list[int]:
    """The variants that could share this key. A text has no probe times, and a video no pages."""
    has_pages = study.stimuli[number].medium == "pages"
    others = variants_of(study, number)
    return [n for n in others if key == "quiz" or (study.stimuli[n].medium == "pages") == has_pages]


class VariantLinks:
    def __init__(self) -> None:
        self._apart: set[tuple[str, frozenset[str]]] = set()

    def linked(self, entries: Entries, study: Study, number: int, key: str) -> list[int]:
        """Two that were once seen to differ stay apart, or typing could link them by chance."""
        own = _written(entries, number, key)
        others = sharing_with(study, number, key)
        self._apart |= {_pair(study, number, n, key) for n in others if _written(entries, n, key) != own}
        return [n for n in others if _pair(study, number, n, key) not in self._apart]

    def unlink(self, study: Study, number: int, key: str) -> None:
        self._apart |= {_pair(study, number, other, key) for other in sharing_with(study, number, key)}

    def link(self, document: StudyDocument, study: Study, number: int, key: str) -> None:
        """It takes what its variants have or, if they have nothing, gives them its own."""
        entries, others = document.get(("stimuli",)), sharing_with(study, number, key)
        value: Any = next(filter(None, (_written(entries, n, key) for n in (*others, number))), [])
        for other in (number, *(n for n in others if not _written(entries, n, key))):
            _copy(document, other, key, value)
        self._apart -= {_pair(study, number, other, key) for other in others}

    def share(self, document: StudyDocument, study: Study, before: Entries) -> None:
        """After an edit to ``study``, whose stimuli were written as ``before``."""
        after = document.get(("stimuli",), [])
        if not study.stimuli or not len(before) == len(after) == len(study.stimuli):
            return
        edited = [number for number, entry in enumerate(after) if entry != before[number]]
        if len(edited) == 1:  # more would be a move, or an edit that has seen to the variants itself
            for key in SHARED_KEYS:
                if (value := _written(after, edited[0], key)) != _written(before, edited[0], key):
                    for other in self.linked(before, study, edited[0], key):
                        _copy(document, other, key, value)


def _pair(study: Study, first: int, second: int, key: str) -> tuple[str, frozenset[str]]:
    return key, frozenset((study.stimuli[first].id, study.stimuli[second].id))


def join_topic(document: StudyDocument, study: Study, number: int, topic: str) -> None:
    """Make a stimulus a variant of a topic or, with none, a topic of its own."""
    stimulus, place = study.stimuli[number], ("stimuli", number, "topic")
    if not topic:
        others = step_names(study) - ({stimulus.id} - {stimulus.topic})
        document.set(place, free_name(stimulus.id, others))
        return
    variants = [n for n, each in enumerate(study.stimuli) if topic_key(each.topic) == topic_key(topic)]
    if not variants_of(study, number):  # its own topic is gone
        uses = uses_of(study, place)
        placed = {use.place[:3] for use in uses_of(study, ("stimuli", variants[0], "topic"))}
        carry(document, [use for use in uses if use.place[:3] not in placed], topic)
        drop(document, [use for use in uses if use.place[:3] in placed])
    document.set(place, topic)
    entries = document.get(("stimuli",))
    for key in SHARED_KEYS:
        alike = [n for n in variants if key == "quiz" or study.stimuli[n].medium == stimulus.medium]
        value: Any = next(filter(None, (_written(entries, n, key) for n in (*alike, number))), [])
        for other in (number, *alike):
            if value and not _written(entries, other, key):
                _copy(document, other, key, value)
