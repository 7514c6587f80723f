"""Keeping apart what was asked or shown differently to different people."""

from collections.abc import Sequence

from engagekit.core.event_kinds import SessionInfo
from engagekit.core.recording import Recording


def tell_versions_apart(recording: Recording) -> None:
    """Rename, in its events and info, each video and item that meant something else earlier in its study."""


def refuse_unlike(sessions: Sequence[tuple[str, SessionInfo]]) -> None:
    """Raise ``InputError`` if the ratings of these (name, info) differ in meaning."""
