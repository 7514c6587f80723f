"""A running estimate from recent samples. It cuts and predicts with the very code that works offline."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

from engagekit.analysis.models.calibration import rating_sd
from engagekit.analysis.trained import load_trained
from engagekit.core.errors import InputError
from engagekit.core.event_kinds import VideoStart
from engagekit.core.events import Event, last_of, playing_of
from engagekit.core.recording import Stream
from engagekit.core.streams import Channel, Chunk, StreamInfo
from engagekit.sync.windows import Signal, Windows
from engagekit.sync.windows.single import HISTORY_S, cut_window

ESTIMATE = StreamInfo(
    "engagekit_estimate",
    "Estimate",
    (Channel("rating"), Channel("sd"), Channel("p_high", "probability")),
    source_id="engagekit_estimate",
)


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

    def chunk(self) -> Chunk:
        values = np.array([[self.rating, self.sd, self.p_high]], np.float32)
        return Chunk(ESTIMATE, np.array([self.time_s]), values)

    def text(self) -> str:
        spread = f" ± {self.sd:.1f}" if math.isfinite(self.sd) else ""
        caveat = " (simulated model)" if self.simulated else ""
        caveat += " (model trained on earlier features)" if self.earlier_features else ""
        return f"{self.rating:.1f}{spread}{caveat}"


class LiveEstimator:
    """Estimates a rating from the latest samples.

    Args:
        model: The path of a sensor model that was trained without normalising.
    """

    def __init__(self, model: str | Path) -> None:
        self.trained = trained = load_trained(model)
        if trained.normalise != "none":
            raise InputError(
                f"{model} normalises over a whole {trained.normalise}, which is not known live. "
                "Train one without --normalise."
            )
        if trained.model.forecast or not trained.model.uses_sensors:
            raise InputError(
                f"{model} is {trained.name}. A live estimate needs a sensor model, such as gated."
            )
        self.history_s = trained.window_s + HISTORY_S
        """How far back from a window's end the samples must reach."""
        self._threads = ThreadpoolController()

    def estimate(
        self, streams: Iterable[Stream | Chunk], end_s: float, events: Iterable[Event] = ()
    ) -> Estimate | None:
        """For the window that ends at ``end_s``; None if no modality is usable in it.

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
        playing = [stretch for stretch in playing_of(past, end_s) if stretch.start_s < end_s]
        cuts = cut_window(
            (s if isinstance(s, Stream) else Stream(s.info, s.times_s, s.values) for s in streams),
            end_s,
            trained.window_s,
            playing=playing or None,
            modalities=None if trained.knows_streams_as_recorded else trained.modalities,
        )
        row = {"window_id": "live", "participant": "live", "rating": 0}
        if playing:
            start = last_of((event for event in past if event.time_s < end_s), VideoStart)
            if start and start.duration_s:
                row["video_position_s"] = playing[-1].position_at(end_s)
                row["video_duration_s"] = start.duration_s
        signals = {
            name: Signal(cut.modality, cut.data[None], np.array([cut.present]), np.ones(1), np.array([""]))
            for name, cut in cuts.items()
        }
        signals = trained.signals_among(signals)
        if not any(signal.present.any() for signal in signals.values()):
            return None
        columns = {name: np.array([value]) for name, value in row.items()}
        _, prediction = trained.predict(Windows(columns, signals, trained.window_s))

        sd = p_high = math.nan
        if (probabilities := prediction.probabilities) is not None:
            sd = rating_sd(probabilities).item()
            p_high = probabilities[0, trained.high_from - 1 :].sum().item()
        names, shares = [modality.name for modality in trained.modalities], prediction.gates
        gates = {} if shares is None else dict(zip(names, shares[0].tolist(), strict=True))
        rating = np.clip(prediction.rating, 1, trained.levels).item()
        caveats = trained.simulated, trained.earlier_features
        return Estimate(end_s, rating, sd, p_high, trained.levels, gates, *caveats)
