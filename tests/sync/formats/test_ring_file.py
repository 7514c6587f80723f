import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engagekit.sync.formats.edugage import read_session
from engagekit.sync.formats.edugage.clocks import with_sample_times
from engagekit.sync.formats.edugage.ring_file import even_packets_of, parse_packets, read_ring

START_MS = 1_772_460_000_000


def line(number, stamp_ms=None, frame=b""):
    samples = b"".join(struct.pack("<3I9h", 5 * number + k, 2, 3, *range(-4, 5)) for k in range(5))
    stamp_ms = START_MS + 200 * number if stamp_ms is None else stamp_ms
    packet = frame + struct.pack("<BIIIIQ", 1, 0, 0, number, 158, stamp_ms) + samples
    return b"# Raw data: " + packet.hex().upper().encode() + b"\r\n"


def timed(tmp_path, lines):
    (path := tmp_path / "1_1_T-Ring_7.bin").write_bytes(b"".join(lines))
    problems = []
    sheet = read_ring([path], problems)
    return sheet and with_sample_times(sheet)[0], problems


def test_both_lengths_of_packet_hold_the_same_fields(tmp_path):
    sheet, problems = timed(tmp_path, [line(0), line(1, frame=b"\x00\x07\x36\x11")])

    assert sheet.columns["green"].tolist() == list(range(10))
    assert [sheet.columns[name][7] for name in ("red", "ir", "acc_x", "gyro_x", "temp_2")] == [
        2,
        3,
        -4,
        -1,
        4,
    ]
    assert sheet.times_s - START_MS / 1000 == pytest.approx(np.arange(10) * 0.04, abs=1e-6)
    assert problems == []


def test_damaged_packets_are_counted_and_leave_holes(tmp_path):
    cut_legacy = line(4, frame=b"\x00\x07\x36\x11")[:-6] + b"\n"
    lines = [
        line(0),
        line(1)[:90] + b"\n",
        line(2).replace(b"9E", b"ZZ"),
        line(3, 2**63),
        cut_legacy,
        line(5),
    ]
    sheet, problems = timed(tmp_path, lines)

    assert (sheet.times_s - START_MS / 1000) / 0.04 == pytest.approx(sheet.columns["green"], abs=1e-3)
    assert len(sheet) == 10
    assert problems == ["1_1_T-Ring_7.bin: 4 damaged packet(s) were skipped."]


def test_stamps_that_jitter_are_fitted(tmp_path):
    late_ms = np.random.default_rng(0).integers(0, 80, 600)
    sheet, _ = timed(tmp_path, [line(i, START_MS + 200 * i + int(ms)) for i, ms in enumerate(late_ms)])

    assert np.abs(sheet.times_s - START_MS / 1000 - 0.04 * sheet.columns["green"]).max() < 0.01


def test_stamps_that_bunch_do_not_make_the_even_copy_huge(tmp_path):
    sheet, _ = timed(tmp_path, [line(i, START_MS + 200_000 * (i // 4)) for i in range(8)])

    assert len(even_packets_of(sheet)[1]) <= 201 * 100


def test_several_files_are_joined_once_in_order_of_time(folder):
    whole = read_session(folder / "1_1_engagement_log.csv")["ring_ppg"]
    lines = (path := next(folder.glob("*.bin"))).read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[900:]))
    (folder / "1_1_T-Ring_2026_03_02_15_00_00_7.BIN").write_bytes(b"".join(lines[:1000]))
    (folder / "1_2_T-Ring_7.bin").write_bytes(line(1))

    joined = read_session(folder / "1_1_engagement_log.csv")["ring_ppg"]

    np.testing.assert_array_equal(joined.times_s, whole.times_s)
    np.testing.assert_array_equal(joined.values, whole.values)


@given(st.lists(st.binary(max_size=200), max_size=5))
def test_any_bytes_between_two_packets_cost_neither(noise):
    lines = [b"# Raw data: " + piece.hex().encode() + b"\n" + piece + b"\n" for piece in noise]

    packets, _ = parse_packets(b"".join([line(1), *lines, line(2)]))

    assert packets["number"][[0, -1]].tolist() == [1, 2]


@given(st.lists(st.integers(0, 3000) | st.integers(0, 10**12), min_size=1, max_size=70))
def test_any_stamps_give_times_that_rise(tmp_path_factory, offsets_ms):
    lines = [line(i, START_MS + offset_ms) for i, offset_ms in enumerate(offsets_ms)]

    sheet, _ = timed(tmp_path_factory.mktemp("ring"), lines)

    assert len(sheet) == 5 * len(lines)
    assert np.all(np.diff(sheet.times_s) >= 0)
