"""Rewriting a study file without changing what it means: as version 2, and with its blocks written out."""

import re
from typing import Any

from engagekit.core.events import RATING_PROBE
from engagekit.core.study_data import upgraded
from engagekit.core.toml import parse_toml
from engagekit.probes.study.arrangement import BASELINE_STEP, default_blocks
from engagekit.probes.study.document import StudyDocument
from engagekit.probes.study.ids import free_name, step_names
from engagekit.probes.study.model import STUDY_VERSION, Study
from engagekit.probes.study.references import step_text

_OLD_NAME = re.compile(r"""^[ \t]*(?:\[\[?[ \t]*)?["']?(videos)["']?[ \t]*[.\]=]""", re.MULTILINE)


def upgrade(document: StudyDocument) -> None:
    """Make it a version 2 file, which calls its videos stimuli. Comments and layout stay."""
    if document.get(("version",)) != STUDY_VERSION:
        document.set(("version",), STUDY_VERSION)
    text = document.text
    renamed = _with_stimuli(text)
    if renamed != text and (values := _values(renamed)) and upgraded(values) == upgraded(parse_toml(text)):
        document.text = renamed


def _values(text: str) -> dict[str, Any] | None:
    try:
        return parse_toml(text)
    except ValueError:
        return None


def _with_stimuli(text: str) -> str:
    parts, statement, copied = [], 0, 0
    for found in _OLD_NAME.finditer(text):
        # What comes before a line is whole TOML, unless that line is part of a long text such as the consent.
        if _values(text[statement : found.start()]) is not None:
            parts += [text[copied : found.start(1)], "stimuli"]
            statement, copied = found.start(), found.end(1)
    return "".join([*parts, text[copied:]])


def write_out_blocks(document: StudyDocument, study: Study) -> None:
    """Give a study without blocks those that it stands for. Each slot goes through the same steps."""
    rest = drop_default_arrangement(document, study)
    for block in default_blocks(study):
        steps = [rest if text == BASELINE_STEP else _readable(study, text) for text in block.steps]
        entry: dict[str, Any] = {"id": block.id, "over": block.over, "steps": steps}
        entry |= {"positions": block.positions, "probes": block.probes != [RATING_PROBE] and block.probes}
        document.append(("blocks",), {key: value for key, value in entry.items() if value})


def _readable(study: Study, text: str) -> str:
    action, _, name = text.partition(":")
    return step_text(study, action, name)


def drop_default_arrangement(document: StudyDocument, study: Study) -> str:
    """Remove the keys that blocks replace. The resting baseline becomes a stimulus, whose id is given."""
    upgrade(document)
    for key in ("baseline_s", "breaks", "quiz_positions"):
        document.remove((key,))
    for number in range(len(study.questionnaires)):
        document.remove(("questionnaires", number, "when"))
    if not study.baseline_s:
        return ""
    name = free_name("rest", step_names(study))
    document.append(("stimuli",), {"id": name, "text": "+", "duration_s": study.baseline_s, "baseline": True})
    return name
