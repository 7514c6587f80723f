"""What to measure in each frame, with which model files."""

from dataclasses import dataclass
from pathlib import Path

from engagekit.analysis.vision.face.columns import BODY_POINTS, DERIVED, FACE_POINTS, HAND_POINTS
from engagekit.analysis.vision.face.emotion_models import EmotionModel, emotion_model
from engagekit.core.errors import InputError, require_extra
from engagekit.devices.webcam.channels import FACE_LABELS
from engagekit.devices.webcam.models import model_path

MAX_FACES = 16


@dataclass(frozen=True, slots=True)
class Wanted:
    face: Path
    hands: Path | None = None
    body: Path | None = None
    emotions: EmotionModel | None = None
    landmarks: bool = True
    faces: int = 1

    @property
    def columns(self) -> list[str]:
        """After ``frame`` and ``time_s``."""
        return [
            *("face", "width_px", "height_px", *FACE_LABELS, *DERIVED),
            *(self.emotions.columns if self.emotions else ()),
            *(FACE_POINTS if self.landmarks else ()),
            *(HAND_POINTS if self.hands else ()),
            *(BODY_POINTS if self.body else ()),
        ]


def wanted(
    *,
    landmarks: bool = True,
    hands: bool = False,
    body: bool = False,
    emotions: str | None = None,
    faces: int = 1,
    models: Path | None = None,
) -> Wanted:
    """Finds the model files, in the folder ``models`` or by downloading them."""
    require_extra("webcam", "mediapipe")
    if not 1 <= faces <= MAX_FACES:
        raise InputError(f"--faces is {faces}. Give a number from 1 to {MAX_FACES}.")
    if faces > 1 and (hands or body):
        raise InputError("Hands and bodies cannot be matched to several faces. Separate people with --tiles.")
    return Wanted(
        model_path("face", models),
        model_path("hands", models) if hands else None,
        model_path("body", models) if body else None,
        emotion_model(emotions, models) if emotions else None,
        landmarks,
        faces,
    )
