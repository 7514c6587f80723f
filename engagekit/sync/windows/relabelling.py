"""A lab may choose another label after its sessions. Windows follow the study file as it is today."""

from pathlib import Path

from msgspec.structs import replace

from engagekit.core.asked import AskedLabel
from engagekit.core.errors import InputError
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.folder import STUDY_FILE, study_around
from engagekit.core.labels import target_of
from engagekit.core.recording import Recording
from engagekit.core.study_data import read_source
from engagekit.core.toml import parse_toml


def info_with_todays_label(recording: Recording, notes: list[str], study: Path | None = None) -> SessionInfo:
    """Raises ``InputError`` if what was recorded cannot give that label.

    ``study`` is the recording's study folder, for a file that may lie elsewhere. A study file that cannot be
    read must not lock anyone out of the data, so the session's own label then stays.
    """
    info, path = recording.info, recording.path
    study = study or (path and (study_around(path.absolute()) or study_around(path.resolve())))
    if info.videos is None or not study:
        return info
    try:
        label = _label_in(study / STUDY_FILE)
    except (OSError, ValueError, InputError):
        notes.append(
            f"The label in {study / STUDY_FILE} could not be read, so each session has the one that it ran "
            "with. `engagekit check` says what is wrong."
        )
        return info
    if label == info.label:
        return info
    today = replace(info, label=label)
    try:
        target = target_of(today)
    except InputError as error:
        raise InputError(
            f"The label in {study / STUDY_FILE} was changed, and this session cannot give the new one. "
            f"{error} Choose a label that was recorded, such as {_source(info.label)}."
        ) from None
    ran_with = "other classes" if _source(label) == _source(info.label) else _source(info.label)
    notes.append(
        f"The label is {target.meaning or _source(label)}, as {STUDY_FILE} has it today. Some or all "
        f"sessions ran with {ran_with}."
    )
    return today


def _source(label: AskedLabel | None) -> str:
    return (label and label.source) or "the probe's rating"


def _label_in(study_file: Path) -> AskedLabel | None:
    if not (written := parse_toml(read_source(study_file)).get("label")):
        return None
    from engagekit.core.design import LabelSettings  # loads pydantic
    from engagekit.sync.meaning.asking import design_of

    label: AskedLabel | None = design_of([], [], LabelSettings.model_validate(written))["label"]
    return label
