"""A camera process that watches the simulated person, already calibrated. It needs no MediaPipe."""

import json

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.devices.base import INFO
from engagekit.devices.decoding import encode_facts
from engagekit.devices.simulation import DeviceSimulator, SampleClock, Sent, in_packets
from engagekit.devices.webcam.calibration import GazeMap
from engagekit.devices.webcam.channels import (
    ANGLES,
    EYELIDS,
    FACE,
    FACE_LABELS,
    GEOMETRY,
    IRISES,
    POSITION,
    RATE_HZ,
    SHAPES,
)
from engagekit.devices.webcam.protocol import CALIBRATION, FACE_PACKET, encode_face, gaze_values

SCREEN_PX = np.array([1920.0, 1080.0])
_IRIS_TRAVEL = np.array([0.2, 0.1])
"""Eye widths, from one edge of the screen to the other."""


def _gaze_map() -> GazeMap:
    centre, weights = np.zeros(GEOMETRY.stop), np.zeros((GEOMETRY.stop, 2))
    centre[POSITION] = 0, 0, 0.6
    weights[IRISES] = np.tile(np.diag(SCREEN_PX / _IRIS_TRAVEL * (-0.5, 0.5)), (2, 1))
    return GazeMap(centre, weights, SCREEN_PX / 2)


class WebcamSimulator(DeviceSimulator):
    feels_removal = True
    data_channels = (FACE_PACKET,)

    def begin(self, at_s: float) -> None:
        self.delay_ms = {0: 0.0, 90: 4.0, 99: 15.0, 100: 30.0}
        self._frames = SampleClock(RATE_HZ * 0.999, at_s)

    def greeting(self) -> list[tuple[str, bytes]]:
        calibration = _gaze_map().stored() | {"screen_px": SCREEN_PX.astype(int).tolist()}
        return [(INFO, encode_facts(model="Simulated")), (CALIBRATION, json.dumps(calibration).encode())]

    def _faces(self, times_s: Floats) -> Array:
        person, head = self.person, self.person.head(times_s)
        blinking = person.blinking(times_s)[:, None]
        faces = np.empty((len(times_s), len(FACE)), np.float32)
        faces[:, ANGLES] = np.degrees(head[:, [4, 3, 5]])
        faces[:, POSITION] = head[:, :3]
        # The camera faces the person, so a look to the screen's right moves the iris to the image's left.
        faces[:, IRISES] = np.tile((person.gaze(times_s) - 0.5) * _IRIS_TRAVEL * (-1, 1), 2)
        faces[:, EYELIDS] = np.where(blinking, 0.05, 0.3) + 0.01 * person.noise(times_s, 10, 2, 40)
        faces[:, SHAPES] = 0.03 * abs(person.noise(times_s, 1, SHAPES.stop - SHAPES.start, 41))
        for name, added in (
            ("eyeBlink", 0.7 * blinking),
            ("browDown", 0.3 * person.difficulty(times_s)[:, None]),
        ):
            faces[:, [FACE_LABELS.index(name + side) for side in ("Left", "Right")]] += added
        faces[:, SHAPES] = faces[:, SHAPES].astype(np.float16)  # as the packet holds them
        faces[~person.worn("webcam", times_s)] = np.nan
        return faces

    def produce(self, until_s: float) -> list[Sent]:
        first = self._frames.taken
        times_s = self._frames.take(until_s)
        faces = self._faces(times_s)
        payloads = [
            encode_face(number, time_s - self._frames.start_s, face)
            for number, (time_s, face) in enumerate(zip(times_s.tolist(), faces, strict=True), first)
        ]
        streams = {"webcam_gaze": gaze_values(faces, _gaze_map()), "webcam_face": faces}
        return in_packets(FACE_PACKET, payloads, times_s, 1, **streams)
