"""Transcribing the stretches of a lecture that are asked for, each once, and keeping them in the cache."""

import os
from bisect import insort
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec

from engagekit.analysis.speech.heard import CLIP_S, RATE_HZ, Hear
from engagekit.core.errors import InputError, require_extra
from engagekit.core.folder import cache_folder
from engagekit.core.outputs import rewritten
from engagekit.core.progress import Progress
from engagekit.core.stimuli import identify
from engagekit.core.streams import Floats
from engagekit.core.text import clock_text
from engagekit.core.video import open_video
from engagekit.probes.plan.audio import STEP_S, ClipReader, Sound
from engagekit.probes.plan.clips import believable, clip_start_s, passage_of, unwritten_s
from engagekit.probes.plan.transcript import Passage, Transcript, last_sound_s, sounding_s

DEFAULT_MODEL = "openai/whisper-base"
_VERSION = 1
_LEAST_SPEECH_S = 0.5
_SKIPPED_S = 4.0  # of sound without a word: Whisper gets a second try, from a little earlier
_EARLIER_S = 1.5


@dataclass(frozen=True, slots=True)
class _StoredTranscript:
    version: int
    transcript: Transcript


def transcript_path(video: Path) -> Path:
    """By the video's content, so that it follows a renamed file and never passes for another's."""
    return cache_folder("transcripts") / f"{identify(video).sampled_sha256}.json"


def stored_transcript(video: Path) -> Transcript:
    """Empty if there is none, or none that can be read: it can be made again."""
    with suppress(OSError, msgspec.DecodeError):
        stored = msgspec.json.decode(transcript_path(video).read_bytes(), type=_StoredTranscript)
        if stored.version == _VERSION:
            return stored.transcript
    return Transcript()


def _store(transcript: Transcript, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with rewritten(path) as unfinished:
        unfinished.write_bytes(msgspec.json.encode(_StoredTranscript(_VERSION, transcript)))


def require_speech() -> None:
    require_extra("speech", "torch", "transformers")


def load_whisper(model: str, language: str | None, progress: Progress) -> Hear:
    require_speech()
    from engagekit.analysis.speech.hub import model_folder

    folder = model_folder(model, progress)
    progress(0, 1, "Loading the speech model")
    from engagekit.analysis.speech.whisper import Whisper

    return Whisper(folder, language).hear


class Transcriber:
    """A model by its name or folder. It is fetched and loaded when the first clip needs it."""

    def __init__(self, model: str | Path = DEFAULT_MODEL, language: str | None = None) -> None:
        if not str(model).strip():
            raise InputError(f"Name a speech model, such as {DEFAULT_MODEL}, or its folder.")
        folder = Path(os.path.expanduser(model))  # noqa: PTH111 (pathlib's raises for an unknown "~name")
        self.model = str(folder.resolve() if folder.is_dir() or isinstance(model, Path) else model)
        self.language = language or None
        self._hear: Hear | None = None

    def hear_before(
        self,
        times_s: Sequence[float],
        video: Path,
        sound: Sound,
        pauses_s: Floats,
        what: str,
        progress: Progress,
    ) -> Transcript:
        """The video's stored transcript, extended to know these times. Another model's is replaced."""
        transcript, path = stored_transcript(video), transcript_path(video)
        if (transcript.model, transcript.language) != (self.model, self.language):
            transcript = Transcript(self.model, self.language)
        length_s = len(sound.change) * STEP_S
        asked_s = {min(last_sound_s(time_s, pauses_s), length_s) for time_s in times_s}
        wanted_s = sorted(time_s for time_s in asked_s if not transcript.knows(time_s))
        with open_video(video) as container:
            reader = ClipReader(container, RATE_HZ)

            def hear(start_s: float, working: Callable[[], object]) -> Passage:
                end_s = min(start_s + CLIP_S, length_s)
                sound_s, words = sounding_s(start_s, end_s, pauses_s), []
                if sound_s >= _LEAST_SPEECH_S:
                    self._hear = self._hear or load_whisper(self.model, self.language, progress)
                    words = self._hear(reader.read(start_s, end_s, working), working)
                words = words if believable(words, sound_s) else []
                return passage_of(words, start_s, end_s, pauses_s, sound.change)

            for done, time_s in enumerate(wanted_s):
                if transcript.knows(time_s):
                    continue
                working = partial(progress, done, len(wanted_s), f"{what} around {clock_text(time_s)}")
                passage = hear(clip_start_s(time_s, pauses_s), working)
                if passage.start_s > 0 and unwritten_s(passage, pauses_s) > _SKIPPED_S:
                    again = hear(max(passage.start_s - _EARLIER_S, 0.0), working)
                    passage = min(passage, again, key=lambda each: unwritten_s(each, pauses_s))
                passages = list(transcript.passages)
                insort(passages, passage, key=lambda each: each.start_s)
                transcript = replace(transcript, passages=tuple(passages))
                _store(transcript, path)  # after every clip, so that cancelling loses nothing
        return transcript


def transcriber_for(transcribe: bool | str | Path, language: str | None) -> Transcriber | None:
    """As ``plan_probes`` takes them."""
    if transcribe is False:
        if language:
            raise InputError("A language is only used for transcribing. Add --transcribe, or leave it out.")
        return None
    return Transcriber(DEFAULT_MODEL if transcribe is True else transcribe, language)
