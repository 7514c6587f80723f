"""Planning for a video in a study: its window and subtitles apply, and it can take the probes."""

from dataclasses import replace
from pathlib import Path

from engagekit.core.errors import InputError, OutputError
from engagekit.core.folder import STUDY_FILE
from engagekit.core.progress import Progress, no_progress
from engagekit.probes.plan.lecture import Plan, plan_probes
from engagekit.probes.study.document import StudyDocument
from engagekit.probes.study.file import load_study
from engagekit.probes.study.model import Study
from engagekit.probes.study.rules import placed_videos


def plan_in_study(
    video: Path,
    every_s: float = 60,
    window_s: float | None = None,
    subtitles: Path | None = None,
    *,
    save: bool = False,
    force: bool = False,
    progress: Progress = no_progress,
) -> Plan:
    """With ``save``, a video that its study does not list yet is added to it."""
    folder = next((above for above in video.absolute().parents if (above / STUDY_FILE).is_file()), None)
    if folder is None and save:
        raise InputError(
            f"{video} is not in a study's folder, so there is nowhere to save. Move it into one."
        )
    study = load_study(folder, draft=True) if folder else Study()
    listed = [(at, v) for at, v in placed_videos(study) if study.path(v.file).resolve() == video.resolve()]
    if save and not force and any(entry.probes_s for _, entry in listed):
        raise OutputError(f"The study already has probes for {video.name}. Replace them with --force.")
    subtitles = subtitles or next((study.path(v.subtitles) for _, v in listed if v.subtitles), None)
    plan = plan_probes(video, every_s, study.window_s if window_s is None else window_s, subtitles, progress)
    if not (save and folder):
        return plan
    document = StudyDocument.open(folder)
    for place, _ in listed:
        document.set((*place, "probes_s"), plan.probes_s)
    if not listed:
        file = video.absolute().relative_to(folder).as_posix()
        document.append(("videos",), {"file": file, "probes_s": plan.probes_s})
    document.save()
    return replace(plan, notes=[*plan.notes, f"Saved in {document.path}."])
