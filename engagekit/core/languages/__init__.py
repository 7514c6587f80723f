"""What a participant reads by default, in each language. No native speaker has reviewed the translations.

A language's file has the keys of a study file, worded for lectures, and under ``[general]`` those that read
otherwise in any other study. English for lectures is what the study's model has as its defaults.
"""

from functools import cache
from importlib.resources import files
from typing import Any, Literal

from engagekit.core.toml import parse_toml

Language = Literal["en", "de", "es", "zh"]
LANGUAGE_NAMES = {"en": "English", "de": "German", "es": "Spanish", "zh": "Chinese"}


@cache
def _file_of(language: str) -> dict[str, Any]:
    return parse_toml(files(__name__).joinpath(f"{language}.toml").read_text(encoding="utf-8"))


def default_wording(language: str, lectures: bool) -> dict[str, Any]:
    """``instructions``, ``probe`` and ``texts``, as far as they differ from the model's defaults."""
    wording = dict(_file_of(language))
    general = wording.pop("general")
    return _laid_over(wording, {} if lectures else general)


def with_default_wording(data: dict[str, Any]) -> dict[str, Any]:
    """A study file's values, with its language's words wherever it has none of its own."""
    language = str(data.get("language", "")).strip().lower()
    wording = default_wording(language if language in LANGUAGE_NAMES else "en", _is_of_lectures(data))
    return _laid_over(wording, data)


def _is_of_lectures(data: dict[str, Any]) -> bool:
    """Whether it shows videos and, but for a baseline, nothing else."""
    if data.get("version", 1) == 1:
        return True
    stimuli = data["stimuli"] if isinstance(data.get("stimuli"), list) else []
    shown = [each for each in stimuli if isinstance(each, dict) and not each.get("baseline")]
    return bool(shown) and all(each.get("file") for each in shown)


def _laid_over(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    tables = {
        key: table | above.get(key, {})
        for key, table in below.items()
        if isinstance(table, dict) and isinstance(above.get(key, {}), dict)
    }
    return below | above | tables
