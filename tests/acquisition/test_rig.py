"""The rig with hand-driven devices and a hand-driven clock. Each sample's value is its number."""

import os
import shutil
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from engagekit.acquisition.recording import recorder, resilient
from engagekit.acquisition.rig import Rig, RigSettings
from engagekit.core.errors import DeviceError, InputError, OutputError
from engagekit.core.events import Event
from engagekit.core.folder import capture_path
from engagekit.core.streams import Channel, Chunk, StreamInfo
from engagekit.devices.base import DeviceSettings
from engagekit.devices.capture import read_capture
from engagekit.sync.channels.corrections import Corrections
from engagekit.sync.reading import read_recording
from tests.support.rig import wait_for


@pytest.fixture
def running(hand_device, clock):
    left, right = hand_device("left"), hand_device("right")
    with Rig(RigSettings([DeviceSettings("left"), DeviceSettings("right")], lsl="off"), clock) as rig:
        wait_for(lambda: left.link and right.link)
        yield rig, left, right


def counted(path, stream="left_count"):
    return read_recording(path)[stream].values[:, 0].tolist()


def alarm(rig, key):
    return next((alarm for alarm in rig.alarms() if alarm.key == key), None)


def state(rig, index=0):
    return rig.status()[index].state


def test_nothing_is_stored_from_before_the_recording_began(running, tmp_path):
    rig, left, _ = running
    left.send(5)
    rig.emit(Event(rig.clock(), "note", {"text": "before consent"}))
    assert not list(tmp_path.iterdir())
    assert rig.recent("left_count", 10).values[:, 0].tolist() == [0, 1, 2, 3, 4]

    rig.start_recording(path := tmp_path / "a.xdf")
    left.send(3)
    rig.emit(Event(123.25, "note", {"text": "after"}))
    assert not rig.stop_recording().problem
    left.send(2)
    assert counted(path) == [5, 6, 7]
    assert [(e.time_s, e.data["text"]) for e in read_recording(path).events if e.kind == "note"] == [
        (123.25, "after")
    ]
    channels = [packet.channel for packet in read_capture(capture_path(path, "left"))]
    assert channels == ["connected", "gain", "data", "data", "data"]


@pytest.mark.parametrize("error", [DeviceError("Out of range."), ZeroDivisionError("a bug"), SystemExit(3)])
def test_a_failing_driver_is_reconnected_to_the_same_stream_while_the_other_records(running, tmp_path, error):
    rig, left, right = running
    rig.start_recording(path := tmp_path / "a.xdf")
    left.send(3)
    right.send()
    wait_for(lambda: state(rig) == "streaming")
    left.fail(error)
    assert str(error) in wait_for(lambda: alarm(rig, "device:left")).message
    right.send(10)
    left.send(3)
    wait_for(lambda: not alarm(rig, "device:left"))
    rig.stop()

    assert (counted(path), counted(path, "right_count")) == (list(range(6)), list(range(11)))
    changes = [e.data["state"] for e in read_recording(path).events if e.data.get("device") == "left"]
    assert changes[-5:] == ["streaming", "reconnecting", "waiting", "streaming", "stopped"]
    assert (left.connections, left.clean_ups, right.connections, right.clean_ups) == (2, 2, 1, 1)


def test_a_silent_device_is_torn_down_though_its_link_claims_to_be_up(running):
    rig, left, right = running
    left.send()
    right.send(25)
    wait_for(lambda: state(rig) == "silent")
    assert left.clean_ups == 0
    right.send(30)
    wait_for(lambda: left.clean_ups == 1)
    right.send(10)
    wait_for(lambda: left.connections == 2)
    assert right.connections == 1


def test_a_packet_that_breaks_the_decoder_is_counted_and_kept(running, tmp_path):
    rig, left, _ = running
    left.deliver(b"not counted: before the recording")
    rig.start_recording(path := tmp_path / "a.xdf")
    left.send()
    left.deliver(b"x")
    left.send()
    rig.stop()
    assert counted(path) == [0, 1]
    assert [e.data["garbled"] for e in read_recording(path).events if e.kind == "packets"] == [1]
    assert b"x" in [packet.payload for packet in read_capture(capture_path(path, "left"))]


def test_a_decoders_first_exception_is_shown_with_its_place(running):
    rig, left, _ = running
    left.deliver(b"x")
    message = wait_for(lambda: alarm(rig, "notice:left")).message
    assert "decoder failed at rig.py, line" in message
    assert "buffer of 4 bytes" in message


def test_a_plug_in_that_blocks_its_loop_holds_up_no_other_device(running, tmp_path):
    rig, left, right = running
    rig.start_recording(path := tmp_path / "a.xdf")
    left.loop.call_soon_threadsafe((release := threading.Event()).wait)
    try:
        right.send(3)
    finally:
        release.set()
    rig.stop()
    assert counted(path, "right_count") == [0, 1, 2]


@pytest.mark.parametrize(
    ("fields", "value", "cause"),
    [({"format": "float64"}, 1.0, "double64"), ({"meta": {"a b": "c"}}, 1.0, "XML"), ({}, "high", "high")],
)
def test_a_stream_that_cannot_be_stored_leaves_the_others_reaching_the_disk(
    running, tmp_path, fields, value, cause
):
    rig, left, _ = running
    rig.start_recording(path := tmp_path / "a.xdf")
    info = StreamInfo("odd", "Odd", (Channel("a"),), **fields)
    for _ in range(2):
        rig.publish(Chunk(info, np.array([rig.clock()]), np.array([[value]])))
    assert cause in wait_for(lambda: alarm(rig, "disk")).message
    left.send(2)
    wait_for(lambda: [0, 1] in [stream.values[:, 0].tolist() for stream in read_recording(path).streams])


def test_monitors_that_raise_hang_or_scribble_harm_nothing(running, tmp_path):
    rig, left, _ = running
    release, seen = threading.Event(), []
    rig.add_monitor(lambda chunk: 1 / 0)
    rig.add_monitor(lambda chunk: release.wait())
    rig.add_monitor(lambda chunk: chunk.values.fill(-1))
    rig.add_monitor(
        lambda chunk: seen.append(chunk.values[0, 0]) if chunk.info.name == "left_count" else None
    )
    rig.start_recording(path := tmp_path / "a.xdf")
    left.send(4)
    wait_for(lambda: alarm(rig, "monitor") and seen == [0, 1, 2, 3])
    release.set()
    rig.stop()
    assert counted(path) == [0, 1, 2, 3]


def test_a_device_taken_off_raises_no_alarm_and_can_be_restarted(running, clock):
    rig, left, right = running
    rig.stop_device("left")
    wait_for(lambda: left.clean_ups)
    right.send(100)
    wait_for(lambda: state(rig, 1) == "streaming")
    assert (state(rig), alarm(rig, "device:left"), left.connections) == ("stopped", None, 1)
    rig.restart_device("left")
    left.send()
    wait_for(lambda: state(rig) == "streaming")
    with pytest.raises(InputError, match="left, right"):
        rig.stop_device("middle")


def test_the_latest_command_and_the_drivers_notes_survive_a_reconnection(running):
    rig, left, _ = running
    left.link.memory["unit"] = "ours"
    rig.command("probe", True)
    rig.command("probe", False)
    wait_for(lambda: left.link.commands.qsize() == 2)
    rig.restart_device("left")
    wait_for(lambda: left.connections == 2)
    assert (left.link.commands.get_nowait(), left.link.commands.empty()) == (("probe", False), True)
    assert left.link.memory == {"unit": "ours"}


def test_rate_and_loss_are_measured(running, clock):
    rig, left, _ = running
    left.send(40)
    left.sent += 10
    clock.now_s += 1.0
    left.send(40)
    clock.now_s += 1.0
    stream = wait_for(
        lambda: next((s for s in rig.status()[0].streams if s.silent_s > 0.99 and s.loss), None)
    )
    assert stream.loss == pytest.approx(10 / 90, abs=0.01)
    assert stream.rate_hz == pytest.approx(8.9, abs=0.15)


def test_an_extra_stream_is_recorded_and_a_malformed_one_is_refused(running, tmp_path):
    rig, left, _ = running
    rig.start_recording(path := tmp_path / "a.xdf")
    info = StreamInfo("estimate", "Rating", (Channel("rating"),))
    rig.publish(Chunk(info, np.array([1000.0]), np.array([[2.5]], np.float32)))
    with pytest.raises(ValueError, match="channels"):
        rig.publish(Chunk(info, np.array([1001.0]), np.zeros((1, 3))))
    left.send()
    assert not rig.stop_recording().problem
    assert (counted(path, "estimate"), counted(path)) == ([2.5], [0])


def test_a_recording_is_never_replaced_and_needs_room(running, tmp_path, monkeypatch):
    rig, *_ = running
    (tmp_path / "a.right.packets.txt").write_text("precious")
    with pytest.raises(OutputError, match="never replaced"):
        rig.start_recording(tmp_path / "a.xdf")
    assert [(path.name, path.read_text(encoding="utf-8")) for path in tmp_path.iterdir()] == [
        ("a.right.packets.txt", "precious")
    ]
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=50e6))
    with pytest.raises(OutputError, match="50 MB free"):
        rig.start_recording(tmp_path / "b.xdf")


def test_a_disk_that_hangs_in_sync_does_not_hold_up_flushing(running, tmp_path, monkeypatch):
    rig, left, _ = running
    syncing, release = threading.Event(), threading.Event()
    monkeypatch.setattr(resilient, "sync_to_disk", lambda _: (syncing.set(), release.wait()))
    rig.start_recording(path := tmp_path / "a.xdf")
    wait_for(syncing.is_set)
    left.send(3)
    try:
        wait_for(lambda: "left_count" in read_recording(path) and counted(path) == [0, 1, 2])
        assert not alarm(rig, "disk")
        monkeypatch.setitem(recorder.HUNG_S, "sync", 0)
        assert "not answering" in wait_for(lambda: alarm(rig, "disk")).message
    finally:
        release.set()


class TestFailingDisk:
    @pytest.fixture
    def disk(self, running, tmp_path, monkeypatch):
        """A recording with three samples safely on a disk that can then be filled or unplugged."""
        rig, left, _ = running
        disk = SimpleNamespace(path=tmp_path / "disk" / "a.xdf", full=False)
        write_at = resilient._write_at

        def write(file, offset, data):
            if disk.full and data and file.name.parent == disk.path.parent:
                write_at(file, offset, data[: len(data) // 2])
                raise OSError(28, "No space left on device")
            write_at(file, offset, data)

        monkeypatch.setattr(resilient, "_write_at", write)
        rig.start_recording(disk.path)
        left.send(3)
        wait_for(lambda: "left_count" in read_recording(disk.path) and len(counted(disk.path)) == 3)
        return disk

    def test_a_full_disk_is_an_urgent_alarm_and_loses_nothing_once_there_is_room(self, running, disk):
        rig, left, _ = running
        disk.full = True
        left.send(3)
        found = wait_for(lambda: alarm(rig, "disk"))
        assert found.urgent
        assert "No space left" in found.message
        wait_for(lambda: counted(disk.path) == [0, 1, 2], "each half-written record to be taken back")
        disk.full = False
        wait_for(lambda: not alarm(rig, "disk"))
        left.send()
        assert not rig.stop_recording().problem
        assert (counted(disk.path), read_recording(disk.path).problems) == (list(range(7)), [])
        assert sum(packet.channel == "data" for packet in read_capture(capture_path(disk.path, "left"))) == 7

    def test_the_operator_can_move_the_whole_recording(self, running, disk, tmp_path):
        rig, left, _ = running
        disk.full = True
        left.send(3)
        wait_for(lambda: alarm(rig, "disk"))
        moved = rig.move_recording(tmp_path / "spare")
        left.send()
        assert rig.stop_recording().path == moved == tmp_path / "spare" / "a.xdf"
        assert counted(moved) == list(range(7))

    def test_a_disk_still_full_at_the_end_sends_the_recording_to_the_rescue_folder(
        self, running, disk, rescue_folder
    ):
        rig, left, _ = running
        disk.full = True
        left.send(3)
        ended = rig.stop_recording()
        assert ended.path.is_relative_to(rescue_folder)
        assert str(ended.path) in ended.problem
        assert counted(ended.path) == list(range(6))

    @pytest.mark.skipif(os.name == "nt", reason="Windows does not let an open file be deleted")
    def test_a_deleted_folder_is_noticed_and_refilled_when_it_is_back(self, running, disk):
        rig, left, _ = running
        disk.path.parent.rename(gone := disk.path.parent.with_name("gone"))
        shutil.rmtree(gone)
        wait_for(lambda: alarm(rig, "disk"))
        left.send(3)
        disk.path.parent.mkdir()
        wait_for(lambda: not alarm(rig, "disk"))
        rig.stop()
        assert counted(disk.path) == list(range(6))


def test_a_studys_corrections_change_the_live_view_and_not_the_file(hand_device, clock, tmp_path):
    left, corrections = hand_device("left"), Corrections.given("left_count=ecg:mV", "left_count=-2")
    with Rig(RigSettings([DeviceSettings("left")], lsl="off", corrections=corrections), clock) as rig:
        wait_for(lambda: left.link)
        rig.start_recording(path := tmp_path / "a.xdf")
        left.send(3)
        live = rig.recent("left_count", 10)
        rig.stop_recording()
    stored = read_recording(path, refit=False)["left_count"]
    assert (live.units, live.values[:, 0].tolist()) == (["microvolts"], [0, 1000, 2000])
    assert stored.values[:, 0].tolist() == [0, 1, 2]
    np.testing.assert_allclose(live.times_s, stored.times_s - 2)
