"""What the models in ``tests/stored/first-features.tar.xz`` were trained on. Never change it."""

import numpy as np

from engagekit.core import catalog
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Channel, StreamInfo

SECONDS, WINDOWS = 12, 15
RATED = r"rated (?P<rating>\d)"


def rated_recording(seed):
    """Each signal follows the rating: alpha, movement, warmth and sweat grow, and the heart quickens."""
    rng = np.random.default_rng(seed)
    ratings = rng.permutation(np.arange(WINDOWS) % 5 + 1)

    def clock(rate_hz):
        times_s = np.arange(SECONDS * WINDOWS * rate_hz) / rate_hz
        return times_s, ratings[(times_s // SECONDS).astype(int)][:, None]

    def stream(name, kind, channels, rate_hz, make):
        times_s, rating = clock(rate_hz)
        values = make(times_s[:, None], rating, rng.normal(size=(len(times_s), len(channels))))
        return Stream(StreamInfo(name, kind, tuple(channels), rate_hz), times_s, values.astype(np.float32))

    def eeg(t, rating, noise):
        blinks = 130 * np.exp(-0.5 * ((t % 3.1 - 1.5) / 0.06) ** 2)
        return 4 * rating * np.sin(2 * np.pi * 10 * t) + 8 * noise + blinks

    def gaze(t, rating, noise):
        targets = rng.normal(600, 150, (1000, 7))[(t[:, 0] * 2.5).astype(int)]
        return np.where(np.arange(7) % 3 == 0, 3, targets + 16 * noise)

    beats_s = [0.3]
    while beats_s[-1] < SECONDS * WINDOWS - 1:
        beats_s.append(beats_s[-1] + 1 - 0.06 * ratings[int(beats_s[-1] // SECONDS)] + rng.normal(0, 0.02))
    beats_s = np.array(beats_s)

    def ecg(t, rating, noise):
        lag_s = t - beats_s[np.searchsorted((beats_s[1:] + beats_s[:-1]) / 2, t)]
        return 1000 * np.exp(-0.5 * (lag_s / 0.012) ** 2) + 10 * noise

    muse = [Channel(label, "microvolts", "EEG") for label in ("TP9", "AF7", "AF8", "TP10", "Right AUX")]
    amplifier = [Channel(label, "mV", "EEG") for label in ("EEG Cz", "EEG Pz")]
    intervals = StreamInfo("polar_rr", "HeartRate", (Channel("rr", "milliseconds", "RR"),), 0)
    markers = StreamInfo("marks", "Markers", (Channel("text"),), 0, "string")
    texts = np.array([[f"rated {rating}"] for rating in ratings], object)
    return Recording(
        [
            stream("Muse", "EEG", muse, 256, eeg),
            stream("amp", "EEG", amplifier, 128, lambda *given: eeg(*given) / 1000),
            stream("polar_ecg", "ECG", catalog.ECG, 130, ecg),
            stream("band_eda", "EDA", catalog.EDA, 5, lambda t, r, n: 1000 / np.rint(200 - 5 * r + 0.4 * n)),
            stream("beam_gaze", "Gaze", catalog.GAZE, 30, gaze),
            stream("muse_imu", "IMU", catalog.IMU, 52, lambda t, r, n: 0.5 + 0.01 * r * n),
            stream("ring_temp", "Temperature", catalog.RING_TEMPERATURE, 25, lambda t, r, n: 900 + r + n),
            Stream(intervals, beats_s[1:], 1000 * np.diff(beats_s)[:, None]),
            Stream(markers, SECONDS * (np.arange(WINDOWS) + 1.0) - 0.01, texts),
        ]
    )
