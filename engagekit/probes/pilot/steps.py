"""What the wearer is asked to do, and which of it the connected devices can use."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from engagekit.core.streams import StreamInfo
from engagekit.devices.registry import get_device
from engagekit.sync.channels.header import with_kinds
from engagekit.sync.quality.kinds import signal_columns


@dataclass(frozen=True, slots=True)
class PilotCue:
    """One thing to do, for so many seconds."""

    text: str
    seconds: float
    action: str = ""
    """What the checks and the simulated person know it by; empty for a pause."""
    target: tuple[float, float] | None = None
    """Where to look, in widths and heights of the screen from its top left."""


@dataclass(frozen=True, slots=True)
class PilotStep:
    name: str
    title: str
    instruction: str
    cues: tuple[PilotCue, ...]
    device: str = ""
    """The only device that it is for, if it is not for all."""

    @property
    def seconds(self) -> float:
        return sum(cue.seconds for cue in self.cues)

    def timed_cues(self, start_s: float) -> Iterator[tuple[float, float, PilotCue]]:
        """Each cue with its start and end."""
        for cue in self.cues:
            yield start_s, start_s + cue.seconds, cue
            start_s += cue.seconds


@dataclass(frozen=True, slots=True)
class TakenStep:
    """A step that ran to its end, on the recording's clock. Whether the wearer obeyed, the signals tell."""

    step: PilotStep
    start_s: float
    end_s: float

    def cues(self, action: str) -> list[tuple[float, float, PilotCue]]:
        return [timed for timed in self.step.timed_cues(self.start_s) if timed[2].action == action]


STILL = PilotStep(
    "still",
    "Keep still",
    "Wear every device, sit back and face the screen. Relax your jaw, breathe as usual, and do not talk.",
    (PilotCue("Keep still", 45),),
)

# Uneven, so that nothing rhythmic can pass for the blinks.
_BLINK_PAUSES_S = (1.4, 2.0, 1.2, 1.8, 1.3, 1.5)
BLINK = PilotStep(
    "blink",
    "Blink",
    "Keep your head still. Each time it says Blink, blink once, firmly. There are six.",
    (
        PilotCue("Eyes open", 2),
        *(
            cue
            for pause_s in _BLINK_PAUSES_S
            for cue in (PilotCue("Blink", 0.8, "blink"), PilotCue("Eyes open", pause_s))
        ),
    ),
)

_TARGETS = {"left": (0.08, 0.5), "right": (0.92, 0.5), "top": (0.5, 0.08), "bottom": (0.5, 0.92)}
LOOK = PilotStep(
    "look",
    "Look around",
    "Keep your head still, and move only your eyes: to the middle of each edge of the screen, twice.",
    (
        PilotCue("Look at the centre", 2, target=(0.5, 0.5)),
        *(
            PilotCue(f"Look at the {edge} edge", 2.5, "look", _TARGETS[edge])
            for edge in ("left", "right", "top", "bottom", "right", "left", "bottom", "top")
        ),
    ),
)

BREATH = PilotStep(
    "breath",
    "Hold your breath",
    "When it says so, take one deep, quick breath and hold it. Breathe again sooner if you need to.",
    (
        PilotCue("Breathe as usual", 10),
        PilotCue("Breathe in deeply, and hold it", 12, "hold"),
        PilotCue("Breathe as usual", 3),
    ),
)

WALK = PilotStep(
    "walk",
    "Walk out of range",
    "Keep the devices on, and leave the computer here. Walk away for 20 seconds, past a wall or two, "
    "then come straight back and sit down.",
    (PilotCue("Walk away", 20, "leave"), PilotCue("Come back", 20)),
)
COMING_BACK = PilotCue("Sit down, and wait", 75)
"""After ``WALK``, for as long as a device is missing. A strap's first data can take 45 s."""


class _Turning(NamedTuple):
    instruction: str
    over: str
    side: str


_IN_THE_HAND = _Turning(
    "Take it off, and rest it on the table. You will turn it upside down, and then onto its side.",
    "Slowly turn it upside down",
    "Slowly turn it onto its side",
)
# These stop sending when they leave the skin.
_ON_THE_CHEST = _Turning(
    "Keep it on, and sit upright. You will lean far forward, and then far to one side.",
    "Slowly lean far forward",
    "Slowly lean far to one side",
)
_ON_THE_ARM = _Turning(
    "Keep it on, and rest your arm on the table, palm down. You will turn the palm up, then point upwards.",
    "Slowly turn your palm up",
    "Slowly point at the ceiling",
)


def turn_step(device: str, kinds: Collection[str] = ()) -> PilotStep:
    """What else the device measures tells where it is worn."""
    way = _IN_THE_HAND
    if "eeg" not in kinds:
        way = _ON_THE_CHEST if "ecg" in kinds else _ON_THE_ARM if {"ppg", "eda"} & {*kinds} else way
    rest = PilotCue("Hold still", 3)
    cues = rest, PilotCue(way.over, 4, "over"), rest, PilotCue(way.side, 4, "side"), rest
    return PilotStep("turn", f"Turn over: {get_device(device).title}", way.instruction, cues, device)


def steps_for(streams: Mapping[str, Sequence[StreamInfo]]) -> list[PilotStep]:
    """The steps that these streams, by device, can use. Turning is last, since devices come off for it."""
    sending = {device: infos for device, infos in streams.items() if infos}
    kinds = _kinds([info for infos in sending.values() for info in infos])
    wanted = {
        STILL: bool(sending),
        BLINK: bool(kinds & {"eeg", "face"}),
        LOOK: bool(kinds & {"gaze", "face"}),
        BREATH: bool(kinds & {"eda", "respiration"}),
        WALK: any(map(is_wireless, sending)),
    }
    turned = [device for device, infos in sending.items() if any(map(_has_accelerometer, infos))]
    turns = [turn_step(device, _kinds(sending[device])) for device in turned]
    return [step for step, is_wanted in wanted.items() if is_wanted] + turns


def is_wireless(device: str) -> bool:
    """Whether this computer holds its radio link, and so has to win it back. Such a unit has to be named."""
    found = get_device(device)
    return bool(found.advertised or found.why_unnamed)


def _kinds(infos: Sequence[StreamInfo]) -> set[str]:
    return {kind for info in infos for kind in signal_columns(info)}


def _has_accelerometer(info: StreamInfo) -> bool:
    return {"acc_x", "acc_y", "acc_z"} <= {channel.name for channel in with_kinds(info).channels}
