"""A running estimate from recent samples. It cuts and predicts with the very code that works offline."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

from engagekit.analysis.baseline import RestingValues
from engagekit.analysis.models.calibration import rating_sd
from engagekit.analysis.trained import LEAST_TRUST, load_trained
from engagekit.core.errors import InputError
from engagekit.core.event_kinds import SessionInfo, VideoStart
from engagekit.core.events import Event, Playing, last_of, playing_of, session_info_of, timed
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Channel, Chunk, StreamInfo
from engagekit.sync.channels.screen import on_screen
from engagekit.sync.reading import earlier_parts
from engagekit.sync.windows import Signal, Windows
from engagekit.sync.windows.baseline import Rest, baseline_of, rest_that_counts, rests_in
from engagekit.sync.windows.single import HISTORY_S, Cut, cut_window

ESTIMATE = StreamInfo(
    "engagekit_estimate",
    "Estimate",
    (Channel("rating"), Channel("sd"), Channel("p_high", "probability")),
    source_id="engagekit_estimate",
)
_FOLLOW_WITHIN_S = 15.0
"""The most time between two calls during a baseline, for which ``history_s`` makes room."""
_FIRST_SAMPLE_S = 0.5
"""Streams that begin this soon after a window's start still hold all of it."""


@dataclass(frozen=True, slots=True)
class Estimate:
    time_s: float
    """When its window ended."""
    rating: float
    sd: float
    """Of the rating the person would give. NaN, like ``p_high``, from a model without probabilities."""
    p_high: float
    levels: int
    gates: Mapping[str, float]
    simulated: bool = False
    """The model was trained on simulated data."""
    earlier_features: bool = False
    """The model was trained on earlier features, and should be trained again."""
    without_baseline: tuple[str, ...] = ()
    """The modalities that are usable now but were not during the baseline, and so count as absent."""
    classes: tuple[str, ...] = ()
    """Their names from class 1, unless the label is the probe's rating."""

    @property
    def trusted(self) -> bool:
        """False where the model distrusts every sensor, so that the estimate rests on none."""
        return not self.gates or sum(self.gates.values()) >= LEAST_TRUST

    def chunk(self) -> Chunk:
        values = np.array([[self.rating, self.sd, self.p_high]], np.float32)
        return Chunk(ESTIMATE, np.array([self.time_s]), values)

    def text(self) -> str:
        if len(self.classes) == 2 and math.isfinite(self.p_high):
            return f"{self.classes[1]} {self.p_high:.0%}{self._caveats()}"
        if self.classes:
            return f"{self.classes[round(self.rating) - 1]}{self._caveats()}"
        spread = f" ± {self.sd:.1f}" if math.isfinite(self.sd) else ""
        return f"{self.rating:.1f}{spread}{self._caveats()}"

    def _caveats(self) -> str:
        caveat = " (simulated model)" if self.simulated else ""
        caveat += " (model trained on earlier features)" if self.earlier_features else ""
        caveat += f" (no baseline for {', '.join(self.without_baseline)})" if self.without_baseline else ""
        caveat += "" if self.trusted else " (no sensor is trusted)"
        return caveat


@dataclass(frozen=True, slots=True)
class _Baseline:
    participant: str
    rest: Rest
    values: RestingValues


class LiveEstimator:
    """Estimates a rating from the latest samples of one session.

    A model that subtracts a baseline takes it from the streams as the rest goes by, so call ``estimate`` or
    ``follow`` every few seconds from its start. For a rest that is over, see ``read_baseline``.

    Args:
        model: The path of a sensor model that was trained without normalising, or against a baseline.
    """

    def __init__(self, model: str | Path) -> None:
        self.trained = trained = load_trained(model)
        if trained.normalise not in ("none", "baseline"):
            raise InputError(
                f"{model} normalises over a whole {trained.normalise}, which is not known live. "
                "Train one without --normalise, or with --normalise baseline."
            )
        if trained.model.forecast or not trained.model.uses_sensors:
            raise InputError(
                f"{model} is {trained.name}. A live estimate needs a sensor model, such as gated."
            )
        if trained.categories:
            raise InputError(
                f"{model} tells {', '.join(trained.categories)} apart, which have no order, and a live "
                "estimate runs from low to high. Train one on two classes."
            )
        self.needs_baseline = trained.normalise == "baseline"
        self.history_s = trained.window_s + HISTORY_S + (_FOLLOW_WITHIN_S if self.needs_baseline else 0)
        """How far back from a window's end the samples must reach."""
        self._threads = ThreadpoolController()
        self._recorded: _Baseline | None = None
        self._followed: _Baseline | None = None
        self._session = SessionInfo()
        self._resting_cuts: dict[float, dict[str, Cut]] = {}
        """By the time at which each baseline window ends."""

    def missing(self, streams: Iterable[Stream | Chunk], end_s: float) -> list[str]:
        """The model's modalities that no stream gives. Raises if one comes in other units than it learned.

        Args:
            streams: The last seconds of each stream.
            end_s: The present time, on the streams' clock.
        """
        signals = self._windows([self._cut(_as_streams(streams), end_s, None)]).signals
        fed = {name for name, signal in signals.items() if np.isfinite(signal.data).any()}
        return [modality.name for modality in self.trained.modalities if modality.name not in fed]

    def read_baseline(self, parts: Iterable[Recording]) -> bool:
        """Take the baseline from recordings, if the model needs one. Returns whether it was there.

        Args:
            parts: The session's parts, in order.
        """
        self._recorded = None
        if self.needs_baseline and (found := baseline_of(parts, self.trained.window_s)):
            part, rest = found
            cuts = [self._cut(part.streams, p.onset_s, p.playing) for p in rest.places(self.trained.window_s)]
            self._recorded = self._baseline_from(cuts, rest, part.info)
        return self._recorded is not None

    def prepare_replay(self, recording: Recording) -> None:
        """Read the baseline that the model needs, from this part or an earlier one. Raises without it.

        Args:
            recording: The part that will be replayed.
        """
        earlier = earlier_parts(recording.path) if recording.path else ()
        if self.needs_baseline and not self.read_baseline(chain(earlier, [recording])):
            raise InputError(
                f"{self.trained.path} subtracts a resting baseline, and the session of "
                f"{recording.path or 'this recording'} has none. Use a model trained without --normalise."
            )

    def follow(self, streams: Iterable[Stream | Chunk], now_s: float, events: Iterable[Event]) -> None:
        """Keep each baseline window that has ended, before its samples leave the streams.

        Args:
            streams: At least the last ``history_s`` seconds of each stream.
            now_s: The time up to which their samples have arrived.
            events: The study's events so far.
        """
        past = [event for event in events if event.time_s <= now_s]
        if (session := session_info_of(past)) != self._session:  # never one person's rest for another's
            self._session, self._followed, self._resting_cuts = session, None, {}
        streams, window_s = _as_streams(streams, past), self.trained.window_s
        if not (self.needs_baseline and streams):
            return
        first_s = min([now_s - self.history_s, *(s.times_s[0] for s in streams if len(s.times_s))])
        for rest in rests_in(past):
            for place in rest.places(window_s):
                in_reach = first_s <= max(rest.start_s, place.onset_s - window_s) + _FIRST_SAMPLE_S
                if place.onset_s <= now_s and in_reach and place.onset_s not in self._resting_cuts:
                    self._resting_cuts[place.onset_s] = self._cut(streams, place.onset_s, place.playing)

    def estimate(
        self, streams: Iterable[Stream | Chunk], end_s: float, events: Iterable[Event] = ()
    ) -> Estimate | None:
        """For the window that ends at ``end_s``; None if no modality is usable in it.

        A model that subtracts a baseline also gives None until the rest is over, and raises if the lectures
        have begun without a baseline that it can use.

        Args:
            streams: At least the last ``history_s`` seconds of each stream.
            end_s: When the window ends, on the streams' clock.
            events: With a study's events, only time in which the lecture played counts, and the model is told
                the place in the video.
        """
        with self._threads.limit(limits=1, user_api="blas"):  # more only slow matrices this small
            return self._estimate(streams, end_s, events)

    def _estimate(
        self, streams: Iterable[Stream | Chunk], end_s: float, events: Iterable[Event]
    ) -> Estimate | None:
        trained, past = self.trained, [event for event in events if event.time_s <= end_s]
        playing = _latest_showing(past, end_s)
        streams, resting = _as_streams(streams, past), None
        if self.needs_baseline:
            self.follow(streams, end_s, past)
            if (resting := self._baseline(past)) is None:
                begun = last_of(past, VideoStart)
                if past and (not playing or (begun and begun.baseline)):
                    return None
                raise InputError(
                    f"{trained.path.name} subtracts a resting baseline, and there is none for this session: "
                    "the rest was skipped or missed, or no signal was usable in it."
                )
        windows = self._windows([self._cut(streams, end_s, playing or None)])
        usable = [name for name, signal in windows.signals.items() if signal.present.any()]
        without_baseline = tuple(name for name in usable if resting and not resting.covers(name))
        if len(without_baseline) == len(usable):
            return None
        if playing:
            start = last_of((event for event in past if event.time_s < end_s), VideoStart)
            if start and start.duration_s:
                windows.columns["video_position_s"] = np.array([playing[-1].position_at(end_s)])
                windows.columns["video_duration_s"] = np.array([start.duration_s])
        _, prediction = trained.predict(windows, resting=resting)
        if prediction.guessed is not None and prediction.guessed[0]:
            return None

        sd = p_high = math.nan
        if (probabilities := prediction.probabilities) is not None:
            sd = rating_sd(probabilities).item()
            p_high = probabilities[0, trained.high_from - 1 :].sum().item()
        names, shares = [modality.name for modality in trained.modalities], prediction.gates
        gates = {} if shares is None else dict(zip(names, shares[0].tolist(), strict=True))
        rating = np.clip(prediction.rating, 1, trained.levels).item()
        classes = trained.label.classes if trained.label else ()
        caveats = trained.simulated, trained.earlier_features, without_baseline
        return Estimate(end_s, rating, sd, p_high, trained.levels, gates, *caveats, classes)

    def _baseline(self, events: Sequence[Event]) -> RestingValues | None:
        known, participant = self._recorded, str(self._session.participant or "")
        if known and participant not in ("", known.participant):
            known = None
        rest = rest_that_counts(events, self.trained.window_s, known.rest if known else None)
        if not (known and rest == known.rest):
            known = self._followed_baseline(rest) if rest else None
        return known.values if known and any(map(known.values.covers, known.values.features)) else None

    def _followed_baseline(self, rest: Rest) -> _Baseline | None:
        """None unless every window of the rest was cut, since only then is it the offline one."""
        if not (self._followed and self._followed.rest == rest):
            ends_s = [place.onset_s for place in rest.places(self.trained.window_s)]
            if any(end_s not in self._resting_cuts for end_s in ends_s):
                return None
            cuts = [self._resting_cuts[end_s] for end_s in ends_s]
            self._followed = self._baseline_from(cuts, rest, self._session)
        return self._followed

    def _baseline_from(
        self, cuts: Sequence[Mapping[str, Cut]], rest: Rest, session: SessionInfo
    ) -> _Baseline:
        return _Baseline(
            str(session.participant or ""), rest, self.trained.resting_values(self._windows(cuts))
        )

    def _cut(
        self, streams: Iterable[Stream], end_s: float, playing: Sequence[Playing] | None
    ) -> dict[str, Cut]:
        trained = self.trained
        modalities = None if trained.knows_streams_as_recorded else trained.modalities
        return cut_window(streams, end_s, trained.window_s, playing=playing, modalities=modalities)

    def _windows(self, cuts: Sequence[Mapping[str, Cut]]) -> Windows:
        """With a row for each, and only the model's modalities."""
        count = len(cuts)
        signals = {
            name: Signal(
                first.modality,
                np.stack([cut[name].data for cut in cuts]),
                np.array([cut[name].present for cut in cuts]),
                np.ones(count),
                np.full(count, ""),
            )
            for name, first in cuts[0].items()
        }
        row = {"window_id": "live", "participant": "live", "rating": 0}
        columns = {name: np.full(count, value) for name, value in row.items()}
        return Windows(columns, self.trained.signals_among(signals), self.trained.window_s)


def _latest_showing(events: Sequence[Event], end_s: float) -> list[Playing]:
    """When it played before ``end_s``. An earlier showing of the same stimulus is no part of it."""
    starts = [(time_s, start.step) for time_s, start in timed(events, VideoStart) if time_s < end_s]
    since_s = min((time_s for time_s, step in starts if step == starts[-1][1]), default=-math.inf)
    return [stretch for stretch in playing_of(events, end_s) if since_s <= stretch.start_s < end_s]


def _as_streams(streams: Iterable[Stream | Chunk], events: Sequence[Event] = ()) -> list[Stream]:
    whole = (s if isinstance(s, Stream) else Stream(s.info, s.times_s, s.values) for s in streams)
    return [on_screen(stream, events) for stream in whole]
