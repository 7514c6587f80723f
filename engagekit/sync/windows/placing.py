"""Where a recording's windows end, and what the table says about each."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from engagekit.core.errors import InputError
from engagekit.core.event_kinds import SessionInfo, VideoPosition
from engagekit.core.events import Playing, all_of
from engagekit.core.labels import PRESSED, target_of
from engagekit.core.recording import Recording, Stream
from engagekit.core.text import counted
from engagekit.sync.clock.spans import clock_groups, last_on_clock
from engagekit.sync.quality import is_signal
from engagekit.sync.windows.labelled import DEFAULT_SECONDS, PartEvents, place_by_label
from engagekit.sync.windows.markers import (
    Marker,
    blocks_between,
    classes_in,
    markers_of,
)
from engagekit.sync.windows.places import Place, check_count, place_in, steps_in, without_repeats
from engagekit.sync.windows.showings import showings_of
from engagekit.sync.windows.signals import MAX_WINDOW_S, check_length

SHORTEST_STRIDE_S = 0.1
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
        if self.unlabelled and (self.by_markers or self.after_s):
            raise InputError(
                "--unlabelled cuts at even steps, so it cannot go with --markers, --match, --classes, "
                "--between or --after."
            )
        if not abs(self.after_s) <= MAX_WINDOW_S:
            raise InputError(f"--after must lie within {MAX_WINDOW_S:g} s of 0, not {self.after_s:g} s.")
        if self.between is not None and (isinstance(self.between, str) or len(self.between) != 2):
            raise InputError("--between takes two regular expressions: a block's start, and its end.")
        if self.between and self.after_s:
            raise InputError("--between keeps windows inside their block, so it cannot go with --after.")
        self._check_labels()

    def _check_labels(self) -> None:
        patterns = [_compiled("--between", text) for text in self.between or ()]
        patterns.append(_compiled("--match", self.match or ""))
        finds_ratings = any("rating" in pattern.groupindex for pattern in patterns)
        if self.classes is None:
            if (self.rating_levels, self.high_from) != (None, None) and not finds_ratings:
                raise InputError(
                    "--rating-levels and --high-from describe the ratings that --match finds, so give it a "
                    "(?P<rating>...) group. Probes bring their own scale."
                )
            return
        given = self.classes.split(",") if isinstance(self.classes, str) else self.classes
        words = tuple(str(word).strip() for word in given)
        object.__setattr__(self, "classes", words)
        if len({word.casefold() for word in words if word}) < max(2, len(words)):
            raise InputError("--classes takes two or more different words, such as standard,oddball.")
        if finds_ratings or self.rating_levels not in (None, len(words)):
            raise InputError(
                "--classes labels the windows, so it cannot go with a (?P<rating>...) group or "
                "--rating-levels."
            )

    @property
    def by_markers(self) -> bool:
        return any(given is not None for given in (self.markers, self.match, self.between, self.classes))

    @property
    def provenance(self) -> dict[str, object]:
        """What a windows file says about how it was cut."""
        start, end = self.between or ("", "")
        given = {
            "match": self.match,
            "stride_s": self.stride_s,
            "unlabelled": self.unlabelled,
            "after_s": self.after_s,
            "between_start": start,
            "between_end": end,
            "classes": ",".join(self.classes or ()),
        }
        return {name: value for name, value in given.items() if value}

    @property
    def by_label(self) -> bool:
        return not (self.by_markers or self.unlabelled)

    def is_marker_source(self, stream: Stream, info: SessionInfo) -> bool:
        """A study's own say what they are even if their program does not."""
        if any(
            rule.on == "marker" and rule.stream == stream.name for rule in (info.probe_rules or {}).values()
        ):
            return True
        return stream.key == self.markers or (stream.name == self.markers and stream.info.holds_markers)

    def seconds_for(self, recording: Recording) -> float:
        return float(self.seconds or recording.info.window_s or DEFAULT_SECONDS)

    def scale_for(self, info: SessionInfo) -> tuple[int, int]:
        """The number of rating levels, and the lowest that counts as high."""
        if self.by_label and info.label:
            target = target_of(info)
            return target.levels, target.high_from
        levels, high_from = info.rating_levels, info.high_from
        if (given := len(self.classes) if self.classes else self.rating_levels) is not None:
            levels, high_from = given, given // 2 + 1
        return levels, high_from if self.high_from is None else self.high_from


def _compiled(option: str, text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise InputError(f"{option} {text!r} is not a regular expression: {error}.") from None


def place_windows(
    parts: Sequence[Recording], info: SessionInfo, options: CutOptions, notes: list[str]
) -> list[list[Place]]:
    """For each part of one session, in order. ``info`` says what the label is."""
    if options.unlabelled:
        return [list(_evenly(part, options)) for part in parts]
    if options.between:
        return [_in_blocks(part, options, options.between, notes) for part in parts]
    if options.by_markers:
        placed = [_at_markers(part, options, notes) for part in parts]
    else:
        placed = _by_label(parts, info, options, notes)
    return without_repeats(
        _adjusted(places, part, options) for places, part in zip(placed, parts, strict=True)
    )


def _by_label(
    parts: Sequence[Recording], info: SessionInfo, options: CutOptions, notes: list[str]
) -> list[list[Place]]:
    placed = place_by_label(
        [PartEvents(part.events, played_until_s(part)) for part in parts],
        info,
        options.seconds_for(parts[0]),
        stride_s=options.stride_s,
        after_s=options.after_s,
    )
    notes += [f"{where(parts[0])}: {note}" for note in placed.notes]
    places = [place for its_places in placed.parts for place in its_places]
    if options.after_s and places and all(place.is_tile and not place.inferred for place in places):
        raise InputError(
            f"--after moves the windows of probes, but the label {target_of(info).label.source} is given to "
            "windows that fill a stimulus. Leave --after out."
        )
    return placed.parts


def _adjusted(places: list[Place], recording: Recording, options: CutOptions) -> list[Place]:
    """By ``--stride`` and ``--after``. Before a press lie low windows, so it is never slid back."""
    tiles = [place for place in places if place.is_tile]
    places = [place for place in places if not place.is_tile]
    if options.stride_s and not any(place.answer == PRESSED and place.trigger == "key" for place in places):
        places = list(_slid_back(places, recording, options.seconds_for(recording), options.stride_s))
    if options.after_s:
        places = [_moved(place, options.after_s) for place in places]
    return sorted([*places, *tiles], key=lambda place: place.onset_s) if tiles else places


def _moved(place: Place, after_s: float) -> Place:
    """Whoever asks for the time after a probe wants it, although the lecture stood still then."""
    end_s, playing = place.onset_s + after_s, place.playing
    if playing and after_s > 0:
        begun = [s for s in playing if s.start_s < place.onset_s]
        playing = [replace(s, end_s=min(s.end_s, place.onset_s)) for s in begun]
        playing.append(Playing(place.onset_s, end_s, place.video, place.video_position_s, practice=False))
    return place.ending_at(end_s) if after_s < 0 else replace(place, onset_s=end_s, playing=playing)


def where(recording: Recording) -> str:
    return str(recording.path or "The recording")


def _signals_end_s(recording: Recording) -> float:
    """After a crash the stimulus played until the signals stop."""
    last_event_s = max((event.time_s for event in recording.events), default=math.inf)
    if not recording.events:
        return last_event_s
    return max((last_on_clock(stream.times_s, last_event_s) for stream in recording), default=last_event_s)


def played_until_s(recording: Recording) -> float:
    """A journal follows playback closely, and the console counted by it."""
    if all_of(recording.events, VideoPosition):
        return max(event.time_s for event in recording.events)
    return _signals_end_s(recording)


def _at_markers(recording: Recording, options: CutOptions, notes: list[str]) -> list[Place]:
    labelled = (_labelled(marker, recording, options) for marker in markers_of(recording, options.markers))
    places = [place for place in labelled if place]
    notes += _missing_classes(places, recording, options)
    return places


def _labelled(marker: Marker, recording: Recording, options: CutOptions, answer: str = "") -> Place | None:
    """The window that ends at a marker, unless ``--match`` or ``--classes`` passes over it."""
    if not (found := re.search(options.match or "", marker.text)):
        return None
    if options.classes:
        if not (words := classes_in(marker.text, options.classes)):
            return None
        if len(words) > 1:
            raise InputError(
                f"{where(recording)}: the marker {marker.text[:40]!r} holds both {words[0]!r} and "
                f"{words[1]!r}. Give --classes longer words, or leave such markers out with --match."
            )
        answer, rating = words[0], options.classes.index(words[0]) + 1
    else:
        answer = _answer_in(found) or answer
        rating = int(whole[1]) if (whole := _WHOLE_NUMBER.fullmatch(answer)) else 0
    if rating > (levels := options.scale_for(recording.info)[0]):
        raise InputError(
            f"{where(recording)}: the marker {marker.text[:40]!r} has the rating {rating}, but the scale "
            f"runs from 1 to {levels}. Give its highest rating with --rating-levels."
        )
    return Place(f"marker:{marker.index}", marker.time_s, rating=rating, answer=answer, marker=marker.text)


def _answer_in(found: re.Match[str] | None) -> str:
    return (found.groupdict().get("rating") or "").strip() if found else ""


def _missing_classes(places: list[Place], recording: Recording, options: CutOptions) -> list[str]:
    present = {place.answer for place in places}
    missing = [repr(word) for word in options.classes or () if word not in present]
    return (
        [f"{where(recording)} has no window of the class {' or '.join(missing)}."]
        if places and missing
        else []
    )


def _in_blocks(
    recording: Recording, options: CutOptions, between: tuple[str, str], notes: list[str]
) -> list[Place]:
    """A block's windows take their label from its first marker, or from a rating in either of the two."""
    seconds = options.seconds_for(recording)
    stride_s = options.stride_s or seconds
    places: list[Place] = []
    unended, short = [], []
    for first, last in blocks_between(markers_of(recording, options.markers), *between):
        answer = _answer_in(re.search(between[0], first.text))
        answer = answer or (_answer_in(re.search(between[1], last.text)) if last else "")
        if not (block := _labelled(first, recording, options, answer)):
            continue
        if last is None:
            unended.append(first)
            continue
        if not (steps := steps_in(last.time_s - first.time_s, seconds, stride_s)):
            short.append(first)
        check_count(len(places) + len(steps))
        for step in steps:
            since_s = seconds + step * stride_s
            name, onset_s = f"{block.name}:{step}", first.time_s + since_s
            places.append(replace(block, name=name, onset_s=onset_s, since_marker_s=since_s))
    for left_out, why in ((unended, "never ended"), (short, f"lasted under {seconds:g} s")):
        if left_out and places:
            notes.append(
                f"{where(recording)}: {counted(len(left_out), 'block')} {why}, and gave no window. The first "
                f"began with {left_out[0].text[:40]!r} at {left_out[0].time_s:,.1f} s."
            )
    notes += _missing_classes(places, recording, options)
    return places


def _slid_back(places: list[Place], recording: Recording, seconds: float, stride_s: float) -> Iterator[Place]:
    """Before each window, those that share its label: as many as fit after the previous probe."""
    previous_s = signal_span(recording)[0]
    for place in places:
        if place.playing:
            starts_s = [stretch.start_s for stretch in place.playing if stretch.end_s > previous_s]
            previous_s = max(previous_s, min(starts_s, default=previous_s))
        for step in reversed(steps_in(place.onset_s - previous_s, seconds, stride_s)[1:]):
            earlier = place.ending_at(place.onset_s - step * stride_s)
            yield replace(earlier, name=f"{place.name}:-{step}", before_probe_s=step * stride_s)
        yield place
        previous_s = place.onset_s


def _evenly(recording: Recording, options: CutOptions) -> Iterator[Place]:
    """Through each showing of a stimulus, or through the whole recording if it has none."""
    seconds = options.seconds_for(recording)
    stride_s = options.stride_s or seconds
    showings = [each for each in showings_of(recording.events, _signals_end_s(recording)) if each.playing]
    if not showings:
        start_s, end_s = signal_span(recording)
        for step in steps_in(end_s - start_s, seconds, stride_s):
            yield Place(f"step:{step}", start_s + seconds + step * stride_s)
    for shown in showings:
        playing = shown.playing
        for step in steps_in(playing[-1].end_s - playing[0].start_s, seconds, stride_s):
            onset_s = playing[0].start_s + seconds + step * stride_s
            if any(stretch.start_s < onset_s and stretch.end_s > onset_s - seconds for stretch in playing):
                yield place_in(shown, f"{shown.name}:step:{step}", onset_s)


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
