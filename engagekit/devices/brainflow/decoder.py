"""From a board's rows to blocks, with each board's counter and its rows that are no samples."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from engagekit.core.errors import PacketError
from engagekit.core.streams import Array, Block, Floats
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.brainflow import protocol
from engagekit.devices.brainflow.boards import BOARDS, PacketCounter
from engagekit.devices.brainflow.layout import UNKNOWN_UNIT, RowStream, main_stream, streams_of
from engagekit.devices.brainflow.protocol import BoardRows, BoardSession
from engagekit.devices.decoding import BaseDecoder

_GANGLION_LAST_SAMPLE = 200  # higher counters mark impedances, with zeros for EEG
_UNICORN_VALID_ROW = 16
_RATE_CHECK_S, _RATE_ERROR = 15.0, 0.2
_NEEDS_UNIT = {"EEG": "eeg:uV", "EDA": "eda:uS"}


@dataclass(slots=True)
class _Preset:
    """What one connection has brought of one preset."""

    streams: list[RowStream]
    next_index: int = 0
    last_count: float = math.nan
    first_arrival_s: float = math.nan
    """NaN before the first packet, and infinite once the rate has been checked."""
    first_index: int = 0


def lost_before(counts: Floats, last_count: float, counter: PacketCounter) -> Array:
    """How many samples are missing before each one. Whole turns of the counter cannot be seen."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(counts, prepend=last_count) % counter.wraps_at // counter.step
    steps[~(counts < 2**24) | ~(steps < 2**23)] = 1  # a float32 has stopped counting, or it went back
    return np.asarray(np.maximum(steps - 1, 0).astype(np.int64) * counter.samples)


class BrainFlowDecoder(BaseDecoder):
    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings)
        self._session: BoardSession | None = None
        self._presets: dict[int, _Preset] = {}
        self._run = -1
        self._battery = math.nan

    def restart(self) -> None:
        self._session = None

    def decode(self, packet: Packet) -> list[Block]:
        if packet.channel == protocol.SESSION:
            self._begin(protocol.decode_session(packet.payload))
        if packet.channel != protocol.ROWS:
            return []
        rows, session = protocol.decode_rows(packet.payload), self._session
        if session is None or len(rows.values) != session.presets.get(rows.preset, {}).get("num_rows"):
            raise PacketError("The rows are not those that the board described.")
        if session.board.startswith("ganglion"):
            rows = rows._replace(values=rows.values[:, rows.values[0] <= _GANGLION_LAST_SAMPLE])
        if not rows.values.size:
            return []
        return self._blocks(session, rows, packet.arrival_s) + self._battery_level(session, rows)

    def _begin(self, session: BoardSession) -> None:
        try:
            layout = streams_of(session)
        except (LookupError, TypeError, ValueError) as error:
            raise PacketError("The board's description is not one that is known.") from error
        self._session, self._run = session, self._run + 1
        self._presets = {preset: _Preset(streams) for preset, streams in layout.items()}
        self._facts["model"] = session.board
        streams = [stream for its_streams in layout.values() for stream in its_streams]
        if session.simulated:
            self.warn("These are not a person's live signals, so they are marked as simulated.")
        if session.electrodes and all([c.label for c in s.channels] != session.electrodes for s in streams):
            self.warn("The option electrodes does not have one name for each input, so it was not applied.")
        for stream in streams:
            if stream.type in _NEEDS_UNIT and stream.channels[0].unit == UNKNOWN_UNIT:
                self.warn(
                    f"The unit of this board's {stream.type} is not known, so it cannot be judged. If its "
                    f'maker confirms it, add "{stream.name}={_NEEDS_UNIT[stream.type]}" to signals.'
                )

    def _blocks(self, session: BoardSession, rows: BoardRows, arrival_s: float) -> list[Block]:
        preset, count = self._presets[rows.preset], rows.values.shape[1]
        lost = np.zeros(count, np.int64)
        if counter := BOARDS[session.board].counter:
            counts = rows.values[session.presets[rows.preset]["package_num_channel"]]
            lost, preset.last_count = lost_before(counts, preset.last_count, counter), float(counts[-1])
        self.counts["lost"] += int(lost.sum())
        indices = preset.next_index + np.arange(count) + np.cumsum(lost)
        preset.next_index = int(indices[-1]) + 1
        self._check_rate(preset, arrival_s)
        edges = [0, *(np.flatnonzero(lost[1:]) + 1).tolist(), count]
        blocks = []
        for stream in preset.streams:
            if (values := self._values(session, stream, rows.values)) is None:
                continue
            if stream.name not in self.streams:
                info = self.stream(stream.name, stream.type, stream.channels, stream.rate_hz, "double64")
                self.streams[stream.name] = replace(info, simulated=session.simulated)
            for first, end in pairwise(edges):
                # Only the last sample's time is known. Those before a loss were parsed that much earlier.
                parsed_s = rows.parsed_s - int(indices[-1] - indices[end - 1]) / stream.rate_hz
                queued_s = parsed_s if math.isfinite(parsed_s) else None
                info, index = self.streams[stream.name], int(indices[first])
                blocks.append(Block(info, values[first:end], index, run=self._run, queued_s=queued_s))
        return blocks

    def _values(self, session: BoardSession, stream: RowStream, rows: Floats) -> Floats | None:
        """(samples, channels). BrainFlow fills in zeros for a sensor that is off or has not yet reported."""
        values = rows[list(stream.rows)].T.copy()
        is_main = stream.name == main_stream(session.board, session.inputs)
        if not is_main and stream.name not in self.streams and not values.any():
            return None
        if stream.type == "Temperature":
            values[values == 0] = np.nan
        elif stream.type == "IMU":
            values[~values.any(axis=1)] = np.nan
        if session.board == "unicorn":
            values[rows[_UNICORN_VALID_ROW] == 0] = np.nan
        return values

    def _check_rate(self, preset: _Preset, arrival_s: float) -> None:
        if math.isnan(preset.first_arrival_s):
            preset.first_arrival_s, preset.first_index = arrival_s, preset.next_index
        elif (elapsed_s := arrival_s - preset.first_arrival_s) > _RATE_CHECK_S and preset.streams:
            preset.first_arrival_s, stream = math.inf, preset.streams[0]
            rate_hz = (preset.next_index - preset.first_index) / elapsed_s
            if abs(rate_hz / stream.rate_hz - 1) > _RATE_ERROR:
                advice = "the link, and the option ppg_rate_hz" if stream.type == "PPG" else "the link"
                self.warn(f"{stream.name} comes at {rate_hz:.0f} Hz, not {stream.rate_hz:g}. Check {advice}.")

    def _battery_level(self, session: BoardSession, rows: BoardRows) -> list[Block]:
        row = session.presets[rows.preset].get("battery_channel")
        if row is None or BOARDS[session.board].units.get("battery") != "percent":
            return []
        if not (percent := float(np.rint(rows.values[row, -1]))) > 0 or percent == self._battery:
            return []
        self._battery = percent
        block = self.battery("brainflow_battery", percent)
        return [replace(block, info=replace(block.info, simulated=session.simulated))]
