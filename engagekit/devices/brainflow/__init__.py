"""Any board that BrainFlow can read, such as an EmotiBit or an OpenBCI Cyton."""

import asyncio
from dataclasses import replace

from engagekit.core.errors import require_extra
from engagekit.devices.base import Device, DeviceSettings, Link
from engagekit.devices.brainflow import protocol, reader, settings, stand_in
from engagekit.devices.brainflow.boards import BOARDS
from engagekit.devices.brainflow.decoder import BrainFlowDecoder
from engagekit.devices.brainflow.layout import SIGNALS, main_stream
from engagekit.devices.brainflow.settings import FILES, OPTIONS, is_playback
from engagekit.devices.brainflow.simulator import SimulatedBoard, presets_of
from engagekit.devices.child import run_child
from engagekit.devices.simulation import DeviceSimulator
from engagekit.devices.standing_in import run_stand_in

_TITLE = "BrainFlow's process"
_SILENCE_S = 2.5


async def drive(link: Link) -> None:
    """Runs BrainFlow, or for a simulated board its stand-in, in a child process."""
    options = link.settings.over(OPTIONS)
    entry, board = replace(link.settings, options=options), BOARDS[options["board"]]
    if isinstance(simulator := link.simulator, DeviceSimulator):
        entry = replace(entry, options=options | dict.fromkeys(FILES, ""))
        presets = presets_of(options["board"])
        await run_stand_in(link, simulator, protocol.ROWS, _TITLE, stand_in.read_board, entry, presets)
        return
    require_extra("brainflow", "brainflow")
    if board.network and not is_playback(entry) and not link.memory.get("told"):
        link.memory["told"] = True
        link.report(board.network)
    streaming = asyncio.Event()

    def started() -> None:
        streaming.set()
        link.started()

    async def hold_adapter() -> None:
        async with link.connecting:
            has_turn.set()
            await streaming.wait()

    has_turn = asyncio.Event()
    holding = asyncio.create_task(hold_adapter()) if board.link == "bluetooth" else None
    try:
        if holding:
            await has_turn.wait()
        await run_child(replace(link, started=started), _TITLE, reader.read_board, entry)
    finally:
        if holding:
            holding.cancel()


def _fitted(entry: DeviceSettings) -> Device:
    """BrainFlow retries a lost link for ever, in silence. So the rig watches, and restarts the process.

    A file that has been played to its end is not played again.
    """
    options = entry.over(OPTIONS)
    main = main_stream(options["board"], options["inputs"])
    others = {name: _SILENCE_S for signal in SIGNALS if (name := f"brainflow_{signal}") != main}
    if is_playback(entry):  # the main signal may be in a preset that has no file
        main = "brainflow_imu" if options["board"] == "emotibit" and not options["file_anc"] else main
    return replace(
        DEVICE, silence_s={main: _SILENCE_S}, optional_silence_s=others, reconnects=not is_playback(entry)
    )


DEVICE = Device(
    name="brainflow",
    title="BrainFlow board",
    decoder=BrainFlowDecoder,
    drive=drive,
    simulator=SimulatedBoard,
    silence_s={"brainflow_eeg": _SILENCE_S},
    optional_silence_s={f"brainflow_{signal}": _SILENCE_S for signal in SIGNALS[1:]},
    first_data_s=15.0,
    options=OPTIONS,
    choices=settings.CHOICES,
    check=settings.check,
    fitted=_fitted,
    why_unnamed=settings.why_unnamed,
)
