"""The one rule, for each kind of signal, that decides whether a stretch of it is usable."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from engagekit.core.recording import Stream
from engagekit.core.streams import Array, Channel, Floats, StreamInfo
from engagekit.sync.channels.describing import described
from engagekit.sync.channels.header import columns_by_kind
from engagekit.sync.channels.kinds import OTHER
from engagekit.sync.channels.units import NEEDED_UNIT
from engagekit.sync.quality import verdict
from engagekit.sync.quality.gaps import spacing_of
from engagekit.sync.quality.kinds import kind_of, signal_columns
from engagekit.sync.quality.verdict import Quality, advice_for
from engagekit.sync.quality.waveforms import judge_ecg, judge_eeg, judge_ppg

RECENT_S = 10.0
"""How much of a live stream is judged."""
ENOUGH = 0.5
"""The share of a stretch that must have data."""
LOW_BATTERY_PERCENT = 20.0
_GOOD_CHANNEL_SHARE = 0.1
_GOOD_OPTICS_SHARE = 0.25
"""A quarter of the Athena's optics watch the room, whose light can flicker like a pulse."""
_FACE_SHARE = 0.25
_LOWEST_BPM, _HIGHEST_BPM = 25, 240
_STUCK_BEATS = 10
"""No heart beats this often at the very same interval."""
_MOST_CHANNELS_NAMED = 6
_DRY_MICROSIEMENS = 0.01
_EDA_STILL_S = 8.0
_EDA_SLOWEST_CHANGE = 2.5e-5
"""The share by which calm skin's resistance changes in a second, at the least."""


def _eda_is_stuck(channel: Array, rate_hz: float) -> bool:
    """A sensor that reports whole kilo-ohms rightly stands still until the skin has changed by one."""
    if np.ptp(channel) or (still_s := len(channel) / rate_hz) < _EDA_STILL_S:
        return False
    kilo_ohms = 1000 / float(channel[0])
    whole = abs(kilo_ohms - round(kilo_ohms)) < 1e-6 * kilo_ohms
    return not whole or still_s * _EDA_SLOWEST_CHANGE * kilo_ohms >= 1


def _judge_eda(values: Array, rate_hz: float) -> list[str]:
    dry = ((values >= 0) & (values < _DRY_MICROSIEMENS)).mean(axis=1) > 0.5
    reasons = []
    for channel, is_dry in zip(values, dry, strict=True):
        if is_dry:
            reasons.append(verdict.NO_CONTACT)
        else:
            reasons.append(verdict.FLAT if _eda_is_stuck(channel, rate_hz) else "")
    return reasons


def _judge_temperature(values: Array, rate_hz: float) -> list[str]:
    return ["" if channel.any() else verdict.FLAT for channel in values]


def _judge_any(values: Array, rate_hz: float) -> list[str]:
    return [verdict.FLAT if span == 0 and values.shape[1] > 1 else "" for span in np.ptp(values, axis=1)]


_JUDGES: dict[str, Callable[[Array, float], list[str]]] = {
    "eeg": judge_eeg,
    "ecg": judge_ecg,
    "ppg": judge_ppg,
    "eda": _judge_eda,
    "temperature": _judge_temperature,
}


def _by_channel(kind: str, values: Array, finite: Array, rate_hz: float) -> list[str]:
    judge = _JUDGES.get(kind, _judge_any)
    if finite.all():
        return judge(values, rate_hz)
    counts = finite.sum(axis=1)
    return [
        judge(channel[None, has], rate_hz)[0] if count >= ENOUGH * counts.max() else verdict.TOO_LITTLE
        for channel, has, count in zip(values, finite, counts, strict=True)
    ]


def _heart_rate_reason(values: Array, channels: Sequence[str]) -> str:
    trusted = (values[0] >= _LOWEST_BPM) & (values[0] <= _HIGHEST_BPM)
    if "locked" in channels:
        trusted &= values[channels.index("locked")] != 0
    return "" if trusted.sum() >= ENOUGH * np.isfinite(values[0]).sum() > 0 else verdict.NO_HEARTBEAT


def _intervals_reason(intervals_ms: Array) -> str:
    known = intervals_ms[np.isfinite(intervals_ms)]
    possible = (known >= 60_000 / _HIGHEST_BPM) & (known <= 60_000 / _LOWEST_BPM)
    if possible.sum() < ENOUGH * len(known):
        return verdict.NO_HEARTBEAT
    return verdict.FLAT if len(known) >= _STUCK_BEATS and not np.ptp(known) else ""


def _face_reason(finite: Array, channels: Sequence[str]) -> str:
    """A tracker goes on sending when it has lost the face: NaN, with a confidence of 0."""
    measured = np.delete(finite, [i for i, label in enumerate(channels) if "confidence" in label], axis=0)
    return "" if measured.any(axis=0).mean() >= _FACE_SHARE else verdict.NO_FACE


def _refused(kind: str, reason: str, channels: Sequence[str]) -> Quality:
    return Quality(False, reason, advice_for(kind, reason), tuple(channels))


def assess(
    kind: str, values: Array, rate_hz: float, channels: Sequence[str] = (), coverage: float = 1.0
) -> Quality:
    """Judge whether a stretch of signal is usable.

    A few good channels are enough, so that a bad ear electrode does not cost the forehead's EEG.

    Args:
        kind: What the signal measures: one of ``KINDS``, such as ``"eeg"``.
        values: The samples, (channels, n), with NaN for missing data. EEG is in microvolts, EDA in
            microsiemens, and beat intervals in milliseconds.
        rate_hz: Their sampling rate.
        channels: The channels' labels, which the advice then names.
        coverage: The share of the stretch that these samples cover.
    """
    finite = np.isfinite(values)
    if not values.size or coverage < ENOUGH:
        reason = verdict.TOO_LITTLE
    elif kind in {"gaze", "face"}:
        reason = _face_reason(finite, channels)
    elif coverage * (np.count_nonzero(finite.any(axis=0)) / values.shape[1]) < ENOUGH:
        reason = verdict.TOO_LITTLE
    elif kind == "hr":
        reason = _heart_rate_reason(values, channels)
    elif kind == "rr":
        reason = _intervals_reason(values[0])
    elif kind == "battery":
        reason = verdict.LOW_BATTERY if values[0, -1] < LOW_BATTERY_PERCENT else ""
    else:
        return _weigh_channels(kind, _by_channel(kind, values, finite, rate_hz), channels)
    if reason:
        return _refused(kind, reason, [reason] * len(values))
    return Quality(True, channels=("",) * len(values))


def _weigh_channels(kind: str, reasons: list[str], channels: Sequence[str]) -> Quality:
    faults = Counter(reason for reason in reasons if reason and reason != verdict.TOO_LITTLE)
    commonest = faults.most_common(1)[0][0] if faults else verdict.TOO_LITTLE
    connected = len(reasons) - reasons.count(verdict.FLAT) - reasons.count(verdict.TOO_LITTLE)
    if reasons.count("") <= (_GOOD_OPTICS_SHARE if kind == "ppg" else _GOOD_CHANNEL_SHARE) * connected:
        of_connected = (reason for reason, _ in faults.most_common() if reason != verdict.FLAT)
        return _refused(kind, next(of_connected, commonest), reasons)
    advice = ""
    if kind == "eeg" and faults and channels:
        bad = [label for label, reason in zip(channels, reasons, strict=True) if reason in faults]
        named = ", ".join(bad[:_MOST_CHANNELS_NAMED])
        if len(bad) > _MOST_CHANNELS_NAMED:
            named += f" and {len(bad) - _MOST_CHANNELS_NAMED} more"
        advice = f"{named}: {commonest}. {advice_for(kind, commonest)}"
    return Quality(True, "", advice, tuple(reasons))


def assess_samples(
    kind: str, times_s: Floats, values: Array, seconds: float, nominal_hz: float, channels: Sequence[Channel]
) -> Quality:
    """Judge (C, n) stamped samples of described channels, which are all that arrived in ``seconds``."""
    labels = [channel.name for channel in channels]
    unknown = kind in NEEDED_UNIT and any(channel.unit != NEEDED_UNIT[kind] for channel in channels)
    if unknown and (values[:, 1:] > values[:, :-1]).any():  # what is flat or absent is so in any unit
        return _refused(kind, verdict.UNKNOWN_UNIT, [verdict.UNKNOWN_UNIT] * len(values))
    period_s, gap_s = spacing_of(times_s, nominal_hz)
    if kind == "rr":  # they come in bunches, and say themselves how much time they cover
        covered_s = np.nansum(values[0]) / 1000
    else:
        steps = times_s[1:] - times_s[:-1]
        covered_s = np.where(steps > gap_s, period_s, steps).sum() + period_s
    return assess(kind, values, 1 / period_s, labels, min(1.0, covered_s / seconds))


def assess_stream(
    info: StreamInfo, times_s: Floats, values: Array, now_s: float | None = None, seconds: float = RECENT_S
) -> Quality:
    """Judge the ``seconds`` of a stream, (n,) and (n, C), that end at ``now_s`` or at its last sample.

    Of a stream with several kinds, the verdict is its main kind's, and the advice names the others' faults.
    """
    if now_s is None:
        now_s = float(times_s[-1]) if len(times_s) else 0.0
    start, end = np.searchsorted(times_s, [now_s - seconds, now_s], side="right")
    if (main := kind_of(info)) == "battery" and info.format != "string":  # it may report only once a minute
        return assess(main, values[max(0, end - 1) : end, columns_by_kind(info)[main]].T, 0.0)
    stream = described(Stream(info, times_s[start:end], values[start:end]))
    verdicts, reasons = {}, [""] * len(info.channels)
    for kind, columns in signal_columns(stream.info).items():
        recent = np.ascontiguousarray(stream.values[:, columns].T, dtype=np.float64)
        channels = [stream.info.channels[column] for column in columns]
        verdicts[kind] = assess_samples(kind, stream.times_s, recent, seconds, info.rate_hz, channels)
        for column, reason in zip(columns, verdicts[kind].channels, strict=False):
            reasons[column] = reason
    if (quality := verdicts.pop(main, None)) is None:
        return Quality(True)
    faults = [
        f"Its {kind} signal: {other.reason}. {other.advice}"
        for kind, other in verdicts.items()
        if quality.usable and not other.usable and kind != OTHER
    ]
    return Quality(
        quality.usable, quality.reason, " ".join([quality.advice, *faults]).strip(), tuple(reasons)
    )
