"""The twins of experiments/ptb_small.star and ptb_medium.star, and of the first with GRUs."""

import collections
import functools

import torch
from torch import nn

from twin import Data, Twin, dense_variables, epoch_of_windows, token_loss

VOCABULARY, LAYERS, BATCH_SIZE = 10_000, 2, 20


def word_ids(text: str) -> torch.Tensor:
    """Numbers words as WordTokenizer does. The Penn Treebank has just VOCABULARY of them."""
    words = text.replace("\n", " <eos> ").split()
    counts = collections.Counter(words)
    ids = {word: i for i, word in enumerate(sorted(counts, key=lambda word: (-counts[word], word)))}
    return torch.tensor([ids[word] for word in words])


class WordModel(nn.Module):
    """Time comes first in its tensors, which spares nn.LSTM a transposition."""

    def __init__(self, units, init_scale, dropout, cell):
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, units)
        self.rnn = cell(units, units, LAYERS, dropout=dropout)
        self.drop = nn.Dropout(dropout) if dropout else nn.Identity()
        self.output = nn.Linear(units, VOCABULARY)
        # It changes in place, so that a CUDA graph carries it too.
        self.register_buffer("state", torch.zeros(2 if cell is nn.LSTM else 1, LAYERS, BATCH_SIZE, units))
        for name, parameter in self.named_parameters():
            if "bias" in name:
                nn.init.zeros_(parameter)
            else:
                nn.init.uniform_(parameter, -init_scale, init_scale)
            # lingo's LSTM has one bias for each gate. A second would double its rate.
            parameter.requires_grad_(cell is nn.GRU or "bias_hh" not in name)

    def forward(self, inputs, labels):
        parts = self.state.clone().unbind()
        x, state = self.rnn(self.drop(self.embedding(inputs)), parts if len(parts) > 1 else parts[0])
        self.state.copy_((torch.stack(state) if len(parts) > 1 else state).detach())
        return token_loss(self.output(self.drop(x)), labels)

    def batches(self, epoch):
        while True:
            self.state.zero_()
            for inputs, labels in epoch:
                yield inputs.T.contiguous(), labels.T.contiguous()

    def variables(self):
        named = {"embedding/w": self.embedding.weight} | dense_variables("output", self.output)
        for i, (wx, wh, b, bh) in enumerate(self.rnn.all_weights):
            own = {"wx": wx.T, "wh": wh.T, "b": b} | ({"bh": bh} if bh.requires_grad else {})
            named |= {f"{self.rnn.mode.lower()}_{i}/{name}": value for name, value in own.items()}
        return named


def build(data: Data, units, seq_len, init_scale, dropout, flat_epochs, decay, cell=nn.LSTM) -> Twin:
    net = WordModel(units, init_scale, 0 if data.in_order else dropout, cell).to(data.device)
    epoch = epoch_of_windows(word_ids(data.find("ptb/ptb.train.txt").read_text()).to(data.device), BATCH_SIZE, seq_len)
    return Twin(
        loss=net,
        optimizer=torch.optim.SGD([p for p in net.parameters() if p.requires_grad], lr=1.0, fused=True),
        batches=net.batches(epoch),
        variables=net.variables(),
        schedule=lambda step: decay ** max(step // len(epoch) + 1 - flat_epochs, 0),
        loss_scale=seq_len,
        clip_norm=5.0,
    )


build_small = functools.partial(build, units=200, seq_len=20, init_scale=0.1, dropout=0, flat_epochs=4, decay=0.5)
build_gru = functools.partial(build_small, cell=nn.GRU)
build_medium = functools.partial(build, units=650, seq_len=35, init_scale=0.05, dropout=0.5, flat_epochs=6, decay=0.8)
