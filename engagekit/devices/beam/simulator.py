"""A simulated Beam. Its delays and its noise are assumptions: no live data has been seen."""

import numpy as np

from engagekit.core.streams import Floats
from engagekit.devices.beam import protocol
from engagekit.devices.simulation import DeviceSimulator, SampleClock, Sent, in_packets

_CAMERA_HZ = 29.97
_DELAY_MS: dict[float, float] = {0: 0.0, 50: 4.0, 99: 20.0, 100: 60.0}


def _rotations(angles: Floats) -> Floats:
    """(n, 9) matrices, row by row, of (n, 3) turns about x, y and z."""
    (sin_x, sin_y, sin_z), (cos_x, cos_y, cos_z) = np.sin(angles.T), np.cos(angles.T)
    return np.column_stack(
        [
            *(cos_z * cos_y, cos_z * sin_y * sin_x - sin_z * cos_x, cos_z * sin_y * cos_x + sin_z * sin_x),
            *(sin_z * cos_y, sin_z * sin_y * sin_x + cos_z * cos_x, sin_z * sin_y * cos_x - cos_z * sin_x),
            *(-sin_y, cos_y * sin_x, cos_y * cos_x),
        ]
    )


class SimulatedBeam(DeviceSimulator):
    revealed = frozenset({"duplicate", "garbage", "short"})
    delay_ms = _DELAY_MS

    def begin(self, at_s: float) -> None:
        self._clock = SampleClock(_CAMERA_HZ, at_s)

    def produce(self, until_s: float) -> list[Sent]:
        times_s, options = self._clock.take(until_s), self.settings.over(protocol.OPTIONS)
        corner = np.array([options["screen_width"], options["screen_height"]]) - 1
        pixels, head = np.rint(self.person.gaze(times_s) * corner), self.person.head(times_s)
        head_level = 3 * self.person.worn(self.settings.device, times_s)
        gaze_level = head_level * ~self.person.blinking(times_s)
        columns = (
            gaze_level,
            np.clip(pixels, 0, corner),
            head_level,
            head[:, :3],
            _rotations(head[:, 3:]),
            pixels,
        )
        values = np.column_stack(columns).astype(np.float32)
        frames = map(protocol.encode_frame, (times_s - self._clock.start_s).tolist(), values.tolist())
        return in_packets(protocol.FRAME, frames, times_s, 1, beam_gaze=protocol.blank_lost(values))
