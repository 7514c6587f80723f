"""Stopping points in real speech, from sound alone, with and without a transcript.

It needs the reference folder and the ``speech`` extra, and downloads Whisper. The recording's
first two minutes were used in development, and ``--tuning`` scores those. The rest is what is reported.
``--full`` adds noise, a reader who leaves no gaps and a 10-minute lecture.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pysubs2

from benchmarks.common import REFERENCE, Figure, process_cost, show
from engagekit.probes.plan.lecture import analyse, propose, transcribed
from engagekit.probes.plan.transcribe import DEFAULT_MODEL, Transcriber, transcript_path
from tests.support import speech

FOLDER = REFERENCE / "data/reference/speech"
EVERY_S, WINDOW_S, REACH_S = 20, 10, 5
SHIFTS_S = (0, 5, 10, 15)  # of the start, so that each sentence's end is in reach of two different targets
TUNING_CUES = 17
HZ = speech.RATE_HZ


def _reading(joined: bool) -> tuple[np.ndarray, np.ndarray, float]:
    """The samples, (n, 2) the gap after each sentence, and where the part for tuning ends."""
    samples, cues = speech.read_sound(FOLDER / "printing.ogg"), pysubs2.load(str(FOLDER / "printing.vtt"))
    gap = np.zeros(0 if joined else round(0.4 * HZ))
    parts = [np.concatenate([samples[cue.start * HZ // 1000 : cue.end * HZ // 1000], gap]) for cue in cues]
    starts_s = np.cumsum([len(part) for part in parts]) / HZ
    ends_s = starts_s[[cue.plaintext.split("\n")[0].strip().endswith(".") for cue in cues]]
    # A cue has up to 0.35 s of the reader's own silence at its end.
    gaps = np.column_stack([ends_s - len(gap) / HZ - 0.35, ends_s + 0.05])
    return np.concatenate(parts), gaps, float(starts_s[TUNING_CUES - 1])


def _score(name: str, lectures, transcriber: Transcriber, judged: bool = False) -> Figure:
    """``lectures`` are pairs of samples and sentence gaps."""
    found: dict[bool, list[bool]] = {False: [], True: []}
    called, of_all = [], {False: [], True: []}
    for samples, gaps in lectures:
        with tempfile.TemporaryDirectory() as folder:
            video = speech.write_video(Path(folder, "a.mp4"), len(samples) / HZ, samples, fps=1)
            plain = analyse(video)
            heard = transcribed(plain, transcriber, EVERY_S, WINDOW_S)
            transcript_path(video).unlink(missing_ok=True)
        for with_model, lecture in ((False, plain), (True, heard)):
            stops = propose(lecture, EVERY_S, WINDOW_S).stops
            hits_s = [stop.time_s for stop in stops if speech.in_gaps([stop.time_s], gaps)[0]]
            of_all[with_model] += [stop.time_s in hits_s for stop in stops]
            for target_s in np.arange(EVERY_S, len(samples) / HZ, EVERY_S):
                if np.any(np.abs(gaps - target_s).max(axis=1) <= REACH_S):
                    found[with_model].append(any(abs(time_s - target_s) <= REACH_S for time_s in hits_s))
        called += [stop.time_s in hits_s for stop in stops if stop.sentence_end]
    return Figure(
        f"Probes at a sentence's end where one is in reach, {name}",
        f"{sum(found[True])} of {len(found[True])} ({sum(of_all[True])} of all {len(of_all[True])} probes; "
        f"{sum(called)} of the {len(called)} that it calls so)",
        f"without a transcript: {sum(found[False])} of {len(found[False])} "
        f"({sum(of_all[False])} of all {len(of_all[False])})",
        "90%" if judged else "",
        bool(np.mean(found[True]) >= 0.9) if judged else None,
    )


def _parts(tuning: bool, *, joined: bool = False, snr_db: float | None = None):
    samples, gaps, split_s = _reading(joined)
    if snr_db is not None:
        samples = speech.mixed(samples, speech.noise(len(samples), pink=True), snr_db)
    for shift_s in SHIFTS_S:
        from_s = shift_s if tuning else split_s - 14 + shift_s
        to = round((split_s + 5) * HZ) if tuning else None
        # The split is itself a sentence's end, and lies outside every target's reach in the reported part.
        yield samples[round(from_s * HZ) : to], gaps - from_s


def _cost(model: str, every_s: int) -> Figure:
    samples = np.resize(_reading(False)[0], 600 * HZ)
    with tempfile.TemporaryDirectory() as folder:
        video = speech.write_video(Path(folder, "a.mp4"), 600, samples, fps=1)
        command = "-m", "engagekit", "plan", video, "--model", model, "--every", every_s, "--json"
        cpu_s, wall_s, peak_mb = process_cost(*command)
        again_s = process_cost(*command)[0]
        transcript_path(video).unlink()
    return Figure(
        f"`plan --transcribe` on 10 minutes of real speech, every {every_s} s, whole process",
        f"{cpu_s:.0f} s CPU, {wall_s:.0f} s wall, {peak_mb:.0f} MB",
        f"a second time: {again_s:.1f} s CPU",
    )


def measure(full: bool = False, tuning: bool = False, model: str = DEFAULT_MODEL) -> Iterator[Figure]:
    if not FOLDER.is_dir():
        return
    transcriber = Transcriber(model)
    yield _score("real speech", _parts(tuning), transcriber, judged=True)
    if full:
        yield _score("in pink noise at 10 dB SNR", _parts(tuning, snr_db=10), transcriber)
        yield _score("with no gaps between its cues", _parts(tuning, joined=True), transcriber)
        yield _cost(model, 60)


if __name__ == "__main__":
    named = [word for word in sys.argv[1:] if not word.startswith("--")]
    show(measure("--full" in sys.argv, "--tuning" in sys.argv, *named))
