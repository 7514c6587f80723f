"""Writing what was entered in a field, together with whatever has to follow it."""

from typing import Any

from engagekit.probes.study.document import StudyDocument
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study
from engagekit.probes.study.references import carry, follow_retyping, rename, uses_of, value_at, variants_of

_PROBE_WORDING = ("question", "low", "high", "distracted_label")


def is_name(place: Place) -> bool:
    return place[-1] in ("id", "topic")


def store_value(document: StudyDocument, study: Study, place: Place, value: Any, began: Study) -> None:
    """None leaves the key out. Raises ``InputError``, and changes nothing, for a name that cannot be had.

    ``began`` is the study as it was before the typing in this field.
    """
    if is_name(place) and value is not None:
        rename(document, study, place, value.strip())
        return
    match place:
        case (*_, "options") | ("lsl_streams",) if value:
            value = [line.strip() for line in value if line.strip()]
            _carry_edited_line(document, study, place, value)
        case (*_, "score" | "part") | ("probes", _, "match"):
            follow_retyping(document, began, place, (value or "").strip())
        case ("probes", _, "ask"):  # a probe's questionnaire is not asked before or after as well
            for number in (n for n, form in enumerate(study.questionnaires) if form.id == value):
                document.remove(("questionnaires", number, "when"))
        case ("stimuli", int(number), "file" | "pages"):
            # A name that came from the old file is kept if anything goes by it.
            if uses_of(study, ("stimuli", number, "topic")) or variants_of(study, number):
                document.set(("stimuli", number, "id"), study.stimuli[number].id)
        case ("label", "from") if value != study.label.source:
            for key in ("positive", "ignore", "cuts", "levels", "high_from", "hard_end"):
                document.remove(("label", key))
        case ("language",):
            _forget_default_wording(document)
    runs_no_probes = place[0] == "blocks" and place[-1] == "probes" and value == []
    unchosen = value == "" and place[-1] in ("correct", "ask", "from", "score", "part", "image")
    if value is None or unchosen or (value in ([], {}) and not runs_no_probes):
        document.remove(place)
    else:
        document.set(place, value)


def _carry_edited_line(document: StudyDocument, study: Study, place: Place, lines: list[str]) -> None:
    before = value_at(study, place)
    if len(before) == len(lines):
        edited = [number for number, line in enumerate(lines) if line != before[number]]
        if len(edited) == 1 and len(set(before)) == len(set(lines)) == len(lines):
            carry(document, uses_of(study, (*place, edited[0])), lines[edited[0]])


def _forget_default_wording(document: StudyDocument) -> None:
    """A text that is written in the file does not follow the language, even if nobody ever changed it."""
    english = Study()
    places: list[Place] = [("instructions",), *(("probe", key) for key in _PROBE_WORDING)]
    places += [("texts", key) for key in type(english.texts).model_fields]
    for place in places:
        if document.get(place) == value_at(english, place):
            document.remove(place)
