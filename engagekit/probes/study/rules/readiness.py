"""What a study without mistakes holds, and is fit for."""

import math
from collections import Counter

from engagekit.core.text import counted
from engagekit.devices.units import is_unnamed
from engagekit.probes.study.allocation import playlists
from engagekit.probes.study.model import Study
from engagekit.probes.study.rules.coverage import can_fire, coverage_of

_MEDIUM_WORDS = {
    "video": ("video", "videos"),
    "pages": ("reading", "readings"),
    "activity": ("activity", "activities"),
}


def why_only_rehearse(study: Study) -> str:
    """Empty if participants can be run."""
    if any(map(is_unnamed, study.device_settings)):
        return "A device's unit has not been named."
    if study.label.source or study.devices or study.lsl_streams:
        return ""
    coverage = coverage_of(study)
    if coverage.is_complete and not any(can_fire(rule, shown) for shown, rule in coverage.running(study)):
        return "It has no probes, no label and no devices."
    return ""


def ready_to(study: Study) -> str:
    return "rehearse" if why_only_rehearse(study) else "run"


def contents_of(study: Study) -> str:
    """Such as ``4 readings, 2 kinds of probe, 4 conditions, 2 sessions, 1 device``."""
    media = Counter(_MEDIUM_WORDS[stimulus.medium] for stimulus in study.stimuli)
    parts = [_counted(count, words) for words, count in media.items()]
    cues = sum(len(stimulus.probes_s) + len(stimulus.probe_pages) for stimulus in study.stimuli)
    if study.probes:
        parts.append(_counted(len(study.probes), ("kind of probe", "kinds of probe")))
    else:
        parts.append(counted(cues, "probe"))
    if not (study.blocks or study.factors or study.order == "random"):
        parts.append(counted(len(playlists(study)), "playlist"))
    if study.version > 1:
        conditions = math.prod(len(factor.levels) for factor in study.factors)
        parts += [counted(conditions, "condition"), counted(len(study.visits), "session")]
    parts.append(counted(len(study.devices), "device"))
    if study.lsl_streams:
        parts.append(counted(len(study.lsl_streams), "other stream"))
    return ", ".join(parts)


def _counted(count: int, words: tuple[str, str]) -> str:
    return f"{count:,} {words[count != 1]}"
