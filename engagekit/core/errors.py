"""Errors a user can act on. Each message says what went wrong, where, and what to do."""

import platform
import sys
from collections.abc import Iterable
from importlib.util import find_spec

_NOT_ON_INTEL_MACS = {"mediapipe", "torch", "chronos", "aeon", "onnxruntime", "ai_edge_litert"}
"""The versions that we need have no build there, so pyproject.toml leaves them out."""


class EngagekitError(Exception):
    """The base class. Commands print the message and exit with status 2; the app shows it."""


class InputError(EngagekitError, ValueError):
    """A file, option or argument is wrong, or past a stated limit."""


class OutputError(EngagekitError, OSError):
    """Something could not be written, or writing it would replace what is there."""


class PacketError(EngagekitError, ValueError):
    """A device sent bytes that its protocol does not allow."""


class DeviceError(EngagekitError, RuntimeError):
    """A device could not be found, started or kept running."""


class MissingExtraError(EngagekitError, ImportError):
    """An optional dependency is not installed."""


def how_to_install(extra: str, modules: Iterable[str]) -> str:
    """The command that installs ``modules``, or why none will on this computer."""
    if (sys.platform, platform.machine()) == ("darwin", "x86_64") and _NOT_ON_INTEL_MACS & {*modules}:
        return (
            "There is no build for Intel Macs. Use Windows, Linux or a Mac with Apple silicon, where Python "
            "must be the arm64 build."
        )
    return f'In the engagekit folder, run: pip install ".[{extra}]"'


def require_extra(extra: str, *modules: str) -> None:
    """Raise one line naming the install command unless all top-level ``modules`` are installed."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise MissingExtraError(f"This needs {', '.join(missing)}. {how_to_install(extra, missing)}")


def require_version(found: object, newest: int, what: object) -> None:
    """Refuse a stored file whose format version this engagekit does not know."""
    if not isinstance(found, int) or found < 1:
        raise InputError(f"{what} has the format version {found!r}, which is not a version. Is it damaged?")
    if found > newest:
        raise InputError(
            f"{what} was written by a newer engagekit (format version {found}; this one reads up to "
            f"{newest}). Upgrade engagekit to open it."
        )
