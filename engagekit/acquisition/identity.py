"""Which chunks belong to one stream."""

from typing import TypeAlias

from engagekit.core.streams import StreamInfo

Identity: TypeAlias = tuple[str, str, int, str, float]


def identity(info: StreamInfo) -> Identity:
    """Equal for descriptions that can share an outlet and an XDF stream. Cheap enough for every packet."""
    return info.name, info.source_id, len(info.channels), info.format, info.rate_hz
