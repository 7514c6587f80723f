import json
import shutil

import numpy as np
import pytest

from tests.support.edugage_raw.recorders import EEG_LEVELS_UV, ESENSE_GRAVITY
from tests.support.outside import WindowsFile, events_in, read_json, xdf_streams

MODALITIES = {
    "eeg": (4, 256),
    "ecg": (1, 130),
    "ppg": (4, 64),
    "eda": (1, 5),
    "eye": (7, 30),
    "imu_muse": (6, 52),
    "imu_esense": (6, 50),
    "hr": (2, 1),
    "ring_ppg": (3, 25),
    "ring_temp": (3, 25),
    "ring_imu": (6, 25),
}


@pytest.fixture
def cut(engagekit, tmp_path):
    """``cut(input, *options)`` runs the command and opens its file. ``said`` is what it printed."""

    def run(*arguments, status=0):
        said = engagekit.run("windows", *arguments, "-o", tmp_path / "windows.h5", status=status)
        windows = WindowsFile(tmp_path / "windows.h5")
        windows.said = said
        return windows

    return run


def assert_each_window_ends_at(windows, ends_s, seconds):
    """In the other lab's file, the first channel tells each sample's time."""
    expected = np.array(ends_s)[:, None] - seconds + np.arange(seconds * 200) / 200
    assert windows.table["onset_s"].tolist() == pytest.approx(1000 + np.array(ends_s), abs=1e-6)
    np.testing.assert_allclose(windows.data["amp"][:, 0], expected, atol=0.001)


@pytest.mark.journey("windows")
def test_a_study_gives_a_labelled_window_of_every_modality_for_each_probe(recorded_study, windows_file):
    windows = WindowsFile(windows_file)
    planted = [
        (session.parent.name, probe["video"], probe["probe_index"], int(probe["answer"].replace("X", "0")))
        for session in sorted(recorded_study.glob("data/*/1"))
        for probe in read_json(session / "truth.json")["probes"]
    ]
    labels = windows.table[["participant", "video", "probe_index", "rating"]]

    assert list(labels.itertuples(index=False, name=None)) == planted
    assert [windows.attrs[key] for key in ("format", "window_s", "simulated")] == [
        "engagekit-windows",
        44,
        True,
    ]
    for name, (channels, rate_hz) in MODALITIES.items():
        assert windows.data[name].shape == (24, channels, 44 * rate_hz), name
        assert windows.about[name]["rate_hz"] == rate_hz
        assert all(windows.present[name]), name


@pytest.mark.journey("windows")
def test_a_window_holds_what_the_body_did_just_before_its_probe(recorded_study, windows_file):
    windows, session = WindowsFile(windows_file), recorded_study / "data/P1/1"
    streams = xdf_streams(session / "part-001.xdf")
    with np.load(session / "part-001.truth.npz") as truth:
        true_s, microvolts = truth["polar_ecg"], streams["polar_ecg"]["time_series"][:, 0]

    for row, probe in enumerate(events_in(streams, "probe")):
        grid_s = probe["time_s"] - 44 + np.arange(44 * 130) / 130
        likeness = {
            late_ms: np.corrcoef(
                windows.data["ecg"][row, 0], np.interp(grid_s - late_ms / 1000, true_s, microvolts)
            )
            for late_ms in range(-100, 100, 2)
        }
        late_ms = max(likeness, key=lambda late_ms: likeness[late_ms][0, 1])
        assert abs(late_ms) <= 10
        assert likeness[late_ms][0, 1] > 0.98


@pytest.mark.journey("windows --seconds --stride --jobs")
def test_a_stride_slides_back_from_each_probe_as_far_as_the_one_before(cut, short_study, short_recording):
    windows = cut(short_study, "--seconds", 10, "--stride", 15, "--jobs", 2)
    streams, ours = short_recording[1], windows.table.query("participant == 'P1'")
    playing_from = [events_in(streams, "video_start")[0], events_in(streams, "video_resume")[0]]
    expected = sorted(
        (end_s, answer["answer"])
        for start, probe, answer in zip(
            playing_from, events_in(streams, "probe"), events_in(streams, "answer"), strict=True
        )
        for end_s in np.arange(probe["time_s"], start["time_s"] + 10 - 1e-6, -15)
    )

    assert set(windows.table["participant"]) == {"P1", "P2", "P3"}
    assert windows.data["ecg"].shape[1:] == (1, 1300)
    assert sorted(zip(ours["onset_s"], ours["answer"], strict=True)) == expected


@pytest.mark.journey("windows --seconds")
def test_a_long_window_leaves_out_the_time_before_the_video_and_the_earlier_probe(cut, short_recording):
    path, streams = short_recording
    windows = cut(path, "--seconds", 130)
    first, second = (probe["time_s"] for probe in events_in(streams, "probe"))
    start_s, resume_s = (events_in(streams, kind)[0]["time_s"] for kind in ("video_start", "video_resume"))
    grid_s = second - 130 + np.arange(130 * 130) / 130
    playing = (grid_s >= start_s) & ((grid_s < first) | (grid_s >= resume_s))

    assert np.count_nonzero(np.isfinite(windows.data["ecg"][1, 0]) != playing) <= 3
    assert np.count_nonzero(~playing) > 1000


@pytest.mark.journey("windows --unlabelled")
def test_unlabelled_windows_follow_each_other_through_the_lecture(cut, short_recording):
    path, streams = short_recording
    windows = cut(path, "--unlabelled", "--seconds", 20)
    since_s = windows.table["onset_s"] - events_in(streams, "video_start")[0]["time_s"]

    assert since_s.tolist() == pytest.approx([20, 40, 60, 80, 100, 120])
    assert set(windows.table["rating"]) == {0}


@pytest.mark.journey("windows --markers")
def test_another_programs_markers_end_windows_of_a_stream_on_another_clock(cut, other_labs_file):
    windows = cut(other_labs_file, "--markers", "Task", "--seconds", 4)

    assert_each_window_ends_at(windows, [10, 20, 30, 40, 50], 4)
    assert windows.table["marker"].tolist() == ["rated 2", "fixation", "rated 7", "rated 4", "rated none"]
    assert set(windows.table["participant"]) == {"K12"}
    assert not windows.attrs["simulated"]


@pytest.mark.journey("windows --markers --match --rating-levels --high-from")
def test_a_pattern_chooses_the_markers_and_labels_them_on_their_own_scale(cut, other_labs_file):
    scale = ("--rating-levels", 7, "--high-from", 5)
    windows = cut(
        other_labs_file, "--markers", "Task", "--match", r"rated (?P<rating>\w+)", "--seconds", 4, *scale
    )

    assert_each_window_ends_at(windows, [10, 30, 40, 50], 4)
    assert windows.table["rating"].tolist() == [2, 7, 4, 0]
    assert (windows.attrs["rating_levels"], windows.attrs["high_from"]) == (7, 5)


@pytest.mark.journey("windows --after --classes --seconds", "windows --between")
def test_windows_lie_around_markers_of_a_class_or_between_two_markers(cut, other_labs_file):
    windows = cut(
        other_labs_file, "--markers", "Task", "--classes", "rated,fixation", "--after", 3, "--seconds", 4
    )
    assert_each_window_ends_at(windows, [13, 23, 33, 43, 53], 4)
    assert windows.table["rating"].tolist() == [1, 2, 1, 1, 1]

    windows = cut(
        other_labs_file, "--markers", "Task", "--between", "fixation", "rated", "--seconds", 4, "--force"
    )
    assert_each_window_ends_at(windows, [24, 28], 4)


@pytest.mark.journey("windows --markers Trigger")
def test_a_sampled_trigger_line_marks_each_new_code(cut, other_labs_file):
    windows = cut(other_labs_file, "--markers", "Trigger", "--seconds", 2)

    assert_each_window_ends_at(windows, [15, 45], 2)
    assert windows.table["marker"].tolist() == ["3", "9"]


@pytest.mark.journey("windows --unlabelled --stride")
def test_a_file_without_lectures_is_cut_from_end_to_end(cut, other_labs_file):
    windows = cut(other_labs_file, "--unlabelled", "--seconds", 10, "--stride", 15)

    assert_each_window_ends_at(windows, [10, 25, 40, 55], 10)


@pytest.mark.journey("windows --json")
def test_raw_edugage_data_is_cut_at_the_probes_and_repaired(cut, release):
    folder, truths = release
    windows = cut(folder, "--json")
    probes = [probe for truth in truths.values() for probe in truth.probes if probe.video != "training"]
    grid_s = windows.table["onset_s"][0] - 44 + np.arange(44 * 130) / 130
    peaks_s = grid_s[windows.data["ecg"][0, 0] > 900]

    assert windows.table["participant"].tolist() == ["P4"] * 3 + ["P7"] * 2
    assert windows.table["rating"].tolist() == [2, 5, 0, 2, 4]
    assert windows.table["onset_s"].tolist() == pytest.approx([p.onset_s for p in probes], abs=0.12, rel=0)
    assert windows.present["eeg"] == [True, False, True, False, False]
    assert json.loads(windows.said.stdout)["modalities"]["eeg"]["present"] == 2
    assert len(peaks_s) > 44
    assert np.abs(peaks_s[:, None] - truths["P4"].beats_s).min(axis=1).max() < 0.05
    assert windows.data["eeg"][0].mean(axis=1) == pytest.approx(EEG_LEVELS_UV, abs=1)
    assert windows.data["imu_esense"][0, :3].mean(axis=1) == pytest.approx(ESENSE_GRAVITY, abs=0.04)


@pytest.mark.journey("windows --alignment published")
def test_published_alignment_follows_the_authors_rule_however_far_off_it_is(cut, release, published_ends_s):
    folder, truths = release
    windows = cut(folder / "P4", "--alignment", "published")
    ends_s = windows.table.query("rating > 0")["onset_s"].tolist()

    assert ends_s == pytest.approx(published_ends_s, abs=0.001, rel=0)
    assert ends_s[0] - truths["P4"].probes[1].onset_s == pytest.approx(20, abs=0.3)


@pytest.mark.journey("windows --force")
def test_an_unreadable_recording_is_named_and_the_rest_replace_a_file_only_by_force(
    engagekit, cut, short_study, tmp_path
):
    study = shutil.copytree(short_study, tmp_path / "study")
    cut(study / "data/P1/1/part-001.xdf")
    before = (tmp_path / "windows.h5").read_bytes()
    (study / "data/P2/1/part-001.xdf").write_bytes(b"not a recording")

    refused = engagekit.run("windows", study, "-o", tmp_path / "windows.h5", status=2)
    assert "--force" in refused.stderr
    assert (tmp_path / "windows.h5").read_bytes() == before

    windows = cut(study, "--force", status=1)
    assert "P2" in windows.said.stderr
    assert windows.table["participant"].tolist() == ["P1", "P1", "P3", "P3"]


@pytest.mark.journey("windows")
def test_simulated_and_real_recordings_are_refused_together(engagekit, short_recording, release, tmp_path):
    refused = engagekit.run(
        "windows", short_recording[0], release[0] / "P7", "-o", tmp_path / "w.h5", status=2
    )

    assert "simulated" in refused.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.journey("windows --signal --shift")
def test_saying_what_a_channel_is_and_when_the_markers_came(cut, other_labs_file):
    corrections = "--signal", "Amp[1]=other", "--signal", "Amp[2]=eeg:0.5uV", "--shift", "Task=-1.5"
    windows = cut(other_labs_file, "--markers", "Task", "--seconds", 2, *corrections)
    np.testing.assert_allclose(windows.data["amp_other"][:, 0, 0], np.arange(10, 60, 10) - 3.5, atol=0.01)
    assert windows.data["amp"].shape == (5, 1, 400)
    assert windows.data["amp"].std() == pytest.approx(10 / np.sqrt(2), rel=0.01)
