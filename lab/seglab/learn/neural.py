"""The one PyTorch training loop, for the paper's CNN and the neural baselines."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from seglab.limits import MAX_LENGTH

Arrays = Sequence[NDArray[Any]]  # a row a flow in each: the network's inputs, then the labels
STEPS_AN_EPOCH, SMALLEST_BATCH, LARGEST_BATCH = 50, 4, 512
LEARNING_RATE = 3e-3
PATIENCE = 3  # epochs without a better validation accuracy


@contextmanager
def seeded(seed: int, device: str = "auto") -> Iterator[torch.device]:
    """The device to train on, with repeatable random numbers that leave the caller's alone."""
    gpu = device == "auto" and torch.cuda.is_available()
    with torch.random.fork_rng([0] if gpu else []), torch.backends.cudnn.flags(enabled=gpu, deterministic=True):
        torch.manual_seed(seed)
        yield torch.device("cuda:0" if gpu else "cpu")


def tokens(lengths: Tensor) -> Tensor:
    """Signed lengths as indices into an embedding."""
    return lengths.long() + MAX_LENGTH


def batches(
    arrays: Arrays, device: torch.device, size: int = LARGEST_BATCH, shuffle: bool = False
) -> Iterator[list[Tensor]]:
    order = torch.randperm(len(arrays[0])).numpy() if shuffle else np.arange(len(arrays[0]))
    for start in range(0, len(order), size):
        yield [torch.from_numpy(array[order[start : start + size]]).to(device) for array in arrays]


def predict(net: nn.Module, inputs: Arrays) -> NDArray[np.int64]:
    net.eval()
    with torch.no_grad():
        found = [net(*batch).argmax(dim=1).cpu() for batch in batches(inputs, next(net.parameters()).device)]
    return torch.cat(found).numpy()


def fit(
    net: nn.Module,
    training: Arrays,
    validation: Arrays,
    *,
    epochs: int,
    patience: int = PATIENCE,
    loss: Callable[..., Tensor] | None = None,
    rate: float = LEARNING_RATE,
) -> float:
    """Leave `net` at its best epoch, and return its validation accuracy there. `loss` takes a batch."""
    device = next(net.parameters()).device
    optimiser = torch.optim.Adam(net.parameters(), rate, fused=True)
    size = min(max(len(training[0]) // STEPS_AN_EPOCH, SMALLEST_BATCH), LARGEST_BATCH)
    best, best_epoch, best_state = -1.0, 0, net.state_dict()
    for epoch in range(epochs):
        net.train()
        for *inputs, labels in batches(training, device, size, shuffle=True):
            optimiser.zero_grad()
            (
                loss(*inputs, labels.long()) if loss else nn.functional.cross_entropy(net(*inputs), labels.long())
            ).backward()
            optimiser.step()
        accuracy = float((predict(net, validation[:-1]) == validation[-1]).mean())
        if accuracy > best:
            best, best_epoch, best_state = accuracy, epoch, copy.deepcopy(net.state_dict())
        elif epoch - best_epoch >= patience:
            break
    net.load_state_dict(best_state)
    net.eval()
    return best
