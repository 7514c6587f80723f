"""From a study's entry to what BrainFlow is told. Nothing typed is passed on as a command or a streamer."""

import ipaddress
from typing import Any

from engagekit.core.errors import InputError
from engagekit.devices.base import ANY_UNIT, DeviceSettings
from engagekit.devices.brainflow.boards import BOARDS, IP, Board

OPTIONS: dict[str, Any] = {
    "board": "cyton",
    "serial_port": "",
    "inputs": "eeg",
    "electrodes": "",
    "ppg_rate_hz": 25,
    "ip_port": 6789,
    "file": "",
    "file_aux": "",
    "file_anc": "",
}
CHOICES = {
    "board": tuple(BOARDS),
    "inputs": ("eeg", "ecg", "emg"),
    "ppg_rate_hz": (25, 100),
    "ip_port": range(1, 65536),
}
FILES = ("file", "file_aux", "file_anc")
"""What is played back as each preset."""


def board_of(settings: DeviceSettings) -> Board | None:
    """None for a name that the check of the options will refuse."""
    return BOARDS.get(str(settings.over(OPTIONS)["board"]))


def is_playback(settings: DeviceSettings) -> bool:
    return bool(settings.over(OPTIONS)["file"])


def electrodes_of(settings: DeviceSettings) -> list[str]:
    return str(settings.over(OPTIONS)["electrodes"]).replace(",", " ").split()


def check(settings: DeviceSettings) -> None:
    """A name or address that BrainFlow would ignore is refused, since it would then take any unit."""
    options = settings.over(OPTIONS)
    name, board = options["board"], BOARDS[options["board"]]
    if len(set(labels := electrodes_of(settings))) < len(labels):
        raise InputError(f"brainflow: the option electrodes names one twice: {options['electrodes']!r}.")
    if not options["file"] and (options["file_aux"] or options["file_anc"]):
        raise InputError(
            "brainflow: file_aux and file_anc are played beside a main file. Give the option file."
        )
    if is_playback(settings):
        return
    for what, given, taken in (
        ("name", settings.unit_name, board.by_name),
        ("address", settings.unit_address, board.address),
    ):
        if given and not taken:
            raise InputError(
                f"brainflow: the board {name} cannot be chosen by its {what}. Remove that. {_how(board)}"
            )
    if settings.unit_address and board.address == IP:
        try:
            ipaddress.IPv4Address(settings.unit_address)
        except ValueError:
            raise InputError(
                f"brainflow: address is {settings.address!r}, but must be an IP address such as 192.168.4.1."
            ) from None


def _how(board: Board) -> str:
    """How this board's unit is named."""
    known_by = "serial number or Bluetooth name" if board.link in ("bluetooth", "dongle") else "serial number"
    ways = [f"its {known_by} as the name"] if board.by_name else []
    if board.address and not (
        board.by_name and board.address == IP
    ):  # an EmotiBit's may be a broadcast address
        ways.append(f"its {'IP' if board.address == IP else 'Bluetooth'} address as the address")
    if ways:
        return f"Give {', or '.join(ways)}."
    if board.link == "serial":
        return "Give its port as the option serial_port, such as COM3."
    return (
        ""
        if board.link == "none"
        else f'BrainFlow takes the first that it finds: allow that with the name "{ANY_UNIT}".'
    )


def why_unnamed(settings: DeviceSettings) -> str:
    options = settings.over(OPTIONS)
    if (board := board_of(settings)) is None or is_playback(settings) or board.link == "none":
        return ""
    which = f"The board is set to {options['board']}."
    if board.link in ("serial", "dongle") and not options["serial_port"]:
        return f"{which} Give its port as the option serial_port, such as COM3."
    address = "" if board.by_name and board.address == IP and settings.unit_address else settings.address
    return (
        "" if board.link == "serial" or settings.name.strip() or address.strip() else f"{which} {_how(board)}"
    )


def parameters(settings: DeviceSettings) -> dict[str, Any]:
    """The fields of BrainFlow's ``BrainFlowInputParams``."""
    options = settings.over(OPTIONS)
    board = BOARDS[options["board"]]
    if is_playback(settings):
        return {"master_board": board.id, **{key: options[key] for key in FILES}}
    fields = {"serial_port": options["serial_port"], "serial_number": settings.unit_name}
    if board.address:
        fields[board.address] = settings.unit_address
    if board.link == "network" and not board.by_name:
        fields["ip_port"] = options["ip_port"]
    if options["board"].startswith("ganglion") and board.link != "network":
        fields["other_info"] = "fw:auto"  # or firmware 2's differences would be read as firmware 3's values
    return fields
