"""A session boiled down to what the report shows, so that a study's signals are never in memory together."""

import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from engagekit.core.errors import InputError
from engagekit.core.event_kinds import (
    DeviceState,
    Note,
    PacketCounts,
    QuizAnswers,
    SessionInfo,
    StepEnd,
    StepStart,
)
from engagekit.core.events import Event, Playing, Probe, all_of, playing_of, probes_of, session_info_of, timed
from engagekit.core.labels import Target, target_of
from engagekit.core.recording import Recording, Stream
from engagekit.core.step_keys import numbered, parse_step_key
from engagekit.core.streams import Array, Floats
from engagekit.sync.clock.spans import on_other_clocks
from engagekit.sync.formats.writer import is_dropout
from engagekit.sync.inputs import SessionFiles, session_is_simulated
from engagekit.sync.protocol import has_design
from engagekit.sync.quality import RECENT_S, assess_stream, is_signal
from engagekit.sync.quality.gaps import gaps_of
from engagekit.sync.reading import read_parts
from engagekit.sync.summary import summarise, summarise_stream
from engagekit.sync.windows.cutting import cut_session
from engagekit.sync.windows.markers import marker_streams
from engagekit.sync.windows.modalities import Modality, public_name, scrub
from engagekit.sync.windows.placing import CutOptions, signal_span
from engagekit.sync.windows.relabelling import info_with_todays_label
from engagekit.sync.windows.showings import Showing, showings_of

GOOD, FAIR = 0.9, 0.6
"""The usable shares from which a signal is shown in green, and in amber."""
_MOST_VERDICTS = 150  # a timeline cannot show shorter stretches
_LATE_S = 2.0  # a stream that starts later or ends earlier than this has a gap there


@dataclass(frozen=True, slots=True)
class Lane:
    """One stream of one part. Times count from the part's start."""

    name: str
    nominal_hz: float
    measured_hz: float
    delays_ms: tuple[float, float]
    """Median and 99th percentile of how long after its fitted time a packet arrived."""
    gaps_s: Floats
    """(n, 2), with a late start and an early end, while the devices were on."""
    verdicts: list[tuple[float, float, str]]
    """Start, end, and the reason why that stretch is not usable, or nothing."""
    coverage: float
    remark: str = ""

    @property
    def faults_s(self) -> Counter[str]:
        """Whole seconds by reason, the usable ones under ``""``."""
        seconds: Counter[str] = Counter()
        for start_s, end_s, reason in self.verdicts:
            seconds[reason] += math.ceil(end_s - start_s)
        return seconds

    @property
    def usable_share(self) -> float:
        faults_s = self.faults_s
        return min(self.coverage, faults_s[""] / max(1, faults_s.total()))


@dataclass(frozen=True, slots=True)
class PartDigest:
    """One file of a session, which has several if it was interrupted."""

    number: int
    duration_s: float
    start_s: float
    worn_s: float
    """For how long its lanes were judged."""
    lanes: list[Lane]
    playing: list[Playing]
    showings: list[Showing]
    probes: list[Probe]
    markers_s: list[float]
    remarks: list[tuple[float, str]]
    """The operator's notes and the devices' troubles."""
    problems: list[str]
    packets: dict[str, PacketCounts]
    """By device, the counts of what its decoder found wrong."""


@dataclass(slots=True)
class Digest:
    participant: str
    session: str
    info: SessionInfo
    simulated: bool
    dropout: bool
    parts: list[PartDigest]
    quizzes: list[Event]
    which: list[str]
    """The task, acquisition and run, where its file's name gives them."""
    designed: bool = False
    """It had more than videos that pause for one rating."""
    target: Target | None = None
    """The study's label. None if this session cannot give it."""
    classes: dict[str, Counter[int]] = field(default_factory=dict)
    """By showing, how many windows each class of the label has."""
    windows: int = 0
    reasons: dict[Modality, list[str]] = field(default_factory=dict)
    """For each window that has the modality at all, why it is not usable, or nothing."""

    @property
    def probes(self) -> list[Probe]:
        return [probe for part in self.parts for probe in part.probes if not probe.practice]

    @property
    def answered(self) -> list[Probe]:
        """Those that got a rating or an X."""
        return [probe for probe in self.probes if probe.answer]

    @property
    def showings(self) -> list[Showing]:
        """One that was resumed comes once for each part."""
        return [showing for part in self.parts for showing in part.showings]


def tone_of(share: float) -> str:
    return "good" if share >= GOOD else "fair" if share >= FAIR else "poor"


def digest_session(session: SessionFiles) -> Digest:
    recordings = read_parts(session)
    info = session_info_of(event for one in recordings for event in one.events)
    participant, name = recordings[0].participant, recordings[0].session
    origin = session.parts[0].origin
    digest = Digest(
        participant,
        name,
        info,
        session_is_simulated(recordings),
        is_dropout(recordings),
        [_part(one) for one in recordings],
        [event for one in recordings for event in one.events if isinstance(event.fields, QuizAnswers)],
        list(filter(None, [origin.task, origin.acq, f"run {origin.run}" if origin.run else ""])),
        has_design(event for one in recordings for event in one.events),
    )
    try:
        first = next((one for one in recordings if one.session_info), recordings[0])
        digest.target = target_of(info_with_todays_label(first, [], session.study))
    except InputError as error:  # its signals and answers are still worth showing
        digest.parts[0].problems.append(scrub(f"It has no windows. {error}"))
        return digest
    for piece in cut_session(recordings, CutOptions(), study=session.study).pieces:
        digest.windows += len(piece.columns["rating"])
        videos, numbers = piece.columns["video"], piece.columns["rating"].tolist()
        for video, step, number in zip(videos, piece.columns.get("showing", videos), numbers, strict=True):
            showing = numbered(video, parse_step_key(step).number)
            digest.classes.setdefault(showing, Counter())[number] += 1
        for signal in piece.signals:
            digest.reasons.setdefault(signal.modality, []).extend(signal.reasons)
    return digest


def _part(recording: Recording) -> PartDigest:
    start_s, end_s = signal_span(recording)
    markers = [] if recording.events else marker_streams(recording)
    markers_s = sorted(time_s for stream in markers for time_s in stream.times_s.tolist())
    anchors_s = [event.time_s for event in recording.events]
    if not anchors_s and end_s == start_s:  # no signal gives the part a length
        anchors_s = markers_s
    if anchors_s:
        unrelated = on_other_clocks(recording, anchors_s[0], anchors_s[-1])
        near = [s for s in recording if len(s.times_s) and s not in unrelated]
        edges_s = [*anchors_s, *(float(s.times_s[i]) for s in near if is_signal(s) for i in (0, -1))]
        start_s, end_s = min(edges_s), max(edges_s)
    end_s = max(end_s, start_s + 1)
    playing = playing_of(recording.events, end_s)
    worn_s = _worn_s(recording, playing, start_s, end_s)
    return PartDigest(
        recording.part,
        end_s - start_s,
        start_s,
        worn_s[1] - worn_s[0],
        [_lane(stream, recording, start_s, *worn_s) for stream in recording if is_signal(stream)],
        playing,
        showings_of(recording.events, end_s),
        probes_of(recording.events),
        [time_s - start_s for time_s in markers_s if start_s <= time_s <= end_s],
        [(event.time_s - start_s, text) for event in recording.events if (text := _remark(event))],
        [scrub(problem) for problem in summarise(recording)["problems"]],
        {counts.device: counts for counts in all_of(recording.events, PacketCounts)},
    )


def _worn_s(
    recording: Recording, playing: list[Playing], start_s: float, end_s: float
) -> tuple[float, float]:
    """From the end of the fitting until the devices came off. Silence outside that time is no gap.

    Where the session has no such steps, it is for as long as a lecture played or any device sent.
    """
    spans_s = [(stretch.start_s, stretch.end_s) for stretch in playing]
    first_s, last_s = signal_span(recording)
    if first_s < last_s and first_s < end_s and last_s > start_s:
        spans_s.append((first_s, last_s))
    fitted_s = [time_s for time_s, end in timed(recording.events, StepEnd) if end.step == "start_check"]
    off_s = [time_s for time_s, start in timed(recording.events, StepStart) if start.step == "devices_off"]
    from_s = min(fitted_s or [span_s[0] for span_s in spans_s], default=start_s)
    until_s = min(off_s) if off_s else max((span_s[1] for span_s in spans_s), default=end_s)
    return (from_s, until_s) if until_s - from_s >= 1 else (start_s, end_s)


def _remark(event: Event) -> str:
    match event.fields:
        case Note(text=text):
            return f"Note: {text}"
        case DeviceState() as change if change.reason:
            return scrub(f"{change.stream or change.device}, {change.state}: {change.reason}")
    return ""


def _lane(stream: Stream, recording: Recording, zero_s: float, start_s: float, end_s: float) -> Lane:
    """Judged from ``start_s`` to ``end_s``, with times that count from ``zero_s``."""
    delays = stream.arrival_delays_s
    median = worst = math.nan
    if delays is not None and len(delays):
        median, worst = np.percentile(delays, [50, 99])
    measured_hz = summarise_stream(stream)["measured_hz"] or math.nan
    clock = public_name(stream), stream.rate_hz, measured_hz, (1000 * median, 1000 * worst)
    if not len(stream.times_s) or stream in on_other_clocks(recording, start_s, end_s):
        remark = "on an unrelated clock" if len(stream.times_s) else "no samples"
        return Lane(*clock, np.empty((0, 2)), [], 0.0, remark)
    edges: Array = np.array([[start_s, stream.times_s[0]], [stream.times_s[-1], end_s]]).clip(start_s, end_s)
    late = edges[np.diff(edges)[:, 0] > max(_LATE_S, 2 / measured_hz)]
    gaps_s = np.concatenate([gaps_of(stream).clip(start_s, end_s), late]) - zero_s
    gaps_s = gaps_s[gaps_s[:, 1] > gaps_s[:, 0]]
    coverage = 1 - float(np.diff(gaps_s).sum()) / (end_s - start_s)
    return Lane(*clock, gaps_s[gaps_s[:, 0].argsort()], _verdicts(stream, zero_s, start_s, end_s), coverage)


def _verdicts(stream: Stream, zero_s: float, start_s: float, end_s: float) -> list[tuple[float, float, str]]:
    count = int(np.clip((end_s - start_s) // (2 * RECENT_S), 1, _MOST_VERDICTS))
    step_s = (end_s - start_s) / count
    reasons = [
        assess_stream(stream.info, stream.times_s, stream.values, start_s + (i + 1) * step_s, step_s).reason
        for i in range(count)
    ]
    runs = [(reason, list(steps)) for reason, steps in groupby(range(count), reasons.__getitem__)]
    first_s = start_s - zero_s
    return [
        (first_s + steps[0] * step_s, first_s + (steps[-1] + 1) * step_s, reason) for reason, steps in runs
    ]


def labelled(digests: list[Digest]) -> list[tuple[str, Digest]]:
    """Each with its label: the participant, which recording if they have several, and any dropout."""
    sessions = Counter(person for person, _ in {(d.participant, d.session) for d in digests})
    files = Counter((d.participant, d.session) for d in digests)

    def label(digest: Digest) -> str:
        words = [digest.participant]
        if sessions[digest.participant] > 1:
            words.append(f"session {digest.session}")
        if files[digest.participant, digest.session] > 1:
            words += digest.which
        return ", ".join(words) + (" (dropout)" if digest.dropout else "")

    return [(label(digest), digest) for digest in digests]
