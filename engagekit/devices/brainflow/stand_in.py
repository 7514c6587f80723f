"""Stands in for BrainFlow in the child process, and hands the real reader what the simulator sends."""

import sys
import threading
import time
from collections import defaultdict, deque
from types import SimpleNamespace
from typing import Any

import numpy as np

from engagekit.core.errors import PacketError
from engagekit.core.streams import Floats
from engagekit.devices.base import DeviceSettings
from engagekit.devices.brainflow import protocol, reader
from engagekit.devices.brainflow.boards import BOARDS
from engagekit.devices.brainflow.simulator import presets_of
from engagekit.devices.child import Parent

BrainFlowInputParams = SimpleNamespace
_buffers: defaultdict[int, deque[Floats]] = defaultdict(deque)


class BrainFlowError(Exception):
    pass


class BoardShim:
    def __init__(self, board_id: int, _: SimpleNamespace) -> None:
        self._presets = presets_of(next(name for name, board in BOARDS.items() if board.id == board_id))
        self._prepared = False

    def get_board_presets(self, _: int) -> list[int]:
        return sorted(self._presets, reverse=True)

    def get_board_descr(self, _: int, preset: int) -> dict[str, Any]:
        return dict(self._presets[preset])

    def get_board_sampling_rate(self, preset: int) -> int:
        return int(self._presets[preset]["sampling_rate"])

    def prepare_session(self) -> None:
        self._prepared = True

    def start_stream(self, _: int) -> None:
        if not self._prepared:
            raise BrainFlowError("BOARD_NOT_CREATED_ERROR:15")

    def get_board_data(self, *, preset: int) -> Floats:
        parts = [_buffers[preset].popleft() for _ in range(len(_buffers[preset]))]
        return np.hstack([np.empty((self._presets[preset]["num_rows"], 0)), *parts])

    def release_session(self) -> None:
        self._prepared = False


def read_board(parent: Parent, settings: DeviceSettings, presets: dict[int, dict[str, Any]]) -> None:
    """Run the production reader on the rows that the simulator sends as commands."""

    def fill_buffers() -> None:
        while True:
            packet = parent.commands.get()
            try:
                preset, values, _ = protocol.decode_rows(packet)
            except PacketError:  # An injected fault that BrainFlow could not hold.
                parent.deliver(protocol.ROWS, packet)
                continue
            values = values.copy()
            values[presets[preset]["timestamp_channel"]] = time.time()
            _buffers[preset].append(values)

    threading.Thread(target=fill_buffers, daemon=True).start()
    reader.read_board(parent, settings, sys.modules[__name__])
