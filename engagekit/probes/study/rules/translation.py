"""Warnings about the language of what a participant reads."""

import re
from collections.abc import Iterator
from functools import cache

from engagekit.core.events import RATING_PROBE
from engagekit.core.languages import LANGUAGE_NAMES
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study
from engagekit.probes.study.rules.problem import Problem, placed_stimuli, some_of

_MORE_ENGLISH = """
    ok go on next done hello hi ready begin stop yes no we our is was were be it in or about all from get give
    good great press key rate attention focus focused mind study video watch read rest thanks finished close
"""
_LEAST_ENGLISH_SHARE = 0.25
"""Of the words. Other languages share a few short ones with English."""


def translation_problems(study: Study) -> Iterator[Problem]:
    shown = _shown_texts(study)
    untranslated = [place for place, text in shown.items() if text in _english_defaults()[place]]
    if study.language != "en":
        name = LANGUAGE_NAMES[study.language]
        yield Problem(
            ("language",),
            f"The {name} texts have not been reviewed by a native speaker. Have one read them before the "
            "first participant does.",
            warning=True,
        )
        advice = f"Translate them, or remove them to get the {name} ones."
    elif _is_foreign([study.consent, *(text for place, text in shown.items() if place not in untranslated)]):
        advice = "Others seem to be in another language. Translate these too, or set the study's language."
    else:
        return
    if untranslated:
        names = some_of(f'"{shown[place].splitlines()[0][:40]}" ({place[-1]})' for place in untranslated)
        yield Problem(untranslated[0], f"These texts are still in English: {names}. {advice}", warning=True)


def _texts_of(study: Study) -> dict[Place, str]:
    texts: dict[Place, str] = {("instructions",): study.instructions}
    texts |= {
        ("probe", key): getattr(study.probe, key) for key in ("question", "low", "high", "distracted_label")
    }
    return texts | {("texts", key): text for key, text in study.texts}


@cache
def _english_defaults() -> dict[Place, set[str]]:
    for_lectures, general = _texts_of(Study()), _texts_of(Study(version=2))
    return {place: {text, general[place]} for place, text in for_lectures.items()}


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.casefold())


@cache
def _english_words() -> set[str]:
    return set(_words(" ".join([_MORE_ENGLISH, *map(" ".join, _english_defaults().values())])))


def _is_foreign(texts: list[str]) -> bool:
    words = _words(" ".join(texts))
    return sum(word in _english_words() for word in words) < _LEAST_ENGLISH_SHARE * len(words)


def _shown_texts(study: Study) -> dict[Place, str]:
    """Without those of screens that this study does not have."""
    stimuli = [stimulus for _, stimulus in placed_stimuli(study)]
    items = [item for form in study.questionnaires for item in form.items]
    has_quiz, has_devices = any(each.quiz for each in stimuli), bool(study.devices or study.lsl_streams)
    devices = {entry.device for entry in study.devices}
    has_cues = any(each.probes_s or each.probe_pages for each in stimuli)
    asks = {rule.ask for rule in study.probes}
    rates = RATING_PROBE in asks or (has_cues and all(rule.on != "cues" for rule in study.probes))
    needs = {
        "question": rates,
        "low high": rates and not study.probe.labels,
        "distracted_label": rates and study.probe.allow_distracted,
        "consent_title consent_agree consent_decline declined": study.consent,
        "opt_ins": study.opt_ins,
        "pre_quiz post_quiz": has_quiz,
        "pre_quiz_title post_quiz_title": has_quiz and not study.blocks,
        "quiz_title": has_quiz and study.blocks,
        "fitting_title fitting removal_title removal break_text": has_devices,
        "break_plain": not has_devices,
        "calibration_title calibration face_seen face_not_seen": "webcam" in devices,
        "calibration_error pixels calibration_result calibration_good": "webcam" in devices,
        "calibration_poor calibration_failed_title calibration_failed": "webcam" in devices,
        "start_button accept_button skip_button": "webcam" in devices,
        "camera_on": devices & {"webcam", "beam"},
        "sync_title sync": study.sync_check and len(devices) > 1,
        "baseline_title baseline": study.baseline_s or any(each.baseline for each in stimuli),
        "practice practice_again": study.practice,
        "next_page previous_page finish_reading": any(each.pages for each in stimuli),
        "activity_done": any(each.until == "participant" for each in stimuli),
        "ready_title": study.version > 1,
        "number_needed": any(item.kind == "number" for item in items),
        "number_in_range": any(item.minimum is not None or item.maximum is not None for item in items),
        "choose_several": any(item.kind == "multiple" for item in items),
    }
    unused = {key for keys, needed in needs.items() if not needed for key in keys.split()}
    return {place: text for place, text in _texts_of(study).items() if place[-1] not in unused}
