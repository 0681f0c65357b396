"""The 1D-CNN that learns the classes from signed lengths, and the Grad-CAM map of what it relied on."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from seglab.learn.neural import batches, fit, seeded, tokens
from seglab.learn.segments.windows import Lengths
from seglab.learn.settings import Paper
from seglab.limits import MAX_LENGTH, WINDOW
from seglab.model.parts import Ints


class SegmentNet(nn.Module):
    """One convolution, so that a feature is no longer than a segment, and a sum, so that it may be anywhere."""

    def __init__(self, classes: int, paper: Paper) -> None:
        super().__init__()
        self.embedding = nn.Embedding(2 * MAX_LENGTH + 1, paper.embedding)
        nn.init.normal_(self.embedding.weight, std=0.1)  # a length that training never saw should say little
        self.kernel = paper.kernel
        self.convolution = nn.Conv1d(paper.embedding, paper.channels, paper.kernel)
        self.classifier = nn.Linear(paper.channels, classes)

    def feature_maps(self, lengths: Tensor) -> Tensor:
        padded = nn.functional.pad(lengths, (self.kernel // 2, (self.kernel - 1) // 2))
        return self.convolution(self.embedding(tokens(padded)).transpose(1, 2)).relu() * (lengths != 0)[:, None]

    def scores(self, maps: Tensor) -> Tensor:
        return self.classifier(maps.sum(dim=2) / WINDOW)

    def forward(self, lengths: Tensor) -> Tensor:
        return self.scores(self.feature_maps(lengths))


def importance(
    training: tuple[Lengths, Ints], validation: tuple[Lengths, Ints], classes: int, paper: Paper, seed: int
) -> tuple[NDArray[np.float32], float]:
    """Grad-CAM's score for each packet of each training flow, and the CNN's accuracy on the validation flows."""
    with seeded(seed, paper.device) as device:
        net = SegmentNet(classes, paper).to(device)
        accuracy = fit(net, training, validation, epochs=paper.epochs)
        maps = [grad_cam(net, lengths, labels).cpu().numpy() for lengths, labels in batches(training, device)]
    return np.concatenate(maps), accuracy


def grad_cam(net: SegmentNet, lengths: Tensor, labels: Tensor) -> Tensor:
    """The class's score is taken as its log-odds, so that what all classes share counts for nothing."""
    with torch.no_grad():
        maps = net.feature_maps(lengths)
    scores, own = net.scores(maps.requires_grad_()), labels[:, None].long()
    log_odds = scores.gather(1, own)[:, 0] - scores.scatter(1, own, torch.finfo().min).logsumexp(dim=1)
    (gradient,) = torch.autograd.grad(log_odds.sum(), maps)
    by_feature = (gradient.mean(dim=2, keepdim=True) * maps.detach()).sum(dim=1, keepdim=True).relu()
    # Back to the input: a packet shares in every feature that saw it.
    padded = nn.functional.pad(by_feature, ((net.kernel - 1) // 2, net.kernel // 2))
    return nn.functional.avg_pool1d(padded, net.kernel, stride=1)[:, 0]
