import json
import shutil

import numpy as np
import pandas as pd
import pytest

import engagekit
from engagekit.core.events import probes_of
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Channel, StreamInfo
from engagekit.sync.formats.edugage import read_session
from engagekit.sync.formats.edugage.ring_file import read_ring
from engagekit.sync.formats.edugage.sheets import sheets_of
from engagekit.sync.formats.export import export
from tests.support.edugage import eeg_at, write_part
from tests.support.edugage_raw import Cue, Video, write_session

BEGAN_S = pd.Timestamp("2026-05-04T09:30:00+02:00").timestamp()


def table(path):
    return pd.read_csv(path, float_precision="round_trip")


def test_published_alignment_gives_what_the_authors_pipeline_gave(reference, tmp_path, cli):
    done = cli(
        "export", reference / "data", "--format", "edugage", "--alignment", "published", "-o", tmp_path
    )
    ours, theirs = tmp_path / "preprocessed_data", reference / "preprocessed_data"
    names = sorted(path.relative_to(theirs) for path in theirs.rglob("*.csv"))

    assert (done.returncode, done.stderr) == (0, "")
    assert sorted(path.relative_to(ours) for path in ours.rglob("*.*")) == names
    assert len(names) == 13
    for name in names:
        got, expected = table(ours / name), table(theirs / name)
        assert (list(got), len(got)) == (list(expected), len(expected)), name
        for column in expected:
            if expected[column].dtype.kind != "f":
                assert got[column].tolist() == expected[column].tolist(), (name, column)
            else:
                tolerance = {"atol": 1e-6, "rtol": 0} if column.endswith("_sec") else {"rtol": 1e-12}
                np.testing.assert_allclose(
                    got[column], expected[column], **tolerance, err_msg=f"{name} {column}"
                )


def test_a_second_key_press_is_a_window_only_as_published(tmp_path):
    video = Video("healthcare", 102, (Cue(48, "2", pressed_twice=True), Cue(98, "4")))
    folder, _ = write_session(tmp_path, videos=[video], devices=["band"])
    for alignment, count in (("onset", 2), ("published", 3)):
        export([folder], tmp_path / alignment, "edugage", alignment)
        assert len(table(tmp_path / alignment / "artifacts/windows/window_index.csv")) == count


def test_the_default_export_is_aligned_and_repaired(clean, tmp_path):
    result = export([clean[0]], tmp_path, "edugage")
    files = tmp_path / "preprocessed_data/P1"
    windows, ecg = table(files / "1_1_supervised_windows.csv"), table(files / "1_1_Polar_ECG.csv")
    peaks_s = ecg["t_sec"][ecg["ecg_val"] > 1000].to_numpy()

    assert windows["t_end_sec"].tolist() == pytest.approx(
        [p.onset_s for p in clean[1].probes], abs=0.15, rel=0
    )
    assert np.abs(peaks_s[:, None] - clean[1].beats_s).min(axis=1).max() < 0.06
    assert len(ecg) == pytest.approx(2 * 44 * 130, abs=3)
    assert table(files / "1_1_eSense.csv")["Gyro_X_deg_per_s"].std() < 10
    assert sum("swapped" in note for note in result.notes) == 2


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ours")
    write_part(folder / "in", answers=("2", "4", "X"))
    return export([folder / "in"], folder / "out", "edugage")


def test_our_recording_gives_their_files_on_unix_time(exported):
    files = exported.out / "preprocessed_data/P3"
    windows, eeg = table(files / "3_1_supervised_windows.csv"), table(files / "3_1_EEG.csv")

    assert (windows["t_end_sec"] - BEGAN_S).tolist() == pytest.approx([12, 24], abs=1e-5)
    assert windows["label_5class"].tolist() == [2, 4]
    assert windows["has_markers"].tolist() == [False, False]
    assert list(eeg) == ["timestamp", "af7", "af8", "t_sec"]
    assert len(eeg) == pytest.approx((8 + 8 - 3) * 256, abs=2)
    assert eeg["af7"].to_numpy() == pytest.approx(eeg_at(eeg["t_sec"] - BEGAN_S), abs=0.01)
    assert set(table(files / "3_1_msband_gsr.csv")["Resistance_kOhms"]) == {500}
    assert any("no file for breath, polar_rr" in note for note in exported.notes)


def test_the_gated_model_finds_raw_columns_with_right_times(exported):
    manifest = table(exported.out / "artifacts/manifests/session_manifest.csv").iloc[0]
    index = table(exported.out / "artifacts/windows/window_index.csv")
    eeg, ecg = (table(exported.out / manifest[f"{name}_path"]) for name in ("eeg", "ecg"))
    lines = (exported.out / manifest["ring_path"]).read_text(encoding="utf-8").splitlines()
    packets = [bytes.fromhex(line.split(":")[1]) for line in lines if line.startswith("# Raw data:")]
    first_s, last_s = (int.from_bytes(packets[i][17:25], "little") / 1000 - BEGAN_S for i in (0, -1))
    infrared = np.array(
        [int.from_bytes(p[33 + 30 * k : 37 + 30 * k], "little") for p in packets for k in range(5)]
    )
    since_s = np.linspace(first_s, last_s, len(infrared))  # as their loader spaces the samples

    assert set(index["session_key"]) == {manifest["session_key"]} == {"P3_S1"}
    assert list(eeg) == ["timestamp", "tp9", "af7", "af8", "tp10"]
    assert ecg["sys_time"].to_numpy() / 1000 - BEGAN_S == pytest.approx(ecg["ecg_val"] / 100, abs=0.006)
    assert np.abs((infrared - 9e6) / 1000 - since_s)[(since_s < 19.9) | (since_s > 23)].max() < 0.03


def test_a_resumed_session_reads_back_as_one_with_its_labels_and_onsets(tmp_path):
    write_part(tmp_path / "in", "Zoë-b", answers=("2", "X", ""), simulated=True, gaze="webcam_gaze")
    later = {"part": 2, "clock_s": 12.0, "wall_time": "2026-05-04T09:35:00+02:00", "position_s": 20.0}
    write_part(tmp_path / "in", "Zoë-b", answers=("3", "1", "5"), simulated=True, gaze="webcam_gaze", **later)

    result = export([tmp_path / "in"], tmp_path / "out", "edugage-raw")
    back = engagekit.read_recording(tmp_path / "out")
    answered = [probe for probe in probes_of(back.events) if probe.answer]
    windows = engagekit.cut_windows(back)

    assert [probe.answer for probe in answered] == ["2", "X", "3", "1", "5"]
    assert [p.onset_s - BEGAN_S for p in answered] == pytest.approx([12, 24, 312, 324, 336], abs=0.002)
    assert len(set(windows.columns["window_id"])) == len(windows)
    assert table(tmp_path / "out/participants.csv").iloc[0].tolist() == ["Zoë-b", 1, 1, 1, True, True]
    assert result.simulated
    assert back.simulated
    assert "webcam_gaze" in back
    eeg, ring = back["muse_eeg"], back["ring_ppg"]
    assert eeg.values[:, 0] == pytest.approx(eeg_at((eeg.times_s - BEGAN_S + 1) % 300 - 1), abs=3)
    assert (ring.values[:, 0] - 9e6) / 1000 == pytest.approx(
        (ring.times_s - BEGAN_S + 1) % 300 - 1, abs=0.003
    )
    assert back["esense_imu"].values[0] == pytest.approx([0.5] * 6)
    assert not any("swapped" in problem for problem in back.problems)


def test_the_release_survives_a_trip_through_the_raw_export(clean, tmp_path):
    export([clean[0]], tmp_path, "edugage-raw")
    before, after = (
        read_session(folder / "1_1_engagement_log.csv") for folder in (clean[0], tmp_path / "P1")
    )

    assert probes_of(after.events) == probes_of(before.events)
    for stream in before.streams[:-1]:
        assert after[stream.name].times_s == pytest.approx(stream.times_s, abs=0.003, rel=0), stream.name
        if stream.info.format != "string":
            np.testing.assert_allclose(after[stream.name].values, stream.values, rtol=1e-9)


@pytest.mark.parametrize("video", ["=1+1", 'a,"b"', "strength_training"])
def test_a_videos_name_stays_text_and_never_makes_it_practice(tmp_path, video):
    write_part(tmp_path / "in", video=video)
    export([tmp_path / "in"], tmp_path / "out", "edugage-raw")
    names = set(table(tmp_path / "out/P3/3_1_engagement_log.csv")["video_uid"])
    probes = probes_of(engagekit.read_recording(tmp_path / "out").events)

    assert names == {{"=1+1": "'=1+1", "strength_training": "strength_train-ing"}.get(video, video)}
    assert [probe.practice for probe in probes] == [False] * 3


def test_details_from_a_newer_version_are_refused(folder, cli):
    (folder / "1_1_engagekit.json").write_text(json.dumps({"version": 2}), encoding="utf-8")

    assert "newer engagekit" in cli("inspect", folder).stderr


def test_a_damaged_recording_is_named_and_the_rest_finish(folder, tmp_path, cli):
    for path in shutil.copytree(folder, folder.with_name("P2")).iterdir():
        path.rename(path.with_name(path.name.replace("1_1_", "2_1_", 1)))
    (folder / "1_1_Polar_ECG.csv").write_text("this is not\nwhat it should be\n")

    done = cli("export", folder.parent, "--format", "edugage", "-o", tmp_path / "out")

    assert done.returncode == 1
    assert "Failed: P1/1" in done.stderr
    assert "1_1_Polar_ECG.csv" in done.stderr
    assert set(table(tmp_path / "out/preprocessed_data/export_summary.csv")["session_key"]) == {"P2_S1"}
    assert sorted(path.name for path in tmp_path.rglob("P?") if "out" in path.parts) == ["P2", "P2"]


def test_a_single_lost_packet_is_still_a_gap_after_the_raw_export(tmp_path):
    write_part(tmp_path / "in", hole_s=0.03)
    export([tmp_path / "in"], tmp_path / "out", "edugage-raw")
    before, after = (engagekit.read_recording(tmp_path / name) for name in ("in", "out"))

    for name in ("muse_eeg", "muse_ppg", "muse_imu", "esense_imu"):
        assert after[name].times_s - BEGAN_S == pytest.approx(before[name].times_s - 5000, abs=0.001), name


def test_the_phone_apps_contact_grades_and_gestures_become_markers():
    def stream(name, times_s, rows):
        info = StreamInfo(name, "Quality", tuple(Channel(f"c{i}") for i in range(len(rows[0]))))
        return Stream(info, BEGAN_S + np.array(times_s), np.array(rows, np.float32))

    streams = [
        stream("muse_fit", [2.0], [[1, 2, 1, 4]]),
        stream("muse_gestures", [1.0, 3.0], [[1, 0], [0, 1]]),
    ]

    (sheet,), _, left_out = sheets_of([Recording(streams)])

    assert sheet.columns["marker_type"].tolist() == ["blink", "horseshoe_(1.0, 2.0, 1.0, 4.0)", "jaw_clench"]
    assert left_out == []


def test_as_published_the_gated_model_gets_the_raw_rows_unchanged(clean, tmp_path):
    export([clean[0]], tmp_path, "edugage", "published")
    manifest = table(tmp_path / "artifacts/manifests/session_manifest.csv").iloc[0]
    ours, raw = (
        read_ring([path], [], tidy=False)
        for path in (tmp_path / manifest["ring_path"], *clean[0].glob("*.bin"))
    )

    for name in ("eeg", "ecg", "esense", "eye", "hr"):
        path = tmp_path / manifest[f"{name}_path"]
        pd.testing.assert_frame_equal(
            table(path), table(clean[0] / path.name), check_dtype=False, rtol=1e-15, atol=0
        )
    assert ours.times_s[[0, -1]].tolist() == raw.times_s[[0, -1]].tolist()
    assert ours.columns["ir"].tolist() == raw.columns["ir"].tolist()
