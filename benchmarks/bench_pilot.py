"""What the pilot catches of faults planted in each driver, and what it says of real recordings."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import REFERENCE, Figure, cpu_seconds, show
from engagekit.devices.registry import device_names, is_built_in
from engagekit.probes.pilot.guiding import PilotGuide
from engagekit.probes.pilot.running import pilot
from engagekit.probes.pilot.verdict import PilotResult
from tests.support import miswired, piloted, rewired

_AS_TYPED = {"brainflow": [rewired.CYTON, "brainflow,board=emotibit"]}
_DECODING = {
    "byte order": miswired.reversed_bytes,
    "scale x2": miswired.scaled(2),
    "scale x10": miswired.scaled(10),
    "scale /1000": miswired.scaled(0.001),
    "swapped channels": miswired.swapped_channels,
    "declared rate +10%": miswired.declared_too_fast,
}


def _cell(result: PilotResult, stream: str) -> str:
    # A gyroscope is checked against the accelerometer, which may have a stream of its own.
    with_gyroscope = stream.endswith("_acc")
    checks = [c for c in result.checks if c.stream == stream or (with_gyroscope and c.name == "gyroscope")]
    if any(check.outcome == "fail" for check in checks):
        return "caught"
    return "doubted" if any(check.outcome != "pass" for check in checks) else "unseen"


def _matrix(typed: str) -> Iterator[Figure]:
    name = typed.partition(",")[0]
    sound = pilot(devices=[typed], simulate=True, guide=PilotGuide()).result
    cells: dict[str, dict[str, str]] = {check.stream: {} for check in sound.checks if check.stream}
    for stream, row in cells.items():  # one at a time, or a stream would be blamed for its neighbour's fault
        for fault, spoil in _DECODING.items():
            with miswired.decoding_with(name, spoil, stream) as struck:
                result, _ = miswired.outcomes(typed)
            row[fault] = _cell(result, stream) if struck else "n/a"
    with miswired.sampling_at(0.9):
        result, outcomes = miswired.outcomes(typed)
    for stream, row in cells.items():
        row["true rate -10%"] = _cell(result, stream) if (stream, "rate") in outcomes else "n/a"
    yield Figure(f"pilot, {typed}, with no fault", sound.verdict, target="pass", met=sound.verdict == "pass")
    for stream, row in cells.items():
        yield Figure(f"- {stream}", "; ".join(f"{fault}: {cell}" for fault, cell in row.items()))


def _in_the_packets() -> Iterator[Figure]:
    for (typed, what), (_, faults) in rewired.FIELDS.items():
        verdicts = []
        for fault in faults:
            with rewired.sending(typed, what, rewired.FAULTS[fault]):
                result, _ = miswired.outcomes(typed, skip=())
            failed = dict.fromkeys(check.name for check in result.checks if check.outcome == "fail")
            verdicts.append(f"{fault}: {result.verdict} ({', '.join(failed)})")
        yield Figure(f"In the packets of {typed.partition(',')[0]}, {what}", "; ".join(verdicts))


def _tally(what: str, all_checks: list[dict]) -> Iterator[Figure]:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for checks in all_checks:
        for key, check in checks.items():
            made_up_times = key[1] == "rate" and not key[0].startswith("muse")
            if "was not done" not in check.found and not made_up_times:
                counts[key][str(check.outcome)] += 1
    for (stream, name), count in counts.items():
        result = ", ".join(f"{number} {outcome}" for outcome, number in count.most_common())
        yield Figure(f"{what}: {stream}, {name}", result, target="none fails", met=not count["fail"])


def _real() -> Iterator[Figure]:
    data, muse = REFERENCE / "data", []
    with tempfile.TemporaryDirectory() as folder:
        for capture in sorted((data / "captures/muse").glob("*.xz")):
            if capture.name.startswith(("data_", "test_")):
                streams = piloted.muse_streams(capture, Path(folder))
                end_s = min(90, streams["muse_imu"].times_s[-1])
                steps = [piloted.still(1, min(28, end_s - 2)), piloted.turning(0, end_s)]
                steps += [piloted.blinking(*piloted.MUSE_BLINKS_S)] * ("eeg_quality" in capture.name)
                muse.append(piloted.checked(streams.values(), *steps))
    yield from _tally("Muse captures, worn or not", muse)
    # The limits were set with the first 145 s of these in view. Only the shortest has nothing later.
    for what, pattern, starts_s in (
        ("BIDMC patients", "ppg_ecg/bidmc_*", (200, 300, 400)),
        ("MIT-BIH patients", "ectopy/*", (200, 800, 1400)),
        ("NeuroKit, at rest", "ppg_ecg/neurokit_*", (150, 200, 250)),
        ("NeuroKit, pictures", "eda/neurokit_*", (5, 55, 100)),
        ("Systole", "eda/systole_*", (200, 800, 1400)),
    ):
        files = map(piloted.heart_streams, sorted((data / "reference").glob(pattern)))
        yield from _tally(what, [piloted.checked(each, piloted.still(s)) for each in files for s in starts_s])
    cyton = piloted.cyton_stream(data / "brainflow/cyton_30s.tsv")
    blinks = piloted.blinking(4.3, 5.3, 5.9, 13.9, 15.5, 16.2)  # model-labelled from a plot
    yield from _tally("Cyton", [piloted.checked([cyton], piloted.still(4, 25), blinks)])
    emotiv = piloted.emotiv_stream(data / "reference/eeg/eye_state.csv.xz")
    blinks = piloted.blinking(22.66, 99.44, 101.38, 111.07)
    yield from _tally("Emotiv", [piloted.checked([emotiv], piloted.still(10), blinks)])
    physilog = piloted.physilog_stream(data / "reference/two_devices/physilog.csv.xz")
    yield from _tally("Physilog", [piloted.checked([physilog], piloted.still(1, 7), piloted.turning(0, 41))])


def measure() -> Iterator[Figure]:
    seconds = cpu_seconds(lambda: pilot(simulate=True, guide=PilotGuide()), repeats=2)
    yield Figure("A simulated pilot of six devices", f"{seconds:.1f} s of CPU")
    if REFERENCE.is_dir():
        yield from _real()
    yield from _in_the_packets()
    for name in filter(is_built_in, device_names()):
        for typed in _AS_TYPED.get(name, [name]):
            yield from _matrix(typed)


if __name__ == "__main__":
    show(measure())
