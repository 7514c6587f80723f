"""A simulated board, with BrainFlow's rows and habits. Its delays and packet sizes are assumptions."""

from typing import Any

import numpy as np

from engagekit.core.streams import Floats
from engagekit.devices.base import DeviceSettings
from engagekit.devices.brainflow import protocol
from engagekit.devices.brainflow.boards import BOARDS
from engagekit.devices.brainflow.layout import RowStream, streams_of
from engagekit.devices.brainflow.reader import session_of
from engagekit.devices.brainflow.settings import OPTIONS
from engagekit.devices.person import Person
from engagekit.devices.simulation import DeviceSimulator, SampleClock, Sent, in_packets

_PACKET_S = 0.04
_RATE_ERROR = 250.34 / 250  # that of a real Cyton
_ELECTRODE_OFFSET_UV = 20_000
_BATTERY_PERCENT = 90
_LIKE = {"ganglion-native": "ganglion"}


def _preset(rate_hz: int, rows: int, counter: int = 0, /, **signals: Any) -> dict[str, Any]:
    """The timestamp is always the last row but one."""
    described = {"sampling_rate": rate_hz, "num_rows": rows, "timestamp_channel": rows - 2}
    lists = {f"{name}_channels": list(range(first, last + 1)) for name, (first, last) in signals.items()}
    return described | {"package_num_channel": counter} | lists


def _amplifier(rate_hz: int, rows: int, inputs: int) -> dict[str, Any]:
    electrodes = dict.fromkeys(("eeg", "ecg", "emg"), (1, inputs))
    return _preset(rate_hz, rows, accel=(inputs + 1, inputs + 3), **electrodes)


def presets_of(board: str) -> dict[int, dict[str, Any]]:
    """As BrainFlow describes them. A board that is not listed here is given a Cyton's rows."""
    motion = {"accel": (1, 3), "gyro": (4, 6), "magnetometer": (7, 9)}
    emotibit_slow = _preset(15, 8, eda=(1, 1), temperature=(2, 2)) | {
        "timestamp_channel": 4,
        "battery_channel": 7,
    }
    unicorn = _preset(250, 19, 15, eeg=(0, 7), accel=(8, 10), gyro=(11, 13))
    known = {
        "cyton-daisy": [_amplifier(125, 32, 16)],
        "ganglion": [_amplifier(200, 15, 4)],
        "emotibit": [_preset(25, 12, **motion), _preset(25, 6, ppg=(1, 3)), emotibit_slow],
        "unicorn": [unicorn | {"eeg_names": "Fz,C3,Cz,C4,Pz,PO7,Oz,PO8"}],
        "crown": [_preset(256, 12, eeg=(1, 8)) | {"eeg_names": "CP3,C3,F5,PO3,PO4,F6,C4,CP4"}],
        "shimmer3": [_preset(512, 20, ecg=(10, 13), eda=(14, 14), **motion)],
    }
    cyton = _amplifier(250, 24, 8)
    if (main := BOARDS[board].main) != "eeg":
        cyton = _preset(250, 24, **{main: (1, 8)})
    return dict(enumerate(known.get(_LIKE.get(board, board), [cyton])))


def _eeg_columns(stream: RowStream) -> list[int]:
    """The person's EEG has the forehead, where blinks are largest, in its two middle columns."""
    at_forehead = [channel.label.startswith(("Fp", "AF")) for channel in stream.channels]
    return [((1, 2) if forehead else (0, 3))[i % 2] for i, forehead in enumerate(at_forehead)]


class SimulatedBoard(DeviceSimulator):
    feels_removal = True
    kinds = DeviceSimulator.kinds - {"duplicate"}
    revealed = frozenset({"drop", "garbage", "short"})
    data_channels = (protocol.ROWS,)

    def __init__(self, settings: DeviceSettings, person: Person, start_s: float = 0.0, seed: int = 0) -> None:
        super().__init__(settings, person, start_s, seed)
        self._name = settings.over(OPTIONS)["board"]
        self._session = session_of(settings, presets_of(self._name))
        self._layout = streams_of(self._session)

    def greeting(self) -> list[tuple[str, bytes]]:
        return [(protocol.SESSION, protocol.encode_session(self._session))]

    def begin(self, at_s: float) -> None:
        self._clocks = {p: SampleClock(s[0].rate_hz * _RATE_ERROR, at_s) for p, s in self._layout.items()}

    def produce(self, until_s: float) -> list[Sent]:
        sent = []
        for preset, clock in self._clocks.items():
            count, first = 2 * max(round(clock.rate_hz * _PACKET_S / 2), 1), clock.taken
            if not len(times_s := clock.take(until_s, count)):
                continue
            rows, truth = self._bookkeeping(preset, first + np.arange(len(times_s))), {}
            for stream in self._layout[preset]:
                truth[stream.name] = self._signal(stream, times_s)
                rows[list(stream.rows)] = truth[stream.name].T
            parts = (protocol.BoardRows(preset, part) for part in np.hsplit(rows, len(times_s) // count))
            sent += in_packets(protocol.ROWS, map(protocol.encode_rows, parts), times_s, count, **truth)
        return sent

    def _bookkeeping(self, preset: int, numbers: Floats) -> Floats:
        described = self._session.presets[preset]
        rows = np.zeros((described["num_rows"], len(numbers)))
        if counter := BOARDS[self._name].counter:
            rows[described["package_num_channel"]] = (
                numbers // counter.samples * counter.step % counter.wraps_at
            )
        if "battery_channel" in described:
            rows[described["battery_channel"]] = _BATTERY_PERCENT
        if self._name == "unicorn":
            rows[16] = 1  # valid
        return rows

    def _signal(self, stream: RowStream, times_s: Floats) -> Floats:
        """(samples, channels), in few enough digits to be a converter's."""
        person, count = self.person, len(stream.rows)
        noise, worn = (
            person.noise(times_s, 60, count, 42),
            person.worn(self.settings.device, times_s)[:, None],
        )
        match stream.type:
            case "EEG":
                microvolts = person.eeg(times_s)[:, _eeg_columns(stream)] + 2 * noise
                values = np.where(worn, microvolts + _ELECTRODE_OFFSET_UV, 187_500)
            case "ECG":
                values = np.where(worn, person.ecg(times_s)[:, None] + 5 * noise, 187_500)
            case "IMU":
                values = np.column_stack([person.motion(times_s), 30 + noise])[:, :count]
            case "PPG":
                values = np.rint(120_000 - 900 * worn * person.pulse(times_s)[:, None] + 10 * noise)
            case "EDA":
                values = np.where(worn, person.eda(times_s)[:, None], 0.001)
            case "Temperature":
                values = person.temperature(times_s)[:, None] + 0.01 * noise
            case _:
                values = 20 * noise
        return np.asarray(np.round(values * 1024) / 1024)
