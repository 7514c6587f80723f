"""Public labelled data as windows, read in place from the reference folder, and full-size synthetic ones."""

import io
import lzma
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from engagekit.core.recording import Stream
from engagekit.core.streams import Channel, StreamInfo
from engagekit.sync.windows import MODALITIES, Modality, Windows, windows_from_arrays

_COGWEAR = {
    # modality: (file, rate, unit)
    "ppg": ("empatica_bvp", 64, ""),
    "eda": ("empatica_eda", 4, "microsiemens"),
    "temperature": ("empatica_temp", 4, "celsius"),
}


def cogwear(folder: Path, seconds: int = 30) -> Windows:
    """Stroop (rating 2) against rest (1), in whole windows of the three Empatica E4 signals."""
    recordings = pd.read_csv(folder / "recordings.csv").query("condition != 'survey'")
    values = {
        name: {
            key: rows.to_numpy()
            for key, rows in pd.read_csv(folder / f"{file}.csv.xz").groupby("recording").value
        }
        for name, (file, _, _) in _COGWEAR.items()
    }
    rates = {name: rate for name, (_, rate, _) in _COGWEAR.items()}
    counts = [
        min(len(values[name][key]) // (rate * seconds) for name, rate in rates.items())
        for key in recordings.recording
    ]
    signals = {
        name: np.concatenate(
            [
                values[name][key][: count * rate * seconds].reshape(count, rate * seconds)
                for key, count in zip(recordings.recording, counts, strict=True)
            ]
        )
        for name, rate in rates.items()
    }
    rows = recordings.loc[recordings.index.repeat(counts)]
    return windows_from_arrays(
        signals,
        rates_hz=rates,
        units={name: unit for name, (_, _, unit) in _COGWEAR.items()},
        participant=rows.participant,
        rating=1 + (rows.condition == "cognitive_load"),
        columns={"session": rows.session},
        rating_levels=2,
        high_from=2,
    )


def sequence_learning(folder: Path, seconds: int = 4) -> Windows:
    """The first seconds of each round's EEG; rating 2 is a round got right. Its length must not show."""
    counts = np.load(io.BytesIO(lzma.decompress((folder / "eeg_counts.npy.xz").read_bytes())))
    samples = 220 * seconds
    rounds = pd.read_csv(folder / "rounds.csv").query("length >= @samples")
    eeg = np.stack([counts[:, start : start + samples] for start in rounds.start]) * (1682.815 / 1023)
    return windows_from_arrays(
        {"eeg": eeg},
        rates_hz=220,
        units={"eeg": "microvolts"},
        participant=rounds.participant,
        rating=1 + rounds.success,
        columns={"session": rounds.session},
        rating_levels=2,
        high_from=2,
    )


def edugage_ratings(folder: Path) -> Windows:
    """EduGage's real answers, with no signals."""
    probes = pd.read_csv(folder / "probes.csv", dtype={"answer": str}).sort_values(
        ["participant", "order", "probe"]
    )
    people = ("P" + probes.participant.astype(str)).to_numpy()
    columns = {
        "window_id": np.arange(len(probes)).astype(str),
        "participant": people,
        "rating": probes.answer.replace("X", "0").astype(int).to_numpy(),
        "video": probes.video_uid.to_numpy(),
        "probe_index": probes.probe.to_numpy() - 1,
        "video_position_s": probes.video_s.to_numpy(),
        "video_duration_s": probes.video_length_s.to_numpy(),
    }
    return Windows(columns, {}, 44.0, 5, 3)


def _synthetic(modality: Modality, count: int, seconds: float, rng: np.random.Generator) -> np.ndarray:
    """Unit noise, with beats to be found in the cardiac signals."""
    data = rng.standard_normal((count, len(modality.channels), modality.samples(seconds)), np.float32)
    if modality.kind in ("ecg", "ppg"):
        beats = rng.uniform(1, 1.4, (count, 1, 1)) * np.arange(data.shape[2]) / modality.rate_hz
        data += 50 * np.sin(np.pi * beats.astype(np.float32)) ** (200 if modality.kind == "ecg" else 2)
    return data


def full_size(count: int = 715, people: int = 16, planted: str = "eda", seed: int = 0) -> Windows:
    """Synthetic 44 s windows of all eleven modalities. Only the level of ``planted`` follows the rating."""
    rng = np.random.default_rng(seed)
    person, rating = np.arange(count) * people // count, rng.integers(1, 6, count)
    signals = {}
    for name, modality in MODALITIES.items():
        data = _synthetic(modality, count, 44, rng)
        own = people, data.shape[1], 1
        data *= rng.uniform(0.1, 0.2, own)[person]
        data += 20 + rng.normal(0, 0.5, own)[person] + rng.normal(0, 1, (*data.shape[:2], 1))
        data += (name == planted) * rating[:, None, None]
        signals[name] = data
    return windows_from_arrays(
        signals,
        rates_hz={name: modality.rate_hz for name, modality in MODALITIES.items()},
        units={name: modality.units for name, modality in MODALITIES.items()},
        participant=[f"P{number + 1}" for number in person],
        rating=rating,
        present={name: rng.random(count) > 0.05 for name in signals},
        columns={"video_position_s": 60.0 * (1 + np.arange(count) % 11), "video_duration_s": 700.0},
        simulated=True,
    )


def full_size_streams(seconds: float) -> list[Stream]:
    """A stream for each of the eleven modalities, with stamps that lie off the windows' grid."""
    names = "muse_eeg polar_ecg muse_ppg band_eda beam_gaze muse_imu esense_imu band_hr"
    names += " ring_ppg ring_temp ring_imu"
    rng, streams = np.random.default_rng(0), []
    for name, modality in zip(names.split(), MODALITIES.values(), strict=True):
        values = _synthetic(modality, 1, seconds, rng)[0].T * {"eeg": 10, "ecg": 20, "eda": 0.01}.get(
            modality.kind, 1
        )
        values += {"hr": 70, "eda": 5}.get(modality.kind, 30)
        info = StreamInfo(
            name, modality.kind, tuple(map(Channel, modality.channels, modality.units)), modality.rate_hz
        )
        streams.append(
            Stream(info, 0.0013 + np.arange(len(values)) / (modality.rate_hz * 1.0001), values.copy())
        )
    return streams


EFFECTS = {
    # How far a step of the rating moves the signal, for a weak, a medium and a strong effect.
    "amplitude": (0.03, 0.08, 0.2),
    "level": (0.2, 0.5, 1.3),
    "rhythm": (0.025, 0.06, 0.15),
    "every sensor": (0.02, 0.05, 0.12),
    "either way": (0.06, 0.12, 0.25),
}


def planted_effect(effect: str, size: float, seed: int, people: int = 15, each: int = 32) -> Windows:
    """Three made-up sensors, each a rhythm in noise. People differ in all of it, and in their mean rating.

    The rating moves the amplitude, the level or the rhythm of ``chest``; or the amplitude of every sensor;
    or that of ``chest`` either way, up or down at random.
    """
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), each)
    rating = np.rint(rng.normal(2.8 + rng.normal(0, 0.5, people)[person], 1.1)).clip(1, 5).astype(int)
    moved = size * (rating - 1.0)[:, None, None]

    def varying(between_people: float, between_windows: float, channels: int = 1) -> np.ndarray:
        own = rng.normal(0, between_people, (people, channels, 1))[person]
        return own + rng.normal(0, between_windows, own.shape)

    rates_hz, signals = {"wrist": 16, "chest": 32, "ear": 8}, {}
    for name, rate_hz in rates_hz.items():
        log_gain, log_hz, level = varying(0.1, 0.12), varying(0.08, 0.1), varying(0.7, 0.8, 2)
        if effect == "every sensor" or (name, effect) == ("chest", "amplitude"):
            log_gain += moved
        elif (name, effect) == ("chest", "either way"):
            log_gain += moved * rng.choice([-1, 1], moved.shape)
        elif (name, effect) == ("chest", "rhythm"):
            log_hz += moved
        elif (name, effect) == ("chest", "level"):
            level += moved
        turns = np.exp(log_hz) * np.arange(8 * rate_hz) / rate_hz + rng.random((len(person), 2, 1))
        wave = np.sin(2 * np.pi * turns) + rng.normal(0, 0.15, turns.shape)
        signals[name] = level + np.exp(log_gain) * wave
    return windows_from_arrays(
        signals,
        rates_hz=rates_hz,
        participant=[f"P{number + 1}" for number in person],
        rating=rating,
        present={name: rng.random(len(person)) > 0.05 for name in signals},
        simulated=True,
    )


def corrupted(data: np.ndarray, fault: str, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
    """(N, C, T) windows as a faulty sensor would give them. ``fault`` is one of ``FAULTS``."""
    level, sd = data.mean(2, keepdims=True), data.std(2, keepdims=True)
    usual_sd, times_s = np.median(sd, 0), np.arange(data.shape[2]) / rate_hz
    noise, phase = rng.normal(size=data.shape), rng.uniform(0, 2 * np.pi, level.shape)
    mains_hz = 50.03 if rate_hz > 100 else 0.37 * rate_hz  # a slow sensor aliases it
    return {
        "loud noise": level + 20 * usual_sd * noise,
        "noise of the usual power": level + usual_sd * noise,
        "ten times the gain": 10 * data,
        "a tenth of the gain": data / 10,
        "flat line": level + 0 * data,
        "clipping": data.clip(level - 0.3 * sd, level + 0.3 * sd),
        "mains hum": data + 10 * usual_sd * np.sin(2 * np.pi * mains_hz * times_s + phase),
        "drift": data + 30 * usual_sd * np.sign(phase - np.pi) * np.linspace(0, 1, len(times_s)),
        "stuck half way": np.where(times_s < times_s[-1] / 2, data, data[..., [len(times_s) // 2]]),
    }[fault].astype(np.float32)


FAULTS = ("loud noise", "noise of the usual power", "ten times the gain", "a tenth of the gain")
NEW_FAULTS = ("flat line", "clipping", "mains hum", "drift", "stuck half way")
"""Kinds that ``gated`` never makes in training."""


def with_fault(windows: Windows, name: str, fault: str, seed: int = 0) -> tuple[Windows, np.ndarray]:
    """With 40% of a sensor's usable windows corrupted, and still marked as usable; and which those are."""
    rng, signal = np.random.default_rng(seed), windows.signals[name]
    rows, data = signal.present & (rng.random(len(windows)) < 0.4), signal.data.copy()
    data[rows] = corrupted(data[rows], fault, signal.modality.rate_hz, rng)
    return replace(windows, signals=windows.signals | {name: replace(signal, values=data)}), rows
