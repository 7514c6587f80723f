"""From a video file to proposed probes, alone or as a lecture of a study."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from engagekit.core.errors import InputError, OutputError
from engagekit.core.folder import study_around
from engagekit.core.progress import Progress, no_progress
from engagekit.core.video import video_info
from engagekit.probes.plan.audio import Sound, find_pauses, listen
from engagekit.probes.plan.choose import Hints, Stop, choose_probes
from engagekit.probes.plan.slides import Pictures, watch
from engagekit.probes.plan.subtitles import sentence_ends, subtitles_beside
from engagekit.probes.study.document import StudyDocument
from engagekit.probes.study.file import load_study
from engagekit.probes.study.model import Study
from engagekit.probes.study.rules import placed_stimuli

MAX_DURATION_S = 8 * 3600


@dataclass(frozen=True, slots=True)
class Lecture:
    """All that was learned from a video. Proposing probes from it takes no time."""

    hints: Hints
    sound: Sound
    pictures: Pictures
    notes: list[str]


@dataclass(frozen=True, slots=True)
class Plan:
    stops: list[Stop]
    duration_s: float
    notes: list[str]

    @property
    def probes_s(self) -> list[float]:
        return [stop.time_s for stop in self.stops]


def analyse(video: Path, subtitles: Path | None = None, progress: Progress = no_progress) -> Lecture:
    """Subtitles named like the video are used if none are given."""
    info = video_info(video)
    if info.duration_s > MAX_DURATION_S:
        raise InputError(f"{video} is over {MAX_DURATION_S // 3600} hours long, the limit. Split it.")
    notes, ends = [], []
    if subtitles := subtitles or subtitles_beside(video):
        ends = sentence_ends(subtitles)
        notes.append(f"{subtitles.name} marks {len(ends)} sentence ends.")
    sound = listen(video, info.duration_s, lambda done, total, what: progress(done, 3 * total, what))
    pictures = watch(
        video, info.duration_s, lambda done, total, what: progress(total + 2 * done, 3 * total, what)
    )
    pauses = find_pauses(sound.change)
    if not len(pauses):
        notes.append("No pauses in speech were heard." if info.has_audio else "The video has no sound.")
    return Lecture(Hints(info.duration_s, pauses, pictures.slides_s, ends), sound, pictures, notes)


def propose(lecture: Lecture, every_s: float = 60, window_s: float = 44) -> Plan:
    _check_spacing(every_s, window_s)
    notes = list(lecture.notes)
    if every_s < window_s:
        every_s = 1.2 * window_s  # the slack lets each probe move to a pause
        notes.append(
            f"Probes are never closer than one window ({window_s:g} s), so these are about {every_s:.0f} s "
            "apart. Shorten the window to have more."
        )
    stops = choose_probes(lecture.hints, every_s, window_s)
    if not stops:
        notes.append(f"The video is too short for a probe every {every_s:g} s with a {window_s:g} s window.")
    return Plan(stops, lecture.hints.duration_s, notes)


def plan_probes(
    video: Path | str,
    every_s: float = 60,
    window_s: float = 44,
    subtitles: Path | None = None,
    progress: Progress = no_progress,
) -> Plan:
    """Propose probes at natural stopping points: pauses in speech, sentence ends and slide changes.

    Args:
        video: The lecture's file.
        every_s: The time to aim for between probes.
        window_s: The length of signal that each probe labels. No two probes are closer than this.
        subtitles: An SRT or VTT file. By default, one beside the video that is named like it.
        progress: Called with the work done, the total and what is being done.
    """
    _check_spacing(every_s, window_s)
    return propose(analyse(Path(video), subtitles, progress), every_s, window_s)


def _check_spacing(every_s: float, window_s: float) -> None:
    for what, seconds in (("The time between probes", every_s), ("The window", window_s)):
        if not 1 <= seconds < math.inf:
            raise InputError(f"{what} must be 1 s or more, not {seconds:g}.")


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
    """Plan with the window and subtitles of the video's study. ``save`` stores the probes there, and adds
    the video if the study does not list it yet.
    """
    folder = study_around(video.absolute())
    if folder is None and save:
        raise InputError(
            f"{video} is not in a study's folder, so there is nowhere to save. Move it into one."
        )
    study = load_study(folder, draft=True) if folder else Study()
    listed = [(at, v) for at, v in placed_stimuli(study) if study.path(v.file).resolve() == video.resolve()]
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
        # Either name finds the file's list. A new list gets the one that both versions of the file accept.
        document.append(("videos",), {"file": file, "probes_s": plan.probes_s})
    document.save()
    return replace(plan, notes=[*plan.notes, f"Saved in {document.path}."])
