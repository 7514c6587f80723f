"""Which model to fit, for which task. The sizes default to the paper's."""

from dataclasses import dataclass

from engagekit.analysis.vision.choices import choose
from engagekit.core.errors import InputError

KERNEL_MODELS = ("minirocket", "rocket")
MODELS = (*KERNEL_MODELS, "lstm", "transformer", "st-gcn")
TASKS = ("detect", "predict", "components")


@dataclass(slots=True)
class Settings:
    model: str = "minirocket"
    task: str = "detect"
    kernels: int = 10_000
    iterations: int = 1000
    """Of CatBoost."""
    epochs: int = 1000
    learning_rate: float = 1e-4
    seed: int = 0

    def __post_init__(self) -> None:
        self.model = choose(self.model, MODELS, "The model")
        self.task = choose(self.task, TASKS, "The task")
        if self.task == "components" and self.model not in KERNEL_MODELS:
            raise InputError("Detection through the components needs the model minirocket or rocket.")
        if self.kernels < 84 or min(self.iterations, self.epochs) < 1 or not self.learning_rate > 0:
            raise InputError(
                "Give at least 84 kernels, 1 iteration and 1 epoch, and a learning rate above 0."
            )
