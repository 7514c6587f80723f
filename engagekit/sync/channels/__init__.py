"""One description of each channel: its kind and unit, settled once on reading."""

from engagekit.core.recording import Recording
from engagekit.sync.channels.corrections import Corrections


def describe_streams(recording: Recording, corrections: Corrections) -> None:
    """Give each channel its kind, convert its values to that kind's unit, and move the clocks asked for."""
