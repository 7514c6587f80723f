"""Running an emotion model on a face. Import this only in a child process: it loads OpenCV."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np

from engagekit.analysis.vision.face.columns import EMOTIONS
from engagekit.analysis.vision.face.measurements import EmotionModel
from engagekit.core.errors import InputError
from engagekit.core.streams import Array

CROP_SCALE = 1.2
Network: TypeAlias = tuple[Callable[[Array], Sequence[Any]], Sequence[int]]
"""A function from one input to the outputs, and the input's shape without the batch."""


def _tflite(path: Path) -> Network:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=path.read_bytes(), num_threads=1)
    interpreter.allocate_tensors()
    (given,), outputs = interpreter.get_input_details(), interpreter.get_output_details()

    def run(batch: Array) -> list[Array]:
        interpreter.set_tensor(given["index"], batch)
        interpreter.invoke()
        return [interpreter.get_tensor(output["index"]) for output in outputs]

    return run, given["shape"][1:].tolist()


def _onnx(path: Path) -> Network:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it reports to Microsoft unless this is set before it loads
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
    (given,) = session.get_inputs()
    return lambda batch: session.run(None, {given.name: batch}), given.shape[1:]


def _checked(load: Callable[[Path], Network], path: Path) -> Network:
    """A user's network, once it has run on a blank picture."""
    advice = "It must take one float32 picture of a fixed size."
    try:
        run, shape = load(path)
        run(np.zeros((1, *shape), np.float32))
    except Exception as error:  # each runtime has error classes of its own
        raise InputError(f"{path} cannot be run as an emotion model ({error}). {advice}") from error
    if len(shape) != 3 or not {shape[0], shape[2]} & {1, 3}:
        raise InputError(f"{path} takes an array of the shape {tuple(shape)}. {advice}")
    return run, shape


def _trained(path: Path) -> Network:
    import torch

    from engagekit.analysis.vision.daisee.cnn import SIDE, load_cnn

    torch.set_num_threads(1)
    network = load_cnn(path).requires_grad_(False)
    return lambda batch: [network(torch.from_numpy(batch)).numpy()], (1, SIDE, SIDE)


def crop_face(rgb: Array, points_px: Array) -> Array:
    """A square around the points. Where it leaves the picture, the edge is repeated."""
    low, high = points_px[:, :2].min(axis=0), points_px[:, :2].max(axis=0)
    side = max(2, round(float((high - low).max()) * CROP_SCALE))
    left, top = ((low + high - side) / 2).round().astype(int)
    rows = rgb.take(np.arange(top, top + side), axis=0, mode="clip")
    return rows.take(np.arange(left, left + side), axis=1, mode="clip")


class EmotionReader:
    def __init__(self, model: EmotionModel) -> None:
        self._model = model
        self._order = [model.outputs.index(name) for name in model.columns]
        load = {".tflite": _tflite, ".onnx": _onnx}.get(model.path.suffix.lower())
        self._run, shape = _checked(load, model.path) if load else _trained(model.path)
        self._colours_first = shape[0] in (1, 3)
        self._colours, self._height, self._width = shape if self._colours_first else (shape[2], *shape[:2])
        if len(model.mean) > self._colours or len(model.std) > self._colours:
            raise InputError(f"{model.path} takes a grey picture. Describe it with one mean and one std.")
        scaled = (np.arange(256)[:, None] / 255 - model.mean) / model.std
        self._scaled = np.broadcast_to(scaled, (256, self._colours)).astype(np.float32, order="C")[None]
        """What each byte of each colour becomes. Looking it up is far quicker than the arithmetic."""
        count = len(self._outputs(np.zeros((8, 8, 3), np.uint8)))
        if count != len(model.outputs):
            raise InputError(
                f"{model.path} gives {count} numbers, but its description names {len(model.outputs)}. "
                "Name each output."
            )

    def _outputs(self, face: Array) -> Array:
        if self._colours == 1:
            face = cv2.cvtColor(face, cv2.COLOR_RGB2GRAY)
        shrinking = len(face) > self._height
        how = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
        pixels = cv2.resize(face, (self._width, self._height), interpolation=how)
        scaled = np.atleast_3d(cv2.LUT(pixels, self._scaled))
        batch = np.ascontiguousarray(scaled.transpose(2, 0, 1) if self._colours_first else scaled, np.float32)
        return np.concatenate([np.ravel(output) for output in self._run(batch[None])])

    def read(self, rgb: Array, points_px: Array) -> Array:
        """The model's ``columns``. The seven emotions sum to 1, without any other class it has."""
        values = self._outputs(crop_face(rgb, points_px))[self._order].astype(np.float32)
        emotions = values[: len(EMOTIONS)]
        if self._model.logits:
            emotions[:] = np.exp(emotions - emotions.max())
        emotions /= max(emotions.sum(), 1e-12)
        return values


@lru_cache(maxsize=1)
def emotion_reader(model: EmotionModel) -> EmotionReader:
    """Loaded once in each process."""
    return EmotionReader(model)
