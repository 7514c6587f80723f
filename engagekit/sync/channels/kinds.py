"""What each channel measures, as far as the words in its stream's header say."""

import re
from functools import lru_cache

from engagekit.core.streams import Channel, StreamInfo
from engagekit.sync.channels.labels import electrode

OTHER = "other"
SPARE = "spare"
"""An input with nothing on it, a counter or a flag. It is in no window and no export."""
_DERIVED = "derived"
"""Worked out from a signal whose name it bears, as in ``EEG_quality``. Its kind is ``other``."""

_WORDS = {  # in order of precedence: "ecg_battery" is a battery, and "heart_rate_ppg" a heart rate
    "battery": "battery",
    _DERIVED: "quality cq impedance impedances power bandpower fft psd hrv variability rmssd sdnn",
    "rr": "rr rri rrinterval rrintervals ibi ppi",
    "hr": "hr heartrate heart bpm locked",
    "motion": "imu motion acc accel accelerometer acceleration accgyro gyr gyro gyroscope magnetometer",
    "temperature": "temp temperature thermopile celsius skt",
    "eeg": "eeg",
    "ecg": "ecg ekg",
    "ppg": "ppg bvp optics pleth",
    "eda": "eda gsr microsiemens",
    "respiration": "resp respiration breathing",
    OTHER: "other eog heog veog emg exg",
    "gaze": "gaze eye",
    "face": "face",
}
KINDS = (*(kind for kind in _WORDS if kind not in (_DERIVED, OTHER)), OTHER, SPARE)

_FREE_INPUT = re.compile(r"(?<![a-z])(aux[lr]?|auxiliary|misc|spare)(?![a-z])", re.IGNORECASE)
_NO_ELECTRODE = re.compile(r"(drl|cms|ref|reference|gnd|ground|bip|analog)[ _]?\d*", re.IGNORECASE)
_BOOKKEEPING = re.compile(
    r"(?<![a-z])(nseq|counter|cnt|(sample|package|packet)[ _]?(num|number|index)|time|timestamps?"
    r"|trig|triggers?|sti|stim|markers?|status|valid|validity|interpolated)(?![a-z])",
    re.IGNORECASE,
)
_NOT_MEASURED = re.compile("marker|event|gesture|annotation|fixation|^quality$", re.IGNORECASE)
_FREELY_LABELLED = ("gaze", "face", "battery", _DERIVED)
"""In such a stream a label like ``eye_temperature`` or ``EEG_alpha`` says nothing about the kind."""


def is_measured(info: StreamInfo) -> bool:
    """Markers, a device's grades of its own contact and our live estimate are told, not measured."""
    if not info.channels or info.format == "string" or info.name.startswith("engagekit_"):
        return False
    return not _NOT_MEASURED.search(info.type)


def guess_kind(name: str, *details: str) -> str:
    """The kind that the name suggests, or else the one that the details (labels, units) agree on."""
    kinds = {_kind_in(detail) for detail in details} - {""}
    return _public(_kind_in(name) or (kinds.pop() if len(kinds) == 1 else ""))


def declared_kind(info: StreamInfo) -> str:
    """The kind of the stream as a whole, by its type or else its name."""
    return _public(_stream_kind(info))


def channel_kinds(info: StreamInfo) -> list[str]:
    """A channel's own label and type count for more than what its stream is called."""
    whole = _stream_kind(info)
    return [_channel_kind(channel, whole) for channel in info.channels]


def _channel_kind(channel: Channel, whole: str) -> str:
    by_type = _kind_in(_spaced(channel.type))
    if whole in _FREELY_LABELLED:
        return _public(by_type or whole)
    words = _spaced(f"{channel.label} {channel.type}")
    if _BOOKKEEPING.search(words):
        return SPARE
    own = "" if electrode(channel.label) else _kind_in(_spaced(channel.label))  # FFT7h is no spectrum
    if own in ("", "eeg"):  # bridges give the type EEG to whatever an EEG amplifier sends
        own = by_type or own
    if own in ("", "eeg") and _FREE_INPUT.search(words):
        return SPARE
    if (own or whole) == "eeg" and _NO_ELECTRODE.fullmatch(channel.label):
        return SPARE
    return _public(own or whole or _kind_in(channel.unit))


def _stream_kind(info: StreamInfo) -> str:
    by_type, by_name = _kind_in(_spaced(info.type)), _kind_in(info.name)
    if by_name == "rr" and by_type in ("hr", "ecg"):  # the type often names the sensor
        return by_name
    return by_type or by_name


def _public(kind: str) -> str:
    return kind if kind in KINDS else OTHER


def _spaced(text: str) -> str:
    """The text, and again with ``AccelerometerX`` and ``PPGRed`` taken apart."""
    return f"{text} {re.sub('(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])', ' ', text)}"


@lru_cache(maxsize=4096)
def _kind_in(text: str) -> str:
    words = set(re.findall("[a-z]+", text.lower()))
    return next((kind for kind, known in _WORDS.items() if words.intersection(known.split())), "")
