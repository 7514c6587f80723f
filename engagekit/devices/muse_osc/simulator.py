"""A simulated phone that relays an Athena, after figures from one real Mind Monitor recording.

Those are the order of the motion messages, the optics' rate and range, and the median delays. How the delays
spread is an assumption.
"""

import socket

import numpy as np

from engagekit.core.streams import Array, Clock, Floats
from engagekit.devices.muse import athena
from engagekit.devices.muse.simulator import TRUE_HZ, sensed_eeg, sensed_optics
from engagekit.devices.muse_osc import protocol
from engagekit.devices.simulation import DeviceSimulator, SampleClock, Sent, in_packets

_RATES_HZ = TRUE_HZ | {"muse_ppg": protocol.LIGHT_HZ[protocol.OPTICS]}
_TOGETHER = {"muse_eeg": 46, "muse_ppg": 17, "muse_imu": protocol.MOTION_GROUP}
"""Samples that the phone passes on at once. They make EEG a median 103 ms late, and optics 147 ms."""
_COUNTS_PER_UNIT = 32768
_EEG_CENTRE = athena.EEG_MIDPOINT * athena.MICROVOLTS_PER_COUNT


def _messages(address: str, values: Array) -> list[bytes]:
    return [protocol.encode_message(address, row) for row in values.tolist()]


def _in_bursts(address: str, stream: str, times_s: Floats, values: Array) -> list[Sent]:
    """A datagram for each sample, which leaves when the last of its burst has been taken."""
    sent = in_packets(protocol.DATAGRAM, _messages(address, values), times_s, 1, **{stream: values})
    together = _TOGETHER[stream]
    ready_s = np.repeat(times_s[together - 1 :: together], together)
    return [(at_s, *each[1:]) for at_s, each in zip(ready_s.tolist(), sent, strict=True)]


def _motion(times_s: Floats, values: Array) -> list[Sent]:
    """Three accelerations and then three rotations. They share a datagram, so a fault takes whole samples."""
    groups = values.reshape(-1, protocol.MOTION_GROUP, values.shape[1])
    bundles = (
        protocol.encode_bundle(_messages(protocol.ACC, rows[:, :3]) + _messages(protocol.GYRO, rows[:, 3:]))
        for rows in groups
    )
    return in_packets(protocol.DATAGRAM, bundles, times_s, protocol.MOTION_GROUP, muse_imu=values)


class SimulatedPhone(DeviceSimulator):
    feels_removal = True
    # Without a counter a repeat looks like a new sample, and a silent phone cannot be restarted from here.
    kinds = frozenset({"drop", "stall", "restart", "garbage", "short"})
    revealed = frozenset({"garbage", "short"})

    def begin(self, at_s: float) -> None:
        self._clocks = {name: SampleClock(rate_hz, at_s) for name, rate_hz in _RATES_HZ.items()}

    def produce(self, until_s: float) -> list[Sent]:
        person, device = self.person, self.settings.device
        eeg_s, light_s, motion_s = (self._clocks[name].take(until_s, n) for name, n in _TOGETHER.items())
        eeg = np.clip(sensed_eeg(person, device, eeg_s) + _EEG_CENTRE, 0, 2 * _EEG_CENTRE)
        light = sensed_optics(person, device, light_s, athena.OPTICS_POSITIONS[4]) / _COUNTS_PER_UNIT
        return [
            *_in_bursts(protocol.EEG, "muse_eeg", eeg_s, eeg.astype(np.float32)),
            *_in_bursts(protocol.OPTICS, "muse_ppg", light_s, light.astype(np.float32)),
            *_motion(motion_s, person.motion(motion_s).astype(np.float32)),
        ]

    async def send_to(self, address: tuple[str, int], clock: Clock) -> None:
        with socket.socket(type=socket.SOCK_DGRAM) as phone:
            phone.bind((address[0], 0))
            phone.connect(address)
            await self.play(clock, lambda _, datagram: phone.sendall(datagram))
