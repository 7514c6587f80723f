"""Channels of the standard signals. Devices, importers and windows all find a channel by these labels."""

from engagekit.core.streams import Channel


def _axes(prefix: str, unit: str, kind: str) -> tuple[Channel, ...]:
    return tuple(Channel(f"{prefix}_{axis}", unit, kind) for axis in "xyz")


EEG = tuple(Channel(label, "microvolts", "EEG") for label in ("TP9", "AF7", "AF8", "TP10"))
ECG = (Channel("ecg", "microvolts", "ECG"),)
ACCELERATION = _axes("acc", "g", "Acceleration")
IMU = ACCELERATION + _axes("gyro", "degrees/second", "AngularVelocity")
EDA = (Channel("eda", "microsiemens", "EDA"),)
HEART_RATE = (Channel("heart_rate", "beats/minute", "HeartRate"), Channel("locked", "boolean", "Quality"))
"""``locked`` is 1 when the device trusts the reading, 0 when not, and NaN when it does not say."""
BATTERY = (Channel("battery", "percent", "Battery"),)

# The ring's scales are unconfirmed, so it keeps raw counts.
RING_PPG = tuple(Channel(label, "counts", "PPG") for label in ("ir", "red", "green"))
RING_IMU = _axes("acc", "counts", "Acceleration") + _axes("gyro", "counts", "AngularVelocity")
RING_TEMPERATURE = tuple(Channel(f"temp_{i}", "counts", "Temperature") for i in range(3))

GAZE = (
    Channel("gaze_confidence", "level", "Confidence"),
    Channel("gaze_x", "pixels", "ScreenX"),
    Channel("gaze_y", "pixels", "ScreenY"),
    Channel("head_confidence", "level", "Confidence"),
    *(Channel(f"head_{axis}", "meters", f"Head{axis.upper()}") for axis in "xyz"),
)
"""How every gaze stream begins. Confidence runs from 0 (lost: the values are NaN) to 3 (high)."""
HEAD_ROTATION = tuple(Channel(f"rot_m{row}{column}", "", "Rotation") for row in "123" for column in "123")


def optics(count: int) -> tuple[Channel, ...]:
    """A headband's optical channels, labelled by position because their wavelengths are unconfirmed."""
    return tuple(Channel(f"ppg{i + 1}", "counts", "PPG") for i in range(count))


_TITLES = {
    "EEG": ("muse_eeg", "eeg"),
    "Head PPG": ("muse_ppg", "ppg"),
    "Head motion": ("muse_imu", "imu_muse"),
    "ECG": ("polar_ecg", "ecg"),
    "Chest motion": ("polar_acc",),
    "Chest heart rate": ("polar_hr",),
    "Beat intervals": ("polar_rr",),
    "Strap heart rate": ("heart_hr",),
    "Strap intervals": ("heart_rr",),
    "Arm PPG": ("verity_ppg",),
    "Arm motion": ("verity_acc",),
    "Arm rotation": ("verity_gyro",),
    "Arm heart rate": ("verity_hr",),
    "Pulse intervals": ("verity_ppi",),
    "Board EEG": ("brainflow_eeg",),
    "Board ECG": ("brainflow_ecg",),
    "Board EMG": ("brainflow_emg",),
    "Board PPG": ("brainflow_ppg",),
    "Board EDA": ("brainflow_eda",),
    "Board motion": ("brainflow_imu",),
    "Board temperature": ("brainflow_temp",),
    "Ear motion": ("esense_imu", "imu_esense"),
    "Ring PPG": ("ring_ppg",),
    "Ring motion": ("ring_imu",),
    "Ring temperature": ("ring_temp",),
    "EDA": ("band_eda", "eda"),
    "Heart rate": ("band_hr", "hr"),
    "Gaze": ("beam_gaze", "eye"),
    "Webcam gaze": ("webcam_gaze",),
    "Gaze calibration": ("webcam_calibration",),
    "Face": ("webcam_face", "face"),
    "Battery": tuple(
        f"{device}_battery" for device in ("muse", "polar", "esense", "ring", "heart", "verity", "brainflow")
    ),
    "Estimate": ("engagekit_estimate",),
}
_TITLE_OF = {name: title for title, names in _TITLES.items() for name in names}


def signal_title(name: str) -> str:
    """What people call one of our streams, or the modality it fills. Any other keeps its name."""
    return _TITLE_OF.get(name, name)
