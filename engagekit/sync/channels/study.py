"""The corrections in the file of the study that a recording lies in."""

from pathlib import Path

from engagekit.core.errors import InputError
from engagekit.core.folder import STUDY_FILE, study_around
from engagekit.core.toml import parse_toml
from engagekit.sync.channels.corrections import NO_CORRECTIONS, Corrections


def study_corrections(recording: Path | None, problems: list[str]) -> Corrections:
    """A mistake in the study file joins the ``problems``: it must not lock anyone out of the data."""
    if recording is None or (folder := study_around(recording.resolve())) is None:
        return NO_CORRECTIONS
    try:
        study = parse_toml((folder / STUDY_FILE).read_text(encoding="utf-8-sig"))
        signals, shifts = study.get("signals", []), study.get("shifts", [])
        if not all(isinstance(texts, list) and set(map(type, texts)) <= {str} for texts in (signals, shifts)):
            raise InputError("Each must be a list of texts in quotes.")
        return Corrections.given(signals, shifts)
    except (OSError, ValueError, InputError) as error:
        problems.append(f"The signals and shifts in {STUDY_FILE}, if any, could not be read: {error}")
        return NO_CORRECTIONS
