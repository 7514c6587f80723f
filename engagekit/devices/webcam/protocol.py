"""The packets that the camera process sends, and the streams that follow from them.

A ``face`` packet is a frame's number, when it was taken, one sample of ``channels.FACE`` and a CRC-32. A
``calibration`` packet is JSON, and gives screen positions to the frames after it. A ``picture`` packet is
a JPEG, sent only if the study asks; it reaches the raw capture but no stream.
"""

import json
import struct
import zlib

import numpy as np

from engagekit.core.errors import InputError, PacketError
from engagekit.core.streams import Array, Block, Channel
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.decoding import BaseDecoder, head_rotations, require_length
from engagekit.devices.webcam.calibration import GazeMap
from engagekit.devices.webcam.channels import (
    ANGLES,
    EYELIDS,
    FACE,
    GEOMETRY,
    POSITION,
    RATE_HZ,
    SHAPES,
    WEBCAM_GAZE,
    eyes_open,
)

FACE_PACKET, CALIBRATION, PICTURE = "face", "calibration", "picture"
NO_FACE = np.full(len(FACE), np.nan, np.float32)

_BODY = struct.Struct(f"<Id{GEOMETRY.stop}f{SHAPES.stop - SHAPES.start}e")
_CHECK = struct.Struct("<I")
# The columns of ``WEBCAM_GAZE``.
_GAZE_CONFIDENCE, _POINT, _HEAD_CONFIDENCE = 0, slice(1, 3), 3
_HEAD_POSITION, _HEAD_ROTATION, _EYELIDS = slice(4, 7), slice(7, 16), slice(16, 18)
_HIGH = 3
_TURNED_DEG = (25, 40)
"""Past each of these, the head's confidence falls by a level."""
_POSE_STEP = (6.0, 6.0, 6.0, 0.04, 0.04, 0.04)
"""Degrees, then metres: each such step from the calibrated pose costs the gaze a level."""
# MediaPipe's frame is the camera's. Half a turn about the vertical makes x the person's right.
_TO_PERSON = np.outer((-1, 1, -1), (-1, 1, -1))


def encode_face(number: int, taken_s: float, face: Array) -> bytes:
    body = _BODY.pack(number, taken_s, *face.tolist())
    return body + _CHECK.pack(zlib.crc32(body))


def gaze_values(faces: Array, gaze_map: GazeMap | None) -> Array:
    """Samples of ``webcam_gaze`` for samples (n, 64) of ``webcam_face``.

    MediaPipe reports no confidence. The head's falls as it turns from the camera, and the gaze's as the
    head leaves the pose in which it was calibrated.
    """
    gaze = np.full((len(faces), len(WEBCAM_GAZE)), np.nan, np.float32)
    turned_deg = abs(faces[:, :2]).max(axis=1)  # the larger of yaw and pitch
    head_confidence = np.where(np.isnan(turned_deg), 0, _HIGH - np.searchsorted(_TURNED_DEG, turned_deg))
    gaze[:, _GAZE_CONFIDENCE], gaze[:, _HEAD_CONFIDENCE] = 0, head_confidence
    gaze[:, _HEAD_POSITION] = faces[:, POSITION]
    gaze[:, _HEAD_ROTATION] = (head_rotations(faces[:, ANGLES]) * _TO_PERSON).reshape(-1, 9)
    gaze[:, _EYELIDS] = faces[:, EYELIDS]
    if gaze_map and (seen := eyes_open(faces)).any():
        pose = slice(ANGLES.start, POSITION.stop)
        steps_away = (abs(faces[seen, pose] - gaze_map.centre[pose]) / _POSE_STEP).max(axis=1) // 1
        gaze[seen, _GAZE_CONFIDENCE] = np.minimum(np.maximum(_HIGH - steps_away, 1), head_confidence[seen])
        gaze[seen, _POINT] = gaze_map(faces[seen])
    return gaze


class WebcamDecoder(BaseDecoder):
    manufacturer = "engagekit"

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings)
        self._gaze_map: GazeMap | None = None
        self._next: int | None = None
        self._run = -1
        head_rotations(np.zeros((1, 3)))  # loads SciPy now, and not while packets are being stamped

    def restart(self) -> None:
        self._next = None

    def decode(self, packet: Packet) -> list[Block]:
        if packet.channel == CALIBRATION:
            return [self._calibrate(packet.payload)]
        if packet.channel != FACE_PACKET:
            return []
        require_length(packet.payload, _BODY.size + _CHECK.size)
        body = packet.payload[: _BODY.size]
        if _CHECK.unpack_from(packet.payload, _BODY.size) != (zlib.crc32(body),):
            raise PacketError("The checksum is wrong.")
        if self.is_repeat(body):
            return []
        number, taken_s, *values = _BODY.unpack(body)
        if self._next is None or number < self._next:
            self._run += 1
        elif number > self._next:
            self.counts["lost"] += number - self._next
        self._next = number + 1
        face = np.array([values], np.float32)
        streams = (
            (self.stream("webcam_gaze", "Gaze", WEBCAM_GAZE, RATE_HZ), gaze_values(face, self._gaze_map)),
            (self.stream("webcam_face", "Face", FACE, RATE_HZ), face),
        )
        return [Block(info, sample, number, taken_s, run=self._run) for info, sample in streams]

    def _calibrate(self, payload: bytes) -> Block:
        try:
            self._gaze_map = GazeMap.from_stored(json.loads(text := payload.decode()))
        except InputError as error:
            self.warn(str(error))
            raise PacketError(str(error)) from error
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise PacketError("This is not a calibration.") from error
        info = self.stream("webcam_calibration", "Calibration", (Channel("json"),), format="string")
        return Block(info, np.array([[text]], object))
