"""Why a recording gave no window, or fewer than it should, and what to do."""

from collections.abc import Sequence

from engagekit.core.event_kinds import SessionInfo, StepStart, VideoStart
from engagekit.core.events import all_of
from engagekit.core.folder import JOURNAL
from engagekit.core.labels import target_of
from engagekit.core.recording import Recording
from engagekit.core.step_keys import parse_step_key
from engagekit.sync.windows.labelled import asks_label
from engagekit.sync.windows.markers import (
    Marker,
    blocks_between,
    marker_streams,
    markers_of,
)
from engagekit.sync.windows.placing import CutOptions, where


def why_none(recording: Recording, info: SessionInfo, options: CutOptions) -> str:
    """Why a recording gave no window, and what to do."""
    if info.videos == ():
        return f"{where(recording)} is of a session that shows no stimulus, so it has no window."
    if options.unlabelled:
        return f"{where(recording)} has no signal or lecture as long as a window. Try a smaller --seconds."
    if options.by_markers:
        return f"{where(recording)}: {_why_no_marker(markers_of(recording, options.markers), options)}"
    if info.label and info.label.source:
        return f"{where(recording)}: {_why_no_label(recording, info)}"
    running = {name for start in all_of(recording.events, VideoStart) for name in start.probes or ()}
    if (info.probe_rules or info.factors) and not any(asks_label(info, target_of(info), n) for n in running):
        return (
            f"{where(recording)} has no probe that asks the rating. Say under `label` in the study file "
            "what labels the windows, or cut at even steps with --unlabelled."
        )
    keys = [repr(stream.key) for stream in marker_streams(recording) if not recording.events]
    at_markers = f"at the markers of {' or '.join(keys)} with --markers, or " if keys else ""
    return (
        f"{where(recording)} has no probes outside practice. Cut {at_markers}at even steps with --unlabelled."
    )


def _why_no_label(recording: Recording, info: SessionInfo) -> str:
    return _lacks_journal(recording, info) or (
        f"no stimulus or probe in it has the label {target_of(info).label.source}. Check `label` in the "
        "study file, try a smaller --seconds, or cut at even steps with --unlabelled."
    )


def _lacks_journal(recording: Recording, info: SessionInfo) -> str:
    """A sentence, if that is why a form gives no label."""
    target, path = target_of(info), recording.path
    if not target.is_in_form(target.holder) or path is None or path.with_name(JOURNAL).exists():
        return ""
    return (
        f"the label {target.label.source} is an answer to a questionnaire. Those between stimuli are kept "
        f"only in the session's {JOURNAL}, which is not beside the recording. Restore it from the backup."
    )


def _why_no_marker(markers: list[Marker], options: CutOptions) -> str:
    if not markers:
        return f"{options.markers!r} holds no marker. Try another stream, or --unlabelled."
    wanted = [f"matches {options.match!r}"] if options.match else []
    if options.classes:
        wanted.append(f"holds the word {' or '.join(map(repr, options.classes))}")
    if options.between:
        blocks = blocks_between(markers, *options.between)
        if lengths_s := [last.time_s - first.time_s for first, last in blocks if last]:
            wanted.append(f"starts a block as long as a window (the longest lasts {max(lengths_s):.3f} s)")
        else:
            wanted.append(
                f"matches {options.between[0]!r} with a later one that matches {options.between[1]!r}"
            )
    some = ", ".join(repr(text[:40]) for text in list(dict.fromkeys(m.text for m in markers))[:8])
    return f"no marker {' and '.join(wanted)}. It has {some}."


def forms_lost(parts: Sequence[Recording], info: SessionInfo) -> list[str]:
    """A note if probes gave the label, but so did a step whose answers are missing with the journal."""
    steps = (parse_step_key(start.step) for part in parts for start in all_of(part.events, StepStart))
    forms = {step.subject for step in steps if step.kind == "questionnaire"}
    lacking = target_of(info).holder in forms and _lacks_journal(parts[0], info)
    return [f"{where(parts[0])}: {lacking}"] if lacking else []
