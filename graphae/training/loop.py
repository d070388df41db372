"""The loop that trains every model."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from graphae.messages import InputError, progress
from graphae.nn.autoencoder import Autoencoder, Batch
from graphae.training.optimizers import Optimizer

# The share of the learning rate left once a share of the epochs has passed.
SCHEDULES: dict[str, Callable[[float], float]] = {
    "constant": lambda done: 1.0,
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
}


@dataclass(frozen=True)
class Plan:
    """How one run of the loop goes. `patience` counts epochs without a better validation score."""

    epochs: int
    lr: float
    optimizer: str = "adam"
    weight_decay: float = 0.0
    schedule: str = "constant"
    patience: int | None = None


@dataclass
class History:
    """A mean loss per epoch, a validation score per epoch if there was one, and the epoch kept (from 1)."""

    loss: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    best_epoch: int = 0


def train(
    network: Autoencoder,
    epochs: Iterator[Iterable[Batch]],
    plan: Plan,
    validate: Callable[[], float] | None = None,
) -> History:
    """Train on each epoch's batches, and leave the network in evaluation mode.

    Given `validate`, where higher is better, it stops when patience runs out and restores the best weights.
    """
    optimizer = Optimizer(network, plan.optimizer, plan.lr, plan.weight_decay)
    history, best_state = History(), None
    network.train()
    for epoch in progress(range(plan.epochs), "training"):
        rate_share = SCHEDULES[plan.schedule](epoch / plan.epochs)
        losses = [_step(network, batch, optimizer, rate_share) for batch in next(epochs)]
        history.loss.append(sum(losses) / len(losses))
        if not math.isfinite(history.loss[-1]):
            raise diverged(f"in epoch {epoch + 1}")
        if validate is None:
            history.best_epoch = epoch + 1
            continue
        network.eval()
        history.validation.append(validate())
        network.train()
        if best_state is None or history.validation[-1] > history.validation[history.best_epoch - 1]:
            history.best_epoch, best_state = epoch + 1, _snapshot(network)
        elif plan.patience is not None and epoch + 1 - history.best_epoch >= plan.patience:
            break
    if best_state is not None:
        network.load_state_dict(best_state)
    network.eval()
    return history


def diverged(where: str) -> InputError:
    return InputError(f"training diverged {where}; lower `lr`")


@torch.enable_grad()
def _step(network: Autoencoder, batch: Batch, optimizer: Optimizer, rate_share: float) -> float:
    loss = network.loss(batch)
    loss.backward()
    optimizer.step(rate_share)
    return loss.item()


def _snapshot(network: nn.Module) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in network.state_dict().items()}
