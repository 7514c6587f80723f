"""The nod-and-tap check, the count of usable windows, the journal and the backup."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from engagekit.acquisition.status import Alarm
from engagekit.core import catalog
from engagekit.core.errors import OutputError
from engagekit.core.events import Event, Playing
from engagekit.core.journal import JournalEntry, read_journal
from engagekit.core.recording import Stream
from engagekit.core.streams import StreamInfo
from engagekit.devices.person import Person
from engagekit.probes.data.backup import copy_session, files_of
from engagekit.probes.session import lag
from engagekit.probes.session.store import Journal, is_locked, study_lock
from engagekit.probes.session.usable import judge_window, usable_counts, usable_lines
from engagekit.sync.windows.places import Place


def accelerometer(name, rate_hz, late_s, height=0.5, axis=0):
    times_s = np.arange(0, lag.DURATION_S, 1 / rate_hz)
    values = np.random.default_rng(rate_hz).normal((0, 0, 1), 0.003, (len(times_s), 3))
    for cue_s in lag.CUES_S:
        values[:, axis] += height * np.exp(-(((times_s - cue_s - late_s) / 0.08) ** 2))
    return Stream(StreamInfo(name, "Motion", catalog.ACCELERATION, rate_hz), times_s, values)


@pytest.mark.parametrize("late_s", [-0.9, -0.04, 0.0, 0.12, 0.6])
def test_the_lag_between_unlike_sensors_is_found(late_s):
    streams = [
        accelerometer("head", 52, 0),
        accelerometer("ear", 50, 0, -0.2, 1),
        accelerometer("ring", 25, late_s),
    ]
    lags = {each.stream: each.lag_s for each in lag.measure_lags(streams, 0, lag.DURATION_S)}
    assert lags["ring"] - lags["head"] == pytest.approx(late_s, abs=0.015)
    assert lags["ear"] - lags["head"] == pytest.approx(0, abs=0.015)


def test_a_sensor_that_did_not_move_gets_no_lag():
    streams = [accelerometer("a", 52, 0), accelerometer("b", 50, 0), accelerometer("still", 25, 0, height=0)]
    lags = lag.measure_lags(streams, 0, lag.DURATION_S)
    assert [each.good for each in lags] == [True, True, False]
    assert str(lags[2]) == "still: no clear movement"


def test_one_moving_sensor_is_not_a_passed_check():
    assert not any(each.good for each in lag.measure_lags([accelerometer("a", 52, 0)], 0, lag.DURATION_S))


def test_windows_are_counted_and_trouble_is_dated():
    times_s = np.arange(0, 400, 1 / 130)
    values = np.where(times_s < 252, Person().ecg(times_s), 0.0)[:, None]
    ecg = Stream(StreamInfo("polar_ecg", "ECG", catalog.ECG, 130), times_s, values)
    playing, places = [Playing(0, 400, "rocket", 0, practice=False)], {"video:rocket": "rocket"}
    judged = []
    for index, onset_s in enumerate([60, 120, 180, 290, 350]):
        place = Place(
            f"rocket:{index}", onset_s, playing, video="rocket", probe_index=index, video_position_s=onset_s
        )
        alarms = [Alarm("quality:polar_ecg", "", False, 252)] if onset_s > 252 else []
        judged.append(Event.of(onset_s, judge_window([ecg], place, 1, 44, alarms)))
    assert [str(tally) for tally in usable_counts(judged[:3], places)] == ["ECG usable in 3 of 3 probes"]
    assert [str(tally) for tally in usable_counts(judged, places)] == [
        "ECG usable in 3 of 5 probes; flat from 4:12 in rocket"
    ]


def test_a_page_that_is_turned_at_once_is_not_blamed_on_a_sensor():
    times_s = np.arange(0, 200, 1 / 130)
    ecg = Stream(StreamInfo("polar_ecg", "ECG", catalog.ECG, 130), times_s, Person().ecg(times_s)[:, None])
    playing = [Playing(60, 63, "text", 0, practice=False), Playing(70, 74, "text", 3, practice=False)]
    judged = [
        Event.of(at_s, judge_window([ecg], Place("", at_s, playing, video="text", probe_index=n), 1, 44, ()))
        for n, at_s in enumerate([63, 74])
    ]
    cause = "1 probe came after too little reading or playing to have a usable window. No sensor is at fault."
    assert usable_lines(judged[:1], {}) == [(cause, "muted")]
    assert usable_lines(judged, {}) == [("Usable in 1 of 1 probe: ECG.", "good"), (cause, "muted")]


def test_the_journal_catches_up_when_its_disk_is_back(tmp_path):
    path = tmp_path / "drive" / "journal.jsonl"
    journal = Journal(path)
    journal.append(JournalEntry(1, Event(1.0, "note", {"text": "one"})))
    journal.flush()
    assert "Cannot write" in journal.problem
    path.parent.mkdir()
    journal.append(JournalEntry(1, Event(2.0, "note", {"text": "two"})))
    journal.close()
    assert [entry.event.data["text"] for entry in read_journal(path)] == ["one", "two"]
    assert not journal.problem


def test_a_backup_follows_a_growing_session_but_never_replaces_another(tmp_path):
    session, target = tmp_path / "session", tmp_path / "copy"
    session.mkdir()
    for content in (b"one", b"one two"):
        (session / "journal.jsonl").write_bytes(content)
        copy_session(files_of(session), target)
    assert (target / "SHA256SUMS").read_text(
        encoding="utf-8"
    ) == f"{hashlib.sha256(b'one two').hexdigest()}  journal.jsonl\n"
    (session / "journal.jsonl").write_bytes(b"someone else")
    with pytest.raises(OutputError, match="left alone"):
        copy_session(files_of(session), target)
    assert (target / "journal.jsonl").read_bytes() == b"one two"


def test_looking_at_a_lock_from_several_threads_is_not_taken_for_a_session(tmp_path):
    (tmp_path / ".running.lock").touch()
    with ThreadPoolExecutor(4) as pool:
        assert not any(pool.map(is_locked, [tmp_path] * 400))
    with study_lock(tmp_path):
        assert is_locked(tmp_path)
