"""A simulated Beam. Its delays and its noise are assumptions: no live data has been seen."""

import numpy as np

from engagekit.devices.beam import protocol
from engagekit.devices.decoding import head_rotations
from engagekit.devices.simulation import DeviceSimulator, SampleClock, Sent, in_packets

_CAMERA_HZ = 29.97
_DELAY_MS: dict[float, float] = {0: 0.0, 50: 4.0, 99: 20.0, 100: 60.0}


class SimulatedBeam(DeviceSimulator):
    feels_removal = True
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
        yaw_pitch_roll = np.degrees(head[:, [4, 3, 5]])
        rotations = head_rotations(yaw_pitch_roll).reshape(-1, 9)
        origin = np.array(self.person.screen_origin_px)
        held, unbounded = np.clip(pixels, 0, corner) + origin, pixels + origin
        columns = gaze_level, held, head_level, head[:, :3], rotations, unbounded
        values = np.column_stack(columns).astype(np.float32)
        frames = map(protocol.encode_frame, (times_s - self._clock.start_s).tolist(), values.tolist())
        return in_packets(protocol.FRAME, frames, times_s, 1, beam_gaze=protocol.blank_lost(values))
