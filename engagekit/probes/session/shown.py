"""Finding the video files that a recording's participant watched."""

from contextlib import suppress
from pathlib import Path

from engagekit.core.errors import EngagekitError
from engagekit.core.folder import STUDY_AS_RUN
from engagekit.core.recording import Recording
from engagekit.core.stimuli import identify
from engagekit.core.study_data import read_source
from engagekit.probes.study.file import examine
from engagekit.probes.study.model import Study
from engagekit.probes.study.rules import placed_stimuli


def videos_shown(study: Study, recording: Recording) -> dict[str, Path]:
    """By the names in the recording. A file that was replaced since is given too, with a problem noted.

    If the study now names another file, the one that it named then may still be there.
    """
    studies, info = [study], recording.info
    with suppress(EngagekitError, OSError):
        kept = (
            recording.path and examine(read_source(recording.path.with_name(STUDY_AS_RUN)), study.folder)[0]
        )
        studies += [kept] if kept else []
    ids = {video.id: video.id for _, video in placed_stimuli(study)} | (info.recorded_as or {})
    found = {}
    for name, video_id in ids.items():
        paths = [study.path(v.file) for each in studies for _, v in placed_stimuli(each) if v.id == video_id]
        if not (files := [path for path in paths if path.is_file()]):
            continue
        if watched := (info.stimuli or {}).get(name):
            same = [path for path in files if identify(path).sampled_sha256 == watched.sampled_sha256]
            if not same:
                recording.problems.append(
                    f"{files[0].name} has been replaced since this participant watched it."
                )
            files = same or files
        found[name] = files[0]
    return found
