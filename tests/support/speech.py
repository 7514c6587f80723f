"""Generated lectures whose sentence gaps and slide changes are known. Speech comes from espeak-ng."""

import io
import subprocess
import wave
from functools import cache

import av
import numpy as np

RATE_HZ = 22050
CLAUSES = (
    "a glacier grows wherever more snow falls than melts",
    "the weight of each new layer squeezes the air from the one below",
    "we can read the past from the bubbles that remain",
    "nobody expected the record to reach back so far",
    "the next figure shows the same thing in another way",
    "pressure falls by half in the first five kilometres",
    "a rocket has to carry all the fuel it will burn later",
    "that is the reason for building it in stages",
    "every crystal scatters the beam in its own pattern",
    "the spacing of the spots gives the spacing of the atoms",
    "a small delay at the factory becomes a large one in the shop",
    "let us try this with some real numbers",
)


@cache
def _spoken(text, voice, words_per_minute):
    command = ["espeak-ng", "--stdout", "-v", voice, "-s", str(words_per_minute), text]
    with wave.open(io.BytesIO(subprocess.check_output(command))) as file:
        samples = np.frombuffer(file.readframes(10**8), np.int16) / 32768
    loud = np.flatnonzero(np.abs(samples) > 0.005)
    return samples[loud[0] : loud[-1]]


def speech(
    seconds, seed=0, voice="en-us", words_per_minute=165, sentence_gap_s=(0.45, 1.4), clause_gap_s=(0.08, 0.4)
):
    """Sentences of one to three clauses, and (n, 2) the start and end of the gap after each."""
    random = np.random.default_rng(seed)
    samples, gaps, at = np.zeros(round((seconds + 30) * RATE_HZ)), [], 0
    while at < seconds * RATE_HZ:
        for left in reversed(range(random.integers(1, 4))):
            clause = _spoken(str(random.choice(CLAUSES)), voice, words_per_minute)
            samples[at : at + len(clause)] = clause * random.uniform(0.6, 1)
            gap = round(random.uniform(*(clause_gap_s if left else sentence_gap_s)) * RATE_HZ)
            at += len(clause) + gap
        gaps.append(((at - gap) / RATE_HZ, at / RATE_HZ))
    return samples[: round(seconds * RATE_HZ)], np.array(gaps)


def mixed(samples, background, snr_db):
    return 0.5 * (samples + background * samples.std() / background.std() / 10 ** (snr_db / 20))


def noise(count, seed=0, pink=False):
    white = np.random.default_rng(seed).standard_normal(count)
    if not pink:
        return white
    spectrum = np.fft.rfft(white)
    return np.fft.irfft(spectrum / np.sqrt(np.fft.rfftfreq(count, 1 / RATE_HZ).clip(50)), count)


def music(count, seed=0):
    """Struck three-note chords with overtones, two a second."""
    random = np.random.default_rng(seed)
    t = np.arange(RATE_HZ // 2) / RATE_HZ
    envelope = np.minimum(t / 0.01, 1) * np.exp(-2.5 * t) * np.minimum((0.5 - t) / 0.02, 1)
    chords = [
        sum(
            np.sin(2 * np.pi * 220 * 2 ** ((root + note) / 12) * k * t) / k
            for note in (0, 4, 7)
            for k in (1, 2, 3)
        )
        for root in range(12)
    ]
    return (np.array(chords)[random.integers(12, size=count // len(t) + 1)] * envelope).ravel()[:count]


def in_gaps(times_s, gaps):
    return np.array([np.any((gaps[:, 0] <= t) & (t <= gaps[:, 1])) for t in times_s])


def _slide(number, width, height):
    random = np.random.default_rng(number)
    picture = np.full((height, width, 3), 245, np.uint8)
    picture[: height // 7] = (31, 111, 139)
    for top in range(height // 4, height * 5 // 6, height // 9):
        left, end = width // 12, random.integers(width // 3, width * 3 // 4)
        while left < end:  # words
            length = random.integers(width // 40, width // 10)
            picture[top : top + height // 28, left : left + length] = 60
            left += length + width // 50
    return picture


def write_video(
    path, seconds, samples=None, slides_s=(), size=(160, 90), fps=5, audio_from_s=0.0, preset="veryfast"
):
    """Slides of text with a presenter moving in one corner, a key frame every 5 s, and optional sound."""
    width, height = size
    with av.open(
        str(path), "w", options={"movflags": "faststart"} if str(path).endswith("mp4") else {}
    ) as file:
        video = file.add_stream(
            "libx264", fps, options={"preset": preset, "g": str(5 * fps), "sc_threshold": "0"}
        )
        video.width, video.height = size
        if samples is not None:
            audio = file.add_stream("aac", RATE_HZ, layout="mono", options={"aac_coder": "fast"})
            sound = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
            sound.sample_rate, sound.pts = RATE_HZ, round(audio_from_s * RATE_HZ)
        shown = None
        for number in range(round(seconds * fps)):
            if (slide := np.searchsorted(slides_s, number / fps, "right")) != shown:
                picture = av.VideoFrame.from_ndarray(_slide(shown := slide, width, height), "rgb24")
                planes = picture.reformat(format="yuv420p").to_ndarray()
            left = round(width * (0.87 + 0.02 * np.sin(number / fps * 2)))
            planes[height * 3 // 4 : height, width * 5 // 6 :] = 120
            planes[height * 5 // 6 : height, left : left + width // 16] = 190
            file.mux(video.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        file.mux(video.encode())
        if samples is not None:
            file.mux([*audio.encode(sound), *audio.encode()])
    return path


def write_sound(path, samples):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE_HZ, 0, "NONE", ""))
        file.writeframes((samples.clip(-1, 1) * 32767).astype(np.int16).tobytes())
    return path


def read_sound(path):
    """Mono samples at ``RATE_HZ``."""
    resampler = av.AudioResampler("flt", "mono", RATE_HZ)
    with av.open(str(path)) as file:
        frames = [each for frame in file.decode(audio=0) for each in resampler.resample(frame)]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])


PRINTING = "data/reference/speech/printing.ogg"


def printing_lecture(path, recording):
    """Half a minute of the real recording, in which a hesitation is made the longest pause.

    By its subtitles, sentences end at 10.8 s ("has never been surpassed.") and at 19.6 s ("by means of
    movable types."). The hesitation is at 16.4 to 17.2 s, after "the art of making books".
    """
    samples = read_sound(recording)[round(42.3 * RATE_HZ) : 71 * RATE_HZ]
    samples = np.insert(samples, round(16.4 * RATE_HZ), np.zeros(round(0.8 * RATE_HZ)))
    return write_video(path, 29.5, samples, fps=2)
