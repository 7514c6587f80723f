"""A row for each common bridge: the header that its source code writes, and what it must be read as."""

import numpy as np
import pytest

import engagekit
from tests.support.bridges import Outlet, at_rest, brain, heart, noise, record

UV, DPS = "microvolts", "degrees/second"
ACC, GYRO = "acc_x acc_y acc_z", "gyro_x gyro_y gyro_z"
MUSE_LABELS = "TP9,AF7,AF8,TP10"
SPARE = noise(256, 4, 800, 60)
MUSE_5, MUSE_8 = np.hstack([brain(256, 4), SPARE[:, :1]]), np.hstack([brain(256, 4), SPARE])
LIGHT_3 = noise(64, 3, np.array([1e3, 2e3, 3e3]))
LIGHT_16 = noise(64, 16, 1e4 * np.arange(16))
TURNING = noise(52, 3, np.array([1, 2, 3]), 0.01)
OPENMUSE_EEG = "EEG_TP9,EEG_AF7,EEG_AF8,EEG_TP10,AUX_1,AUX_2,AUX_3,AUX_4"
OPENMUSE_IMU = "ACC_X,ACC_Y,ACC_Z,GYRO_X,GYRO_Y,GYRO_Z"
OPENMUSE_OPTICS = [
    f"OPTICS_{side}{place}_{light}"
    for pair in (("NIR", "IR"), ("RED", "AMB"))
    for place in "OI"
    for light in pair
    for side in "LR"
]
UNICORN = np.hstack([brain(250, 8), at_rest(250), noise(250, 3, 2, 0.01), noise(250, 3, 80, 0)])

# By modality: its kind, channels, their units, and their means.
EEG = {"eeg": ("eeg", "TP9 AF7 AF8 TP10", UV, 0)}
IMU = {"imu_muse": ("motion", f"{ACC} {GYRO}", ["g"] * 3 + [DPS] * 3, [0, 0, 1, 1, 2, 3])}
PPG_3 = {"ppg": ("ppg", "ppg1 ppg2 ppg3 ppg4", "counts", [1e3, 2e3, 3e3, np.nan])}
PPG_16 = {"ppg": ("ppg", "ppg1 ppg2 ppg3 ppg4", "counts", [8e4, 9e4, 12e4, 13e4])}
H10 = {"ecg": ("ecg", "ecg", UV, heart(130).mean())}
H10_ACC = {"polar_acc": ("motion", ACC, "g", [0, 0, 1])}
UNICORN_SIGNALS = {
    "unicorn_eeg": ("eeg", " ".join(f"ch{i}" for i in range(1, 9)), UV, 0),
    "unicorn_imu": ("motion", f"{ACC} {GYRO}", ["g"] * 3 + [DPS] * 3, [0, 0, 1, 2, 2, 2]),
}


def emotibit(name, kind, rate_hz, level):
    return Outlet(name, kind, rate_hz, noise(rate_hz or 1, 1, level, 0.001), source_id="MD-V5-0000123")


def e4(name, kind, rate_hz, values, **more):
    return Outlet(name, kind, rate_hz, values, source_id=f"{kind}-empatica_e4", **more)


def point(rate_hz, *levels):
    return noise(rate_hz, len(levels), np.array(levels), 0.001)


BRIDGES = {
    "muselsl": (
        [
            Outlet("Muse", "EEG", 256, MUSE_5, f"{MUSE_LABELS},Right AUX", UV, "EEG"),
            Outlet("Muse", "PPG", 64, LIGHT_3, "PPG1,PPG2,PPG3", "mmHg"),
            Outlet("Muse", "GYRO", 52, TURNING, "X,Y,Z", "dps"),
            Outlet("Muse", "ACC", 52, at_rest(52), "X,Y,Z", "g"),
        ],
        EEG | PPG_3 | IMU,
    ),
    "muselsl, Athena": (
        [
            Outlet("Muse", "EEG", 256, brain(256, 4), MUSE_LABELS, UV),
            Outlet("Muse", "OPTICS", 64, LIGHT_16, [f"OPT{i}" for i in range(16)], "a.u."),
        ],
        EEG | PPG_16,
    ),
    "MuseLSL2": (
        [
            Outlet("Muse", "PPG", 64, LIGHT_3, "LUX,PPG,RED", "mmHg"),
            Outlet("Muse", "ACC", 52, at_rest(52), "ACC_X,ACC_Y,ACC_Z", "g"),
            Outlet("Muse", "GYRO", 52, TURNING, "GYRO_X,GYRO_Y,GYRO_Z", "dps"),
        ],
        PPG_3 | IMU,
    ),
    "BlueMuse": (
        [
            Outlet(f"MuseS-1A2B (00:55:da:b0:1a:2b) {kind}", kind, *rest)
            for kind, *rest in [
                ("EEG", 256, MUSE_5, f"{MUSE_LABELS},Right AUX", UV),
                ("PPG", 64, LIGHT_16, [f"OPTICS{i}" for i in range(16)], "counts"),
                ("Accelerometer", 52, at_rest(52), "X,Y,Z", "g"),
                ("Gyroscope", 52, TURNING, "X,Y,Z", "dps"),
                ("Telemetry", 1, noise(1, 4, 50)),
            ]
        ],
        EEG | PPG_16 | IMU,
    ),
    "OpenMuse": (
        [
            Outlet("Muse-EEG (00:55:DA:B9:FA:20)", "EEG", 256, MUSE_8, OPENMUSE_EEG),
            Outlet("Muse-ACCGYRO (0)", "ACCGYRO", 52, np.hstack([at_rest(52), TURNING]), OPENMUSE_IMU),
            Outlet("Muse-OPTICS (0)", "PPG", 64, LIGHT_16 / 32768, OPENMUSE_OPTICS),
            Outlet("Muse-BATTERY (0)", "Battery", 1, noise(1, 1, 80)),
        ],
        EEG | PPG_16 | IMU,
    ),
    "OpenMuse, older": (
        [
            Outlet("Muse_EEG", "EEG", 256, MUSE_8, OPENMUSE_EEG, UV, "EEG"),
            Outlet("Muse_ACCGYRO", "Motion", 52, np.hstack([at_rest(52), TURNING]), OPENMUSE_IMU, "a.u."),
            Outlet("Muse_OPTICS", "OPTICS", 64, LIGHT_16 / 32768, OPENMUSE_OPTICS, "a.u."),
        ],
        EEG | PPG_16 | IMU,
    ),
    "Petal": (
        [Outlet("PetalStream_eeg", "", 256, MUSE_5), Outlet("PetalStream_telemetry", "", 1, noise(1, 4))],
        EEG,
    ),
    "PolarBand2lsl": ([Outlet("Chest", "ECG", 130, heart(130), "ECG", UV, label_tag="name")], H10),
    "PolarBLE": (
        [
            Outlet("Polar H10 0A1B2C3D_ecg", "ECG", 130, heart(130), "ECG", UV, label_tag="name"),
            Outlet(
                "Polar H10 0A1B2C3D_acc", "Accelerometer", 200, at_rest(200, 1e3), "X,Y,Z", label_tag="name"
            ),
        ],
        H10 | H10_ACC,
    ),
    "Polar, UIC": ([Outlet("strap", "ACC", 200, at_rest(200, 1e3), "X,Y,Z", "mg")], H10_ACC),
    "EmotiBit": (
        [
            emotibit("EDA", "EDA", 15, 60),
            *(
                emotibit(f"PPG_{name}", f"PPG{kind}", 25, level)
                for name, kind, level in [("RED", "Red", 2), ("IR", "Infrared", 1), ("GRN", "Green", 3)]
            ),
            emotibit("TEMP1", "Temperature", 7.5, 33),
            emotibit("THERM", "Thermopile", 7.5, 31),
            *(
                emotibit(f"{name}_{axis}", f"{kind}{axis}", 25, size * (i + 1))
                for i, axis in enumerate("XYZ")
                for name, kind, size in [
                    ("MAG", "Magnetometer", 9),
                    ("ACC", "Accelerometer", 0.2),
                    ("GYRO", "Gyroscope", 1),
                ]
            ),
            emotibit("HR", "HeartRate", 0, 70),
            emotibit("SCR_AMP", "SCRAmplitude", 0, 1),
        ],
        {
            "eda_stream": ("eda", "ch1", "microsiemens", 60),
            "emotibit_ppg": ("ppg", "ir red green", "counts", [1, 2, 3]),
            "temp1": ("temperature", "ch1", "celsius", 33),
            "therm": ("temperature", "ch1", "celsius", 31),
            "emotibit_imu": (
                "motion",
                f"{ACC} {GYRO} mag_x mag_y mag_z",
                ["g"] * 3 + [DPS] * 3 + [""] * 3,
                [0.2, 0.4, 0.6, 1, 2, 3, 9, 18, 27],
            ),
            "hr_stream": ("hr", "ch1", "", 70),
            "scr_amp": ("other", "ch1", "", 1),
        },
    ),
    "Empatica E4": (
        [
            e4("acc", "ACC", 32, at_rest(32, 64).round(), format="int32"),
            e4("bvp", "BVP", 64, noise(64, 1)),
            e4("gsr", "GSR", 4, noise(4, 1, 2, 0.01)),
            e4("tmp", "Temp", 4, noise(4, 1, 30, 0.01)),
        ],
        {
            "acc": ("motion", ACC, "g", [0, 0, 1]),
            "bvp": ("ppg", "ch1", "", 0),
            "gsr": ("eda", "ch1", "microsiemens", 2),
            "tmp": ("temperature", "ch1", "celsius", 30),
        },
    ),
    "OpenBCI": (
        [Outlet("obci_eeg1", "EEG", 250, 64_000 + brain(250, 2), source_id="openbcigui")],
        {"obci_eeg1": ("eeg", "ch1 ch2", UV, 64_000)},
    ),
    "Unicorn": ([Outlet("UN-2021.05.36", "Data", 250, UNICORN)], UNICORN_SIGNALS),
    "Unicorn, split": (
        [
            Outlet(f"lab_{kind}", kind, 250, part)
            for kind, part in zip(
                ["EEG", "ACC", "GYR", "BAT", "CNT", "VALID"],
                np.hsplit(UNICORN, [8, 11, 14, 15, 16]),
                strict=True,
            )
        ],
        UNICORN_SIGNALS,
    ),
    "OpenSignals": (
        [
            Outlet(
                "OpenSignals",
                "98:D3:B1:FD:3C:C2",
                100,
                np.hstack([point(100, 7, 1.5), heart(100) / 1e3, point(100, 40, 90, 5, 512)]),
                "nSeq,RESPBIT0,ECGBIT1,LUX2,PULSEOXI3,EDABITREV4,RAW5",
                ",V,mV,%,%,uS,",
            )
        ],
        {
            "opensignals_respiration": ("respiration", "RESPBIT0", "V", 1.5),
            "opensignals_ecg": ("ecg", "ECGBIT1", UV, heart(100).mean()),
            "opensignals_eda": ("eda", "EDABITREV4", "microsiemens", 5),
            "opensignals_other": ("other", "LUX2 PULSEOXI3 RAW5", ["%", "%", ""], [40, 90, 512]),
        },
    ),
    "Tobii": (
        [
            Outlet(
                "Tobii",
                "Gaze",
                60,
                point(60, 0.2, 0.5, 3, 0.4, 0.7, 4),
                "left_x,left_y,left_pupil,right_x,right_y,right_pupil",
                "screencoords,screencoords,,screencoords,screencoords,",
            )
        ],
        {
            "tobii": (
                "gaze",
                "gaze_x gaze_y left_x left_y left_pupil right_x right_y right_pupil",
                ["normalized"] * 4 + ["", "normalized", "normalized", ""],
                [0.3, 0.6, 0.2, 0.5, 3, 0.4, 0.7, 4],
            )
        },
    ),
    "Neon": (
        [
            Outlet(
                "Lab phone_Neon Gaze",
                "Gaze",
                200,
                point(200, 800, 600, 3, 4),
                "x,y,PupilDiameter,PupilDiameter",
            )
        ],
        {
            "neon_gaze": (
                "gaze",
                "gaze_x gaze_y PupilDiameter PupilDiameter",
                ["pixels"] * 2 + [""] * 2,
                [800, 600, 3, 4],
            )
        },
    ),
    "Pupil Labs relay": (
        [Outlet("pupil_labs_Gaze", "Gaze", 0, point(1, 800, 600), "x,y", "pixels", format="double64")],
        {"pupil_labs_gaze": ("gaze", "gaze_x gaze_y", "pixels", [800, 600])},
    ),
    "Pupil Capture": (
        [
            Outlet(
                "pupil_capture",
                "Gaze",
                0,
                point(1, 0.9, 0.4, 0.6, 20),
                "confidence,norm_pos_x,norm_pos_y,gaze_point_3d_x",
                "normalized,normalized,normalized,mm",
            ),
            Outlet("pupil_capture_pupillometry_only", "Gaze", 0, point(1, 0.9, 4), "confidence,diameter0_3d"),
            Outlet("pupil_capture_fixations", "Fixations", 0, point(1, 0.4, 0.6), "norm_pos_x,norm_pos_y"),
        ],
        {
            "pupil_capture": (
                "gaze",
                "gaze_confidence gaze_x gaze_y gaze_point_3d_x",
                ["normalized"] * 3 + ["mm"],
                [0.9, 0.4, 0.6, 20],
            ),
            "pupil_capture_pupillometry_only": ("other", "confidence diameter0_3d", "", [0.9, 4]),
        },
    ),
    "Shimmer": (
        [Outlet("SendData", "Accel", 51.2, at_rest(51.2, 9.81))],
        {"senddata": ("motion", ACC, "g", [0, 0, 1])},
    ),
    "OpenEarable": (
        [Outlet("OpenEarable Accelerometer", "OpenWearables", 0, at_rest(1, 9.81), "L X,L Y,L Z", "m/s²")],
        {"openearable_accelerometer": ("motion", ACC, "g", [0, 0, 1])},
    ),
    "mne-lsl": (
        [
            Outlet(
                "MNE-LSL-Player",
                "",
                256,
                np.hstack([(50 + brain(256, 2)) * [1e-6, 1], heart(256) / 1e6, point(256, 1, 0)]),
                "EEG FP1-REF,FFT7h,chest,left eye,STI 014",
                "0,-6,0,0,0",
                "eeg,eeg,ecg,eog,stim",
                format="double64",
            ),
            Outlet("MNE-LSL-Player-annotations", "annotations", 0, point(1, 0, 1), "left,right"),
        ],
        {
            "mne_lsl_player_eeg": ("eeg", "Fp1 FFT7h", UV, 50),
            "mne_lsl_player_ecg": ("ecg", "chest", UV, heart(256).mean()),
            "mne_lsl_player_other": ("other", ["left eye"], "", 1),
        },
    ),
}


@pytest.mark.parametrize("bridge", BRIDGES)
def test_each_bridges_signals_get_their_kind_unit_and_modality(bridge, tmp_path):
    outlets, expected = BRIDGES[bridge]
    recording = engagekit.read_recording(record(tmp_path / "in.xdf", *outlets))
    windows = engagekit.cut_windows(recording, 10, unlabelled=True)
    assert set(windows.modalities) == set(expected)
    for name, (kind, labels, units, means) in expected.items():
        signal, channels = windows.signals[name], labels.split() if isinstance(labels, str) else labels
        assert (signal.modality.kind, signal.channels) == (kind, channels)
        assert signal.units == ([units] * len(channels) if isinstance(units, str) else units)
        found = np.ma.masked_invalid(signal.data[0]).mean(axis=1).filled(np.nan)
        tolerance = {"eeg": 0.5, "ecg": 3, "ppg": 0.2}.get(kind, 0.02)
        np.testing.assert_allclose(found, np.broadcast_to(means, len(channels)), atol=tolerance)


@pytest.mark.parametrize("modality", ["eeg", "imu_muse", "ppg", "ecg", "polar_acc", "unicorn_eeg"])
def test_one_sensor_pools_whatever_its_bridge(modality, tmp_path):
    bridges = [outlets for outlets, expected in BRIDGES.values() if modality in expected]
    files = [record(tmp_path / f"sub-{i}_eeg.xdf", *outlets) for i, outlets in enumerate(bridges)]
    windows = engagekit.cut_windows(map(engagekit.read_recording, files), 10, unlabelled=True)
    assert len(windows) == len(bridges) > 1
    assert (windows.signals[modality].coverage > 0.95).all()


def test_two_units_in_one_recording_keep_their_own_axes(tmp_path):
    outlets = [
        Outlet(f"ACC_{axis}", f"Accelerometer{axis}", 25, noise(25, 1, level, 0.001), source_id=unit)
        for axis in "XYZ"
        for unit, level in [("left", 0.5), ("right", -0.5)]
    ]
    outlets[2].values, outlets[2].times_s = outlets[2].values[50:], np.arange(50, 300) / 25  # it began late
    windows = engagekit.cut_windows(
        engagekit.read_recording(record(tmp_path / "in.xdf", *outlets)), 10, unlabelled=True
    )
    left, right = windows["emotibit_imu"][0], windows["emotibit_imu_2"][0]
    np.testing.assert_allclose(right, -0.5, atol=0.01)
    np.testing.assert_allclose(left[:, 50:], 0.5, atol=0.01)
    assert np.isnan(left[:, :49]).all(axis=1).tolist() == [False, True, False]
