"""Drivers with a planted fault, for the pilot to find. The checks know nothing of these."""

from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from engagekit.core.streams import StreamInfo
from engagekit.devices.registry import get_device
from engagekit.devices.simulation import SampleClock
from engagekit.probes.pilot.guiding import PilotGuide
from engagekit.probes.pilot.running import pilot
from engagekit.sync.quality.kinds import signal_columns

_MUSE_IMU = [1 / 16384] * 3 + [-0.00875] * 3
WIRE = {  # by stream: the value of one count in each channel, the count of 0, bytes, and whether signed
    ("muse", "muse_eeg"): (1450 / 16383, 8192, 2, False),
    ("muse", "muse_ppg"): (1, 0, 3, False),
    ("muse", "muse_imu"): (_MUSE_IMU, 0, 2, True),
    ("polar", "polar_ecg"): (1, 0, 3, True),
    ("polar", "polar_acc"): (0.001, 0, 2, True),
    ("polar", "polar_rr"): (1000 / 1024, 0, 2, False),
    ("esense", "esense_imu"): ([1 / 8192] * 3 + [1 / 65.5] * 3, 0, 2, True),
    ("ring", "ring_ppg"): (1, 0, 4, False),
    ("ring", "ring_imu"): (1, 0, 2, True),
    ("ring", "ring_temp"): (1, 0, 2, False),
    ("heart-rate", "heart_rr"): (1000 / 1024, 0, 2, False),
    ("verity", "verity_ppg"): (1, 0, 3, True),
    ("verity", "verity_acc"): (0.000244, 0, 2, True),
    ("verity", "verity_gyro"): (0.07, 0, 2, True),
    ("verity", "verity_ppi"): (1, 0, 2, False),
}
FLOATS_ON_THE_WIRE = {"muse-osc", "beam", "webcam", "brainflow"}
"""The rest are text, or a single byte, and have no byte order."""
_FLAGS = ("locked", "gaze_confidence", "head_confidence")
_SWAPS = (  # the first pair that a stream has
    ("TP9", "AF7"),
    ("Fp1", "O1"),
    ("gaze_x", "gaze_y"),
    ("iris_left_x", "iris_left_y"),
    ("acc_x", "acc_y"),
)


def _measured(info):
    return [c for columns in signal_columns(info).values() for c in columns if info.labels[c] not in _FLAGS]


def reversed_bytes(device, info, values):
    """Back to the counts that were sent, whose bytes are then read from the wrong end."""
    columns = _measured(info)
    if device in FLOATS_ON_THE_WIRE:
        values[:, columns] = values[:, columns].astype(np.float32).byteswap()
        return True
    if (device, info.name) not in WIRE:
        return False
    step, zero, size, signed = WIRE[device, info.name]
    codes = np.rint(np.nan_to_num(values[:, columns]) / step + zero).astype(np.int64)
    swapped = sum((codes >> 8 * i & 0xFF) << 8 * (size - 1 - i) for i in range(size))
    if signed:
        swapped = swapped - (swapped >> 8 * size - 1) * 2 ** (8 * size)
    values[:, columns] = (swapped - zero) * step
    return True


def scaled(factor):
    def scale(device, info, values):
        values[:, _measured(info)] *= factor
        return True

    return scale


def swapped_channels(device, info, values):
    """Two that physics could tell apart, if there are such; else the first two."""
    labels = info.labels
    pairs = [[labels.index(a), labels.index(b)] for a, b in _SWAPS if a in labels and b in labels]
    pair = pairs[0] if pairs else [c for columns in signal_columns(info).values() for c in columns][:2]
    values[:, pair] = values[:, pair[::-1]]
    return len(pair) == 2


def declared_too_fast(device, info, values):
    return info.rate_hz > 0 and replace(info, rate_hz=info.rate_hz * 1.1)


@contextmanager
def decoding_with(name, spoil, only=""):
    """``spoil(device, info, values)`` changes a block in place, or gives it another description.

    Yields the streams to which it applied.
    """
    device, struck = get_device(name), set()
    make = device.decoder

    def spoiled(block):
        if not signal_columns(block.info) or only not in ("", block.info.name):
            return block
        values = block.values.copy()
        with np.errstate(all="ignore"):
            if outcome := spoil(name, block.info, values):
                struck.add(block.info.name)
        return replace(block, values=values, info=outcome if isinstance(outcome, StreamInfo) else block.info)

    def make_spoiled(settings):
        decoder = make(settings)
        feed = decoder.feed
        decoder.feed = lambda packet: [spoiled(block) for block in feed(packet)]
        return decoder

    object.__setattr__(device, "decoder", make_spoiled)
    try:
        yield struck
    finally:
        object.__setattr__(device, "decoder", make)


def sampling_at(share):
    """Every simulated sensor samples at this share of its proper rate, and its driver is not told."""
    begin = SampleClock.__init__

    def off_rate(self, rate_hz, *rest, **named):
        begin(self, rate_hz * share if rate_hz > 2 else rate_hz, *rest, **named)

    return patch.object(SampleClock, "__init__", off_rate)


class Skipping(PilotGuide):
    def __init__(self, *names):
        self._names = names

    def before(self, step, waited_s):
        return "skip" if step.name in self._names else "start"


def outcomes(*devices, skip=("walk",)):
    """The result of a simulated pilot, and its outcomes by (stream, check)."""
    result, _ = pilot(devices=devices, simulate=True, guide=Skipping(*skip))
    return result, {(check.stream, check.name): check.outcome for check in result.checks}
