"""The report's sections on the signals: what needs attention, usable windows, clocks and timelines."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from statistics import median

import numpy as np
from markupsafe import Markup

from engagekit.analysis.report.blocks import Block, Cell, Details, Section, Table
from engagekit.analysis.report.digest import FAIR, Digest, Lane, PartDigest, labelled, tone_of
from engagekit.analysis.report.page import bullets, note, paragraph, tiles
from engagekit.analysis.report.timeline import timeline
from engagekit.core.text import clock_text, counted
from engagekit.sync.inputs import merged_notes
from engagekit.sync.quality.verdict import NOT_RECORDED
from engagekit.sync.windows.modalities import Modality, settle_names

_SUSPICIOUSLY_ALIKE = 8  # so many equal ratings suggest that someone stopped reading the question
_SHOWN_AT_ONCE = 8
_MOST_REMARKS = 200
_OPEN_SESSIONS = 3
_PACKET_FAULTS = {
    "lost": "Samples lost",
    "duplicated": "Packets repeated",
    "short": "Packets cut short",
    "garbled": "Packets garbled",
}


def _share(share: float, hint: str = "") -> Cell:
    """Rounded down, so that 100% means all."""
    return Cell(f"{math.floor(100 * share + 1e-9)}%", tone_of(share), hint)


def _modalities(digests: list[Digest]) -> dict[Modality, Modality]:
    return settle_names(modality for digest in digests for modality in digest.reasons)


def _outcomes(digest: Digest, modality: Modality) -> Counter[str]:
    """Windows by reason, the usable ones under ``""``."""
    reasons = digest.reasons.get(modality, [])
    return Counter(reasons + [NOT_RECORDED] * (digest.windows - len(reasons)))


def _why(outcomes: Counter[str]) -> str:
    return ", ".join(f"{count} {reason}" for reason, count in outcomes.most_common() if reason)


def _findings(digests: list[Digest], failures: list[str]) -> Iterator[str]:
    yield from (f"Could not be read: {failure}" for failure in failures)
    if dropouts := dict.fromkeys(digest.participant for digest in digests if digest.dropout):
        yield f"Marked as a dropout, or did not finish: {', '.join(dropouts)}. All figures include them."
    modalities = _modalities(digests)
    for label, digest in labelled(digests):
        poor: dict[str, list[str]] = {}
        for wanted, modality in modalities.items():
            if digest.windows and (outcomes := _outcomes(digest, wanted))[""] < FAIR * digest.windows:
                what = f"usable in {outcomes['']} of {counted(digest.windows, 'window')} ({_why(outcomes)})"
                poor.setdefault(what, []).append(modality.name)
        yield from (f"{label}: {', '.join(names)} {what}." for what, names in poor.items())
        lanes = [lane for part in digest.parts for lane in part.lanes if not digest.windows]
        if names := [lane.name for lane in lanes if lane.usable_share < FAIR]:
            yield f"{label}: {', '.join(dict.fromkeys(names))} usable under {FAIR:.0%} of the time."
        ratings = [probe.rating for probe in digest.answered if probe.rating]
        if len(ratings) >= _SUSPICIOUSLY_ALIKE and len(set(ratings)) == 1:
            yield f"{label} gave the same rating, {ratings[0]}, to all {len(ratings)} probes."
    for label, digest in labelled(digests):
        if len(digest.parts) > 1:
            yield f"{label} was interrupted, and is recorded in {len(digest.parts)} parts."
    yield from merged_notes(
        (label, problem)
        for label, digest in labelled(digests)
        for part in digest.parts
        for problem in part.problems
    )


def overview(digests: list[Digest], failures: list[str], notes: list[str]) -> Section:
    parts = [part for digest in digests for part in digest.parts]
    lanes = [(lane.coverage, part.duration_s) for part in parts for lane in part.lanes]
    windows = sum(digest.windows for digest in digests)
    people = len({digest.participant for digest in digests})
    signals = len({lane.name for part in parts for lane in part.lanes})
    figures: list[tuple[object, str]] = [
        (people, "participant" if people == 1 else "participants"),
        (_duration(sum(part.duration_s for part in parts)), "recorded"),
        (signals, "signal" if signals == 1 else "signals"),
    ]
    if lanes:
        coverages, durations_s = zip(*lanes, strict=True)
        figures.append((_share(np.average(coverages, weights=durations_s)), "coverage"))
    if windows and any(digest.designed for digest in digests):
        unlabelled = sum(counts[0] for digest in digests for counts in digest.classes.values())
        figures.append((windows - unlabelled, "labelled windows"))
    elif windows:
        figures.append((sum(probe.rating > 0 for d in digests for probe in d.answered), "ratings"))
    if modalities := _modalities(digests):
        usable = sum(_outcomes(digest, modality)[""] for digest in digests for modality in modalities)
        figures.append((_share(usable / windows / len(modalities)), "usable windows"))
    findings = list(_findings(digests, failures))
    blocks: list[Block] = [tiles(figures)]
    if findings:
        blocks += [Markup("<h3>Needs attention</h3>"), bullets(findings[:_SHOWN_AT_ONCE])]
    elif windows:
        blocks.append(paragraph("No file is damaged, and no modality lost much of its data."))
    else:
        blocks.append(paragraph("No file is damaged."))
    if more := findings[_SHOWN_AT_ONCE:]:
        blocks.append(Details(f"{len(more)} more", [bullets(more)]))
    return Section("Overview", [*blocks, *map(paragraph, notes)])


def _duration(seconds: float) -> str:
    if seconds >= 90 * 60:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 60:.0f} min" if seconds >= 120 else f"{seconds:.0f} s"


def usable_windows(digests: list[Digest]) -> Section:
    modalities = _modalities(digests)
    counts = [
        (label, digest.windows, [_outcomes(digest, modality) for modality in modalities])
        for label, digest in labelled(digests)
        if digest.windows
    ]
    if len(counts) > 1:
        totals = [sum(column, Counter[str]()) for column in zip(*(row[2] for row in counts), strict=True)]
        counts.insert(0, ("All", sum(row[1] for row in counts), totals))
    rows = [
        [label, windows, *(Cell(str(one[""]), tone_of(one[""] / windows), _why(one)) for one in outcomes)]
        for label, windows, outcomes in counts
    ]
    columns = ["Participant", "Windows", *(modality.name for modality in modalities.values())]
    which = "windows" if any(digest.designed for digest in digests) else "windows before a probe"
    caption = "Green is at least 90% and amber at least 60%. Hover over a cell for the reasons."
    return Section(
        "Usable windows",
        [Table(columns, rows, caption, grid=True)] if modalities else [],
        f"How many of the {which} pass the quality rule. This is the mask that models get.",
    )


def _drift_ppm(lane: Lane) -> float:
    return 1e6 * (lane.measured_hz / lane.nominal_hz - 1) if lane.nominal_hz else math.nan


def _pooled(values: Iterable[float], form: str, pick: Callable[[list[float]], float] = median) -> str | None:
    """One of the values that are known, as text."""
    known = [value for value in values if math.isfinite(value)]
    return format(pick(known), form) if known else None


def _clock_row(lanes: list[Lane]) -> dict[str, str | None]:
    drifts = [_drift_ppm(lane) for lane in lanes]
    to_compare = drifts if len(lanes) > 1 else []
    return {
        "Stream": lanes[0].name,
        "Nominal Hz": f"{lanes[0].nominal_hz:g}" if lanes[0].nominal_hz else None,
        "Measured Hz": _pooled((lane.measured_hz for lane in lanes), ".3f"),
        "Drift, ppm": _pooled(drifts, "+z,.0f"),
        "Lowest": _pooled(to_compare, "+z,.0f", min),
        "Highest": _pooled(to_compare, "+z,.0f", max),
        "Delay, ms": _pooled((lane.delays_ms[0] for lane in lanes), "z,.0f"),
        "99% within, ms": _pooled((lane.delays_ms[1] for lane in lanes), "z,.0f", max),
    }


def clocks(digests: list[Digest]) -> Section:
    by_name: dict[str, list[Lane]] = {}
    for lane in (lane for digest in digests for part in digest.parts for lane in part.lanes):
        by_name.setdefault(lane.name, []).append(lane)
    if not (rows := [_clock_row(lanes) for lanes in by_name.values()]):
        return Section("Clock fit", [])
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    caption = (
        "Drift is the measured rate against the nominal one: left uncorrected, 1,000 ppm is 3.6 s an hour."
    )
    if "Delay, ms" in columns:
        caption += (
            " Delay is how long after its fitted time a packet arrived; the fit takes it out of the data."
        )
    if "Lowest" in columns:
        caption += " Figures are medians over the recordings."
        if "99% within, ms" in columns:
            caption += " The 99% is the worst one's."
    block = Table(columns, [[row[column] for column in columns] for row in rows], caption)
    return Section("Clock fit", [block], "Each device's clock, measured against the computer's.")


def _lane_row(lane: Lane) -> list[object]:
    faults_s, lengths_s = lane.faults_s, np.diff(lane.gaps_s)
    reasons = ", ".join(f"{reason} ({clock_text(s)})" for reason, s in faults_s.most_common() if reason)
    return [
        lane.name,
        _share(lane.coverage),
        _share(lane.usable_share),
        len(lengths_s),
        f"{lengths_s.max():,.2f}" if len(lengths_s) else None,
        lane.remark or reasons,
    ]


def _part_blocks(part: PartDigest) -> Iterator[Block]:
    yield timeline(part)
    if part.lanes:
        columns = ["Stream", "Has data", "Usable", "Gaps", "Longest gap, s", "Not usable because"]
        yield Table(columns, [_lane_row(lane) for lane in part.lanes])
    faults = [
        [device, *(getattr(counts, k) for k in _PACKET_FAULTS)] for device, counts in part.packets.items()
    ]
    if faults := [row for row in faults if any(row[1:])]:
        yield Table(["Device", *_PACKET_FAULTS.values()], faults)
    yield from map(note, part.problems)
    if part.remarks:
        rows = [(clock_text(time_s), text) for time_s, text in part.remarks[:_MOST_REMARKS]]
        caption = f"The first {_MOST_REMARKS}." if len(part.remarks) > _MOST_REMARKS else ""
        yield Details(
            f"Notes and device events ({len(part.remarks)})", [Table(["Time", "Event"], rows, caption)]
        )


def _in_brief(part: PartDigest) -> str:
    least = min(part.lanes, key=lambda lane: lane.coverage, default=None)
    if least is None or least.coverage >= 0.99:
        return clock_text(part.duration_s)
    return f"{clock_text(part.duration_s)}; lowest coverage {_share(least.coverage).text}, in {least.name}"


def timelines(digests: list[Digest]) -> Section:
    blocks: list[Block] = []
    for label, digest in labelled(digests):
        for part in digest.parts:
            name = f"{label}, part {part.number}" if len(digest.parts) > 1 else label
            opened = len(digests) <= _OPEN_SESSIONS or not blocks
            blocks.append(Details(name, list(_part_blocks(part)), aside=_in_brief(part), opened=opened))
    lead = "Coverage and gaps of every stream while it was worn. Hover over a mark for its time and reason."
    return Section("Timelines", blocks, lead)
