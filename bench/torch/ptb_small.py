"""The twin of experiments/ptb_small.star."""

import collections

import torch
from torch import nn

from twin import Data, Twin, dense_variables, epoch_of_windows, token_loss

VOCABULARY, UNITS, LAYERS, BATCH_SIZE, SEQ_LEN = 10_000, 200, 2, 20, 20


def word_ids(text: str) -> torch.Tensor:
    """Numbers words as WordTokenizer does. The Penn Treebank has just VOCABULARY of them."""
    words = text.replace("\n", " <eos> ").split()
    counts = collections.Counter(words)
    ids = {word: i for i, word in enumerate(sorted(counts, key=lambda word: (-counts[word], word)))}
    return torch.tensor([ids[word] for word in words])


class WordModel(nn.Module):
    """Time comes first in its tensors, which spares nn.LSTM a transposition."""

    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, UNITS)
        self.lstm = nn.LSTM(UNITS, UNITS, LAYERS)
        self.output = nn.Linear(UNITS, VOCABULARY)
        self.state = None
        for name, parameter in self.named_parameters():
            if "bias" in name:
                nn.init.zeros_(parameter)
            else:
                nn.init.uniform_(parameter, -0.1, 0.1)
            # lingo has one bias for each gate. A second would double its rate.
            parameter.requires_grad_("bias_hh" not in name)

    def forward(self, inputs, labels):
        x, state = self.lstm(self.embedding(inputs), self.state)
        self.state = tuple(part.detach() for part in state)
        return token_loss(self.output(x), labels)

    def batches(self, epoch):
        while True:
            self.state = tuple(self.output.bias.new_zeros(LAYERS, BATCH_SIZE, UNITS) for _ in "hc")
            for inputs, labels in epoch:
                yield inputs.T.contiguous(), labels.T.contiguous()

    def variables(self):
        named = {"embedding/w": self.embedding.weight} | dense_variables("output", self.output)
        for i, (wx, wh, b, _) in enumerate(self.lstm.all_weights):
            named |= {f"lstm_{i}/wx": wx.T, f"lstm_{i}/wh": wh.T, f"lstm_{i}/b": b}
        return named


def build(data: Data) -> Twin:
    net = WordModel().to(data.device)
    epoch = epoch_of_windows(word_ids(data.find("ptb/ptb.train.txt").read_text()).to(data.device), BATCH_SIZE, SEQ_LEN)
    return Twin(
        loss=net,
        optimizer=torch.optim.SGD([p for p in net.parameters() if p.requires_grad], lr=1.0, fused=True),
        batches=net.batches(epoch),
        variables=net.variables(),
        schedule=lambda step: 0.5 ** max(step // len(epoch) + 1 - 4, 0),
        loss_scale=SEQ_LEN,
        clip_norm=5.0,
    )
