"""Finding the videos and pages that a recording's participant was shown."""

from contextlib import suppress
from pathlib import Path

from engagekit.core.errors import EngagekitError
from engagekit.core.folder import STUDY_AS_RUN
from engagekit.core.recording import Recording
from engagekit.core.stimuli import identify_stimulus
from engagekit.probes.session.store import read_kept
from engagekit.probes.study.file import examine
from engagekit.probes.study.model import Study
from engagekit.probes.study.rules import placed_stimuli


def videos_shown(study: Study, recording: Recording) -> dict[str, Path]:
    """By the names in the recording. A file that was replaced since is given too, with a problem noted.

    If the study now names another file, the one that it named then may still be there.
    """
    studies, info = [study], recording.info
    with suppress(EngagekitError, OSError):
        source = recording.path and read_kept(recording.path.with_name(STUDY_AS_RUN))
        kept = source and examine(source, study.folder, draft=True)[0]
        studies += [kept] if kept else []
    stimuli = [stimulus for each in studies for _, stimulus in placed_stimuli(each)]
    ids = {stimulus.id: stimulus.id for stimulus in stimuli} | (info.recorded_as or {})
    found = {}
    for name, stimulus_id in ids.items():
        shown = (info.stimuli or {}).get(name)
        digests: dict[Path, str] = {}
        for stimulus in (each for each in stimuli if each.id == stimulus_id and (each.file or each.pages)):
            if (path := study.path(stimulus.file or stimulus.pages)).exists() and path not in digests:
                with suppress(EngagekitError, OSError):
                    digests[path] = identify_stimulus(stimulus, study.folder).sampled_sha256
        same = [path for path, digest in digests.items() if not shown or digest == shown.sampled_sha256]
        if digests:
            found[name] = (same or list(digests))[0]
            if not same:
                recording.problems.append(
                    f"{found[name].name} has been replaced since this participant saw it."
                )
    return found
