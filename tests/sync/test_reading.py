import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import pyxdf
from scipy.ndimage import binary_opening

import engagekit
from engagekit.core.errors import InputError
from engagekit.core.events import EVENTS, Event, playing_of, probes_of
from engagekit.core.journal import append_entry
from engagekit.core.streams import Block, Channel, StreamInfo
from engagekit.core.xdf import XdfWriter
from engagekit.sync.clock import LiveClock
from engagekit.sync.inputs import find_sessions, map_sessions
from engagekit.sync.summary import summarise_session
from tests.support import labrecorder as lr
from tests.support.arrivals import error_ms, make_trace

REAL = """athena_bitalino clock_resets eego_129ch empty_streams markers_only_int32 minimal
mock_no_footer_no_offsets muse_backward_stamps muse_bad_last_offset muse_empty_ppg muse_four_streams
openbci_4min_markers openbci_ecg_markers openbci_one_footer_missing openbci_rate_mismatch
twochannel_string_marker"""


@pytest.mark.filterwarnings("ignore:::pyxdf")
@pytest.mark.parametrize("name", REAL.split())
def test_other_labs_files_give_pyxdfs_values_and_times(shared, name):
    path = shared(f"data/xdf/{name}.xdf")
    recording, smoothed = engagekit.read_recording(path, refit=False), engagekit.read_recording(path)
    theirs, _ = pyxdf.load_xdf(path, dejitter_timestamps=False)
    unmoved, _ = pyxdf.load_xdf(path, dejitter_timestamps=False, synchronize_clocks=False)
    stamps = {stream["info"]["name"][0]: stream["time_stamps"] for stream in unmoved}
    assert len({stream.key for stream in recording}) == len(theirs)
    assert any(stream.spoiled_s for stream in smoothed) == (name == "openbci_rate_mismatch")
    for ours, smooth, their in zip(recording, smoothed, theirs, strict=True):
        count = len(their["time_stamps"])
        # pyxdf drops a last sample that the footer does not count; it is whole, so we keep it.
        assert len(ours.times_s) == count + (name == "muse_bad_last_offset" and count > 0)
        if count:
            factors = {"Muse_OPTICS": 32768, "OpenSignals": np.float32([1, 1, 1000, 1, 1, 1, 1])}
            values = (
                their["time_series"] * factors[ours.name] if ours.name in factors else their["time_series"]
            )
            if ours.key in ("Muse/EEG", "Muse/PPG"):  # MuseLSL2 sends zeros for a packet that it lost
                lost = binary_opening(values == 0, np.ones((12 if ours.type == "EEG" else 6, 1)))
                lost[:, 4:] = False  # Right AUX is no signal
                assert lost.any()
                values = np.where(lost, np.nan, values)
            np.testing.assert_array_equal(ours.values[:count], values)
            # pyxdf extrapolates the offsets to stamps on another clock, so it is no oracle there.
            times_s = stamps[ours.name] if ours.name.startswith("Muse_") else their["time_stamps"]
            np.testing.assert_allclose(ours.times_s[:count], times_s, atol=2e-4, rtol=0)
            moved_s = 0 if not ours.rate_hz else 0.25
            assert smooth.spoiled_s or np.abs(smooth.times_s - ours.times_s).max() <= moved_s
            assert not ours.rate_hz or (np.diff(smooth.times_s) > 0).all()


def test_streams_that_share_a_name_stay_distinct(shared):
    recording = engagekit.read_recording(shared("data/xdf/muse_four_streams.xdf"))
    assert recording["Muse/EEG"].values.shape == (6408, 5)
    with pytest.raises(InputError, match=r"several streams named 'Muse'.*'Muse/PPG'"):
        recording["Muse"]


def test_a_sender_that_restarts_into_overlapping_stamps(tmp_path):
    data, true_s = lr.START + lr.header(1, "a", 1, 10), []
    for sender_start_s, offset_s in [(100, 900), (110, 1000)]:
        for second in range(60):
            stamps_s = sender_start_s + second + np.arange(10) / 10
            data += lr.samples(1, stamps_s, np.ones((10, 1), "<f4"))
            data += lr.offset(1, stamps_s[-1], offset_s) * (second % 5 == 4)
            data += lr.offset(1, -5e8, 5e8 + 1030) * (second == 32)
            true_s += list(stamps_s + offset_s)
    (tmp_path / "a.xdf").write_bytes(data)
    np.testing.assert_allclose(engagekit.read_recording(tmp_path / "a.xdf")["a"].times_s, true_s, atol=1e-6)


def test_our_own_streams_are_refitted_even_with_a_chunk_destroyed(tmp_path):
    trace, info = (
        make_trace(3, minutes=3, ppm=2000, faults=True),
        StreamInfo("a", "EEG", (Channel("k"),), 256),
    )
    clock = LiveClock(info)
    with XdfWriter(path := tmp_path / "a.xdf") as writer:
        ids = writer.add_stream(info), writer.add_stream(clock.timing_info)
        for i, arrival_s in enumerate(trace.arrival_s):
            block = Block(info, 12 * i + np.arange(12.0)[:, None], trace.index[i], run=trace.run[i])
            writer.write(ids[0], clock.stamp(block, arrival_s), block.values)
            if i % 10 == 0:
                timing = clock.take_timing()
                writer.write(ids[1], timing.times_s, timing.values)
                writer.flush()
    live_s = engagekit.read_recording(path, refit=False)["a"].times_s
    np.testing.assert_array_equal(live_s, pyxdf.load_xdf(path)[0][0]["time_stamps"])
    assert error_ms(live_s, trace.true_s, 100) > 5

    data = path.read_bytes()
    path.write_bytes(data[:200_000] + bytes(5000) + data[205_000:])
    (stream,) = engagekit.read_recording(path)
    trace.true_s = trace.true_s[stream.values[:, 0].astype(int)]
    assert 0 < len(live_s) - len(stream.times_s) < 600
    assert error_ms(stream.times_s, trace.true_s, 100) < 5


def test_an_answer_that_reached_only_the_journal_is_not_lost(tmp_path):
    where = {"video": "v", "probe_index": 0, "position_s": 60.0}
    events = [Event(10.0, "video_start", where | {"position_s": 0}), Event(70.0, "probe", where)]
    with XdfWriter(tmp_path / "part-001.xdf") as writer:
        texts = np.array([[event.encode()] for event in events], object)
        writer.write(writer.add_stream(EVENTS), np.array([10.0, 70.0]), texts)
    append_entry(tmp_path / "journal.jsonl", 1, events[1])
    with (tmp_path / "journal.jsonl").open("a", encoding="utf-8") as journal:
        journal.write('{"v": 1, "kind": "ans')
    for part, time_s, answer in [(1, 71.5, "4"), (1, 71.6, "2"), (2, 5.0, "1")]:
        append_entry(tmp_path / "journal.jsonl", part, Event(time_s, "answer", where | {"answer": answer}))

    found = engagekit.read_recording(tmp_path).events
    assert [(p.onset_s, p.rating, p.response_time_s) for p in probes_of(found)] == [(70, 4, 1.5)]
    assert [(stretch.start_s, stretch.end_s) for stretch in playing_of(found)] == [(10, 70)]


@pytest.fixture
def study(tmp_path, shared):
    (tmp_path / "study.toml").touch()
    for name in ["data/P10/1/part-001", "data/P2/1/part-002", "data/P2/1/part-001", "derived/copy"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(shared("data/xdf/minimal.xdf"), tmp_path / f"{name}.xdf")
    return tmp_path


def test_a_studys_sessions_are_found_once_with_their_parts_in_order(study):
    sessions = find_sessions([study, study / "data/P10/1/part-001.xdf"])
    assert [(s.name, [path.name for path in s.paths], s.study) for s in sessions] == [
        ("P2/1", ["part-001.xdf", "part-002.xdf"], study.resolve()),
        ("P10/1", ["part-001.xdf"], study.resolve()),
    ]
    with pytest.raises(InputError, match="holds 3 recordings"):
        engagekit.read_recording(study)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_batch_names_the_damaged_recording_and_finishes_the_rest(study, jobs):
    (study / "data/P2/1/part-001.xdf").write_bytes(b"not a recording")
    failures = []
    done = [s.name for s, _ in map_sessions(summarise_session, find_sessions([study]), failures, jobs)]
    assert done == ["P2/1", "P10/1"]
    assert len(failures) == 1
    assert failures[0].startswith("P2/1: ")


def test_inspect_reports_streams_and_unrelated_clocks(cli, shared):
    found = json.loads(cli("inspect", shared("data/xdf/athena_bitalino.xdf"), "--json").stdout)
    assert [(s["name"], s["samples"]) for s in found["streams"]][2] == ("Muse_EEG", 9102)
    assert "unrelated clocks" in found["problems"][-1]
    assert "27,815" in cli("inspect", shared("data/xdf/clock_resets.xdf")).stdout


def test_a_mistake_is_one_message_and_status_2(cli, tmp_path):
    result = cli("repair", tmp_path / "absent.xdf", "-o", tmp_path / "out.xdf")
    assert result.returncode == 2
    assert len(result.stderr.splitlines()) == 1
    assert "absent.xdf" in result.stderr
    assert not list(tmp_path.iterdir())


def test_an_event_with_a_damaged_field_is_reported_and_left_out(tmp_path):
    text = Event(0, "probe", {"video": "v", "probe_index": 0, "position_s": 1}).encode()
    data = (
        lr.START + lr.header(1, EVENTS.name, 1, 0, "string") + lr.marker(1, 1, text.replace("index", "indeY"))
    )
    (tmp_path / "a.xdf").write_bytes(data + lr.marker(1, 2, text))
    recording = engagekit.read_recording(tmp_path / "a.xdf")
    assert [probe.onset_s for probe in probes_of(recording.events)] == [2]
    assert "1 of the study's event markers" in recording.problems[-1]


def test_a_fault_of_ours_is_not_reported_as_a_damaged_file(cli, tmp_path, monkeypatch):
    with XdfWriter(tmp_path / "a.xdf"):
        pass
    monkeypatch.setattr("engagekit.sync.summary.summarise_session", lambda session: len(None))
    ended = cli("inspect", tmp_path / "a.xdf")
    assert (ended.returncode, "damaged" in ended.stderr) == (3, False)
    assert all(told in ended.stderr for told in ("TypeError", "a.xdf", "fault in engagekit"))


def _with_timing(path, **damage):
    info = StreamInfo("a", "EEG", (Channel("k"),), 10)
    clock = LiveClock(info)
    live_s = np.concatenate([clock.stamp(Block(info, np.zeros((1, 1)), i), 5 + i / 10) for i in range(50)])
    timing = clock.take_timing()
    timing_info = replace(timing.info, **damage)
    with XdfWriter(path) as writer:
        writer.write(writer.add_stream(info), live_s, np.zeros((50, 1)))
        writer.write(
            writer.add_stream(timing_info), timing.times_s, timing.values[:, : len(timing_info.channels)]
        )
    return live_s


@pytest.mark.parametrize(
    "damage",
    [
        {"meta": {"stream": "a"}},
        {"meta": {"stream": "a", "delay_s": "soon"}},
        {"meta": {"stream": "a", "delay_s": "nan"}},
        {"channels": (Channel("run"),)},
    ],
)
def test_damaged_timing_records_leave_the_live_stamps(tmp_path, damage):
    live_s = _with_timing(tmp_path / "a.xdf", **damage)
    recording = engagekit.read_recording(tmp_path / "a.xdf")
    np.testing.assert_array_equal(recording["a"].times_s, live_s)
    assert recording.problems == ["a keeps its live stamps: its timing records are damaged."]


def test_a_fault_in_the_refit_is_not_blamed_on_the_timing_records(tmp_path, monkeypatch):
    _with_timing(tmp_path / "a.xdf")
    monkeypatch.setattr("engagekit.sync.clock.refit", lambda *_: int("ours"))
    with pytest.raises(ValueError, match="ours"):
        engagekit.read_recording(tmp_path / "a.xdf")
