"""From a video file to proposed probes, alone or as a lecture of a study."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from engagekit.core.errors import InputError, OutputError
from engagekit.core.folder import study_around
from engagekit.core.progress import Progress, no_progress
from engagekit.core.text import counted
from engagekit.core.video import video_info
from engagekit.probes.plan.audio import Sound, find_pauses, listen
from engagekit.probes.plan.choose import Hints, Stop, choose_probes, describe, natural_stops, targets
from engagekit.probes.plan.slides import Pictures, watch
from engagekit.probes.plan.subtitles import caption_words, sentence_ends, subtitles_beside
from engagekit.probes.plan.transcribe import Transcriber, transcriber_for
from engagekit.probes.plan.transcript import Transcript, Word, last_sentence, last_sound_s
from engagekit.probes.study.document import StudyDocument
from engagekit.probes.study.file import load_study
from engagekit.probes.study.model import Study
from engagekit.probes.study.rules import placed_stimuli

MAX_DURATION_S = 8 * 3600
_NEAR_S = 8.0  # either side of a target: what one clip takes in, and most sentences are shorter


@dataclass(frozen=True, slots=True)
class Lecture:
    """All that was learned from a video. Proposing probes from it takes no time."""

    hints: Hints
    sound: Sound
    pictures: Pictures
    notes: list[str]
    video: Path
    captions: Sequence[Word] = ()
    transcript: Transcript = field(default_factory=Transcript)

    def with_transcript(self, transcript: Transcript) -> "Lecture":
        """Subtitles that mark sentences are trusted over it."""
        if self.hints.sentence_ends_s:
            return self
        return replace(self, transcript=transcript, hints=replace(self.hints, heard_ends=transcript.ends()))

    @property
    def why_not_transcribe(self) -> str:
        if self.hints.sentence_ends_s:
            return "Nothing is transcribed, since the subtitles give the sentences."
        return "" if len(self.hints.pauses_s) else "There is no speech to transcribe."

    def has_words_for(self, time_s: float) -> bool:
        """Whether subtitles or the transcript cover this time, even if nothing is said there."""
        return bool(self.captions) or self.transcript.knows(last_sound_s(time_s, self.hints.pauses_s))

    def stops_at(self, times_s: Sequence[float]) -> list[Stop]:
        """What speaks for each time, and the sentence before it."""
        return [replace(stop, sentence=self._sentence(stop)) for stop in describe(times_s, self.hints)]

    def _sentence(self, stop: Stop) -> str:
        time_s, pauses_s = stop.time_s, self.hints.pauses_s
        if stop.sentence_end and self.hints.sentence_ends_s:  # its caption may linger into the pause
            time_s = min(self.hints.sentence_ends_s, key=lambda end_s: abs(end_s - stop.time_s))
        return self.transcript.sentence_before(time_s, pauses_s) or last_sentence(
            self.captions, time_s, pauses_s
        )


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
    notes, ends, captions = [], [], []
    if subtitles := subtitles or subtitles_beside(video):
        ends, captions = sentence_ends(subtitles), caption_words(subtitles)
        notes.append(f"{subtitles.name} marks {len(ends)} sentence ends.")
    sound = listen(video, info.duration_s, lambda done, total, what: progress(done, 3 * total, what))
    pictures = watch(
        video, info.duration_s, lambda done, total, what: progress(total + 2 * done, 3 * total, what)
    )
    pauses = find_pauses(sound.change)
    if not len(pauses):
        notes.append("No pauses in speech were heard." if info.has_audio else "The video has no sound.")
    hints = Hints(info.duration_s, pauses, pictures.slides_s, ends)
    return Lecture(hints, sound, pictures, notes, video, captions)


def transcribed(
    lecture: Lecture,
    transcriber: Transcriber,
    every_s: float,
    window_s: float,
    probes_s: Sequence[float] = (),
    progress: Progress = no_progress,
) -> Lecture:
    """With the stretches transcribed that ``propose`` needs, and those before ``probes_s``.

    A target's whole reach is heard only if no sentence ends close to it.
    """
    if lecture.why_not_transcribe:
        return lecture
    every_s = _widened(every_s, window_s)
    targets_s, reach_s = targets(lecture.hints.duration_s, every_s)
    natural_s = np.array(natural_stops(lecture.hints))

    def candidates(centres_s: Sequence[float], within_s: float) -> list[float]:
        return [
            t for centre_s in centres_s for t in natural_s[abs(natural_s - centre_s) <= within_s].tolist()
        ]

    def hear(times_s: Sequence[float], what: str) -> list[Stop]:
        nonlocal lecture
        transcript = transcriber.hear_before(
            times_s, lecture.video, lecture.sound, lecture.hints.pauses_s, what, progress
        )
        lecture = lecture.with_transcript(transcript)
        return choose_probes(lecture.hints, every_s, window_s)

    stops = hear([*candidates(targets_s.tolist(), min(reach_s, _NEAR_S)), *probes_s], "Transcribing")
    served = {round(stop.time_s / every_s) for stop in stops if stop.sentence_end}
    others_s = [target_s for number, target_s in enumerate(targets_s.tolist(), 1) if number not in served]
    stops = hear(candidates(others_s, reach_s), "Looking further")
    hear([stop.time_s for stop in stops], "Finishing")
    return lecture


def _widened(every_s: float, window_s: float) -> float:
    return 1.2 * window_s if every_s < window_s else every_s  # the slack lets each probe move to a pause


def propose(lecture: Lecture, every_s: float = 60, window_s: float = 44) -> Plan:
    _check_spacing(every_s, window_s)
    notes = list(lecture.notes)
    if every_s < window_s:
        every_s = _widened(every_s, window_s)
        notes.append(
            f"Probes are never closer than one window ({window_s:g} s), so these are about {every_s:.0f} s "
            "apart. Shorten the window to have more."
        )
    stops = lecture.stops_at([stop.time_s for stop in choose_probes(lecture.hints, every_s, window_s)])
    if (passages := lecture.transcript.passages) and not any(passage.words for passage in passages):
        notes.append("No words were made out. If there is speech, name its language or try a larger model.")
    elif stops and passages:
        ends = sum(stop.sentence_end for stop in stops)
        notes.append(f"By the transcript, a sentence ends at {ends} of {counted(len(stops), 'probe')}.")
    if not stops:
        notes.append(f"The video is too short for a probe every {every_s:g} s with a {window_s:g} s window.")
    return Plan(stops, lecture.hints.duration_s, notes)


def plan_probes(
    video: Path | str,
    every_s: float = 60,
    window_s: float = 44,
    subtitles: Path | None = None,
    progress: Progress = no_progress,
    *,
    transcribe: bool | str | Path = False,
    language: str | None = None,
) -> Plan:
    """Propose probes at natural stopping points: pauses in speech, sentence ends and slide changes.

    Args:
        video: The lecture's file.
        every_s: The time to aim for between probes.
        window_s: The length of signal that each probe labels. No two probes are closer than this.
        subtitles: An SRT or VTT file. By default, one beside the video that is named like it.
        progress: Called with the work done, the total and what is being done.
        transcribe: Whether to find the sentences of a lecture without subtitles with Whisper, which needs
            the `speech` extra. True stands for `openai/whisper-base`; or give another model's name on
            Hugging Face, or its folder. A name is downloaded once. The lecture stays on this computer.
        language: The lecture's, such as `de` or `zh`, for Whisper. By default it is detected.
    """
    _check_spacing(every_s, window_s)
    transcriber = transcriber_for(transcribe, language)
    lecture = analyse(Path(video), subtitles, progress)
    if transcriber and lecture.why_not_transcribe:
        lecture = replace(lecture, notes=[*lecture.notes, lecture.why_not_transcribe])
    elif transcriber:
        lecture = transcribed(lecture, transcriber, every_s, window_s, progress=progress)
    return propose(lecture, every_s, window_s)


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
    transcribe: bool | str | Path = False,
    language: str | None = None,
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
    window_s = study.window_s if window_s is None else window_s
    plan = plan_probes(
        video, every_s, window_s, subtitles, progress, transcribe=transcribe, language=language
    )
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
