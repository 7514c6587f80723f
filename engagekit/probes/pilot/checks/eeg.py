"""A brain makes tens of microvolts, and a blink makes the forehead positive against the back of the head."""

import re

import numpy as np

from engagekit.analysis.features.basics import filtered, unbroken
from engagekit.core.streams import Array, Floats
from engagekit.probes.pilot.checks.evidence import AGAIN, DRIVER, Findings, Sensed
from engagekit.probes.pilot.steps import BLINK, STILL
from engagekit.probes.pilot.verdict import PilotCheck
from engagekit.sync.channels.units import MICROVOLTS
from engagekit.sync.quality.verdict import NOISY, advice_for

_FOREHEAD, _BEHIND = re.compile(r"(Fp|AF)[z\d]+"), re.compile(r"(TP|P|PO|O)[z\d]+")
_BRAIN_HZ, _BLINK_HZ = (2.0, 40.0), (0.5, 8.0)
_BRAIN_UV = (1.5, 60.0)
_BEYOND_ARTEFACTS_UV = 3000.0
_BLINK_UV = (30.0, 1000.0)
_BLINK_WITHIN_S = 1.3
_BLINK_CONTRAST = 3.5
"""How many times their usual spread the electrodes must part, for a blink to have been seen."""
_FEWEST_BLINKS = 4


def check_eeg(sensed: Sensed) -> Findings:
    if set(sensed.units) != {MICROVOLTS}:
        yield sensed.untested("its EEG, which comes without a unit")
        return
    yield sensed.untested("the exact scale of its EEG, since people differ more than twofold")
    yield _size(sensed)
    if any(map(_FOREHEAD.fullmatch, sensed.labels)) and any(map(_BEHIND.fullmatch, sensed.labels)):
        yield _blinks(sensed)
        yield sensed.untested("whether its left and right electrodes are swapped")
    else:
        yield sensed.untested("which electrode is which, for want of one on the forehead and one behind")


def _in_band(data: Array, rate_hz: float, band_hz: tuple[float, float]) -> Floats:
    """(C, T), with NaN in gaps."""
    waves = np.full(data.shape, np.nan)
    for wave, channel in zip(waves, data.astype(np.float64), strict=True):
        for run in unbroken(channel, 2 * rate_hz):
            wave[run] = filtered(channel[run], rate_hz, band_hz)
    return waves


def _size(sensed: Sensed) -> PilotCheck:
    subject = sensed.subject("size")
    if (still := sensed.taken(STILL)) is None:
        return subject.skipped(STILL)
    cut = sensed.cut(still)
    reasons = dict(zip(sensed.labels, cut.quality.channels, strict=False))
    touching = [row for row, label in enumerate(sensed.labels) if reasons.get(label) in ("", NOISY)]
    waves = _in_band(cut.data[touching], cut.modality.rate_hz, _BRAIN_HZ)
    if not (known := np.isfinite(waves).all(axis=0)).any() or not touching:
        return subject.unusable(cut.quality)
    # The median stands in for the root mean square, which blinks would raise.
    size_uv = float(np.median(1.48 * np.median(np.abs(waves[:, known]), axis=1)))
    found = f"{size_uv:.3g} µV from 2 to 40 Hz"
    if size_uv < _BRAIN_UV[0] or size_uv > _BEYOND_ARTEFACTS_UV:
        return subject.within(size_uv, _BRAIN_UV, found)
    if size_uv > _BRAIN_UV[1]:
        advice = f"{advice_for('eeg', NOISY)} If it stays so large, its scale may be wrong."
        return subject.unsure(f"{found}, more than a brain makes", advice, size_uv)
    if poor := [f"{label} ({reason})" for label, reason in reasons.items() if reason]:
        return subject.unsure(
            f"{found}, but no clear signal at {', '.join(poor)}", cut.quality.advice, size_uv
        )
    return subject.passed(found, size_uv)


def _blinks(sensed: Sensed) -> PilotCheck:
    """Only differences between electrodes count. With its reference on the forehead, as a Muse has, a blink
    is largest behind the ears, and points down there."""
    subject = sensed.subject("blinks")
    if (taken := sensed.taken(BLINK)) is None:
        return subject.skipped(BLINK)
    cut = sensed.cut(taken)
    good = [label for label, reason in zip(sensed.labels, cut.quality.channels, strict=False) if not reason]
    front, behind = list(filter(_FOREHEAD.fullmatch, good)), list(filter(_BEHIND.fullmatch, good))
    if not (front and behind):
        where = "behind the ears" if front else "at the forehead"
        return subject.unsure(f"no clear signal {where}", advice_for("eeg", ""))
    rate_hz = cut.modality.rate_hz
    waves = _in_band(cut.data[[sensed.labels.index(label) for label in front + behind]], rate_hz, _BLINK_HZ)
    blinks = _deflections(waves, [cue[0] - taken.start_s for cue in taken.cues("blink")], rate_hz)
    if len(blinks) < _FEWEST_BLINKS:
        advice = f"{AGAIN}. Keep the head still, and blink firmly each time."
        return subject.unsure(f"{len(blinks)} of the blinks stood out", advice)
    in_order = blinks[:, : len(front)].min(axis=1) > blinks[:, len(front) :].max(axis=1)
    usual_uv = np.median(blinks, axis=0)
    size_uv = float(usual_uv[: len(front)].mean() - usual_uv[len(front) :].mean())
    margin_uv = usual_uv[: len(front)].min() - usual_uv[len(front) :].max()
    if in_order.mean() > 0.6 and margin_uv > 0.2 * np.ptp(usual_uv):
        found = f"{size_uv:.0f} µV higher at {', '.join(front)} than at {', '.join(behind)}"
        return subject.within(size_uv, _BLINK_UV, found)
    each = ", ".join(f"{label} {uv:+.0f}" for label, uv in zip(front + behind, usual_uv, strict=True))
    if usual_uv[: len(front)].max() < -3 * np.abs(usual_uv[len(front) :]).max():
        advice = (
            "The EEG is upside down, as an OpenBCI board's is when its electrodes are on the N pins. Band "
            "powers are not affected, but event-related potentials are. With any other device, send the "
            "maintainers the pilot's file."
        )
        return subject.unsure(f"at the forehead, but pointing down: {each} µV", advice, size_uv)
    if margin_uv < -0.3 * np.ptp(usual_uv) and _are_alike(blinks):
        advice = f"Check that it is worn the right way round, with each lead in its place. {DRIVER}"
        return subject.failed(f"not highest at the forehead: {each} µV", size_uv, advice)
    return subject.unsure(f"no clear pattern: {each} µV", advice_for("eeg", NOISY), size_uv)


def _deflections(waves: Floats, cues_s: list[float], rate_hz: float) -> Floats:
    """(blinks, C): the electrodes when they are furthest apart, after each cue at which they clearly part."""
    spread = np.nan_to_num(np.ptp(waves, axis=0))
    usual = np.median(spread[spread > 0]) if spread.any() else np.inf
    firsts = [round(cue_s * rate_hz) for cue_s in cues_s]
    peaks = [
        first + int(spread[first : first + round(_BLINK_WITHIN_S * rate_hz)].argmax()) for first in firsts
    ]
    return waves[:, [peak for peak in peaks if spread[peak] > _BLINK_CONTRAST * usual]].T


def _are_alike(blinks: Floats) -> bool:
    """Blinks repeat their pattern over the head, as knocks and loose electrodes do not."""
    patterns = blinks - blinks.mean(axis=1, keepdims=True)
    patterns /= np.linalg.norm(patterns, axis=1, keepdims=True)
    return bool(np.linalg.norm(patterns.mean(axis=0)) > 0.9)
