"""Kinds and units, through the commands that people use."""

import mne
import numpy as np
import pandas as pd
import pytest

import engagekit
from engagekit.acquisition.schedule import ReplaySchedule
from engagekit.core import catalog
from engagekit.core.errors import InputError
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Channel, StreamInfo
from engagekit.sync.channels.describing import described
from engagekit.sync.formats.bids.gridded import on_grid
from engagekit.sync.formats.bids.runs import Run
from engagekit.sync.quality import assess_stream
from engagekit.sync.windows import MODALITIES, Modality, cut_window
from tests.support import handmade
from tests.support.bids import physio, tsv
from tests.support.bridges import START_S, Outlet, at_rest, brain, heart, noise, record

ATHENA = "EEG_TP9,EEG_AF7,EEG_AF8,EEG_TP10,AUX_1,AUX_2,AUX_3,AUX_4"
ELECTRODES = ["TP9", "AF7", "AF8", "TP10"]


def features(cli, folder, *inputs):
    done = cli("windows", *inputs, "--unlabelled", "--seconds", 10, "-o", folder / "w.h5", "--force")
    assert done.returncode == 0, done.stderr
    assert cli("features", folder / "w.h5", "-o", folder / "f.csv", "--force").returncode == 0
    return pd.read_csv(folder / "f.csv")


def exported_eeg(cli, path, folder):
    done = cli("export", path, "--format", "bids", "-o", folder / "bids")
    assert done.returncode == 0, done.stderr
    return next((folder / "bids").rglob("*.vhdr")), tsv(next((folder / "bids").rglob("eeg/*_channels.tsv")))


def read(folder, *outlets, **options):
    return engagekit.read_recording(record(folder / "in.xdf", *outlets), **options)


def cut(recordings):
    return engagekit.cut_windows(recordings, 10, unlabelled=True)


@pytest.fixture(params=["built", "shared"])
def case(request, tmp_path):
    """A case's folder: built from these outlets by file name, or the shared one of that name."""

    def folder(name, **files):
        if request.param == "shared":
            return request.getfixturevalue("shared")(f"data/cases/{name}")
        for stem, outlet in files.items():
            record(tmp_path / name / f"{stem}.xdf", outlet)
        return tmp_path / name

    return folder


def test_spare_inputs_are_never_eeg(case, cli, tmp_path):
    worn, spare = 725 + brain(256, 4), noise(256, 4, 800, 60)
    railed = np.clip(noise(256, 4, 725, 2000), 0, 1450)
    folder = case(
        "athena-aux-in-eeg",
        worn=Outlet("Muse_EEG", "EEG", 256, np.hstack([worn, spare]), ATHENA, "microvolts"),
        off_head=Outlet("Muse_EEG", "EEG", 256, np.hstack([railed, spare]), ATHENA, "microvolts"),
        four_only=Outlet("Muse_EEG", "EEG", 256, worn, ATHENA.split(",")[:4], "microvolts"),
    )
    index = {
        name: features(cli, tmp_path, folder / f"{name}.xdf").eeg_engagement_index[0]
        for name in ("worn", "four_only", "off_head")
    }
    assert index["worn"] == index["four_only"] == pytest.approx(0.04, abs=0.01)
    assert np.isnan(index["off_head"])
    assert exported_eeg(cli, folder / "worn.xdf", tmp_path)[1].name.tolist() == ELECTRODES
    assert engagekit.to_mne(engagekit.read_recording(folder / "worn.xdf")).ch_names == ELECTRODES


def test_nor_are_those_of_our_own_headband(cli, tmp_path):
    channels = catalog.EEG + tuple(Channel(f"AUX{i}", "microvolts", "Misc") for i in range(1, 5))
    ours = handmade.stream("muse_eeg", channels, 256, kind="EEG", seconds=12, source_id="engagekit-muse_eeg")
    path = handmade.save(Recording([ours]), tmp_path / "in.xdf")
    assert exported_eeg(cli, path, tmp_path)[1].name.tolist() == ELECTRODES
    assert engagekit.to_mne(engagekit.read_recording(path)).ch_names == ELECTRODES
    assert engagekit.read_recording(path)["muse_eeg"].values.shape[1] == 8


def test_a_declared_unit_is_converted(case, cli, tmp_path):
    units = {"uV": ("µV", 1), "mV": ("mV", 1e-3), "nV": ("nV", 1e3), "zero": ("0", 1e-6)}
    outlets = {
        name: Outlet("Amp", "EEG", 256, brain(256, 2) * factor, "Cz,Pz", unit)
        for name, (unit, factor) in units.items()
    }
    files = [case("eeg-declared-units", **outlets) / f"{name}.xdf" for name in units]
    assert features(cli, tmp_path, *files).amp_log_alpha.tolist() == pytest.approx([1.70] * 4, abs=0.03)
    for file in files:
        assert engagekit.to_mne(engagekit.read_recording(file)).get_data().std() == pytest.approx(
            8.1e-6, rel=0.02
        )
    exported = mne.io.read_raw_brainvision(exported_eeg(cli, files[2], tmp_path)[0], verbose=False)
    assert np.nanstd(exported.get_data()) == pytest.approx(8.1e-6, rel=0.02)


def test_one_strap_through_three_bridges_is_one_modality(case, cli, tmp_path):
    names = {"a": "Polar H10 0A1B2C3D", "b": "polar ECG", "c": "ECG"}
    outlets = {
        file: Outlet(name, "ECG", 130, heart(130), "ECG", "microvolts") for file, name in names.items()
    }
    table = features(cli, tmp_path, case("same-sensor-not-pooled", **outlets))
    assert table.ecg_hr_bpm.tolist() == pytest.approx([72] * 3, abs=1)
    assert engagekit.open_windows(tmp_path / "w.h5").modalities == ["ecg"]


def test_different_sensors_do_not_mix_silently(tmp_path):
    sensors = [("PolarBand", 130), ("Patch", 128), ("Vest", 130)]
    outlets = [Outlet(name, "ECG", rate_hz, heart(rate_hz), "ECG", "uV") for name, rate_hz in sensors]
    windows = cut([engagekit.read_recording(record(tmp_path / f"{one.name}.xdf", one)) for one in outlets])
    assert windows.signals["ecg"].present.tolist() == [True, False, True]
    assert windows.signals["patch"].present.tolist() == [False, True, False]
    assert any("'ecg' comes from different devices" in note and "Vest" in note for note in windows.notes)


@pytest.mark.parametrize("stored_as", ["a.u.", "counts"])
def test_the_phones_optics_do_not_pool_with_counts(stored_as):
    def optics(unit, **meta):
        channels = tuple(Channel(f"ppg{i}", unit, "PPG") for i in range(1, 5))
        return handmade.stream(
            "muse_ppg", channels, 64, seconds=12, source_id="engagekit-muse_ppg", meta=meta
        )

    windows = cut([Recording([optics(stored_as, route="osc")]), Recording([optics("counts")])])
    assert {name: signal.units[0] for name, signal in windows.signals.items()} == {
        "ppg": "counts",
        "muse_ppg": "a.u.",
    }
    assert any("kept apart" in note for note in windows.notes)


@pytest.mark.parametrize(
    ("declared", "factor", "read_as"),
    [("", 1e-6, "volts"), ("", 1, "microvolts"), ("microvolts", 1e-6, "volts"), ("0", 1, "microvolts")],
)
def test_a_unit_that_the_values_show_is_inferred_and_said(tmp_path, declared, factor, read_as):
    recording = read(tmp_path, Outlet("Amp", "EEG", 256, brain(256, 2) * factor, "Cz,Pz", declared))
    assert recording["Amp"].values.std() == pytest.approx(8.1, rel=0.02)
    assert any(f"they are in {read_as}," in problem for problem in recording.problems)


@pytest.mark.parametrize(
    ("declared", "values", "true_unit"),
    [
        ("", brain(256, 2) / 1e3, "mV"),
        ("uV", brain(256, 2) / 1e3, "mV"),
        ("", (brain(256, 2) / 0.02).round(), "0.02uV"),
        ("counts", brain(256, 2) / 0.5, "0.5 µV"),
    ],
)
def test_an_unknown_unit_gives_no_number_until_it_is_named(cli, tmp_path, declared, values, true_unit):
    path = record(tmp_path / "in.xdf", Outlet("Amp", "EEG", 256, values, "Cz,Pz", declared))
    assert features(cli, tmp_path, path).filter(like="amp_").isna().all(axis=None)
    assert engagekit.open_windows(tmp_path / "w.h5").signals["amp"].reasons.tolist() == ["unknown unit"]
    assert "--signal 'Amp=eeg:UNIT'" in " ".join(engagekit.read_recording(path).problems)
    with pytest.raises(InputError, match=r"unit of 'Amp' is not known.*--signal"):
        engagekit.to_mne(engagekit.read_recording(path))
    assert set(exported_eeg(cli, path, tmp_path)[1].units) == {"arbitrary"}
    named = features(cli, tmp_path, path, "--signal", f"Amp=eeg:{true_unit}")
    assert named.amp_log_alpha[0] == pytest.approx(1.70, abs=0.03)


@pytest.mark.parametrize(
    ("kind", "declared", "sent", "unit", "value"),
    [
        ("GSR", "kΩ", 4000, "microsiemens", 0.25),
        ("GSR", "MOhms", 0.5, "microsiemens", 2),
        ("GSR", "", 3e-6, "microsiemens", 3),
        ("GSR", "", 400.5, "", 400.5),
        ("IBI", "s", 0.8, "milliseconds", 800),
        ("RRinterval", "", 0.8, "milliseconds", 800),
        ("Temperature", "°F", 95, "celsius", 35),
        ("Gyroscope", "rad/s", np.pi, "degrees/second", 180),
    ],
)
def test_other_kinds_have_their_units_too(tmp_path, kind, declared, sent, unit, value):
    stream = read(tmp_path, Outlet("wrist", kind, 1, np.full((12, 1), sent), units=declared))["wrist"]
    assert (stream.units[0], stream.values[0, 0]) == (unit, pytest.approx(value, rel=1e-5))


def test_acceleration_that_is_falsely_declared_in_g_is_put_right(tmp_path):
    recording = read(tmp_path, Outlet("ear", "Accelerometer", 50, at_rest(50, 9.81), "x,y,z", "g"))
    assert recording["ear"].values[:, 2].mean() == pytest.approx(1, abs=0.01)


def test_values_that_need_no_conversion_are_not_copied():
    stream = handmade.eeg(seconds=2)
    assert described(stream).values is stream.values


def test_arrays_are_converted_too():
    volts = brain(256, 2).T[None] / 1e6
    windows = engagekit.windows_from_arrays(
        {"scalp_eeg": volts}, rates_hz=256, participant="A", units={"scalp_eeg": "V"}
    )
    assert engagekit.feature_table(windows).scalp_eeg_log_alpha[0] == pytest.approx(1.70, abs=0.03)


def test_beam_over_lsl_is_the_eye_modality_without_its_zeros(cli, tmp_path):
    labels = [
        "gaze_conf_int",
        "gaze_por_x",
        "gaze_por_y",
        "head_conf_int",
        *(f"head_pos_{a}_m" for a in "xyz"),
    ]
    labels += [f"rot_m{row}{column}" for row in "123" for column in "123"]
    values = noise(30, 16, 0.5, 0.001)
    values[:, [0, 3]] = 3
    values[:, 1:3] = noise(30, 2, 500, 2) + 300 * (np.arange(360)[:, None] // 15 % 2)  # a jump twice a second
    values[100:106, :3] = 0  # the bridge sends zeros while it has lost the eyes
    outlet = Outlet(
        "BeamEyeTracker_GazeHead_Matrix", "GazeHead", 60, values, labels, times_s=np.arange(360) / 30
    )
    table = features(cli, tmp_path, record(tmp_path / "in.xdf", outlet))
    assert table.eye_fixations_per_min[0] == pytest.approx(120, rel=0.15)
    eye = engagekit.open_windows(tmp_path / "w.h5").signals["eye"]
    assert (eye.modality.channels, eye.modality.units) == (
        MODALITIES["eye"].channels,
        MODALITIES["eye"].units,
    )
    assert np.nanmin(eye.data[0, 1]) > 480
    assert np.isnan(eye.data[0, 1]).any()


def test_gaze_without_labels_gets_no_gaze_features_until_x_and_y_are_named(tmp_path):
    outlet = Outlet("Tracker", "Gaze", 60, noise(60, 5, np.arange(5) * 100))
    recording = read(tmp_path, outlet)
    assert cut(recording).signals["tracker"].modality.kind == "other"
    assert "--signal 'Tracker[1,2]=gaze:pixels'" in " ".join(recording.problems)
    gaze = cut(read(tmp_path, outlet, signal="Tracker[3,4]=gaze:px")).signals["tracker"]
    assert (gaze.channels, gaze.units) == (["gaze_x", "gaze_y"], ["pixels"] * 2)
    assert gaze.data[0].mean(axis=1) == pytest.approx([200, 300], abs=1)


@pytest.mark.parametrize(
    ("intervals_ms", "reason"),
    [
        (800 + 20 * (np.arange(14) % 3), ""),
        (800 + 20 * np.arange(4), "too little data"),
        (np.full(14, 800), "flat"),
        (3000 + np.arange(4), "no heartbeat"),
    ],
)
def test_beat_intervals_have_their_own_rule(intervals_ms, reason):
    info = StreamInfo("polar_rr", "RR", (Channel("rr", "milliseconds", "RR"),))
    times_s = np.ceil(np.cumsum(intervals_ms) / 1000)  # the strap sends them once a second
    assert assess_stream(info, times_s, intervals_ms[:, None].astype(float)).reason == reason


def test_a_bridges_rate_and_intervals_part_in_windows_and_in_bids(cli, tmp_path):
    intervals_s = np.tile([0.78, 0.82], 10)
    values = np.column_stack([np.full(20, 75), intervals_s])
    outlet = Outlet("Polar H10", "HeartRate", 0, values, "HR,RR", "bpm,s", times_s=np.cumsum(intervals_s))
    path = record(tmp_path / "in.xdf", outlet)
    table = features(cli, tmp_path, path)
    assert (table.hr_mean_bpm[0], table.polar_rr_rmssd_ms[0]) == pytest.approx((75, 40), abs=0.1)
    assert cli("export", path, "--format", "bids", "-o", tmp_path / "bids").returncode == 0
    sidecar = next((tmp_path / "bids").rglob("*polarrr_physio.json"))
    exported, _ = physio(sidecar.with_name(sidecar.name.removesuffix("_physio.json")))
    assert set(exported.rr.dropna().round()) == {780, 820}


def test_live_quality_reads_the_unit_and_each_kind():
    def judged(channels, values):
        return assess_stream(StreamInfo("Amp", "EEG", channels, 256), np.arange(len(values)) / 256, values)

    assert judged((Channel("Cz", "V"),), brain(256, 1) / 1e6).usable
    assert judged((Channel("Cz", "V"),), brain(256, 1) / 1e4).reason == "noisy"
    both = judged((Channel("Cz", "uV"), Channel("ECG", "uV")), brain(256, 2) * [1, 0])
    assert (both.usable, both.channels) == (True, ("", "flat"))
    assert "ecg signal: flat" in both.advice


def test_a_replay_declares_the_units_that_it_sends(tmp_path):
    outlets = [
        Outlet("Amp", "EEG", 256, (brain(256, 3) * 50).round(), format="int32"),
        Outlet("acc", "ACC", 32, at_rest(32, 64).round(), source_id="ACC-empatica_e4", format="int32"),
    ]
    schedule = ReplaySchedule(read(tmp_path, *outlets, signal="Amp[1-2]=eeg:20nV"))
    again = engagekit.read_recording(
        handmade.save(Recording(list(schedule.streams.values())), tmp_path / "again.xdf")
    )
    assert cut(again)["amp"].shape[1] == 2
    assert cut(again)["amp"].std() == pytest.approx(8.1, rel=0.02)
    assert again["acc"].values[:, 2].mean() == pytest.approx(1, abs=0.01)


def test_eeg_that_is_declared_irregular_reaches_bids_and_mne(case, cli, tmp_path):
    bursts_s = np.ceil(np.arange(1, 22 * 256 + 1) / 12) * 12 / 256
    outlet = Outlet("muse_eeg", "EEG", 0, 725 + brain(256, 4, 22), times_s=bursts_s)
    path = case("irregular-eeg", **{"in": outlet}) / "in.xdf"
    assert features(cli, tmp_path, path).eeg_log_alpha.tolist() == pytest.approx([1.70] * 2, abs=0.05)
    exported = mne.io.read_raw_brainvision(exported_eeg(cli, path, tmp_path)[0], verbose=False)
    for raw in (exported, engagekit.to_mne(engagekit.read_recording(path))):
        assert raw.info["sfreq"] == pytest.approx(256, abs=0.5)
        assert np.isnan(raw.get_data()).mean() < 0.01


def test_a_truly_irregular_stream_gets_a_clear_error_from_mne():
    times_s = np.cumsum(np.random.default_rng(0).exponential(0.01, 3072))
    stream = Stream(StreamInfo("Amp", "EEG", (Channel("Cz", "uV"),)), times_s, brain(256, 1))
    with pytest.raises(InputError, match="no numbers at a regular rate"):
        engagekit.to_mne(Recording([stream]))


@pytest.mark.parametrize("label", ["AUXL", "RightAux", "DRL", "REF", "BIP12", "PacketCounter", "RAW_CQ"])
def test_other_inputs_of_an_amplifier_are_no_electrodes(tmp_path, label):
    recording = read(tmp_path, Outlet("Amp", "EEG", 256, brain(256, 3), ["EEG Fp1-REF", "E65", label], "uV"))
    assert cut(recording).signals["amp"].channels == ["Fp1", "E65"]


def test_a_step_of_the_clock_reaches_bids_as_bad_timing(cli, tmp_path):
    times_s = np.arange(20 * 256) / 256
    outlet = Outlet(
        "Amp", "EEG", 256, brain(256, 2, 20), "Cz,Pz", "uV", times_s=times_s - 3 * (times_s >= 10)
    )
    header, _ = exported_eeg(cli, record(tmp_path / "in.xdf", outlet), tmp_path)
    events = tsv(next(header.parent.glob("*_events.tsv")))
    [(onset_s, duration_s)] = events[events.trial_type == "BAD_timing"][["onset", "duration"]].to_numpy()
    assert 5 < onset_s < 10 < onset_s + duration_s < 15


def test_spoiled_stretches_are_marked_bad(tmp_path):
    recording = read(tmp_path, Outlet("Amp", "EEG", 256, brain(256, 2), "Cz,Pz", "uV"))
    recording["Amp"].spoiled_s = [(START_S + 3, START_S + 5)]
    [mark] = engagekit.to_mne(recording).annotations
    assert (mark["description"], mark["onset"], mark["duration"]) == ("BAD_timing", pytest.approx(3), 2)
    modality = cut(recording).signals["amp"].modality
    rows = on_grid(recording["Amp"], modality, Run("rest", START_S + 4, START_S + 10)).gaps()
    assert rows == [{"onset": 0, "duration": 1, "trial_type": "BAD_timing", "source": "amp"}]


def test_a_model_that_knows_a_stream_by_its_recorded_name_finds_it_or_says_what_to_do(tmp_path):
    recording = read(
        tmp_path,
        Outlet("Muse", "EEG", 256, brain(256, 5), [*ELECTRODES, "Right AUX"], "microvolts"),
        Outlet("Muse", "ACC", 52, at_rest(52), "X,Y,Z", "g"),
        Outlet("Muse", "GYRO", 52, noise(52, 3, 7), "X,Y,Z", "dps"),
        Outlet("Amp", "EEG", 256, brain(256, 1) / 1e3, "Cz", "mV"),
        Outlet("polar_rr", "RR", 0, noise(1, 1, 1000, 20), "rr", "milliseconds"),
    )

    def live(name, rate_hz, labels, unit, kind):
        trained = Modality(name, rate_hz, labels, [unit] * len(labels), kind, name)
        return cut_window(recording, START_S + 11, 10, modalities=[trained])[name]

    assert live("muse_gyro", 52, "XYZ", "dps", "motion").data.mean() == pytest.approx(7, abs=0.2)
    assert live("polar_rr", 4, ["rr"], "milliseconds", "other").present
    with pytest.raises(InputError, match=r"Right AUX as eeg, which is read as spare.*train the model again"):
        live("muse_eeg", 256, [*ELECTRODES, "Right AUX"], "microvolts", "eeg")
    with pytest.raises(InputError, match="Cz in mV, which is read in microvolts"):
        live("amp", 256, ["Cz"], "mV", "eeg")


def test_real_files_are_described(shared):
    bitalino = engagekit.read_recording(shared("data/xdf/athena_bitalino.xdf"))["OpenSignals"]
    kinds = [channel.kind for channel in bitalino.info.channels]
    assert kinds == ["spare", "respiration", "ecg", "other", "other", "eda", "other"]
    cap = engagekit.to_mne(engagekit.read_recording(shared("data/xdf/eego_129ch.xdf")))
    assert cap.get_channel_types() == ["eeg"] * 128
