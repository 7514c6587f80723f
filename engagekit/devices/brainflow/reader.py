"""Reads a board through BrainFlow. This runs in a child process, because BrainFlow is native code.

Errors never name a unit, a port or an address, because they are stored in the recording.
"""

import importlib.resources
import math
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from engagekit.core.errors import DeviceError
from engagekit.core.streams import Floats
from engagekit.devices.base import DeviceSettings
from engagekit.devices.brainflow import protocol
from engagekit.devices.brainflow.boards import BOARDS
from engagekit.devices.brainflow.protocol import BoardRows, BoardSession
from engagekit.devices.brainflow.settings import FILES, OPTIONS, electrodes_of, is_playback, parameters
from engagekit.devices.child import Parent

_PLAYBACK_BOARD = -3
_POLL_S = 0.025
_BUFFER_S = 60  # BrainFlow drops the oldest samples, silently, from a buffer that is full
_ADVICE = {
    "serial": "Check the option serial_port, switch the board on, and close any other program that uses it.",
    "dongle": "Check the option serial_port and the unit's name or address, and switch the board on.",
    "network": "Check its name or address, that it is on this computer's network, and the firewall.",
}
_OTHER_ADVICE = "Check its name or address, switch it on, and close any other program that uses it."


def load_brainflow() -> Any:
    shim: Any = import_module("brainflow.board_shim")
    # On Python 3.11 its own call fails, and it falls back on pkg_resources, which setuptools has dropped.
    shim.files = lambda _: importlib.resources.files("brainflow")
    try:
        shim.BoardShim.disable_board_logger()  # which would print addresses and serial numbers
    except OSError as error:
        raise DeviceError(
            "BrainFlow's library cannot be loaded. Its package has none for Linux on ARM processors."
        ) from error
    return shim


def session_of(settings: DeviceSettings, presets: dict[int, dict[str, Any]]) -> BoardSession:
    options = settings.over(OPTIONS)
    simulated = is_playback(settings) or options["board"] == "synthetic"
    return BoardSession(
        options["board"],
        presets,
        simulated,
        options["inputs"],
        electrodes_of(settings),
        options["ppg_rate_hz"],
    )


def read_board(parent: Parent, settings: DeviceSettings, shim: Any = None) -> None:
    shim, options = shim or load_brainflow(), settings.over(OPTIONS)
    known, given = BOARDS[options["board"]], shim.BrainFlowInputParams()
    for key, value in parameters(settings).items():
        setattr(given, key, value)
    board = shim.BoardShim(_PLAYBACK_BOARD if is_playback(settings) else known.id, given)
    try:
        presets = {int(p): board.get_board_descr(known.id, p) for p in board.get_board_presets(known.id)}
        if is_playback(settings):
            presets = {
                p: _fitting(options[FILES[p]], FILES[p], presets[p]) for p in presets if options[FILES[p]]
            }
        _check_inputs(options, presets[0])
        parent.progress("Connecting to the board.")
        board.prepare_session()
        for preset, described in presets.items() if not is_playback(settings) else ():
            described["sampling_rate"] = int(board.get_board_sampling_rate(preset))  # a Shimmer keeps its own
        parent.deliver(protocol.SESSION, protocol.encode_session(session_of(settings, presets)))
        board.start_stream(_BUFFER_S * max(described["sampling_rate"] for described in presets.values()))
        parent.started()
        for rows in _polled(board, parent, presets, host_stamps=known.host_stamps):
            parent.deliver(protocol.ROWS, protocol.encode_rows(rows))
    except shim.BrainFlowError as error:
        code = str(error).partition(":")[0].replace("_", " ").lower()
        advice = _ADVICE.get(known.link, _OTHER_ADVICE)
        raise DeviceError(
            f"BrainFlow could not read the board {options['board']} ({code}). {advice}"
        ) from None
    finally:
        with suppress(shim.BrainFlowError):
            board.release_session()  # which also stops the stream


def _check_inputs(options: dict[str, Any], described: dict[str, Any]) -> None:
    if options["inputs"] != "eeg" and f"{options['inputs']}_channels" not in described:
        raise DeviceError(
            f"The board {options['board']} has no {options['inputs']} inputs. Remove the option inputs."
        )


def _fitting(file: str, option: str, described: dict[str, Any]) -> dict[str, Any]:
    """For a file of the wrong width, BrainFlow gives no samples and no error."""
    try:
        with Path(file).open(encoding="ascii", errors="replace") as lines:
            width = len(re.split("[\t,]", lines.readline(100_000).strip()))
    except OSError as error:
        raise DeviceError(
            f"The option {option} cannot be read: {error.strerror}. Give its full path."
        ) from None
    if width != described["num_rows"]:
        raise DeviceError(
            f"The option {option} names a file with {width} columns, and this board has "
            f"{described['num_rows']}. Check the option board, and that the file has no heading."
        )
    return described


def _polled(
    board: Any, parent: Parent, presets: dict[int, dict[str, Any]], *, host_stamps: bool
) -> Iterator[BoardRows]:
    """Until told to stop, and once more. A lost link is only silence, which the rig watches for."""
    polled_s, stopping = time.perf_counter(), False
    while not stopping:
        stopping = parent.stopping.wait(_POLL_S)
        since_s, polled_s = polled_s, time.perf_counter()
        for preset, described in presets.items():
            if not (values := board.get_board_data(preset=preset)).size:
                continue
            most = protocol.MOST_VALUES // len(values)
            for start in range(0, values.shape[1], most):
                part = values[:, start : start + most]
                stamps_s = part[described["timestamp_channel"]]
                yield BoardRows(preset, part, _steady_s(stamps_s, since_s) if host_stamps else math.nan)


def _steady_s(stamps_unix_s: Floats, since_s: float) -> float:
    """The last stamp on a steady clock. One outside this poll shows that the wall clock was just set."""
    now_s = time.perf_counter()
    parsed_s = now_s - (time.time() - float(stamps_unix_s[-1]))
    return parsed_s if since_s - _POLL_S <= parsed_s <= now_s else now_s
