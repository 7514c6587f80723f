"""The video or pages that a session showed, and a still picture of a place in them."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

import numpy as np

from engagekit.analysis.curves.values import ShownFile, Timeline
from engagekit.core.errors import EngagekitError
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.folder import STUDY_AS_RUN, STUDY_FILE
from engagekit.core.pages import PICTURE_SUFFIXES
from engagekit.core.stimuli import identify_stimulus
from engagekit.core.streams import Array
from engagekit.core.study_data import path_in, read_source
from engagekit.sync.inputs import SessionFiles
from engagekit.sync.meaning.asking import asking_in


def file_shown(session: SessionFiles, info: SessionInfo, name: str) -> tuple[str, Path | None]:
    """Its title and its file, by its name in the recording. A file that was replaced since is not given."""
    title, shown, study = "", (info.stimuli or {}).get(name), session.study
    wanted = (info.recorded_as or {}).get(name, name)
    if study is None:
        return title, None
    for source in (study / STUDY_FILE, session.paths[0].with_name(STUDY_AS_RUN)):
        with suppress(EngagekitError, OSError, ValueError):  # results can be shown without their picture
            for stimulus in asking_in(read_source(source), study).stimuli:
                if stimulus.id != wanted or not (written := stimulus.file or stimulus.pages):
                    continue
                title, digest = title or stimulus.title, identify_stimulus(stimulus, study).sampled_sha256
                if shown is None or digest == shown.sampled_sha256:
                    return title, path_in(study, written)
    return title, None


def still_of(
    path: Path | None, medium: Literal["video", "pages"], place: float, width_px: int
) -> Array | None:
    """(height, width, 3) bytes. None if it cannot be drawn, and for Markdown, which only the app lays out."""
    from engagekit.analysis.curves.frames import frame_at  # loads PIL

    if path is None or is_markdown(path, medium):
        return None
    timeline = Timeline("", "", medium, (ShownFile("", "", path),), place)
    picture = frame_at(timeline, place, width_px=width_px)
    return None if picture is None else np.asarray(picture)


def is_markdown(path: Path, medium: str) -> bool:
    return medium == "pages" and path.is_file() and path.suffix.lower() not in {".pdf", *PICTURE_SUFFIXES}
