"""Trains the models of layers_test.go with PyTorch's own modules, in float64: JSON in, JSON out."""

import json
import sys

import torch
import torch.nn.functional as F
from torch.nn.utils.rnn import pack_padded_sequence

torch.set_default_dtype(torch.float64)


def dense(w, name, x):
    return x @ w[name + "/w"] + w[name + "/b"]


def padding(x, lengths):
    return torch.arange(x.shape[1]) >= lengths[:, None]


def mean(x, lengths):
    return x.masked_fill(padding(x, lengths)[..., None], 0).sum(1) / lengths[:, None]


def attend(w, name, heads, x, memory, lengths=None):
    q, k, v, out = (f"{name}/{part}" for part in ("query", "key", "value", "output"))
    y, _ = F.multi_head_attention_forward(
        x.transpose(0, 1), memory.transpose(0, 1), memory.transpose(0, 1), x.shape[-1], heads,
        None, torch.cat([w[p + "/b"] for p in (q, k, v)]), None, None, False, 0, w[out + "/w"].T, w[out + "/b"],
        key_padding_mask=None if lengths is None else padding(memory, lengths), use_separate_proj_weight=True,
        q_proj_weight=w[q + "/w"].T, k_proj_weight=w[k + "/w"].T, v_proj_weight=w[v + "/w"].T,
    )
    return y.transpose(0, 1)


def batch_norm(w, name, x, training):
    statistics = (w[f"{name}/{part}"] for part in ("moving_mean", "moving_variance", "scale", "b"))
    return F.batch_norm(x, *statistics, training=training)


def lengths_of(x):
    return 1 + (x[:, 0] > 0).sum(-1)


def vision(w, x):
    patches = x.unfold(1, 2, 2).unfold(2, 2, 2).permute(0, 1, 2, 4, 5, 3).flatten(3).flatten(1, 2)
    x = dense(w, "dense_0", patches) + w["position_embedding_0/w"]
    normed = F.layer_norm(x, [4], w["block/layer_norm_0/scale"], w["block/layer_norm_0/b"])
    return dense(w, "output", (x + attend(w, "block/self_attention_0", 2, normed, normed)).mean(1))


def measurements(w, x):
    _, (h, _) = recur(torch.nn.LSTM, w, ["lstm"], pack(x))
    return dense(w, "output", h[0])


def recur(module, w, names, x):
    """Runs a GRU or an LSTM with the weights of a layer for each direction."""
    weights = {}
    for name, suffix in zip(names, ("_l0", "_l0_reverse")):
        b = w[name + "/b"]
        own = {"weight_ih": w[name + "/wx"].T, "weight_hh": w[name + "/wh"].T, "bias_ih": b, "bias_hh": w.get(name + "/bh", torch.zeros_like(b))}
        weights |= {key + suffix: value for key, value in own.items()}
    rnn = module(weights["weight_ih_l0"].shape[1], weights["weight_hh_l0"].shape[1], batch_first=True, bidirectional=len(names) == 2)
    return torch.func.functional_call(rnn, weights, (x,))


def pack(x):
    return pack_padded_sequence(x, lengths_of(x), batch_first=True, enforce_sorted=False)


def directions(name):
    return [f"{name}/{way}/layer" for way in ("forward", "backward")]


def gated(w, x):
    return dense(w, "output", recur(torch.nn.GRU, w, ["gru_0"], pack(x))[1][0])


def both_ways(w, x):
    y, _ = recur(torch.nn.LSTM, w, directions("bidirectional_0"), pack(x))
    _, h = recur(torch.nn.GRU, w, directions("bidirectional_1"), y)
    return dense(w, "output", torch.cat([h[0], h[1]], 1))


def both_ways_unpadded(w, x):
    return dense(w, "output", recur(torch.nn.GRU, w, directions("bidirectional_0"), x)[0].flatten(1))


def two_sequences(w, x):
    x, memory = x[:, :4], x[:, 4:]
    y = x + attend(w, "two/inner/residual_0/cross_attention_0", 3, x, memory, lengths_of(memory))
    return dense(w, "output", mean(y, lengths_of(x)))


def prefix(w, x):
    y = torch.cat([w["prefix/token"].expand(len(x), 1, 3), x], 1)
    return dense(w, "output", mean(attend(w, "self_attention_0", 1, y, y, lengths_of(x) + 1), lengths_of(x) + 1))


def shared(w, x):
    for _ in range(2):
        x = batch_norm(w, "twice/inner/batch_norm_0", dense(w, "twice/inner/dense_0", x).tanh(), training=True)
    return dense(w, "output", x)


def frozen(w, x):
    fixed = {name: t.detach() for name, t in w.items()}
    x = batch_norm(fixed, "frozen/batch_norm_0", dense(fixed, "frozen/dense_0", dense(w, "dense_0", x)), training=False)
    return dense(w, "frozen/dense_1", x)


def own_output(w, x):
    return dense(w, "output/projection_0", dense(w, "output/dense_0", x).relu())


def run(trial):
    def tensor(t):
        return torch.tensor(t["Data"], dtype=torch.float64).reshape(t["Shape"])

    w = {name: tensor(t).requires_grad_("/moving_" not in name) for name, t in trial["State"].items()}
    optimizer, losses = torch.optim.SGD([t for t in w.values() if t.requires_grad], lr=0.5), []
    for inputs, labels in trial["Batches"]:
        loss = F.cross_entropy(globals()[trial["Model"]](w, tensor(inputs)), tensor(labels).long())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return {"Losses": losses, "State": {name: t.flatten().tolist() for name, t in w.items()}}


json.dump([run(trial) for trial in json.load(sys.stdin)], sys.stdout)
