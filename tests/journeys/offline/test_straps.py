"""A strap's beats, from its packets to BIDS."""

import gzip
import struct
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.support.outside import xdf_streams

HEART_RATE = "00002a37-0000-1000-8000-00805f9b34fb"


@pytest.mark.journey("decode", "export --format bids")
@pytest.mark.parametrize(("device", "prefix"), [("heart-rate", "heart"), ("polar", "polar")])
def test_bids_gets_the_beats_and_the_recording_keeps_the_arrivals(engagekit, tmp_path, device, prefix):
    ticks = np.random.default_rng(0).integers(750, 950, 150)
    beats_s, lines = np.cumsum(ticks) / 1024, []
    for second in range(int(beats_s[-1]) + 2):
        new = ticks[np.ceil(beats_s) == second].tolist()
        packet = struct.pack(f"<BB{len(new)}H", 0x10 if new else 0, 70 + second % 3, *new)
        arrival = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(seconds=second)
        lines.append(f"{arrival.isoformat()}\t{HEART_RATE}\t{packet.hex()}\n")
    (capture := tmp_path / "strap.txt").write_text("".join(lines), encoding="ascii")

    engagekit.run("decode", device, capture, "-o", tmp_path / "P1.xdf")
    engagekit.run("export", tmp_path / "P1.xdf", "--format", "bids", "-o", tmp_path / "bids")

    stored = xdf_streams(tmp_path / "P1.xdf")
    arrivals_s = stored[f"{prefix}_rr"]["time_stamps"] - stored[f"{prefix}_hr"]["time_stamps"][0]
    assert arrivals_s == pytest.approx(np.ceil(beats_s))
    (events,) = (tmp_path / "bids").rglob("*physioevents.tsv.gz")
    onsets_s, intervals_ms = np.loadtxt(gzip.decompress(events.read_bytes()).decode().splitlines()).T
    assert onsets_s == pytest.approx(beats_s, abs=0.06)  # the arrivals are up to 1 s late
    assert intervals_ms == pytest.approx(ticks * 1000 / 1024, abs=0.01)
