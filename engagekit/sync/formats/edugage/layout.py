"""The files of an EduGage recording: their names, their columns and the authors' word for each."""

import re
from dataclasses import dataclass

from engagekit.core.streams import Array, Floats

FILE_PREFIX = re.compile(r"^(\d+)_(\d+)_")
"""The participant and the session."""
DETAILS = "engagekit.json"
"""Our own addition to a raw export: what the layout has no place for, such as that it is simulated."""
DETAILS_VERSION = 1
DETAILS_KEPT = (
    "study",
    "simulated",
    "window_s",
    "rating_levels",
    "high_from",
    "probe_question",
    "mains_hz",
    "screen_px",
    "screen_size_m",
    "viewing_distance_m",
)
WINDOW_S = 44.0


@dataclass(frozen=True, slots=True)
class FileKind:
    """One kind of sensor file."""

    modality: str
    suffix: str
    time: str
    """The column that holds the host's time of arrival."""
    values: tuple[str, ...]
    rate_hz: float = 0.0
    clock: str = ""
    """The column that holds the device's own time, if there is one."""
    text: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()

    @property
    def header(self) -> tuple[str, ...]:
        if self is ESENSE:
            return ("Timestamp", *self.values, self.time)
        return (self.time, *([self.clock] if self.clock else []), *self.values)


_ROTATION = tuple(f"rot_m{row}{column}" for row in "123" for column in "123")
ESENSE_ACCELERATION = tuple(f"Accel_{axis}_g" for axis in "XYZ")
ESENSE_ROTATION = tuple(f"Gyro_{axis}_deg_per_s" for axis in "XYZ")
GAZE_POINT = ("gaze_por_x", "gaze_por_y")
HEAD_POSE = (*(f"head_pos_{axis}_m" for axis in "xyz"), *_ROTATION)
_RING_MOTION = tuple(f"{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz")

EEG = FileKind("eeg", "EEG.csv", "timestamp", ("tp9", "af7", "af8", "tp10"), 256.0)
ACC = FileKind("acc", "ACC.csv", "timestamp", ("x", "y", "z"), 52.0)
GYRO = FileKind("gyro", "GYRO.csv", "timestamp", ("x", "y", "z"), 52.0)
PPG = FileKind("ppg", "PPG.csv", "timestamp", ("ppg1", "ppg2", "ppg3", "ppg4"), 64.0, optional=("ppg4",))
RING = FileKind(
    "ring",
    "T-Ring_7.bin",
    "timestamp",
    ("green", "red", "ir", *_RING_MOTION, "temp_0", "temp_1", "temp_2"),
    25.0,
)
ECG = FileKind("ecg", "Polar_ECG.csv", "sys_time", ("ecg_val",), 130.0, "dev_time", optional=("dev_time",))
EDA = FileKind(
    "eda", "msband_gsr.csv", "SystemTime", ("Resistance_kOhms",), 5.0, "BandTime", optional=("BandTime",)
)
HR = FileKind(
    "hr",
    "msband_hr.csv",
    "SystemTime",
    ("HeartRate_bpm", "Quality"),
    1.0,
    "BandTime",
    text=("Quality",),
    optional=("BandTime", "Quality"),
)
EYE = FileKind(
    "eye",
    "BeamEyeTracker.csv",
    "sys_time",
    ("gaze_conf_int", *GAZE_POINT, "head_conf_int", *HEAD_POSE),
    30.0,
    "beam_time",
    optional=("beam_time", *_ROTATION),
)
MARKERS = FileKind("markers", "MARKERS.csv", "timestamp", ("marker_type",), text=("marker_type",))
ESENSE = FileKind(
    "esense", "eSense.csv", "t", (*ESENSE_ACCELERATION, *ESENSE_ROTATION), 50.0, optional=("Timestamp",)
)
SENSORS = (EEG, ACC, GYRO, PPG, RING, ECG, EDA, HR, EYE, MARKERS, ESENSE)
"""In the order of the window index's ``has_`` columns."""

LOG = FileKind(
    "engagement_log",
    "engagement_log.csv",
    "system_time_sec",
    ("video_uid", "video_timestamp_sec", "is_paused", "flash_on", "engagement_report"),
    text=("video_uid", "is_paused", "flash_on", "engagement_report"),
    optional=("is_paused", "flash_on"),
)


@dataclass(frozen=True, slots=True)
class Sheet:
    """The rows of one file, in the release's columns and units."""

    kind: FileKind
    name: str
    """The file's name after its ``<participant>_<session>_``."""
    columns: dict[str, Array]
    times_s: Floats
    """Each row's Unix time: on arrival as read, and when it was sampled once a clock has been fitted."""

    def __len__(self) -> int:
        return len(self.times_s)

    def take(self, rows: Array | slice) -> "Sheet":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Sheet(self.kind, self.name, columns, self.times_s[rows])


def is_a_date(unix_s: Floats) -> Array:
    """Whether each lies between 2001 and 2100. A time that was cut short or garbled does not."""
    return (unix_s > 1e9) & (unix_s < 4.1e9)
