"""What a stream is, and the pieces in which it moves while it is live."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Array: TypeAlias = NDArray[Any]
Clock: TypeAlias = Callable[[], float]
"""Seconds on the recording's clock: ``pylsl.local_clock`` in a real session."""

ChannelFormat: TypeAlias = Literal["int8", "int16", "int32", "int64", "float32", "double64", "string"]


@dataclass(frozen=True, slots=True)
class Channel:
    """One column of a stream.

    Args:
        label: Its name, such as ``TP9``.
        unit: Spelt out, such as ``microvolts``.
        type: What its sender says that it measures, such as ``EEG``.
        kind: What it was found to measure: one of ``KINDS``. Set on reading, like the next.
        standard_label: What windows and exports call it, such as ``TP9`` for ``EEG_TP9``, if not its label.
    """

    label: str
    unit: str = ""
    type: str = ""
    kind: str = ""
    standard_label: str = ""

    @property
    def name(self) -> str:
        return self.standard_label or self.label


@dataclass(frozen=True, slots=True)
class StreamInfo:
    """A stream's description, as LSL publishes it and XDF stores it."""

    name: str
    type: str
    channels: tuple[Channel, ...]
    rate_hz: float = 0.0
    """The nominal rate; 0 for an irregular stream."""
    format: ChannelFormat = "float32"
    source_id: str = ""
    can_drop_samples: bool = True
    """The stamps are already right and leave gaps open, so no reader should smooth them."""
    simulated: bool = False
    replayed: bool = False
    meta: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Free facts such as ``manufacturer``, ``model`` and ``firmware``. Keys are XML names."""
    sensor: str = ""
    """The hardware behind another program's stream, if it was recognised on reading."""

    @property
    def labels(self) -> list[str]:
        return [channel.label for channel in self.channels]

    @property
    def holds_markers(self) -> bool:
        return self.format == "string" or "marker" in self.type.lower()


@dataclass(slots=True)
class Chunk:
    """Stamped samples: ``times_s`` is (n,) and ``values`` (n, channels), of ``str`` objects for text."""

    info: StreamInfo
    times_s: Floats
    values: Array


@dataclass(slots=True)
class Block:
    """Decoded samples, with all the device reveals about their timing.

    The clock fit turns a block into a :class:`Chunk`. It uses ``device_s`` if given, else ``index``;
    with neither, every sample gets the packet's arrival time.

    Args:
        info: The stream that they belong to.
        values: (samples, channels).
        index: The first sample's number within the run. Lost samples are counted, so a loss is a jump. A
            protocol without a counter numbers what it received; the fit then finds longer losses by itself.
        device_s: The last sample's time on the device's clock, only if that clock marks the sample grid.
        period_s: The spacing of these samples on the device's clock, if not one over the nominal rate.
        run: Changes whenever ``index`` or ``device_s`` starts afresh.
        queued_s: When the block was queued for sending, on a steady device clock that does not mark the
            sample grid.
    """

    info: StreamInfo
    values: Array
    index: int | None = None
    device_s: float | None = None
    period_s: float | None = None
    run: int = 0
    queued_s: float | None = None


Identity: TypeAlias = tuple[str, str, int, str, float]


def identity(info: StreamInfo) -> Identity:
    """Equal for descriptions that can share an outlet and an XDF stream. Cheap enough for every packet."""
    return info.name, info.source_id, len(info.channels), info.format, info.rate_hz
