"""Standard labels for electrodes, axes and gaze, so that features find them whatever a bridge calls them."""

import re
from collections.abc import Sequence

from engagekit.core.streams import Channel, StreamInfo
from engagekit.sync.channels.units import DEGREES_S, G, conversion_from

_ROWS = "Fp AF F FC FT C T CP TP P PO O I AFp AFF FFC FFT FCC FTT CCP TTP CPP TPP PPO POO OI"
_ROW_SPELT = {row.lower(): row for row in _ROWS.split()}
_ELECTRODE = re.compile(r"(?:eeg[ _:-]*)?([a-y]{1,3})(z|\d{1,2}h?)(?:[ _-]ref)?")
_SENSOR = re.compile(r"(?<![a-z])(?:(?P<acc>acc(?!gyr))|(?P<gyro>gyr)|(?P<mag>mag(?:net|[xyz]?(?![a-z]))))")
_SENSOR_OF_UNIT = {G: "acc", DEGREES_S: "gyro"}
_AXIS = re.compile(r"(?:(?:^|[^a-zA-Z]|acc|accel|gyro?|mag)([xyz])|(?:^|[^A-Z]|ACC|GYRO?|MAG)([XYZ]))$")
_GAZE = {
    r"(?:(?:gaze)?(?:por|point|pos|position|screen)?|normpos)([xy])(?:px|pix|deg)?": r"gaze_\1",
    r"(left|right)(?:eye)?(?:gaze)?(?:point)?(?:ondisplayarea)?([xy])": r"\1_\2",
    r"(?:gaze)?([xy])(left|right)": r"\2_\1",
    r"(?:gaze)?conf(?:idence|int)?": "gaze_confidence",
    r"headconf(?:idence|int)?": "head_confidence",
    r"head(?:pos|position)?([xyz])m?": r"head_\1",
}
GAZE_POINTS = (("gaze_x", "gaze_y"), ("left_x", "left_y"), ("right_x", "right_y"))


def is_unlabelled(channel: Channel) -> bool:
    return bool(re.fullmatch(r"ch\d+", channel.label))


def standard_labels(kind: str, channels: Sequence[Channel], info: StreamInfo) -> list[str]:
    """For all of a stream's channels of one kind. Empty for a channel that has none."""
    match kind:
        case "eeg":
            found = [electrode(channel.label) for channel in channels]
        case "motion":
            found = _axes(channels, info)
        case "gaze":
            found = _gaze(channels)
        case "rr":
            found = ["rr"] * len(channels)
        case _:
            found = [""] * len(channels)
    found = [channel.standard_label or label for channel, label in zip(channels, found, strict=True)]
    return ["" if label in found[:i] else label for i, label in enumerate(found)]


def has_gaze_point(names: Sequence[str]) -> bool:
    return any(x in names and y in names for x, y in GAZE_POINTS)


def electrode(label: str) -> str:
    """Its name in the 10-20 system or its finer forms, such as ``Fp1`` for ``EEG FP1-REF``; else empty."""
    match = _ELECTRODE.fullmatch(label.lower())
    return _ROW_SPELT[match[1]] + match[2] if match and match[1] in _ROW_SPELT else ""


def _axes(channels: Sequence[Channel], info: StreamInfo) -> list[str]:
    """Three channels of one sensor that do not say their axes are x, y and z."""
    sensors = [_sensor(channel, info) for channel in channels]
    labels = []
    for i, (channel, sensor) in enumerate(zip(channels, sensors, strict=True)):
        texts = [channel.label, channel.type, *([info.type, info.name] if len(info.channels) == 1 else [])]
        axis = next((match[1] or match[2] for text in texts if (match := _AXIS.search(text))), "").lower()
        if not axis and sensors.count(sensor) == 3:
            axis = "xyz"[sensors[:i].count(sensor)]
        labels.append(f"{sensor}_{axis}" if sensor and axis else "")
    return labels


def _sensor(channel: Channel, info: StreamInfo) -> str:
    def named_in(text: str) -> str:
        sensors = {match.lastgroup for match in _SENSOR.finditer(text.lower())}
        return str(sensors.pop()) if len(sensors) == 1 else ""

    conversion = conversion_from(channel.unit, "motion")
    by_unit = _SENSOR_OF_UNIT[conversion.unit] if conversion else ""
    by_stream = (named_in(info.type) or named_in(info.name)) if len(info.channels) <= 3 else ""
    return by_unit or named_in(channel.label) or named_in(channel.type) or by_stream


def _gaze(channels: Sequence[Channel]) -> list[str]:
    """Two channels that do not say what they are, are x and y."""
    labels = []
    for channel in channels:
        bare = re.sub("[^a-z0-9]", "", channel.label.lower())
        found = (match.expand(label) for form, label in _GAZE.items() if (match := re.fullmatch(form, bare)))
        labels.append(next(found, ""))
    unclear = labels == ["", ""] and not any("pupil" in channel.label.lower() for channel in channels)
    return list(GAZE_POINTS[0]) if unclear else labels
