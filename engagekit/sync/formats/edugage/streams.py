"""The release's files as our standard streams, with our labels and units."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from engagekit.core import catalog
from engagekit.core.recording import Stream
from engagekit.core.streams import Array, Channel, Floats, StreamInfo
from engagekit.sync.channels.combining import side_by_side
from engagekit.sync.channels.units import ARBITRARY, COUNTS, GRAVITY_M_S2
from engagekit.sync.formats.edugage import esense, layout
from engagekit.sync.formats.edugage.clocks import rate_of
from engagekit.sync.formats.edugage.layout import FileKind, Sheet

_MUSE = {"manufacturer": "InteraXon", "model": "Muse S Athena"}
_BAND = {"manufacturer": "Microsoft", "model": "Band 2"}


def streams_of(
    sheets: Mapping[FileKind, Sheet], delays_s: Mapping[FileKind, Floats | None]
) -> Iterator[Stream]:
    """A stream for each signal. The sheets must have their final times and values."""

    def stream(
        sheet: Sheet, name: str, kind: str, channels: tuple[Channel, ...], values: Array, **meta: str
    ) -> Stream:
        text = values.dtype == object
        rate_hz = 0.0 if text or sheet.kind is layout.HR else rate_of(sheet.times_s, sheet.kind.rate_hz)
        info = StreamInfo(
            name, kind, channels, rate_hz, "string" if text else "double64", f"edugage-{name}", meta=meta
        )
        return Stream(info, sheet.times_s, values, arrival_delays_s=delays_s.get(sheet.kind))

    if eeg := sheets.get(layout.EEG):
        yield stream(eeg, "muse_eeg", "EEG", catalog.EEG, _values(eeg), **_MUSE)
    if ppg := sheets.get(layout.PPG):
        light = _values(ppg)
        unit = ARBITRARY if (light % 1 > 0).any() else COUNTS  # the phone app scales the headband's counts
        optics = tuple(replace(channel, unit=unit) for channel in catalog.optics(4))
        yield stream(ppg, "muse_ppg", "PPG", optics, light, **_MUSE)
    if head := sheets.get(layout.ACC) or sheets.get(layout.GYRO):
        times_s, motion = _head_motion(sheets.get(layout.ACC), sheets.get(layout.GYRO))
        yield stream(replace(head, times_s=times_s), "muse_imu", "IMU", catalog.IMU, motion, **_MUSE)
    if markers := sheets.get(layout.MARKERS):
        yield stream(markers, "muse_markers", "Markers", (Channel("marker"),), _values(markers), **_MUSE)
    if ecg := sheets.get(layout.ECG):
        yield stream(ecg, "polar_ecg", "ECG", catalog.ECG, _values(ecg), manufacturer="Polar", model="H10")
    if eda := sheets.get(layout.EDA):
        kilohms = _values(eda)
        yield stream(
            eda, "band_eda", "EDA", catalog.EDA, 1000 / np.where(kilohms > 0, kilohms, np.nan), **_BAND
        )
    if hr := sheets.get(layout.HR):
        yield stream(hr, "band_hr", "HeartRate", catalog.HEART_RATE, _heart_rate(hr), **_BAND)
    if ear := sheets.get(layout.ESENSE):
        yield stream(ear, "esense_imu", "IMU", catalog.IMU, _ear_motion(ear), model="eSense")
    if eye := sheets.get(layout.EYE):
        channels = catalog.GAZE + catalog.HEAD_ROTATION
        yield stream(eye, "beam_gaze", "Gaze", channels, _values(eye), manufacturer="Eyeware", model="Beam")
    if ring := sheets.get(layout.RING):
        for name, kind, channels in (
            ("ring_ppg", "PPG", catalog.RING_PPG),
            ("ring_imu", "IMU", catalog.RING_IMU),
            ("ring_temp", "Temperature", catalog.RING_TEMPERATURE),
        ):
            values = _values(ring, tuple(channel.label for channel in channels))
            yield stream(ring, name, kind, channels, values, model="tau-Ring", edugage_file=ring.name)


def _values(sheet: Sheet, names: tuple[str, ...] = ()) -> Array:
    """(n, channels), with NaN for a column that the file lacks."""
    absent = np.broadcast_to(np.nan, len(sheet))
    return np.stack([sheet.columns.get(name, absent) for name in names or sheet.kind.values]).T


def _head_motion(acc: Sheet | None, gyro: Sheet | None) -> tuple[Floats, Floats]:
    """The two sensors were relayed as separate messages, so either may have lost rows that the other has."""
    parts = [(sheet.times_s, _values(sheet)) for sheet in (acc, gyro) if sheet]
    times_s, values = side_by_side(parts, layout.ACC.rate_hz)
    return times_s, np.pad(values, ((0, 0), (0 if acc else 3, 0 if gyro else 3)), constant_values=np.nan)


def _heart_rate(sheet: Sheet) -> Floats:
    grades = {"locked": 1.0, "acquiring": 0.0}
    locked = [
        grades.get(text.strip().lower(), np.nan) for text in sheet.columns.get("Quality", [""] * len(sheet))
    ]
    return np.column_stack([sheet.columns["HeartRate_bpm"], locked])


def _ear_motion(sheet: Sheet) -> Floats:
    """The columns named for g hold m/s², unless someone has put that right, which their size shows."""
    values = _values(sheet)
    sizes = np.linalg.norm(values[:, :3], axis=1)
    if np.mean(sizes > GRAVITY_M_S2**0.5) >= np.mean(sizes <= GRAVITY_M_S2**0.5):
        values[:, :3] /= GRAVITY_M_S2
    return values


def with_repairs(sheet: Sheet) -> tuple[Sheet, list[str]]:
    """The sheet with its recorder's faults undone, and a sentence for each repair that was needed."""
    columns, problems = dict(sheet.columns), []
    if sheet.kind is layout.EYE:  # a newer tracker library leaves stale numbers where tracking is lost
        for confidence, names in (("gaze_conf_int", layout.GAZE_POINT), ("head_conf_int", layout.HEAD_POSE)):
            lost = columns[confidence] == 0
            columns |= {name: np.where(lost, np.nan, columns[name]) for name in names if name in columns}
    if sheet.kind is layout.RING:  # read as signed, a warm finger would wrap round to below zero
        columns |= {name: columns[name] % 2**16 for name in columns if name.startswith("temp_")}
    if sheet.kind is layout.ESENSE:
        degrees_s = _values(sheet, layout.ESENSE_ROTATION)
        if (repaired := esense.repair_rotation(degrees_s)) is not None:
            degrees_s = repaired
            columns |= dict(zip(layout.ESENSE_ROTATION, degrees_s.T, strict=True))
            problems.append(f"{sheet.name}: the gyroscope's bytes were swapped, and have been repaired.")
        m_s2 = _values(sheet, layout.ESENSE_ACCELERATION)
        if result := esense.repair_acceleration(m_s2, degrees_s, sheet.times_s):
            g, oriented = result
            columns |= dict(zip(layout.ESENSE_ACCELERATION, g.T * GRAVITY_M_S2, strict=True))
            level = (
                "The direction of gravity was estimated from the head's turns."
                if oriented
                else "Movement is exact, but the direction of gravity is lost: each axis rests at 0.58 g."
            )
            problems.append(
                f"{sheet.name}: the accelerometer's bytes were swapped, and have been repaired. {level}"
            )
    return replace(sheet, columns=columns), problems
