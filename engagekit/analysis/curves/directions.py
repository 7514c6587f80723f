"""Which end of an answer means that attending was hard. It is never guessed from a lab's own words.

It follows the study file as it is today, so a lab can say it after its sessions. What the file says of one
wording holds for no other.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from engagekit.analysis.curves.measures import LABEL, PRESSES, RATING
from engagekit.core.asked import AskedItem
from engagekit.core.errors import InputError
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.folder import STUDY_FILE
from engagekit.core.labels import Target, target_of
from engagekit.core.languages import LANGUAGE_NAMES, default_wording
from engagekit.core.sections import ProbeSettings
from engagekit.core.study_data import read_source
from engagekit.sync.meaning.asking import asked_in, asking_in

_SIGNS = {"high": 1, "low": -1, "unstated": None}


def answer_directions(
    info: SessionInfo, target: Target | None, study: Path | None, is_edugage: bool
) -> dict[str, int | None]:
    """By measure, as ``MeasureRule.harder``. None where it is not known."""
    asked = info.probe_question
    is_default = _is_default(asked) if asked else is_edugage
    found = {RATING: 1 if is_default else None, LABEL: None, PRESSES: None}
    if study:
        with suppress(OSError, ValueError, InputError):  # a damaged study file says nothing
            found |= _stated(study, asked, target)
    if target and target.kind == "rating":  # the same answers again are no further evidence
        found[LABEL] = 0
    return found


def _stated(study: Path, asked: AskedItem | None, target: Target | None) -> dict[str, int]:
    asking, stated = asking_in(read_source(study / STUDY_FILE), study), {}
    today = SessionInfo(**asked_in(asking, (), ()))
    sign = _SIGNS[asking.probe.hard_end]
    if sign and asked and today.probe_question and _words(asked) == _words(today.probe_question):
        stated[RATING] = sign
    sign = _SIGNS[asking.label.hard_end]
    if sign and target and _question_of(target) == _question_of(target_of(today)):
        stated[PRESSES if target.kind == "key" else LABEL] = sign
    return stated


def _question_of(target: Target) -> Target:
    """Without its name, which says only which version of it came first."""
    return replace(target, name="", asked=" ".join(target.asked.split()))


def _words(asked: AskedItem) -> list[list[str]]:
    return [text.split() for text in (asked.text, *asked.ends)]


def _is_default(asked: AskedItem) -> bool:
    """With its own ends too: a lab may have turned the scale round."""
    defaults = (
        ProbeSettings(**default_wording(language, lectures).get("probe", {}))
        for language in LANGUAGE_NAMES
        for lectures in (True, False)
    )
    return any(_words(asked) == [text.split() for text in (p.question, p.low, p.high)] for p in defaults)
