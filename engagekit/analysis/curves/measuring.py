"""One session boiled down to its tracks. This is the slow part, and it is done once."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress

from engagekit.analysis.curves.measures import LABEL, PRESSES, RATING, label_value
from engagekit.analysis.curves.sensing import sense
from engagekit.analysis.curves.stretches import PlayedStretch, long_enough, span_of_window, stretches_of
from engagekit.analysis.curves.tracks import (
    LabelledWindow,
    SessionTracks,
    ShowingFacts,
    SourceTracks,
    TimelineSpan,
    tracks_of,
)
from engagekit.analysis.tables.places import ShownStimulus, stimuli_shown
from engagekit.core.errors import InputError
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.events import Probe
from engagekit.core.labels import Target, target_of
from engagekit.core.recording import Recording
from engagekit.sync.inputs import SessionFiles, session_is_simulated
from engagekit.sync.reading import read_parts
from engagekit.sync.windows.labelled import window_before
from engagekit.sync.windows.placing import CutOptions, place_windows
from engagekit.sync.windows.relabelling import info_with_todays_label

_SELF_CHOSEN = "key", "estimate"
"""These come when the person is in a certain state, so their answers are no sample of a place."""


def measure_session(session: SessionFiles) -> SessionTracks | None:
    """None for a recording that no study ran."""
    parts = read_parts(session)
    if not any(part.events for part in parts):
        return None
    first = next((part for part in parts if part.session_info), parts[0])
    info, target = first.info, None
    with suppress(InputError):  # its signals are still worth having, and the tables say what is wrong
        info = info_with_todays_label(first, [], session.study)
        target = target_of(info)
    who, window_s = (first.participant, first.session), CutOptions().seconds_for(first)
    stimuli = stimuli_shown(parts)
    stretches = {step: list(stretches_of(whole.pieces)) for step, whole in stimuli.items()}
    answered = list(_answered(list(stimuli.values()), window_s))
    sampled = [(span, probe) for span, probe in answered if probe.trigger not in _SELF_CHOSEN]
    said = {
        RATING: [(span, float(probe.rating)) for span, probe in sampled if probe.rating],
        LABEL: list(_labels(sampled, target)),
        PRESSES: [one for step, whole in stimuli.items() for one in _presses(whole, stretches[step], info)],
    }
    measures = {name: [SourceTracks("", tracks_of(who, values))] for name, values in said.items() if values}
    windows = [
        its for step, whole in stimuli.items() for its in long_enough(stretches[step], whole.start.medium)
    ]
    return SessionTracks(
        who,
        info,
        target,
        session_is_simulated(parts),
        window_s,
        {step: _facts(whole, stretches[step]) for step, whole in stimuli.items()},
        measures | sense(who, parts, windows, window_s),
        list(_labelled(parts, info, window_s)) if target else [],
        any(probe.paused and probe.trigger in _SELF_CHOSEN for _, probe in answered),
    )


def _facts(whole: ShownStimulus, stretches: Sequence[PlayedStretch]) -> ShowingFacts:
    start, reached = whole.start, max((one.span.end for one in stretches), default=0.0)
    stated = start.pages if start.medium == "pages" else start.duration_s
    conditions = {tuple(sorted(one.span.levels.items())) for one in stretches}
    own = any(probe.trigger in ("interval", "marker") for _, shown in whole.pieces for probe in shown.probes)
    return ShowingFacts(start, float(stated or reached), [dict(levels) for levels in sorted(conditions)], own)


def _answered(stimuli: Sequence[ShownStimulus], window_s: float) -> Iterator[tuple[TimelineSpan, Probe]]:
    for shown in (shown for whole in stimuli for _, shown in whole.pieces):
        for probe in shown.probes:
            if probe.answered and (span := span_of_window(window_before(probe, shown), window_s)):
                yield span, probe


def _labels(
    sampled: Sequence[tuple[TimelineSpan, Probe]], target: Target | None
) -> Iterator[tuple[TimelineSpan, float]]:
    """Unless the label is the rating, which has its own curve."""
    if target is None or (target.kind == "rating" and not target.label.positive):
        return
    for span, probe in sampled:
        if target.labels(probe):
            answer = (
                probe.answer if target.kind == "rating" else target.answer_in(probe.answers, probe.scores)
            )
            yield span, label_value(target, answer)


def _presses(
    whole: ShownStimulus, stretches: Sequence[PlayedStretch], info: SessionInfo
) -> Iterator[tuple[TimelineSpan, float]]:
    """Presses a minute. With several keys it is the first, since they may mean opposite things."""
    keys = [name for name, rule in (info.probe_rules or {}).items() if rule.on == "key"]
    key = info.label.source if info.label and info.label.source in keys else next(iter(keys), None)
    if key not in (whole.start.probes or ()):
        return
    presses = [(n, p.onset_s) for n, shown in whole.pieces for p in shown.probes if p.probe == key]
    for one in stretches:
        # A press that asks something ends its stretch.
        count = sum(part == one.part and one.start_s < at_s <= one.end_s for part, at_s in presses)
        yield one.span, 60 * count / one.span.weight if one.span.weight else math.nan


def _labelled(parts: Sequence[Recording], info: SessionInfo, window_s: float) -> Iterator[LabelledWindow]:
    for part, places in zip(parts, place_windows(parts, info, CutOptions(), []), strict=True):
        for place in places:
            if place.rating and (span := span_of_window(place, window_s)):
                yield LabelledWindow(part.part, place.onset_s, place.rating, span)
