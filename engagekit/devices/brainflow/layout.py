"""Which of a board's rows become which stream. Rows that measure nothing known stay in the raw packets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from engagekit.core.streams import Channel
from engagekit.devices.brainflow.boards import BOARDS, Board
from engagekit.devices.brainflow.protocol import BoardSession

SIGNALS = ("eeg", "ecg", "emg", "imu", "ppg", "eda", "temp")
UNKNOWN_UNIT = "a.u."
_ELECTRODES = ("eeg", "ecg", "emg")
_MOTION = {
    "accel": ("acc", "Acceleration"),
    "gyro": ("gyro", "AngularVelocity"),
    "magnetometer": ("mag", "Magnetometer"),
}
_PRESET_SUFFIXES = ("", "_aux", "_anc")
_EMOTIBIT_PPG, _EMOTIBIT_THERMOPILE_ROW = ("ir", "red", "green"), 3


@dataclass(frozen=True, slots=True)
class RowStream:
    name: str
    type: str
    channels: tuple[Channel, ...]
    rows: tuple[int, ...]
    rate_hz: float = 0.0


def main_stream(board: str, inputs: str) -> str:
    """The stream whose silence shows that the link is lost."""
    return f"brainflow_{inputs if inputs != 'eeg' else BOARDS[board].main}"


def streams_of(session: BoardSession) -> dict[int, list[RowStream]]:
    """By preset. A signal that an earlier preset has too gets its preset's suffix."""
    found: dict[int, list[RowStream]] = {}
    taken: set[str] = set()
    for preset, described in sorted(session.presets.items()):
        found[preset] = []
        for stream in (*_electrodes(session, described), *_others(session, described)):
            name = f"brainflow_{stream.name}"
            taken.add(name := name + _PRESET_SUFFIXES[preset] if name in taken else name)
            # BrainFlow says 25 Hz whichever firmware an EmotiBit has.
            is_set = session.board == "emotibit" and stream.name == "ppg"
            rate_hz = float(session.ppg_rate_hz if is_set else described["sampling_rate"])
            found[preset].append(replace(stream, name=name, rate_hz=rate_hz))
    return found


def _electrodes(session: BoardSession, described: Mapping[str, Any]) -> Iterator[RowStream]:
    """An amplifier lists the same rows as EEG, ECG and EMG. The study says what they are wired to."""
    board, used = BOARDS[session.board], set[int]()
    unit = board.units.get("exg", UNKNOWN_UNIT)
    for kind in sorted(_ELECTRODES, key=lambda kind: kind != session.inputs):
        if not (rows := [row for row in described.get(f"{kind}_channels", ()) if row not in used]):
            continue
        labels = [f"ch{i + 1}" for i in range(len(rows))]
        if not used and len(session.electrodes) == len(rows):
            labels = session.electrodes
        elif kind == "eeg" and board.fixed_electrodes and "eeg_names" in described:
            labels = described["eeg_names"].split(",")[: len(rows)]
        used.update(rows)
        channels = tuple(Channel(label, unit, kind.upper()) for label in labels)
        yield RowStream(kind, kind.upper(), channels, tuple(rows))


def _numbered(board: Board, key: str, label: str, type: str, count: int) -> tuple[Channel, ...]:
    labels = [label] if count == 1 else [f"{label}{i + 1}" for i in range(count)]
    return tuple(Channel(each, board.units.get(key, UNKNOWN_UNIT), type) for each in labels)


def _others(session: BoardSession, described: Mapping[str, Any]) -> Iterator[RowStream]:
    board, is_emotibit = BOARDS[session.board], session.board == "emotibit"
    axes = {
        row: Channel(f"{prefix}_{axis}", board.units.get(key, UNKNOWN_UNIT), type)
        for key, (prefix, type) in _MOTION.items()
        for row, axis in zip(described.get(f"{key}_channels", ()), "xyz", strict=False)
    }
    if axes:
        yield RowStream("imu", "IMU", tuple(axes.values()), tuple(axes))
    if rows := described.get("ppg_channels") or described.get("optical_channels"):
        channels = _numbered(board, "ppg", "ppg", "PPG", len(rows))
        if is_emotibit:
            channels = tuple(
                replace(c, label=label) for c, label in zip(channels, _EMOTIBIT_PPG, strict=True)
            )
        yield RowStream("ppg", "PPG", channels, tuple(rows))
    if rows := described.get("eda_channels"):
        yield RowStream("eda", "EDA", _numbered(board, "eda", "eda", "EDA", len(rows)), tuple(rows))
    if rows := described.get("temperature_channels"):
        channels = _numbered(board, "temperature", "temp", "Temperature", len(rows))
        if is_emotibit:
            channels, rows = (
                (*channels, replace(channels[0], label="thermopile")),
                [*rows, _EMOTIBIT_THERMOPILE_ROW],
            )
        yield RowStream("temp", "Temperature", channels, tuple(rows))
