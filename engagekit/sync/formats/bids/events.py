"""The table of what happened in a run, and the description of its columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from engagekit.core.event_kinds import (
    Answer,
    LevelsSet,
    PageTurn,
    PictureShown,
    ProbeBegun,
    ProbeText,
    SessionInfo,
    VideoEnd,
    VideoPause,
    VideoPlace,
    VideoResume,
    VideoStart,
)
from engagekit.core.events import EVENTS, RATING_PROBE, Event, Probe, all_of, probes_of, timed
from engagekit.core.recording import Recording, Stream
from engagekit.sync.formats.bids.answers import (
    PLACE_COLUMNS,
    answer_cells,
    factor_cells,
    factor_columns,
    form_columns,
    with_suffix,
)
from engagekit.sync.formats.bids.files import scale_levels
from engagekit.sync.formats.bids.runs import Run
from engagekit.sync.formats.wallclock import span_of
from engagekit.sync.formats.writer import Row
from engagekit.sync.protocol import has_design
from engagekit.sync.windows.modalities import public_name, scrub
from engagekit.sync.windows.showings import Showing, showings_of
from engagekit.sync.wording import question_in_words

_OUR_TEXT = {EVENTS.name, "webcam_calibration"}
"""Not copied as markers: the first may hold an operator's notes and device addresses."""
_TRIAL_TYPES = {
    "video_start": "The video began to play, or began again after a restart.",
    "video_pause": "It was paused by hand.",
    "video_resume": "It played on after a pause or a probe.",
    "video_end": "It ended or was skipped.",
    "probe": "It stopped and the question appeared. The event lasts until the answer.",
    "marker": "A marker from another program or a device; see value.",
    "BAD_ACQ_SKIP": "No EEG was received from one or more electrodes. Their samples are NaN.",
    "BAD_timing": "The samples' times could not be put right; see source.",
    "gap": "Another signal was not received; see source. Its samples are n/a.",
}
_COLUMNS: dict[str, Row] = {
    "trial_type": {"Description": "What happened.", "Levels": _TRIAL_TYPES},
    "response_time": {"Description": "From the probe to its answer, while it was in sight.", "Units": "s"},
    "rating": {"Description": "The answer to the probe, or n/a after an X or no answer."},
    "answer": {"Description": "The key pressed: a rating, or X for a distraction from outside the lecture."},
    "video": {"Description": "The video's id."},
    "video_position": {"Description": "The position in the video.", "Units": "s"},
    "probe_index": {"Description": "The probe's number within its video, from 0."},
    "source": {"Description": "The stream that a gap or a marker belongs to."},
    "value": {"Description": "A marker's text."},
}
_TRIAL_TYPES_IN_DESIGN = {
    "video_start": "The video, pages or activity began, or began again after a restart.",
    "probe_stamp": "A probe that asked nothing and paused nothing, such as a key press or another program's.",
    "page": "A page was turned; see page.",
    "levels": "Another program's marker set the conditions.",
}
_PICTURE_TYPE = {
    "picture": "From now on the picture lies as the picture_ and visible_ columns say; n/a if it is hidden."
}
_SIDES = {"left": "left edge", "top": "top edge", "width": "width", "height": "height"}
_RECTANGLES = {
    "picture": "the whole video or page, with what is scrolled out of sight",
    "visible": "the part of the video or page that can be seen",
}
_PICTURE_COLUMNS: dict[str, Row] = {
    f"{rectangle}_{side}": {
        "Description": f"The {measure} of {what}, in pixels of the participant's screen from its top left.",
        "Units": "pixel",
    }
    for rectangle, what in _RECTANGLES.items()
    for side, measure in _SIDES.items()
}
_TRIGGERS = {
    "cues": "A planned time, or leaving a planned page.",
    "interval": "A time that was drawn for this participant.",
    "key": "The participant's own key press.",
    "marker": "Another program's marker; see value.",
    "estimate": "The live model's estimate; see estimate.",
}
_COLUMNS_IN_DESIGN: dict[str, Row] = {
    "trial_type": {"Description": "What happened.", "Levels": _TRIAL_TYPES | _TRIAL_TYPES_IN_DESIGN},
    "video": {"Description": "The stimulus's id."},
    "video_position": {
        "Description": "The position in a video; in pages and activities, the time spent outside pauses.",
        "Units": "s",
    },
    "probe_index": {"Description": "The probe's number, from 0, through all showings of its stimulus."},
    "step": {"Description": "The showing. A stimulus's second in the session ends in #2."},
    "topic": {"Description": "The stimulus's topic."},
    **PLACE_COLUMNS,
    "page": {"Description": "The page on show, from 1."},
    "probe_id": {"Description": "The probe's id in the study."},
    "trigger": {"Description": "What set the probe off.", "Levels": _TRIGGERS},
    "planned_position": {"Description": "The position at which the probe was to come.", "Units": "s"},
    "lead": {"Description": "The probe is about the time up to this long before its onset.", "Units": "s"},
    "estimate": {"Description": "The probability of the high class that set the probe off."},
}


@dataclass(frozen=True, slots=True)
class EventTables:
    """Those of one session's runs, which all have the same columns."""

    designed: bool
    rated: bool
    """The ``[probe]`` rating was asked."""
    showings: Mapping[Recording, Sequence[Showing]]
    pictured: bool
    """Where the picture lay was recorded."""

    @classmethod
    def of(cls, parts: Sequence[Recording]) -> "EventTables":
        events = [event for part in parts for event in part.events]
        designed = has_design(events)
        showings: dict[Recording, list[Showing]] = {}
        for part in parts:
            earlier = [showing for its in showings.values() for showing in its]
            showings[part] = showings_of(part.events, span_of(part)[1], earlier)
        rated = not designed or any(given.answer for given in all_of(events, Answer))
        return cls(designed, rated, showings, bool(all_of(events, PictureShown)))

    def columns(self, part: Recording) -> dict[str, Row]:
        """Each with its description, in the words that this session asked."""
        info = part.info
        question = info.probe_question
        rating: Row = {"Description": f"{_COLUMNS['rating']['Description']} {question_in_words(question)}"}
        columns = _COLUMNS | {"rating": rating | ({"Levels": scale_levels(question)} if question else {})}
        if self.designed:
            factors = dict(info.factors or {})
            for changed in all_of(part.events, LevelsSet):  # a marker may send a level that is not listed
                factors |= {f: (*factors.get(f, ()), scrub(level)) for f, level in changed.levels.items()}
            columns |= _COLUMNS_IN_DESIGN | factor_columns(factors) | _answer_columns(info)
        if self.pictured:
            types = columns["trial_type"]
            columns |= {"trial_type": types | {"Levels": types["Levels"] | _PICTURE_TYPE}} | _PICTURE_COLUMNS
        return {
            name: about for name, about in columns.items() if self.rated or name not in ("rating", "answer")
        }

    def rows(self, part: Recording, run: Run) -> list[Row]:
        """Onsets count from the start of the run."""
        happened = [*_playback(run.events), *self._probes(run.events), *self._pictures(part, run)]
        if self.designed and (starts := all_of(run.events, VideoStart)):
            start = starts[0]
            showing = next((each for each in self.showings[part] if each.step == start.step), None)
            happened = [
                (at_s, row | _place(start, showing, at_s, row.get("probe_index"))) for at_s, row in happened
            ]
        happened += _markers(part, run)
        return [{"onset": at_s - run.start_s, "duration": 0.0, **row} for at_s, row in happened]

    def _pictures(self, part: Recording, run: Run) -> Iterator[tuple[float, Row]]:
        """The picture may have been placed just before its stimulus began."""
        for start_s, start in timed(run.events, VideoStart)[:1]:
            earlier = [each for at_s, each in timed(part.events, PictureShown) if at_s <= start_s]
            later = [(at_s, each) for at_s, each in timed(run.events, PictureShown) if at_s > start_s]
            for at_s, picture in [*((start_s, each) for each in earlier[-1:]), *later]:
                if picture.video != start.video:
                    continue
                row: Row = {"trial_type": picture.kind, "video": picture.video}
                if picture.rect_px:
                    rectangles = *picture.rect_px, *(picture.visible_px or picture.rect_px)
                    row |= dict(zip(_PICTURE_COLUMNS, rectangles, strict=True))
                yield at_s, row | ({"page": picture.page} if self.designed else {})

    def _probes(self, events: Sequence[Event]) -> Iterator[tuple[float, Row]]:
        for probe, begun in zip(probes_of(events), all_of(events, ProbeBegun), strict=True):
            row = _at(begun.kind, begun) | {"probe_index": probe.probe_index}
            if probe.paused:
                row["duration"] = probe.response_time_s + probe.covered_s
                row["response_time"] = probe.response_time_s
            if self.rated:
                row |= {"rating": probe.rating or None, "answer": probe.answer}
            if self.designed:
                row |= _setting_off(probe, begun) | _answers(probe, events)
            yield probe.onset_s, row


def _at(trial_type: str, place: VideoPlace | PageTurn | LevelsSet) -> Row:
    return {"trial_type": trial_type, "video": place.video, "video_position": place.position_s}


def _playback(events: Sequence[Event]) -> Iterator[tuple[float, Row]]:
    for event in events:
        match fields := event.fields:
            case VideoStart(page=int(page)) | PageTurn(page=page):
                yield event.time_s, _at(event.kind, fields) | {"page": page}
            case VideoStart() | VideoPause() | VideoResume() | VideoEnd():
                yield event.time_s, _at(event.kind, fields)
            case LevelsSet(lead_s=lead_s):
                yield event.time_s - lead_s, _at(event.kind, fields)


def _place(start: VideoStart, showing: Showing | None, time_s: float, probe_index: object) -> Row:
    levels = showing.levels_at(time_s) if showing else start.levels or {}
    if showing and (probes := [probe for probe in showing.probes if probe.probe_index == probe_index]):
        levels = showing.levels_of(probes[0])
    place = {"step": start.step, "topic": start.topic, "block": start.block, "block_position": start.position}
    return place | factor_cells({factor: scrub(level) for factor, level in levels.items()})


def _setting_off(probe: Probe, begun: ProbeBegun) -> Row:
    row: Row = {"probe_id": probe.probe, "trigger": probe.trigger, "page": probe.page}
    row |= {"planned_position": begun.cue_s, "lead": begun.lead_s, "estimate": begun.estimate}
    groups = {f"{probe.probe}.{group}": scrub(text) for group, text in (begun.answers or {}).items()}
    return row | groups | {"value": begun.marker and scrub(begun.marker)}


def _answers(probe: Probe, events: Sequence[Event]) -> Row:
    """To its questionnaire. What was written in words comes from the journal."""
    cells: Row = {}
    for given in (event.fields for event in events) if probe.instrument else ():
        if isinstance(given, ProbeText | Answer) and given.probe_index == probe.probe_index:
            cells |= answer_cells(given.answers or {})
            if isinstance(given, Answer):
                cells |= with_suffix(given.response_times_s, "response_time") | with_suffix(
                    given.scores, "score"
                )
    return {f"{probe.instrument}.{name}": cell for name, cell in cells.items()}


def _answer_columns(info: SessionInfo) -> dict[str, Row]:
    columns: dict[str, Row] = {}
    for name, rule in (info.probe_rules or {}).items():
        for group in rule.groups:
            columns[f"{name}.{group}"] = {"Description": f"What the marker of {name} gave as {group}."}
        columns |= {f"{rule.ask}.{column}": about for column, about in form_columns(info, rule.ask).items()}
    return columns


def exported_markers(recording: Recording) -> list[Stream]:
    return [stream for stream in recording if stream.name not in _OUR_TEXT and stream.info.holds_markers]


def _markers(recording: Recording, run: Run) -> Iterator[tuple[float, Row]]:
    for stream in exported_markers(recording):
        source = public_name(stream)
        for i in np.flatnonzero((stream.times_s >= run.start_s) & (stream.times_s <= run.end_s)):
            text = " ".join(map(str, stream.values[i].tolist()))
            # The headband grades its contact ten times a second, which would bury every real event.
            if not (stream.name == "muse_markers" and text.startswith("horseshoe")):
                yield (
                    float(stream.times_s[i]),
                    {"trial_type": "marker", "source": source, "value": scrub(text)},
                )


def marker_text(row: Row) -> str:
    """What BrainVision's list of markers calls an event."""
    probe = row.get("probe_id") if row.get("probe_id") != RATING_PROBE else None
    page = str(row["page"]) if row["trial_type"] == PageTurn.kind else None
    return "/".join(filter(None, [row["trial_type"], probe, page, row.get("answer"), row.get("value")]))
