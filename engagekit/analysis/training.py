"""The one training loop for torch networks, and moving their weights in and out of plain arrays."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from engagekit.analysis.folds import Indices
from engagekit.core.errors import InputError
from engagekit.core.progress import Progress, no_progress
from engagekit.core.streams import Array

_RANDOM_STATE = threading.RLock()
"""torch has one for the whole process, and a Dask worker runs tasks in several threads."""


@dataclass(frozen=True, slots=True)
class Schedule:
    epochs: int
    batch: int
    learning_rate: float
    weight_decay: float = 0.0
    patience: int | None = None
    """Stop after this many epochs without a better validation error."""
    clip_norm: float | None = None
    decay_every: int | None = None
    """Divide the learning rate by ten after each run of this many epochs."""
    momentum: float | None = None
    """Use SGD with this momentum in place of AdamW."""


def best_device() -> torch.device:
    """A CUDA GPU if there is one. Set ``CUDA_VISIBLE_DEVICES`` to nothing to stay on the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Make torch repeatable inside, and leave the caller's random state as it was."""
    cudnn = torch.backends.cudnn
    before = cudnn.deterministic
    with _RANDOM_STATE, torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        cudnn.deterministic = True
        try:
            yield
        finally:
            cudnn.deterministic = before


@contextmanager
def one_thread() -> Iterator[None]:
    """For small networks, which threads only slow down, and whose results then do not depend on the cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def as_tensor(values: ArrayLike, network: nn.Module) -> Tensor:
    """A float32 copy of ``values`` on the network's device."""
    return torch.tensor(np.asarray(values), device=next(network.parameters()).device).float()


def train_network(
    network: nn.Module,
    loss_of: Callable[[Indices], Tensor],
    rows: Indices,
    schedule: Schedule,
    *,
    validation_error: Callable[[], float] | None = None,
    weights: Array | None = None,
    progress: Progress = no_progress,
) -> list[float]:
    """Train on batches of ``rows``, and return each epoch's validation error.

    The network ends in evaluation mode, with the weights of its best epoch (without ``validation_error``,
    its last). Given ``weights``, one for each of ``rows``, an epoch draws rows with replacement in that
    proportion. Build the network and call this inside :func:`seeded`.
    """
    optimiser = _optimiser(network, schedule)
    errors: list[float] = []
    best, best_epoch, best_error = None, 0, math.inf
    for epoch in range(schedule.epochs):
        progress(epoch, schedule.epochs, "Training")
        if schedule.decay_every:
            optimiser.param_groups[0]["lr"] = schedule.learning_rate / 10 ** (epoch // schedule.decay_every)
        if weights is None:
            order = torch.randperm(len(rows))
        else:
            order = torch.multinomial(torch.tensor(weights, dtype=torch.float64), len(rows), replacement=True)
        network.train()
        # Even batches: a last batch of one row would break batch normalisation.
        for batch in np.array_split(rows[order.numpy()], math.ceil(len(rows) / schedule.batch)):
            optimiser.zero_grad()
            torch.autograd.backward(loss_of(batch))
            if schedule.clip_norm:
                nn.utils.clip_grad_norm_(network.parameters(), schedule.clip_norm)
            optimiser.step()
        network.eval()
        if validation_error:
            with torch.no_grad():
                errors.append(validation_error())
            if errors[-1] < best_error:
                best, best_epoch, best_error = weights_of(network), epoch, errors[-1]
            elif schedule.patience and epoch - best_epoch >= schedule.patience:
                break
    if best:
        load_weights(network, best)
    return errors


def _optimiser(network: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    rate, decay = schedule.learning_rate, schedule.weight_decay
    if schedule.momentum is not None:
        return torch.optim.SGD(network.parameters(), rate, schedule.momentum, weight_decay=decay)
    return torch.optim.AdamW(network.parameters(), rate, weight_decay=decay, fused=True)


def in_batches(compute: Callable[[Indices], Tensor], rows: Indices, batch: int) -> Array:
    """``compute`` on ``rows``, a batch at a time and without gradients, joined along the first axis."""
    with torch.inference_mode():
        parts = [compute(rows[start : start + batch]).cpu().numpy() for start in range(0, len(rows), batch)]
    return np.concatenate(parts)


def weights_of(network: nn.Module) -> dict[str, Array]:
    """Copies, so that further training does not change them."""
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Mapping[str, Array]) -> None:
    try:
        network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    except RuntimeError as error:
        raise InputError("The saved weights do not fit the model's network. Train it again.") from error
    network.eval()
