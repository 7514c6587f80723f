"""An ECG's size and sign, and one heart rate among all that measure it."""

import math
from collections.abc import Sequence

import numpy as np

from engagekit.analysis.alignment import compare_streams
from engagekit.analysis.features import signal_features
from engagekit.analysis.features.ecg import ecg_beats
from engagekit.core.catalog import signal_title
from engagekit.core.streams import Floats
from engagekit.probes.pilot.checks.evidence import DRIVER, CheckSubject, Findings, Sensed
from engagekit.probes.pilot.steps import STILL
from engagekit.probes.pilot.verdict import PilotCheck
from engagekit.sync.channels.units import MICROVOLTS, MILLISECONDS
from engagekit.sync.quality.verdict import NO_HEARTBEAT, advice_for

KINDS = ("ecg", "rr", "ppg", "hr")
_HUMAN_BPM = (30.0, 200.0)
_MOST_AT_REST_BPM = 110.0
_AGREEMENT = {"ecg": 0.02, "ppg": 0.03, "rr": 0.03, "hr": 0.06}
"""How far each may be from the true rate. A device's own reading trails the heart by many seconds."""
_MOST_NOISY = 0.2
_QRS_MV, _SMALL_QRS_MV = (0.08, 7.0), 0.25
_BEFORE_S, _HALF_QRS_S, _T_WAVE_S = 0.14, 0.07, (0.16, 0.36)
_FEWEST_BEATS = 10
_CLEAR_T_WAVE = 0.08
"""Of the QRS complex's height."""


def check_ecg(sensed: Sensed) -> Findings:
    has_unit = set(sensed.units) == {MICROVOLTS}
    size, sign = sensed.subject("size"), sensed.subject("sign")
    subjects = [size, sign] if has_unit else [sign]
    if has_unit:
        yield sensed.untested("the exact scale of its ECG, since people differ more than twofold")
    else:
        yield sensed.untested("the scale of its ECG, which comes without a unit")
    if len(sensed.columns) > 1:
        yield sensed.untested("the size and sign of its ECG leads after the first")
    if (still := sensed.taken(STILL)) is None:
        yield from (subject.skipped(STILL) for subject in subjects)
        return
    cut = sensed.cut(still)
    rate_hz = cut.modality.rate_hz
    if not cut.present or (beat := _usual_beat(cut.data[0].astype(np.float64), rate_hz)) is None:
        found = f"no clear signal: {cut.quality.reason or NO_HEARTBEAT}"
        yield from (
            subject.unsure(found, cut.quality.advice or advice_for("ecg", "")) for subject in subjects
        )
        return
    from_middle_s = np.arange(len(beat)) / rate_hz - _BEFORE_S
    qrs, t_wave = beat[np.abs(from_middle_s) <= _HALF_QRS_S], beat[from_middle_s >= _T_WAVE_S[0]]
    if has_unit:
        height_mv = float(np.ptp(qrs)) / 1000
        found = f"beats of {height_mv:.3g} mV"
        if _QRS_MV[0] <= height_mv < _SMALL_QRS_MV:
            yield size.unsure(
                f"{found}, which is small", f"{advice_for('ecg', '')} Try another wearer.", height_mv
            )
        else:
            yield size.within(height_mv, _QRS_MV, found)
    yield _sign(sign, qrs, t_wave)


def _usual_beat(ecg: Floats, rate_hz: float) -> Floats | None:
    """The median beat, up to the end of its T wave, with the level before the QRS complex as 0."""
    offsets = np.arange(-round(_BEFORE_S * rate_hz), round(_T_WAVE_S[1] * rate_hz))
    beats = np.pad(ecg, (0, len(offsets)), constant_values=np.nan)[ecg_beats(ecg, rate_hz)[:, None] + offsets]
    beats = beats[np.isfinite(beats).all(axis=1)]
    if len(beats) < _FEWEST_BEATS:
        return None
    level = np.median(beats[:, offsets < -_HALF_QRS_S * rate_hz], axis=1, keepdims=True)
    return np.asarray(np.median(beats - level, axis=0))


def _sign(subject: CheckSubject, qrs: Floats, t_wave: Floats) -> PilotCheck:
    """Across some healthy chests the S wave is the deeper one, so it takes the T wave too to be sure."""
    upward = float(qrs.max() / np.ptp(qrs))
    t_height = t_wave[np.abs(t_wave).argmax()] / np.ptp(qrs)
    if upward > 0.5 and (t_height > -_CLEAR_T_WAVE or upward > 0.75):
        return subject.passed("the beats point up", upward)
    advice = "Check that the strap is the right way up, or that the leads are not swapped."
    if upward < 0.4 and t_height < _CLEAR_T_WAVE / 2:
        advice += " If so, try another wearer, and then send the maintainers the pilot's file."
        return subject.failed("the beats point down", upward, advice)
    return subject.unsure(
        "the beats point neither clearly up nor down", f"{advice} Try another wearer.", upward
    )


def check_ppg(sensed: Sensed) -> Findings:
    """Its pulse is among the heart rates."""
    yield sensed.untested("the scale of its pulse signal, and which light is which")


def check_intervals(sensed: Sensed) -> Findings:
    """Intervals between beats must add up to the time that has passed."""
    subject = sensed.subject("length")
    all_ms = sensed.between(-math.inf, math.inf, sensed.labels[:1])[1]
    if sensed.units[0] != MILLISECONDS:
        yield sensed.untested("its beat intervals, which come without a unit")
    elif len(all_ms) >= _FEWEST_BEATS and not _HUMAN_BPM[0] <= 60_000 / np.median(all_ms) <= _HUMAN_BPM[1]:
        yield subject.failed(f"usually {np.median(all_ms):.4g} ms, as in no human", float(np.median(all_ms)))
    elif (still := sensed.taken(STILL)) is None:
        yield subject.skipped(STILL)
    else:
        times_s, values = sensed.between(still.start_s, still.end_s, sensed.labels[:1])
        if len(times_s) < _FEWEST_BEATS or not np.ptp(times_s):
            yield subject.unsure(f"no clear signal: {NO_HEARTBEAT}", advice_for("rr", ""))
            return
        share = float(np.polyfit(times_s - times_s[0], np.cumsum(values[:, 0]) / 1000, 1)[0])
        found = f"they add up to {share:.0%} of the time that passed"
        if abs(share - 1) <= 0.06:
            yield subject.passed(found, share)
        elif 0.3 < share < 1:  # a loose strap leaves beats out
            yield subject.unsure(found, advice_for("rr", ""), share)
        else:
            yield subject.failed(found, share)


def check_heart_rates(sensors: Sequence[Sensed]) -> Findings:
    measured: list[tuple[Sensed, float]] = []
    for sensed in sensors:
        if isinstance(found := _heart_rate(sensed), PilotCheck):
            yield found
        else:
            measured.append((sensed, found))
    for sensed, bpm in measured:
        subject = sensed.subject("heart rate")
        others = [(other, other_bpm) for other, other_bpm in measured if other is not sensed]
        if not others:
            if bpm > _MOST_AT_REST_BPM:
                advice = "Count the pulse by hand. If it is slower, do not trust this sensor."
                yield subject.unsure(f"{bpm:.0f} bpm, which is fast for someone who sits still", advice, bpm)
            else:
                yield subject.passed(f"{bpm:.0f} bpm, which is human", bpm)
            yield sensed.untested("its heart rate against another sensor's")
            continue
        agreeing = sum(
            abs(math.log(bpm / other_bpm)) <= _AGREEMENT[sensed.kind] + _AGREEMENT[other.kind]
            for other, other_bpm in others
        )
        if agreeing >= len(others) / 2:
            usual_bpm = np.median([other_bpm for _, other_bpm in others])
            yield subject.passed(f"{bpm:.0f} bpm; the other sensors give {usual_bpm:.0f}", bpm)
        else:
            each = ", ".join(f"{signal_title(other.stream.key)} {rate:.0f}" for other, rate in others)
            advice = f"Check that this is your own unit, and that one person wears them all. If so: {DRIVER}"
            yield subject.failed(f"{bpm:.0f} bpm, against {each}", bpm, advice)


def check_same_heart(sensors: Sequence[Sensed]) -> Findings:
    """Two devices must see the very same beats, at a lag that the pulse's travel explains."""
    by_key = {sensed.stream.key: sensed for sensed in sensors if sensed.kind != "hr"}
    pairs = compare_streams([sensed.stream for sensed in by_key.values()])
    for key, sensed in by_key.items():
        others = {other for other in by_key if by_key[other].device != sensed.device}
        own = [p for p in pairs if p.by == "heartbeats" and key in (p.a, p.b) and others & {p.a, p.b}]
        subject = sensed.subject("same heartbeats")
        if sound := [pair for pair in own if pair.verdict == "plausible"]:
            yield subject.passed(str(sound[0]).rstrip("."), sound[0].lag_s)
        elif strange := [pair for pair in own if pair.verdict == "different"]:
            advice = "Check that this is your own unit, and that one person wears them all."
            yield subject.failed(str(strange[0]).rstrip("."), advice=advice)
        elif odd := [pair for pair in own if pair.raised]:
            advice = "Record ten minutes with both devices, and run 'engagekit align' on that."
            yield subject.unsure(str(odd[0]).rstrip("."), advice, odd[0].lag_s)
        elif others:
            yield sensed.untested(f"the timing of {signal_title(key)}, for want of enough clear beats")


def _heart_rate(sensed: Sensed) -> float | PilotCheck:
    """Beats a minute while the wearer kept still, or else the check that says why there are none."""
    subject = sensed.subject("heart rate")
    if (still := sensed.taken(STILL)) is None:
        return subject.skipped(STILL)
    if sensed.kind == "hr":  # the quality rule would put impossible readings down to poor contact
        readings = sensed.between(still.start_s, still.end_s, sensed.labels[:1])[1]
        if (
            readings.any()
            and not _HUMAN_BPM[0] <= (usual := np.median(readings[readings != 0])) <= _HUMAN_BPM[1]
        ):
            return subject.within(float(usual), _HUMAN_BPM, f"{usual:.0f} bpm")
        if sensed.has(["locked"]) and (sensed.between(still.start_s, still.end_s, ["locked"])[1] > 1).any():
            return subject.failed("its contact flag is neither 0 nor 1")
    cut = sensed.cut(still)
    if not cut.present:
        return subject.unusable(cut.quality)
    features = signal_features(cut.modality, cut.data)
    names = ("mean_bpm", "rejected_share") if sensed.kind == "hr" else ("hr_bpm", "noisy_share")
    bpm, doubtful = (features[name] for name in names)
    if not math.isfinite(bpm) or doubtful > _MOST_NOISY:
        return subject.unsure("too few clear beats", advice_for(sensed.kind, ""))
    return bpm
