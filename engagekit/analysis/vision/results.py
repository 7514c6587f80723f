"""The stored form of every camera result."""

from typing import Any

FORMAT = "engagekit-camera-results"
FORMAT_VERSION = 1
MODEL_KIND = "camera"


def result(kind: str, **content: object) -> dict[str, Any]:
    return {"format": FORMAT, "format_version": FORMAT_VERSION, "kind": kind, **content}
