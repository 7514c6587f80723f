"""Faults planted in the bytes of a device's packets, before its real decoder sees them.

The device then sends what its driver does not expect. The layouts are the vendors', and each function below
hands one stream's fields to ``spoil(codes, wire, pair)``: ``codes`` is (samples, channels), ``wire`` is
(bytes, the code of 0) of an integer field, and ``pair`` the two channels that a swap exchanges.
"""

import re
import struct
import zlib
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from engagekit.devices.heart_rate.protocol import HEART_RATE
from engagekit.devices.muse import athena
from engagekit.devices.polar import protocol as polar
from engagekit.devices.registry import get_device
from engagekit.devices.verity import protocol as verity


def byte_order(codes, wire, pair):
    if codes.dtype.kind == "f":
        return codes.byteswap()
    size = wire[0]
    swapped = sum((codes.astype(np.int64) >> 8 * i & 0xFF) << 8 * (size - 1 - i) for i in range(size))
    return swapped - (swapped >> 8 * size - 1) * 2 ** (8 * size)


def times(factor):
    def scale(codes, wire, pair):
        scaled = (codes.astype(np.float64) - wire[1]) * factor + wire[1]
        return scaled if codes.dtype.kind == "f" else np.rint(scaled).astype(np.int64)

    return scale


def swap(codes, wire, pair):
    codes = codes.copy()
    codes[:, list(pair)] = codes[:, list(pair[::-1])]
    return codes


def _fields(data, spoil, start, dtype, channels, *, stride=0, count=0, pair=(0, 1)):
    data, size = bytearray(data), np.dtype(dtype).itemsize
    stride = stride or size * channels
    count = count or (len(data) - start - size * channels) // stride + 1
    view = np.ndarray((count, channels), dtype, data, start, (stride, size))
    view[:] = spoil(view.copy(), (size, 0), pair)
    return bytes(data)


def _athena(tag):
    def rewire(channel, data, spoil):
        data, first = bytearray(data), 0
        while channel in athena.DATA and first < len(data):
            for start, its_tag, _, payload in athena.split_blocks(bytes(data[first:][: data[first]]))[0]:
                if its_tag == tag:
                    wire = 2, athena.EEG_MIDPOINT if tag != athena.IMU else 0
                    codes = spoil(athena.unpack(tag, payload).astype(np.int64), wire, (0, 1))
                    at = first + start + athena.BLOCK_HEADER
                    data[at : at + len(payload)] = athena.pack(tag, codes).tobytes()
            first += data[first]
        return bytes(data)

    return rewire


def _osc_acceleration(channel, data, spoil):
    return re.sub(
        rb"(?s)(/acc\0+,fff\0{4})(.{12})",
        lambda found: found[1] + _fields(found[2], spoil, 0, ">f4", 3),
        data,
    )


def _pmd(measurement, layouts, encode):
    def rewire(channel, data, spoil):
        if channel != polar.DATA or data[0] != measurement:
            return data
        frame = polar.decode_frame(data, layouts)
        size, _ = layouts[measurement, frame.frame_type]
        return encode(replace(frame, codes=spoil(frame.codes.astype(np.int64), (size, 0), (0, 1))))

    return rewire


def _intervals(channel, data, spoil):
    if channel != HEART_RATE or not data[0] & 0x10:
        return data
    return _fields(data, spoil, 2 + (data[0] & 0x01) + (2 if data[0] & 0x08 else 0), "<u2", 1)


def _esense_acceleration(channel, data, spoil):
    if len(data) != 16 or data[0] != 0x55:
        return data
    data = _fields(data, spoil, 10, ">i2", 3)
    return data[:2] + bytes([sum(data[3:]) & 0xFF]) + data[3:]


def _ring(start, dtype):
    def rewire(channel, data, spoil):
        return _fields(data, spoil, 14 + start, dtype, 3, stride=30) if len(data) >= 44 else data

    return rewire


def _band_rate(channel, data, spoil):
    """Its two numbers are a time and a rate, in text."""

    def line(found):
        numbers = np.array([[int(found[1]), int(found[2])]])
        spoiled = spoil(numbers, (8, 0), (0, 1))[0]
        return b"HR,%d,%d" % (spoiled[0] if spoil is swap else numbers[0, 0], spoiled[1])

    return re.sub(rb"HR,(\d+),(\d+)", line, data)


def _beam_point(channel, data, spoil):
    return _fields(data, spoil, 12, "<f4", 2, count=1) if channel == "frame-v1" else data


def _webcam_geometry(channel, data, spoil):
    if channel != "face":
        return data
    body = _fields(data[:-4], spoil, 12, "<f4", 12, count=1, pair=(6, 7))
    return body + struct.pack("<I", zlib.crc32(body))


def _cyton_eeg(channel, data, spoil):
    if channel != "rows-v1":
        return data
    data = zlib.decompress(data)
    rows = np.frombuffer(data, "<f8", offset=11).reshape(struct.unpack_from("<BH", data)[1], -1).copy()
    rows[1:9] = spoil(rows[1:9].T, (8, 0), (0, 6)).T
    return zlib.compress(data[:11] + rows.tobytes())


CYTON = "brainflow,board=cyton,electrodes=Fp1 Fp2 C3 C4 P7 P8 O1 O2"
_ALL, _ONE_CHANNEL = ("byte order", "scale", "swap"), ("byte order", "scale")
FIELDS = {  # by device, as typed, and what is spoiled: how, and the faults that can occur there
    ("muse", "EEG"): (_athena(0x11), _ALL),
    ("muse", "motion"): (_athena(athena.IMU), _ALL),
    ("muse-osc", "acceleration"): (_osc_acceleration, _ALL),
    ("polar", "ECG"): (_pmd(polar.ECG, polar.H10_LAYOUTS, polar.encode_frame), _ONE_CHANNEL),
    ("polar", "acceleration"): (_pmd(polar.ACC, polar.H10_LAYOUTS, polar.encode_frame), _ALL),
    ("verity", "acceleration"): (_pmd(polar.ACC, verity.LAYOUTS, verity.encode_compressed), _ALL),
    ("heart-rate", "intervals"): (_intervals, _ONE_CHANNEL),
    ("esense", "acceleration"): (_esense_acceleration, _ALL),
    ("ring", "acceleration"): (_ring(12, "<i2"), _ALL),
    ("ring", "temperature"): (_ring(24, "<u2"), _ONE_CHANNEL),
    ("band", "heart rate"): (_band_rate, ("scale", "swap")),
    ("beam", "gaze"): (_beam_point, _ALL),
    ("webcam", "face"): (_webcam_geometry, _ALL),
    (CYTON, "EEG"): (_cyton_eeg, _ALL),
}
FAULTS = {"byte order": byte_order, "scale": times(0.01), "swap": swap}


@contextmanager
def sending(typed, what, spoil):
    """The device's simulator sends spoiled packets."""
    device, rewire = get_device(typed.partition(",")[0]), FIELDS[typed, what][0]
    make = device.simulator

    def make_spoiled(*arguments):
        simulator = make(*arguments)
        packets = simulator.packets

        def spoiled(until_s):
            sent = packets(until_s)
            with np.errstate(all="ignore"):
                return [p._replace(payload=p.payload and rewire(p.channel, p.payload, spoil)) for p in sent]

        simulator.packets = spoiled
        return simulator

    object.__setattr__(device, "simulator", make_spoiled)
    try:
        yield
    finally:
        object.__setattr__(device, "simulator", make)
