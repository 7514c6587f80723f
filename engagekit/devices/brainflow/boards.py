"""What BrainFlow does not say about its boards: how a unit is chosen, units, counters and use of the network.

Units and counters were read from BrainFlow's drivers, for the boards that have them here. Any other board's
values are kept as they come, with no unit claimed, and its losses are not counted.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

MAC, IP = "mac_address", "ip_address"


class PacketCounter(NamedTuple):
    wraps_at: int
    step: int = 1
    samples: int = 1
    """How many share each value."""


@dataclass(frozen=True, slots=True)
class Board:
    id: int
    link: Literal["none", "serial", "dongle", "bluetooth", "usb", "network"]
    """``serial`` is a port that leads to one unit, and ``dongle`` a port through which any unit is found."""
    by_name: bool = False
    """Whether BrainFlow picks the unit by its serial number or Bluetooth name."""
    address: str = ""
    """The parameter that takes the unit's address."""
    main: str = "eeg"
    """The signal that it always sends."""
    units: Mapping[str, str] = field(default_factory=dict)
    """By BrainFlow's name for the rows, with ``exg`` for electrodes of any use."""
    counter: PacketCounter | None = None
    fixed_electrodes: bool = False
    """Otherwise BrainFlow's names for the electrodes are only a suggestion for the wiring."""
    host_stamps: bool = True
    """Its timestamps are this computer's wall clock when a packet was parsed."""
    network: str = ""
    """What it does on the network, for the operator."""


_OPENBCI = {"exg": "microvolts", "accel": "g"}
_SI = _OPENBCI | {"gyro": "degrees/second", "eda": "microsiemens", "temperature": "celsius", "ppg": "counts"}
_SHIMMER = dict.fromkeys(("exg", "accel", "gyro", "magnetometer", "temperature"), "counts")
_GANGLION_COUNTER = PacketCounter(100, samples=2)
_HEADSET = Board(0, "bluetooth", by_name=True, fixed_electrodes=True)
_NEUROSITY = replace(
    _HEADSET,
    link="network",
    units={"exg": "microvolts"},
    host_stamps=False,
    network="The headset broadcasts its EEG to the network, unencrypted. BrainFlow listens on UDP 9000.",
)
_WIFI = Board(
    0,
    "network",
    address=IP,
    network="The board sends unencrypted. Without an address, BrainFlow searches the network by broadcast.",
)
_SERIAL = Board(0, "serial")
_PAIRED = Board(0, "bluetooth", address=MAC)
_UNNAMEABLE = Board(0, "bluetooth")
_ANT_NEURO_IDS = {410: 24, 411: 25, 430: 26, 211: 27, 212: 28, 213: 29, 214: 30, 215: 31, 511: 51}
_ANT_NEURO_IDS |= {221: 32, 222: 33, 223: 34, 224: 35, 225: 36}


def _alike(board: Board, **ids: int) -> dict[str, Board]:
    return {name.replace("_", "-"): replace(board, id=number) for name, number in ids.items()}


BOARDS = {
    "cyton": Board(0, "serial", units=_OPENBCI, counter=PacketCounter(256)),
    "cyton-daisy": Board(2, "serial", units=_OPENBCI, counter=PacketCounter(256, step=2)),
    "ganglion": Board(1, "dongle", address=MAC, units=_OPENBCI, counter=_GANGLION_COUNTER),
    "ganglion-native": Board(46, "bluetooth", True, MAC, units=_OPENBCI, counter=_GANGLION_COUNTER),
    "emotibit": Board(
        47,
        "network",
        by_name=True,
        address=IP,
        main="eda",
        units=_SI | {"battery": "percent"},
        network=(
            "An EmotiBit is found by a broadcast on the network, and sends unencrypted. It connects back, so "
            "the firewall must let in TCP from port 3132 and UDP from port 3133."
        ),
    ),
    # Its counter passes through a 32-bit float, which can count no further than this.
    "unicorn": replace(_HEADSET, id=8, units={"exg": "microvolts"}, counter=PacketCounter(2**24)),
    "crown": replace(_NEUROSITY, id=23),
    "shimmer3": Board(68, "serial", main="eda", units=_SHIMMER | {"eda": "microsiemens"}),
    "synthetic": Board(-1, "none", units=_SI, counter=PacketCounter(256), fixed_electrodes=True),
    **_alike(_NEUROSITY, notion_1=13, notion_2=14),
    **_alike(_WIFI, galea=3, ganglion_wifi=4, cyton_wifi=5, cyton_daisy_wifi=6),
    **_alike(_SERIAL, freeeeg32=17, freeeeg128=52, ironbci_32=65, knight=57, knight_imu=66),
    **_alike(_HEADSET, brainbit=7),
    **_alike(replace(_HEADSET, link="dongle", by_name=False, address=MAC), brainbit_bled=18),
    **_alike(replace(_HEADSET, link="dongle"), muse_s_bled=21, muse_2_bled=22, muse_2016_bled=42),
    **_alike(
        replace(_HEADSET, address=MAC), muse_2=38, muse_s=39, muse_2016=41, muse_s_athena=67, brainalive=40
    ),
    **_alike(replace(_PAIRED, fixed_electrodes=True), enophone=37),
    **_alike(_PAIRED, explore_4=44, explore_8=45, explore_plus_8=54, explore_plus_32=55),
    **_alike(_UNNAMEABLE, callibri_eeg=9, aavaa_v3=53, ob5000=60, ob3000=63),
    **_alike(_UNNAMEABLE, synchroni_trio=58, synchroni_octo=59, synchroni_pento=61, synchroni_uno=62),
    **_alike(replace(_UNNAMEABLE, main="ecg"), callibri_ecg=11),
    **_alike(replace(_UNNAMEABLE, main="emg"), callibri_emg=10),
    **_alike(replace(_UNNAMEABLE, main="emg", units={"exg": "counts"}), gforce_pro=16, gforce_dual=19),
    "biolistener": Board(
        64, "network", network="BrainFlow listens for the board on every network interface, unencrypted."
    ),
    **{
        f"ant-neuro-{model}": Board(number, "usb", by_name=True, main="emg" if model == 410 else "eeg")
        for model, number in _ANT_NEURO_IDS.items()
    },
}
