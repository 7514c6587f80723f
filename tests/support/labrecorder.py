"""XDF bytes laid out as LabRecorder does, built from the format's description alone."""

import struct
from xml.sax.saxutils import escape

import numpy as np


def chunk(tag, content):
    return b"\x04" + struct.pack("<IH", len(content) + 2, tag) + content


START = b"XDF:" + chunk(1, b'<?xml version="1.0"?><info><version>1.0</version></info>')


def header(stream_id, name, channels, rate_hz, kind="float32", type="EEG", source_id="", desc=""):
    xml = (
        f'<?xml version="1.0"?><info><name>{escape(name)}</name><type>{type}</type>'
        f"<channel_count>{channels}</channel_count><nominal_srate>{rate_hz}</nominal_srate>"
        f"<channel_format>{kind}</channel_format><source_id>{source_id}</source_id>"
        f"<desc>{desc}</desc></info>"
    )
    return chunk(2, struct.pack("<I", stream_id) + xml.encode())


def samples(stream_id, stamps_s, values, stamped=slice(None)):
    """``values`` is (n, channels) of the stream's type; only the ``stamped`` samples carry a stamp."""
    count = len(stamps_s)
    rows = np.zeros((count, 9 + values[0].nbytes), np.uint8)
    rows[stamped, 0] = 8
    rows[:, 1:9] = np.asarray(stamps_s, "<f8").view(np.uint8).reshape(count, 8)
    rows[:, 9:] = values.view(np.uint8).reshape(count, -1)
    written = np.ones(rows.shape, bool)
    written[rows[:, 0] == 0, 1:9] = False
    return chunk(3, struct.pack("<IBI", stream_id, 4, count) + rows[written].tobytes())


def footer(stream_id):
    return chunk(6, struct.pack("<I", stream_id) + b"<info></info>")


def marker(stream_id, stamp_s, text):
    return chunk(3, struct.pack("<IBBBdBB", stream_id, 1, 1, 8, stamp_s, 1, len(text)) + text.encode())


def offset(stream_id, time_s, offset_s):
    return chunk(4, struct.pack("<Idd", stream_id, time_s, offset_s))
