"""Where a recording's windows end, and what the table says about each."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engagekit.core.errors import InputError
from engagekit.core.event_kinds import VideoStart
from engagekit.core.events import Playing, all_of, playing_of, probes_of
from engagekit.core.recording import Recording, Stream
from engagekit.sync.clock.spans import clock_groups, last_on_clock
from engagekit.sync.quality import is_signal
from engagekit.sync.windows.signals import MAX_WINDOWS, check_length

DEFAULT_SECONDS = 44.0
SHORTEST_STRIDE_S = 0.1
_SLOWEST_TRIGGER_HZ = 20.0  # a slower numeric stream sends a sample for each marker
_WHOLE_NUMBER = re.compile(r"(\d{1,8})(?:[.,]0*)?")  # sliders send 3 as 3.0


@dataclass(frozen=True, slots=True)
class CutOptions:
    """How to cut. See :func:`engagekit.cut_windows`."""

    seconds: float | None = None
    markers: str | None = None
    match: str | None = None
    stride_s: float | None = None
    unlabelled: bool = False
    rating_levels: int | None = None
    high_from: int | None = None
    after_s: float = 0.0
    between: tuple[str, str] | None = None
    classes: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.seconds is not None:
            check_length(self.seconds)
        if self.stride_s is not None and not SHORTEST_STRIDE_S <= self.stride_s < math.inf:
            raise InputError(f"The stride must be at least {SHORTEST_STRIDE_S} s, not {self.stride_s:g} s.")
        if self.unlabelled and self.by_markers:
            raise InputError("--unlabelled cuts at even steps, so it cannot go with --markers or --match.")
        try:
            pattern = re.compile(self.match or "")
        except re.error as error:
            raise InputError(f"--match {self.match!r} is not a regular expression: {error}.") from None
        if (self.rating_levels, self.high_from) != (None, None) and "rating" not in pattern.groupindex:
            raise InputError(
                "--rating-levels and --high-from describe the ratings that --match finds, so give it a "
                "(?P<rating>...) group. Probes bring their own scale."
            )

    @property
    def by_markers(self) -> bool:
        return self.markers is not None or self.match is not None

    @property
    def provenance(self) -> dict[str, object]:
        """What a windows file says about how it was cut."""
        given = {"match": self.match, "stride_s": self.stride_s, "unlabelled": self.unlabelled}
        return {name: value for name, value in given.items() if value}

    def is_marker_source(self, stream: Stream) -> bool:
        return self.markers in (stream.key, stream.name) and (
            stream.key == self.markers or stream.info.holds_markers
        )

    def seconds_for(self, recording: Recording) -> float:
        return float(self.seconds or recording.info.window_s or DEFAULT_SECONDS)

    def scale_for(self, recording: Recording) -> tuple[int, int]:
        """The number of rating levels, and the lowest that counts as high."""
        levels, high_from = recording.info.rating_levels, recording.info.high_from
        if self.rating_levels is not None:
            levels, high_from = self.rating_levels, self.rating_levels // 2 + 1
        return levels, high_from if self.high_from is None else self.high_from


@dataclass(frozen=True, slots=True)
class Place:
    """One window. All but ``name`` and ``playing`` are columns of the table."""

    name: str
    onset_s: float
    playing: Sequence[Playing] | None = None
    rating: int = 0
    video: str = ""
    probe_index: int = -1
    answer: str = ""
    video_position_s: float = math.nan
    video_duration_s: float = math.nan
    response_time_s: float = math.nan
    marker: str = ""
    before_probe_s: float = 0.0


def place_windows(recording: Recording, options: CutOptions, notes: list[str]) -> list[Place]:
    seconds = options.seconds_for(recording)
    if options.unlabelled:
        return list(_evenly(recording, seconds, options.stride_s or seconds))
    places = _at_markers(recording, options) if options.by_markers else _at_probes(recording)
    if options.stride_s:
        return list(_slid_back(places, recording, seconds, options.stride_s))
    return places


def where(recording: Recording) -> str:
    return str(recording.path or "The recording")


def _lectures(recording: Recording) -> dict[str, list[Playing]]:
    if not recording.events:
        return {}
    last_event_s = max(event.time_s for event in recording.events)
    # After a crash the video played until the signals stop.
    end_s = max((last_on_clock(stream.times_s, last_event_s) for stream in recording), default=last_event_s)
    videos: dict[str, list[Playing]] = {}
    for stretch in playing_of(recording.events, end_s):
        if not stretch.practice:
            videos.setdefault(stretch.video, []).append(stretch)
    return videos


def _at_probes(recording: Recording) -> list[Place]:
    lectures = _lectures(recording)
    return [
        Place(
            f"{probe.video}:{probe.probe_index}",
            probe.onset_s,
            lectures.get(probe.video),
            probe.rating,
            probe.video,
            probe.probe_index,
            probe.answer,
            probe.video_position_s,
            probe.video_duration_s,
            probe.response_time_s,
        )
        for probe in probes_of(recording.events)
        if not probe.practice
    ]


def marker_streams(recording: Recording) -> list[Stream]:
    return [stream for stream in recording if stream.info.holds_markers and len(stream.times_s)]


def marker_texts(stream: Stream) -> list[str]:
    """Numbers read as people write them (3, not 3.0), and several channels are joined by commas."""
    return [
        ",".join(f"{value:.15g}" if isinstance(value, float) else str(value) for value in row)
        for row in stream.values.tolist()
    ]


def _marker_stream(recording: Recording, name: str | None) -> Stream:
    filled = marker_streams(recording)
    chosen = [stream for stream in filled if name in {None, stream.name}]
    choices = f"Its marker streams: {', '.join(repr(stream.key) for stream in filled) or 'none'}."
    if name is None and len(chosen) != 1:
        raise InputError(f"{where(recording)}: --match needs --markers. {choices}")
    stream = chosen[0] if len(chosen) == 1 else recording[str(name)]
    if stream.info.format == "string" or stream.rate_hz < _SLOWEST_TRIGGER_HZ:
        return stream
    if len(stream.channels) > 1:
        raise InputError(f"{where(recording)}: {stream.key!r} is a signal, not markers. {choices}")
    # A trigger line is sampled all the time, and marks a moment by changing to a code.
    codes = np.nan_to_num(stream.values[:, 0])
    marks = (codes != 0) & (codes != np.append(0, codes[:-1]))
    return replace(stream, times_s=stream.times_s[marks], values=stream.values[marks])


def _at_markers(recording: Recording, options: CutOptions) -> list[Place]:
    stream = _marker_stream(recording, options.markers)
    pattern = re.compile(options.match or "")
    levels, _ = options.scale_for(recording)
    places = []
    for index, (time_s, text) in enumerate(zip(stream.times_s.tolist(), marker_texts(stream), strict=True)):
        if found := pattern.search(text):
            answer = (found.groupdict().get("rating") or "").strip()
            rating = int(whole[1]) if (whole := _WHOLE_NUMBER.fullmatch(answer)) else 0
            if rating > levels:
                raise InputError(
                    f"{where(recording)}: the marker {text[:40]!r} has the rating {rating}, but the scale "
                    f"runs from 1 to {levels}. Give its highest rating with --rating-levels."
                )
            places.append(Place(f"marker:{index}", time_s, rating=rating, answer=answer, marker=text))
    return places


def why_none(recording: Recording, options: CutOptions) -> str:
    """Why a recording gave no window, and what to do."""
    if options.unlabelled:
        return f"{where(recording)} has no signal or lecture as long as a window. Try a smaller --seconds."
    if options.by_markers:
        stream = _marker_stream(recording, options.markers)
        if not (texts := list(dict.fromkeys(marker_texts(stream)))):
            return f"{where(recording)}: {stream.key!r} holds no marker. Try another stream, or --unlabelled."
        some = ", ".join(repr(text[:40]) for text in texts[:8])
        return f"{where(recording)}: no marker of {stream.key!r} matches {options.match!r}. It has {some}."
    keys = [repr(stream.key) for stream in marker_streams(recording) if not recording.events]
    at_markers = f"at the markers of {' or '.join(keys)} with --markers, or " if keys else ""
    return (
        f"{where(recording)} has no probes outside practice. Cut {at_markers}at even steps with --unlabelled."
    )


def _position_s(playing: Sequence[Playing] | None, time_s: float) -> float:
    begun = [stretch for stretch in playing or () if stretch.start_s <= time_s]
    return begun[-1].position_at(time_s) if begun else math.nan


def _steps(length_s: float, seconds: float, stride_s: float) -> range:
    """Numbers for the whole windows that fit into a stretch."""
    count = math.floor((length_s - seconds) / stride_s + 1e-9) + 1
    if count > MAX_WINDOWS:
        raise InputError(
            f"That is {count:,} windows, past the limit of {MAX_WINDOWS:,}. Use a longer --stride."
        )
    return range(count)


def _slid_back(places: list[Place], recording: Recording, seconds: float, stride_s: float) -> Iterator[Place]:
    """Before each window, those that share its label: as many as fit after the previous probe."""
    previous_s = signal_span(recording)[0]
    for place in places:
        if place.playing:
            starts_s = [stretch.start_s for stretch in place.playing if stretch.end_s > previous_s]
            previous_s = max(previous_s, min(starts_s, default=previous_s))
        for step in reversed(_steps(place.onset_s - previous_s, seconds, stride_s)[1:]):
            onset_s = place.onset_s - step * stride_s
            yield replace(
                place,
                name=f"{place.name}:-{step}",
                onset_s=onset_s,
                video_position_s=_position_s(place.playing, onset_s),
                before_probe_s=step * stride_s,
            )
        yield place
        previous_s = place.onset_s


def _evenly(recording: Recording, seconds: float, stride_s: float) -> Iterator[Place]:
    """Through each lecture, or through the whole recording if it has none."""
    if not (lectures := _lectures(recording)):
        start_s, end_s = signal_span(recording)
        for step in _steps(end_s - start_s, seconds, stride_s):
            yield Place(f"step:{step}", start_s + seconds + step * stride_s)
    durations_s = {start.video: start.duration_s for start in all_of(recording.events, VideoStart)}
    for video, playing in lectures.items():
        for step in _steps(playing[-1].end_s - playing[0].start_s, seconds, stride_s):
            onset_s = playing[0].start_s + seconds + step * stride_s
            if any(stretch.start_s < onset_s and stretch.end_s > onset_s - seconds for stretch in playing):
                yield Place(
                    f"{video}:step:{step}",
                    onset_s,
                    playing,
                    video=video,
                    video_position_s=_position_s(playing, onset_s),
                    video_duration_s=durations_s.get(video) or math.nan,
                )


def signal_span(recording: Recording) -> tuple[float, float]:
    """When the signals begin and end. If they are on several clocks, on the one that most are on."""
    groups = clock_groups(recording)
    signals = [stream for stream in recording if is_signal(stream)]
    # Each signal's companions, in the file's order, so that a tie goes to the first signal.
    companions = [list(filter(is_signal, group)) for one in signals for group in groups if one in group]
    if not companions:
        return 0.0, 0.0
    most = max(companions, key=len)
    return min(float(s.times_s[0]) for s in most), max(float(s.times_s[-1]) for s in most)
