"""Camera work as tasks for the runner. Even one job gets a child: OpenCV cannot share a process with Qt."""

import os
from collections.abc import Hashable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from engagekit.analysis.tasks import Runner
from engagekit.core.streams import Array

Key = TypeVar("Key", bound=Hashable)


def silence_native_logs() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # MediaPipe logs from native code, with no switch


def _call(function: str, *arguments: object) -> dict[str, Any]:
    module, name = function.split(":")
    arrays: dict[str, Any] = getattr(import_module(module), name)(*arguments)
    return arrays


def _stamp(argument: object) -> object:
    """An argument with the size and date of each file in it, so that a changed file is measured afresh."""
    if isinstance(argument, Path):
        return str(argument.resolve()), argument.stat().st_size, argument.stat().st_mtime_ns
    if fields := getattr(argument, "__dataclass_fields__", None):
        return [_stamp(getattr(argument, name)) for name in fields]
    return [_stamp(each) for each in argument] if isinstance(argument, tuple | list) else argument


def read_part(part: Path, *names: str) -> dict[str, Array]:
    with np.load(part) as arrays:
        return {name: arrays[name] for name in names or arrays}


def run_parts(
    function: str, tasks: Mapping[Key, tuple[Any, ...]], runner: Runner
) -> tuple[dict[Key, Path], dict[Key, str]]:
    """Call ``"module:function"``, which returns arrays by name, for each task. Only the child imports it.

    Returns the file of each task that worked, and the reason for each that did not.
    """
    stamped = {(key, function, repr(_stamp(arguments))): arguments for key, arguments in tasks.items()}
    parts, failures = runner.run_isolated(
        partial(_call, function), stamped, "Measuring faces", silence_native_logs
    )
    reasons = {
        key: failure.reason or f"{tasks[key][0]} crashed the tracker. Convert it to MP4 and try again."
        for (key, *_), failure in failures.items()
    }
    return {key: part for (key, *_), part in parts.items()}, reasons
