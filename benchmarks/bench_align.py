"""``align`` on real recordings with planted faults, and its cost on a long one.

The held-out half of the people is scored; ``--full`` adds the half on which the thresholds were chosen.
"""

import tempfile
import time
import tracemalloc
from collections import Counter
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path

import numpy as np

from benchmarks.common import REFERENCE, Figure, show
from engagekit.analysis.alignment import compare_streams
from engagekit.core import catalog
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Channel, StreamInfo
from engagekit.devices.person import Person
from engagekit.sync.reading import read_recording
from tests.support.aligning import START_S, excerpt, intervals, names_in, planted, shaken, wave, wrists
from tests.support.handmade import save
from tests.support.hearts import HALVES

DATA = REFERENCE / "data/reference"
TRIALS = 5


def _pair(*streams: Stream):
    return compare_streams(streams)[0]


def _person(name: str) -> str:
    return name[-3:] if name.startswith("chu") else name


def _share(flags) -> str:
    return f"{sum(flags)} of {len(flags)}"


def _half(half: str) -> Iterator[Figure]:
    rng, names = np.random.default_rng(0), names_in(DATA / "ppg_ecg", half)
    waves = {name: [wave(DATA / f"ppg_ecg/{name}.npz", kind) for kind in ("ecg", "ppg")] for name in names}
    plain = {name: _pair(*waves[name]) for name in names}
    found = [name for name in names if plain[name].fit]
    verdicts = dict(Counter(pair.verdict for pair in plain.values()))
    lags_s = [plain[name].lag_s for name in found]
    yield Figure(
        f"ECG and pulse as recorded, {half}", f"{verdicts}; lags {min(lags_s):.2f} to {max(lags_s):.2f} s"
    )

    shifts_ms, drifts_ppm, added_ppm, covered, covered_misses, steps, far = ([] for _ in range(7))
    for name in found:
        (ecg, ppg), lag_s = waves[name], plain[name].lag_s
        for _ in range(TRIALS):
            shift_s, drift_ppm = rng.uniform(-60, 60), rng.uniform(-500, 500)
            # Each trial loses another few seconds, so that it is not the same sum over again.
            cut = excerpt(ppg, rng.uniform(0, 10), ppg.times_s[-1] - START_S - rng.uniform(0, 10))
            pair = _pair(ecg, planted(cut, shift_s))
            shifts_ms.append(1000 * abs(pair.lag_s - lag_s - shift_s) if pair.fit else np.nan)
            if (pair := _pair(ecg, planted(cut, shift_s, drift_ppm))).drift_ppm is not None:
                covered.append(abs(pair.drift_ppm - drift_ppm) <= pair.drift_uncertainty_ppm)
                covered_misses += covered[-1:] if abs(pair.drift_ppm - drift_ppm) > 50 else []
            if name.startswith("bidmc"):
                drifts_ppm.append(abs(pair.drift_ppm - drift_ppm) if pair.fit else np.nan)
                added_ppm.append(
                    abs(pair.drift_ppm - plain[name].drift_ppm - drift_ppm) if pair.fit else np.nan
                )
        pair = _pair(ecg, planted(ppg, 1.7e9))
        far.append(bool(pair.fit) and abs(pair.lag_s - lag_s - 1.7e9) < 0.02)
        for size_s in (0.2, 3.0):
            pair = _pair(ecg, planted(ppg, step=(np.ptp(ppg.times_s) / 2, size_s)))
            steps.append(len(pair.steps) == 1 and abs(pair.steps[0][1] - size_s) < 0.06)
    for what, errors, unit, most in (
        ("Shifts of up to a minute", np.array(shifts_ms), "ms", 20),
        ("Drifts of up to 500 ppm over eight minutes", np.array(drifts_ppm), "ppm", 50),
        ("The same, less the drift that the recording has already", np.array(added_ppm), "ppm", 50),
    ):
        result = (
            f"{_share(errors <= most)} within, {np.isnan(errors).sum()} not found; "
            f"median {np.nanmedian(errors):.1f}, worst {np.nanmax(errors):.1f} {unit}"
        )
        yield Figure(f"{what}, {half}", result, "", f"{most} {unit}", bool((errors <= most).all()))
    yield Figure(
        f"The drift's interval holds the truth, {half}", _share(covered), "", "95%", np.mean(covered) >= 0.95
    )
    yield Figure(f"The same, where the drift is over 50 ppm off, {half}", _share(covered_misses))
    yield Figure(f"Shifts of 54 years found within 20 ms, {half}", _share(far))
    yield Figure(f"Steps of 0.2 and 3 s found within 60 ms, {half}", _share(steps))

    # A pulse's true lag is not known, so each half of a recording is set against the other.
    agree, wrong, short = [], [], []
    for name in found:
        (ecg, ppg), length_s = waves[name], np.ptp(waves[name][1].times_s)
        one, other = (
            _pair(ecg, excerpt(ppg, start_s, start_s + length_s / 2)) for start_s in (0, length_s / 2)
        )
        if one.fit and other.fit:
            agree.append(abs(one.lag_s - other.lag_s) <= np.hypot(one.uncertainty_s, other.uncertainty_s))
        for start_s in range(0, int(length_s) - 59, 60):
            short.append(bool((pair := _pair(ecg, excerpt(ppg, start_s, start_s + 60))).fit))
            wrong += [abs(pair.lag_s - plain[name].lag_s) > 0.1] if pair.fit else []
    yield Figure(
        f"Two halves' lags agree within their intervals, {half}",
        _share(agree),
        "",
        "95%",
        np.mean(agree) >= 0.95,
    )
    yield Figure(
        f"Single minutes that give a lag, {half}", f"{_share(short)}, {sum(wrong)} of them a beat off"
    )

    # The reference's R peaks were found by other programs, so here the true lag is known: it is zero.
    exact = [
        _pair(waves[n][0], intervals(START_S + np.load(DATA / f"ppg_ecg/{n}.npz")["beats_s"], every_s=0))
        for n in names
    ]
    exact = [pair for pair in exact if pair.fit]
    inside = [abs(pair.lag_s) <= pair.uncertainty_s for pair in exact]
    worst_ms = 1000 * max(abs(pair.lag_s) for pair in exact)
    result = f"{_share(inside)}; worst {worst_ms:.0f} ms"
    yield Figure(
        f"ECG against outside R peaks: the interval holds zero, {half}",
        result,
        "",
        "95%",
        np.mean(inside) >= 0.95,
    )

    strangers = [
        _pair(waves[a][0], waves[b][1]) for a, b in permutations(names, 2) if _person(a) != _person(b)
    ]
    matched, named = (
        [bool(pair.fit) for pair in strangers],
        [pair.verdict == "different" for pair in strangers],
    )
    yield Figure(f"Different people that match, {half}", _share(matched), "", "none", not any(matched))
    yield Figure(f"Different people named as another heart, {half}", _share(named))

    noisy = []
    for ecg, ppg in waves.values():
        for size in (0.5, 1, 2, 4):
            noise = rng.normal(0, size * ppg.values.std(), ppg.values.shape)
            noisy.append(_pair(ecg, Stream(ppg.info, ppg.times_s, ppg.values + noise)))
    yield Figure(f"One person with a noisy pulse, {half}", str(dict(Counter(pair.verdict for pair in noisy))))


def _wrists(half: str) -> Iterator[Figure]:
    """Their true lag is not known, but who wore them is."""
    worn = wrists(REFERENCE / "data/labelled/cogwear")
    keys = [key for key in worn if int(key[:2]) % 2 == (half == "tuning")]
    with tempfile.TemporaryDirectory() as folder:  # reading mends the stamps, so it is part of the result
        worn = {
            key: read_recording(save(Recording(worn[key]), Path(folder, f"{key}.xdf"))).streams
            for key in keys
        }
    verdicts = Counter(_pair(*worn[key]).verdict for key in keys)
    yield Figure(
        f"Two wrist devices on one person, {half}",
        str(dict(verdicts)),
        target="none is another heart",
        met=not verdicts["different"],
    )
    others = [(a, b) for a, b in permutations(keys, 2) if a[:2] != b[:2] and a[2:] == b[2:]]
    matched = [bool(_pair(worn[a][0], worn[b][1]).fit) for a, b in others]
    yield Figure(f"The same on two people, that match, {half}", _share(matched), "", "none", not any(matched))


def _motion() -> Figure:
    faros, physilog = (shaken(DATA / "two_devices", name) for name in ("faros", "physilog"))
    shifts_s = [*np.linspace(-60, 60, 13), 1.7e9]
    errors_ms = [1000 * abs(_pair(faros, planted(physilog, s)).lag_s - s - 3.737) for s in shifts_s]
    pair = _pair(faros, physilog)
    result = f"{pair.lag_s:.3f} ± {pair.uncertainty_s:.3f} s; shifted, worst {max(errors_ms):.0f} ms off"
    return Figure("Two devices shaken together", result, "3.737 s", "20 ms", max(errors_ms) <= 20)


def _fidgets(name: str, moments_s: np.ndarray, seconds: float, rng: np.random.Generator) -> Stream:
    times_s = np.arange(0, seconds, 0.02)
    size = np.full(len(times_s), 0.003)
    for at_s in moments_s:
        size[int(at_s * 50) : int(at_s * 50) + 10 + int(at_s * 1000) % 60] = 0.1
    values = rng.normal(0, 1, (len(times_s), 3)) * size[:, None]
    return Stream(StreamInfo(name, "Motion", catalog.ACCELERATION, 50), times_s, values)


def _unrelated_motion() -> Figure:
    rng, matched = np.random.default_rng(1), []
    for count in [2, 3, 5, 10, 30, 100] * 20:
        streams = [_fidgets(name, rng.uniform(0, 480, count), 480, rng) for name in "ab"]
        matched.append(bool(_pair(*streams).fit))
    return Figure("Made-up, unrelated fidgets that match", _share(matched), "", "none", not any(matched))


def _cost(hours: float) -> Figure:
    person, rng, seconds = Person(), np.random.default_rng(2), 3600 * hours
    streams = []
    for name, kind, rate_hz, make in (
        ("a", "ecg", 130, person.ecg),
        ("b", "ppg", 64, person.pulse),
        ("c", "ppg", 25, person.pulse),
    ):
        times_s = np.arange(0, seconds, 1 / rate_hz)
        streams.append(
            Stream(StreamInfo(name, kind, (Channel(kind),), rate_hz), times_s, make(times_s)[:, None])
        )
    moments_s = rng.uniform(0, seconds, round(60 * hours))
    streams += [
        intervals(person.beats(0, seconds)),
        *(_fidgets(name, moments_s, seconds, rng) for name in "defg"),
    ]
    start_s = time.process_time()
    pairs = compare_streams(streams)
    cost_s = time.process_time() - start_s
    assert {pair.verdict for pair in pairs} == {"plausible"}, list(map(str, pairs))
    start_s = time.process_time()
    assert _pair(streams[1], intervals(Person(1).beats(0, seconds))).verdict == "different"
    stranger_s = time.process_time() - start_s
    tracemalloc.start()
    compare_streams(streams)
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    result = f"{cost_s:.1f} s of CPU and {peak_mb:.0f} MB; {stranger_s:.1f} s for a pair that does not match"
    return Figure(f"Twelve pairs of made-up streams, {hours:g} h", result)


def measure(full: bool = False) -> Iterator[Figure]:
    for half in HALVES if full else ["held out"]:
        yield from _half(half)
        yield from _wrists(half)
    yield from (_motion(), _unrelated_motion(), _cost(1))
    if full:
        yield _cost(8)


if __name__ == "__main__":
    show(measure())
