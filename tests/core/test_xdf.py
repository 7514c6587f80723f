import gzip
import struct
import tracemalloc

import numpy as np
import pytest
import pyxdf
from hypothesis import given
from hypothesis import strategies as st

from engagekit.core.errors import InputError, OutputError
from engagekit.core.streams import Channel, StreamInfo
from engagekit.core.xdf import XdfWriter, header_xml, parse_header, read_xdf, repair_xdf
from tests.support import labrecorder as lr

STAMPING = {"all": slice(None), "first": slice(1), "alternate": slice(None, None, 2)}
PER_CHUNK = 10


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read_bytes(data):
        (path := tmp_path_factory.getbasetemp() / "bytes.xdf").write_bytes(data)
        return read_xdf(path)

    return read_bytes


def counting_file(stamping, chunks=60):
    """Sample k has the values (k + 1, -k - 1) at 100 + k / 64 s. Gives the bytes and each chunk's range."""
    data, ranges = lr.START + lr.header(7, "count", 2, 64), []
    for first in range(0, chunks * PER_CHUNK, PER_CHUNK):
        k = np.arange(first, first + PER_CHUNK)
        piece = lr.samples(
            7, 100 + k / 64, np.column_stack([k + 1, -k - 1]).astype("<f4"), STAMPING[stamping]
        )
        ranges.append((len(data), len(data) + len(piece)))
        data += piece + lr.offset(7, 100 + first / 64, 0) * (first % 50 == 0)
    return data, ranges


def numbers_of(stream):
    """Which samples these are, having checked that none is made up."""
    k = np.round((stream.stamps_s - 100) * 64)
    np.testing.assert_allclose(stream.stamps_s, 100 + k / 64, atol=1e-9, rtol=0)
    np.testing.assert_array_equal(stream.values, np.column_stack([k + 1, -k - 1]))
    return k.astype(int).tolist()


def samples_outside(ranges, start, end):
    whole = [i for i, (a, b) in enumerate(ranges) if b <= start or a >= end]
    return [k for i in whole for k in range(i * PER_CHUNK, (i + 1) * PER_CHUNK)]


@given(st.sampled_from(list(STAMPING)), st.floats(0, 1))
def test_a_cut_file_gives_exactly_its_whole_chunks(read, stamping, share):
    data, ranges = counting_file(stamping)
    cut = ranges[0][0] + int(share * (len(data) - ranges[0][0]))
    assert numbers_of(read(data[:cut]).streams[0]) == samples_outside(ranges, cut, len(data) + 1)


@given(st.sampled_from(list(STAMPING)), st.floats(0, 1))
def test_zeros_left_by_a_power_cut_never_become_samples(read, stamping, share):
    data, ranges = counting_file(stamping)
    cut = ranges[0][0] + int(share * (len(data) - ranges[0][0]))
    contents = read(data[:cut] + bytes(4096))
    assert set(numbers_of(contents.streams[0])) >= set(samples_outside(ranges, cut, len(data) + 1))
    assert any("Skipped" in problem for problem in contents.problems)


@given(
    st.integers(1, 58), st.integers(0, 60), st.integers(30, 900), st.sampled_from(["noise", "zeros", "gone"])
)
def test_damage_in_the_middle_costs_only_the_chunks_it_touches(read, chunk, within, size, damage):
    data, ranges = counting_file("all")
    start = ranges[chunk][0] + within
    size += size % 17 == 0  # with no checksum, a whole number of samples can vanish unseen
    filler = {"noise": np.random.default_rng(size).bytes(size), "zeros": bytes(size), "gone": b""}[damage]
    contents = read(data[:start] + filler + data[start + size :])
    assert numbers_of(contents.streams[0]) == samples_outside(ranges, start, start + size)
    assert any("Skipped" in problem for problem in contents.problems)


def test_left_out_stamps_are_not_carried_across_damage(read):
    values = np.ones((4, 1), "<f4")
    data = lr.START + lr.header(1, "a", 1, 1) + lr.samples(1, [0, 1, 2, 3], values) + b"\xff" * 30
    data += lr.samples(1, [50, 51, 52, 53], values, stamped=slice(2, 3))
    assert read(data).streams[0].stamps_s.tolist() == [0, 1, 2, 3, 50, 51, 52, 53]


def test_one_long_mixed_chunk_and_an_unknown_tag(read):
    k = np.arange(5000)
    values = np.column_stack([k + 1, -k - 1]).astype("<f4")
    data = lr.START + lr.header(1, "a", 2, 64) + lr.chunk(99, b"future")
    contents = read(data + lr.samples(1, 100 + k / 64, values, k % 7 == 0))
    assert numbers_of(contents.streams[0]) == k.tolist()
    assert not any("Skipped" in problem for problem in contents.problems)


@given(st.lists(st.tuples(st.integers(0, 1949), st.integers(0, 255)), max_size=12))
def test_any_corruption_gives_contents_or_a_plain_error(read, shared, changes):
    data = bytearray(shared("data/xdf/minimal.xdf").read_bytes())
    for position, byte in changes:
        data[position] = byte
    try:
        streams = read(data).streams
    except InputError:
        return
    assert all(len(s.stamps_s) == len(s.values) <= 9 and np.isfinite(s.stamps_s).all() for s in streams)


@pytest.mark.parametrize(
    "tail",
    [
        b"\x08" + struct.pack("<QHI", 2**40, 3, 1),
        lr.chunk(3, struct.pack("<IBI", 1, 4, 2**32 - 1) + bytes(40)),
        lr.header(2, "wide", 10**9, 1),
        lr.chunk(2, struct.pack("<I", 2) + b'<!DOCTYPE a [<!ENTITY b "c">]><info>&b;</info>'),
    ],
    ids=["length", "count", "channels", "entities"],
)
def test_a_wild_size_allocates_nothing(read, tail):
    tracemalloc.start()
    contents = read(lr.START + lr.header(1, "a", 1, 1) + tail)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20
    assert [len(stream.stamps_s) for stream in contents.streams] == [0]
    assert any("kipped" in problem for problem in contents.problems)


def test_gzip_is_read_even_when_cut_but_a_bomb_is_refused(read):
    packed = gzip.compress(counting_file("all")[0])
    assert numbers_of(read(packed).streams[0]) == list(range(600))
    assert 100 < len(numbers_of(read(packed[: len(packed) // 2]).streams[0])) < 600
    with pytest.raises(InputError, match="unpacks to over 64 MB"):
        read(gzip.compress(b"XDF:" + bytes(2**26), 9))


@pytest.mark.parametrize(
    ("data", "message"), [(b"", "is empty"), (b"time,value\n1,2\n", "is not an XDF file")]
)
def test_other_files_are_refused(read, data, message):
    with pytest.raises(InputError, match=message):
        read(data)


def test_a_file_from_a_newer_version_is_refused(read):
    with pytest.raises(InputError, match="newer engagekit"):
        read(b"XDF:" + lr.chunk(1, b"<info><engagekit_format>2</engagekit_format></info>"))


def test_a_description_keeps_its_text():
    info = StreamInfo(
        "a<b&c", "EEG", (Channel("µ</label>", "V", "EEG"),), 2.5, simulated=True, meta={"model": "é"}
    )
    assert parse_header(header_xml(info)) == info


@pytest.mark.parametrize("kind", ["int8", "int16", "int32", "int64", "float32", "double64", "string"])
def test_pyxdf_reads_what_we_write(tmp_path, kind, caplog):
    times_s = np.delete(np.arange(9000) / 100, np.s_[400:430]) + 5
    values = np.random.default_rng(0).integers(-100, 100, (len(times_s), 2))
    if kind == "string":
        values = np.char.add(values.astype(str), "é" * 150).astype(object)
    with XdfWriter(tmp_path / "a.xdf") as writer:
        stream_id = writer.add_stream(StreamInfo("a", "EEG", (Channel("x"), Channel("y")), 100, kind))
        for rows in np.array_split(np.arange(len(times_s)), [1, 1, *range(10, 200, 10)]):
            writer.write(stream_id, times_s[rows], values[rows])
            writer.flush()
    (theirs,), _ = pyxdf.load_xdf(tmp_path / "a.xdf")
    contents = read_xdf(tmp_path / "a.xdf")
    assert (contents.problems, caplog.messages) == ([], [])
    for got_s, got in [
        (theirs["time_stamps"], theirs["time_series"]),
        (contents.streams[0].stamps_s, contents.streams[0].values),
    ]:
        np.testing.assert_array_equal(got_s, times_s)
        np.testing.assert_array_equal(got, values)


def test_a_recording_is_never_overwritten(tmp_path):
    (path := tmp_path / "a.xdf").write_bytes(b"precious")
    with pytest.raises(OutputError, match="never replaced"):
        XdfWriter(path)
    with pytest.raises(OutputError, match="never replaced"):
        repair_xdf(path, path)
    assert path.read_bytes() == b"precious"


def test_repair_gives_a_file_that_pyxdf_reads_as_the_original(shared, tmp_path):
    original = shared("data/xdf/clock_resets.xdf")
    (cut := tmp_path / "cut.xdf").write_bytes(original.read_bytes()[:1_000_003] + bytes(2000))
    repair_xdf(cut, tmp_path / "mended.xdf")
    assert read_xdf(tmp_path / "mended.xdf").problems == []
    whole, mended = (
        pyxdf.load_xdf(f, dejitter_timestamps=False)[0] for f in (original, tmp_path / "mended.xdf")
    )
    for before, after in zip(whole, mended, strict=True):
        count = len(after["time_stamps"])
        assert count > 0.7 * len(before["time_stamps"])
        np.testing.assert_array_equal(after["time_series"], before["time_series"][:count])
        np.testing.assert_allclose(after["time_stamps"], before["time_stamps"][:count], atol=1e-3, rtol=0)
