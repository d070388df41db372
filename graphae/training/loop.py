"""The loop that trains every model."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from graphae.messages import InputError, progress
from graphae.nn.autoencoder import Autoencoder, Batch

OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": torch.optim.Adam,
    "sgd": torch.optim.SGD,
    "adagrad": torch.optim.Adagrad,
}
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
    optimizer = _optimizer(network, plan)
    history, best_state = History(), None
    network.train()
    for epoch in progress(range(plan.epochs), "training"):
        for group in optimizer.param_groups:
            group["lr"] = group["peak_lr"] * SCHEDULES[plan.schedule](epoch / plan.epochs)
        losses = [_step(network, batch, optimizer) for batch in next(epochs)]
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
    network.zero_grad()
    network.eval()
    return history


def diverged(where: str) -> InputError:
    return InputError(f"training diverged {where}; lower `lr`")


@torch.enable_grad()
def _step(network: Autoencoder, batch: Batch, optimizer: torch.optim.Optimizer) -> float:
    optimizer.zero_grad()
    loss = network.loss(batch)
    loss.backward()
    optimizer.step()
    return loss.item()


def _optimizer(network: nn.Module, plan: Plan) -> torch.optim.Optimizer:
    """One group per learning rate: a part with an `lr` attribute, such as the adversary, has its own."""
    rates = dict.fromkeys(network.parameters(), plan.lr)
    for part in network.modules():
        if isinstance(own_rate := getattr(part, "lr", None), float):
            rates.update(dict.fromkeys(part.parameters(), own_rate))
    groups: list[dict[str, Any]] = [
        {
            "params": [parameter for parameter in rates if rates[parameter] == rate],
            "lr": rate,
            "peak_lr": rate,
        }
        for rate in dict.fromkeys(rates.values())
    ]
    return OPTIMIZERS[plan.optimizer](groups, weight_decay=plan.weight_decay, fused=True)


def _snapshot(network: nn.Module) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in network.state_dict().items()}
