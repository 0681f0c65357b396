"""Brain-on-Switch and FS-Net: small offline re-implementations from the papers' descriptions."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from seglab.compare.study import Figures, Study
from seglab.learn import scores
from seglab.learn.neural import Arrays, fit, predict, seeded, tokens
from seglab.learn.statistics import first_gaps
from seglab.limits import LAST_POSITION, MAX_LENGTH
from seglab.traces.split import TEST, TRAIN, VALIDATION

TOKENS = 2 * MAX_LENGTH + 1
EPOCHS = 20
SLIDING_WINDOW, PACKET_BITS, STATE_BITS, GAP_CODES = 8, 8, 16, 64
HIDDEN, REBUILT_LENGTHS, CUT_SHARE = 64, 128, 0.25
PREFIXES = (1, 2, 3, 4, 6, 8, 10, 12, 16, 20, 25, LAST_POSITION)


def _binary(values: Tensor) -> Tensor:
    """The sign going forward, and a clipped identity going back."""
    clipped = values.clamp(-1, 1)
    return clipped + (torch.where(values > 0, 1.0, -1.0) - clipped).detach()


class BrainOnSwitch(nn.Module):
    """A GRU with binary inputs and state reads each window of 8 packets, and the windows' class scores add up."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.length, self.gap = nn.Embedding(TOKENS, PACKET_BITS), nn.Embedding(GAP_CODES, PACKET_BITS)
        for embedding in (self.length, self.gap):
            nn.init.normal_(embedding.weight, std=0.1)
        self.packet = nn.Linear(2 * PACKET_BITS, PACKET_BITS, bias=False)
        self.cell, self.classifier = nn.GRUCell(PACKET_BITS, STATE_BITS), nn.Linear(STATE_BITS, classes)

    def by_window(self, lengths: Tensor, gaps: Tensor) -> tuple[Tensor, Tensor]:
        """Each window's class scores, and its flow. A flow that is too short has one padded window."""
        packets = _binary(self.packet(torch.cat([self.length(tokens(lengths)), self.gap(gaps)], dim=2)))
        whole = lengths[:, SLIDING_WINDOW - 1 :] != 0
        whole[:, 0] = True
        windows = packets.unfold(1, SLIDING_WINDOW, 1)[whole]
        state = windows.new_zeros(len(windows), STATE_BITS)
        for packet in windows.unbind(2):
            state = _binary(self.cell(packet, state))
        return self.classifier(state), whole.nonzero()[:, 0]

    def forward(self, lengths: Tensor, gaps: Tensor) -> Tensor:
        found, flow = self.by_window(lengths, gaps)
        return found.new_zeros(len(lengths), found.shape[1]).index_add(0, flow, found.softmax(dim=1))

    def loss(self, lengths: Tensor, gaps: Tensor, labels: Tensor) -> Tensor:
        found, flow = self.by_window(lengths, gaps)
        return (cross_entropy(found, labels[flow], reduction="none") / flow.bincount()[flow]).sum() / len(labels)


class FlowSequenceNet(nn.Module):
    """An encoder and a decoder, each a two-layer bidirectional GRU, trained to classify and to rebuild the lengths."""

    rebuilt_as: Tensor

    def __init__(self, classes: int, lengths: NDArray[np.int16]) -> None:
        super().__init__()
        self.embedding = nn.Embedding(TOKENS, HIDDEN)
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.encoder, self.decoder = (
            nn.GRU(size, HIDDEN, 2, batch_first=True, bidirectional=True) for size in (HIDDEN, 4 * HIDDEN)
        )
        self.rebuild = nn.Linear(2 * HIDDEN, REBUILT_LENGTHS + 1)
        self.classifier = nn.Sequential(
            nn.Linear(16 * HIDDEN, 2 * HIDDEN), nn.SELU(), nn.Dropout(0.2), nn.Linear(2 * HIDDEN, classes)
        )
        # The commonest lengths are rebuilt exactly, and the others as one symbol.
        rank = np.argsort(np.argsort(-np.bincount(lengths.ravel() + MAX_LENGTH, minlength=TOKENS), kind="stable"))
        self.register_buffer("rebuilt_as", torch.from_numpy(np.minimum(rank, REBUILT_LENGTHS)))

    def read(self, lengths: Tensor) -> tuple[Tensor, Tensor]:
        encoded = self.encoder(self.embedding(tokens(lengths)))[1].transpose(0, 1).flatten(1)
        steps, states = self.decoder(encoded[:, None].expand(-1, lengths.shape[1], -1))
        decoded = states.transpose(0, 1).flatten(1)
        return self.classifier(torch.cat([encoded, decoded, encoded * decoded, (encoded - decoded).abs()], 1)), steps

    def forward(self, lengths: Tensor) -> Tensor:
        return self.read(lengths)[0]

    def loss(self, lengths: Tensor, labels: Tensor) -> Tensor:
        # Some flows are cut short, so that one network can be asked at every packet.
        kept = torch.randint(1, round(LAST_POSITION / CUT_SHARE), (len(lengths), 1), device=lengths.device)
        lengths = lengths * (torch.arange(lengths.shape[1], device=lengths.device) < kept)
        found, steps = self.read(lengths)
        rebuilt = cross_entropy(self.rebuild(steps[lengths != 0]), self.rebuilt_as[tokens(lengths[lengths != 0])])
        return cross_entropy(found, labels) + rebuilt


def bos(study: Study) -> Figures:
    gaps = np.minimum(2 * np.log2(1 + first_gaps(study.flows)), GAP_CODES - 1).astype(np.int64)
    training, validation, test = _parts(study, study.flows.first_lengths(), gaps)
    with seeded(study.settings.seed, study.settings.paper.device) as device:
        net = BrainOnSwitch(len(study.classes)).to(device)
        fit(net, training, validation, epochs=2 * EPOCHS, patience=8, loss=net.loss, rate=0.01)
        return study.scores(predict(net, test[:-1]))


def fsnet(study: Study) -> Figures:
    training, validation, (lengths, truth) = _parts(study, study.flows.first_lengths())
    with seeded(study.settings.seed, study.settings.paper.device) as device:
        net = FlowSequenceNet(len(study.classes), training[0]).to(device)
        fit(net, training, validation, epochs=EPOCHS, loss=net.loss)
        found = [predict(net, [lengths * (np.arange(LAST_POSITION) < packets)]) for packets in PREFIXES]
    by_packet = [
        {"packets": packets, "accuracy": scores.accuracy(truth, predicted)}
        for packets, predicted in zip(PREFIXES, found, strict=True)
    ]
    return study.scores(found[-1]) | {"by_packet": by_packet}


def _parts(study: Study, *inputs: NDArray[Any]) -> list[Arrays]:
    checked = VALIDATION if (study.parts == VALIDATION).any() else TRAIN
    return [[array[study.parts == part] for array in (*inputs, study.labels)] for part in (TRAIN, checked, TEST)]
