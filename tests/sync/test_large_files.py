"""Reading and exporting in pieces gives what the whole would, in little memory."""

import errno
import io
import subprocess
import sys
import tracemalloc

import mne
import numpy as np
import pytest

import engagekit
from engagekit.core import space
from engagekit.core.errors import InputError, OutputError
from engagekit.core.xdf import read_xdf, samples, source
from engagekit.probes.simulate import simulate_study
from engagekit.sync.formats.bids import gridded, session
from engagekit.sync.formats.numbers import table_text
from tests.support import labrecorder as lr

VOLTS = "<channels>" + "<channel><unit>volts</unit></channel>" * 32 + "</channels>"


def use_blocks_of(monkeypatch, size):
    monkeypatch.setattr(source, "BLOCK_BYTES", size)
    monkeypatch.setattr(samples, "BLOCK_BYTES", size)


def with_peak(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def amplifier(tmp_path_factory):
    """A minute of 32 channels in volts, a slow stream and markers. Gives the path and the microvolts."""
    microvolts = np.random.default_rng(3).normal(0, 20, (30_000, 32))
    volts, times_s = (microvolts * 1e-6).astype("<f4"), 100 + np.arange(30_000) / 512
    data = [lr.START, lr.header(1, "amp", 32, 512, desc=VOLTS), lr.header(2, "belt", 2, 10, type="Misc")]
    data.append(lr.header(3, "cues", 1, 0, "string", "Markers"))
    for at in range(0, 30_000, 250):
        data.append(lr.samples(1, times_s[at : at + 250], volts[at : at + 250]))
        data.append(lr.samples(2, times_s[at : at + 250 : 50].copy(), volts[at : at + 250 : 50, :2].copy()))
        data.append(lr.marker(3, times_s[at], "cue"))
    (path := tmp_path_factory.mktemp("large") / "P1_task.xdf").write_bytes(b"".join(data))
    engagekit.read_recording(path)  # so that no import counts towards a peak
    return path, microvolts


def test_reading_holds_neither_the_file_nor_a_second_copy_of_converted_values(amplifier, monkeypatch):
    path, microvolts = amplifier
    use_blocks_of(monkeypatch, 2**16)
    recording, peak = with_peak(lambda: engagekit.read_recording(path))
    np.testing.assert_allclose(recording["amp"].values, microvolts, rtol=1e-6)
    assert peak < 1.7 * path.stat().st_size


def test_streams_that_are_not_asked_for_take_no_room(amplifier, monkeypatch):
    path, microvolts = amplifier
    use_blocks_of(monkeypatch, 2**16)
    recording, peak = with_peak(lambda: engagekit.read_recording(path, streams=["belt", "cues"]))
    assert [stream.key for stream in recording] == ["belt", "cues"]
    np.testing.assert_allclose(recording["belt"].values, microvolts[::50, :2] * 1e-6, rtol=1e-6)
    assert peak < 0.5 * path.stat().st_size


def test_a_stream_that_is_not_there_is_named_with_those_that_are(amplifier):
    with pytest.raises(InputError, match=r"no stream 'Amp'\. Choose from 'amp', 'belt', 'cues'"):
        engagekit.read_recording(amplifier[0], streams=["belt", "Amp"])
    with pytest.raises(InputError, match="takes names"):
        engagekit.read_recording(amplifier[0], streams=[1])


@pytest.mark.parametrize("name", ["athena_bitalino", "clock_resets", "muse_four_streams", "muse_empty_ppg"])
def test_a_stream_read_alone_is_as_in_the_whole_recording(shared, name):
    path = shared(f"data/xdf/{name}.xdf")
    whole = engagekit.read_recording(path)
    for stream in whole:
        alone = engagekit.read_recording(path, streams=stream.key)
        [own] = alone.streams
        assert (own.key, own.info, own.spoiled_s) == (stream.key, stream.info, stream.spoiled_s)
        np.testing.assert_array_equal(own.times_s, stream.times_s)
        np.testing.assert_array_equal(own.values, stream.values)
        assert set(alone.problems) <= set(whole.problems)


def test_beats_read_alone_still_lie_on_the_r_waves_of_the_ecg_that_was_not_asked_for(tmp_path):
    simulate_study(tmp_path / "study", 1, videos=1, minutes=2, devices=["polar"], jobs=1)
    folder = tmp_path / "study" / "data" / "P1"
    whole, alone = engagekit.read_recording(folder), engagekit.read_recording(folder, streams="polar_rr")
    [beats], ecg = alone.streams, whole["polar_ecg"]
    np.testing.assert_array_equal(beats.times_s, whole["polar_rr"].times_s)
    assert alone.events == whole.events
    at_beats = np.interp(beats.times_s, ecg.times_s, ecg.values[:, 0])
    assert np.median(at_beats) > np.percentile(ecg.values, 97)


@pytest.mark.parametrize("before", [0, 2**16 - 3, 2**17])
def test_text_is_found_wherever_it_lies_among_the_stretches_that_are_searched(before):
    data = source.FileBytes(io.BytesIO(bytes(before) + b"opening"))
    assert (data.find(b"opening"), data.find(b"openings")) == (before, None)


@pytest.mark.parametrize("block", [97, 1000])
@pytest.mark.parametrize("stamped", [slice(None), slice(None, None, 3)])
def test_chunks_that_cross_or_outgrow_a_block_are_read_whole(tmp_path, monkeypatch, block, stamped):
    use_blocks_of(monkeypatch, block)
    edges = np.cumsum([0, 3, 400, 7, 300, 1, 50, 500])
    chunks = [
        bytearray(lr.samples(1, 100 + k / 64, k[:, None].astype("<i4") + 1, stamped))
        for k in map(np.arange, edges[:-1], edges[1:])
    ]
    chunks[3][-5 if stamped.step else -13] = 3  # the last sample's flag, which costs its whole chunk
    chunks[5][:0] = b"\xff" * 150
    path = tmp_path / "a.xdf"
    path.write_bytes(lr.START + lr.header(1, "count", 1, 64, "int32") + b"".join(chunks))
    [stream] = read_xdf(path).streams
    kept = np.r_[: edges[3], edges[4] : edges[-1]]
    np.testing.assert_array_equal(stream.values[:, 0], kept + 1)
    np.testing.assert_allclose(stream.stamps_s, 100 + kept / 64, rtol=0, atol=1e-9)


@pytest.mark.parametrize("xml", [b"<info/>", b'<?xml version="1.0"?>\n<info />\n'])
def test_an_empty_footer_closes_its_stream(tmp_path, xml):
    footer = lr.chunk(6, (1).to_bytes(4, "little") + xml)
    (path := tmp_path / "a.xdf").write_bytes(lr.START + lr.header(1, "a", 1, 64) + footer)
    assert read_xdf(path).problems == []


def test_bids_written_in_pieces_has_every_value_in_its_place(amplifier, tmp_path, monkeypatch):
    path, microvolts = amplifier
    monkeypatch.setattr(gridded, "_RESAMPLED_AT_ONCE", 100_000)
    monkeypatch.setattr(gridded, "_WRITTEN_AT_ONCE", 70_000)
    [header] = engagekit.export(path, tmp_path / "bids", "bids", jobs=1).out.rglob("*.vhdr")
    raw = mne.io.read_raw_brainvision(header, verbose="error")
    np.testing.assert_allclose(raw.get_data().T * 1e6, microvolts, atol=1e-2)


def test_a_disk_that_fills_up_under_a_waiting_signal_leaves_the_earlier_export(
    amplifier, tmp_path, monkeypatch
):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    out = engagekit.export(amplifier[0], tmp_path / "bids", "bids", jobs=1).out
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    monkeypatch.setattr(gridded, "_RESAMPLED_AT_ONCE", 100_000)
    monkeypatch.setattr(session, "TemporaryFile", lambda dir: Full())
    monkeypatch.setattr(space, "_free_bytes", lambda path: 0)
    with pytest.raises(OutputError, match=r"The disk is full.* at least 7\.7 MB"):  # 2 × 30,000 × 32 floats
        engagekit.export(amplifier[0], out, "bids", force=True, jobs=1)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_numbers_are_written_short_with_whole_ones_whole_and_gaps_as_bids_spells_them():
    times = np.array([[0.0], [33.333333], [10.0]])
    values = np.array([[3, 0.1, np.nan], [-10.05, np.inf, 100], [-0.5, 20, 1e-7]], np.float32)
    text = b"".join(table_text([times, values]))
    assert text == b"0\t3\t0.1\tn/a\n33.333333\t-10.05\tn/a\t100\n10\t-0.5\t20\t1e-7\n"


def test_a_studys_recording_is_read_without_the_libraries_for_tables(amplifier, tmp_path):
    (folder := tmp_path / "data" / "P1" / "1").mkdir(parents=True)
    (folder / "part-001.xdf").write_bytes(amplifier[0].read_bytes())
    (tmp_path / "study.toml").write_text("")
    (tmp_path / "roster.csv").write_text("Participant;Dropout\nP1;yes\n")
    code = "import sys, engagekit as e; print(e.read_recording(sys.argv[1]).origin.dropout, *sys.modules)"
    dropout, *modules = subprocess.check_output([sys.executable, "-c", code, folder], text=True).split()
    assert dropout == "True"
    assert not {"pandas", "pyarrow"} & set(modules)
