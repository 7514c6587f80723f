"""BrainVision's three files: the samples as 32-bit floats, their header, and the markers."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engagekit.core.streams import Array


class Comment(NamedTuple):
    """The kind of marker that holds free text."""

    text: str
    sample: int
    """From 0."""
    samples: int


def write_brainvision(
    header: Path,
    pieces: Iterable[Array],
    rate_hz: float,
    channels: Iterable[tuple[str, str]],
    markers: Sequence[Comment],
) -> None:
    """``pieces`` are (samples, channels), in order of time. ``channels`` are their names and units."""
    data, marked = header.with_suffix(".eeg"), header.with_suffix(".vmrk")
    header.parent.mkdir(parents=True, exist_ok=True)
    with data.open("wb") as file:
        for piece in pieces:
            file.write(np.ascontiguousarray(piece, "<f4").data)
    common = ["", "[Common Infos]", "Codepage=UTF-8", f"DataFile={data.name}"]
    described = [f"Ch{n}={_field(name)},,1,{unit}" for n, (name, unit) in enumerate(channels, 1)]
    _write_lines(
        header,
        "Brain Vision Data Exchange Header File Version 1.0",
        *common,
        f"MarkerFile={marked.name}",
        "DataFormat=BINARY",
        "DataOrientation=MULTIPLEXED",
        f"NumberOfChannels={len(described)}",
        f"SamplingInterval={1e6 / rate_hz}",
        *("", "[Binary Infos]", "BinaryFormat=IEEE_FLOAT_32"),
        *("", "[Channel Infos]", *described),
        *("", "[Comment]", ""),
    )
    _write_lines(
        marked,
        "Brain Vision Data Exchange Marker File, Version 1.0",
        *common,
        *("", "[Marker Infos]"),
        *(f"Mk{n}=Comment,{_field(m.text)},{m.sample + 1},{m.samples},0" for n, m in enumerate(markers, 1)),
    )


def _field(text: str) -> str:
    """On one line, and with BrainVision's way to write a comma."""
    return " ".join(text.replace(",", r"\1").split())


def _write_lines(path: Path, *lines: str) -> None:
    path.write_bytes("".join(f"{line}\n" for line in lines).encode(errors="replace"))
