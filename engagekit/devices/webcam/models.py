"""MediaPipe's landmark models (Apache-2.0), which its package does not include."""

from pathlib import Path

from engagekit.core.downloads import Download, fetch


def _task(family: str, name: str, sha256: str) -> Download:
    url = f"https://storage.googleapis.com/mediapipe-models/{family}/{name}/float16/1/{name}.task"
    return Download(f"{name}.task", url, sha256)


LANDMARKERS = {
    "face": _task(
        "face_landmarker",
        "face_landmarker",
        "64184e229b263107bc2b804c6625db1341ff2bb731874b0bcc2fe6544e0bc9ff",
    ),
    "hands": _task(
        "hand_landmarker",
        "hand_landmarker",
        "fbc2a30080c3c557093b5ddfc334698132eb341044ccee322ccf8bcf3607cde1",
    ),
    "body": _task(
        "pose_landmarker",
        "pose_landmarker_lite",
        "59929e1d1ee95287735ddd833b19cf4ac46d29bc7afddbbf6753c459690d574a",
    ),
}


def model_path(part: str, folder: Path | None = None) -> Path:
    """The model for ``face``, ``hands`` or ``body``, from ``folder`` or downloaded on first use."""
    return fetch(LANDMARKERS[part], folder)
