"""Trains the models of layers_test.go with PyTorch's own modules, in float64: JSON in, JSON out."""

import json
import sys

import torch
import torch.nn.functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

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


def transposed(w, x):
    def apply(f, name, x, **options):
        return f(x, w[name + "/w"].permute(2, 1, 0), w[name + "/b"], **options)

    def alone(row):
        row = apply(F.conv1d, "conv1d_0", row.T, stride=2, padding=1)
        row = apply(F.conv_transpose1d, "conv_transpose1d_0", row, stride=3, padding=1, output_padding=2, dilation=2, groups=2)
        row = row + apply(F.conv_transpose1d, "residual_0/conv_transpose1d_0", row, padding=1)
        return apply(F.conv_transpose1d, "conv_transpose1d_1", row).mean(1)

    return dense(w, "output", torch.stack([alone(row[:length]) for row, length in zip(x, lengths_of(x))]))


def stochastic(w, x):
    """Is torchvision's stochastic_depth, with the draws that lingo made."""
    for mode, rate in {"row": 0.25, "batch": 0.4}.items():
        draws = w[mode + "/skip/draws"]
        assert len(draws.unique()) > 2, draws
        bits, draws.data = int(draws[0]), draws.data.roll(-1)
        kept = torch.tensor([bits >> row & 1 for row in range(len(x) if mode == "row" else 1)])
        x = x + dense(w, mode + "/dense_0", x) * kept[:, None, None] / (1 - rate)
    return dense(w, "output", x.flatten(1))


def pooled(w, x):
    lengths = lengths_of(x)
    rows = batch_norm(w, "batch_norm_0", (x @ w["dense_0/w"])[~padding(x, lengths)], training=True).split(lengths.tolist())
    alone = [F.avg_pool1d(F.pad(F.max_pool1d(row.T, 3, 1, 1), [0, 1]), 2).mean(1) for row in rows]
    return dense(w, "output", torch.stack(alone))


def two_sequences(w, x):
    x, memory = x[:, :4], x[:, 4:]
    y = x + attend(w, "two/inner/residual_0/cross_attention_0", 3, x, memory, lengths_of(memory))
    return dense(w, "output", mean(y, lengths_of(x)))


def prefix(w, x):
    y = torch.cat([w["prefix/token"].expand(len(x), 1, 3), x], 1)
    return dense(w, "output", mean(attend(w, "self_attention_0", 1, y, y, lengths_of(x) + 1), lengths_of(x) + 1))


def grouped(w, x):
    def heads(name):
        return dense(w, "a/" + name, x).unflatten(-1, (-1, 6)).transpose(1, 2)

    def placed(name):
        y = F.rms_norm(heads(name), [6], w[f"a/{name}_norm/scale"], 0.1)
        angles = torch.arange(7.0)[:, None] / 2 * 50 ** -torch.tensor([0, 0.5])
        turned = torch.complex(y[..., 0:4:2], y[..., 1:4:2]) * torch.polar(torch.ones(()), angles)
        return torch.cat([torch.view_as_real(turned).flatten(-2), y[..., 4:]], -1)

    window = torch.ones(7, 7, dtype=torch.bool).tril().triu(-2)
    y = F.scaled_dot_product_attention(placed("query"), placed("key"), heads("value"), window, scale=0.3, enable_gqa=True)
    return dense(w, "output", mean(dense(w, "a/output", y.transpose(1, 2).flatten(2)), lengths_of(x)))


def block_weights(w, name, attentions, pre_norm):
    """Returns those of a block, under the names that PyTorch's Transformer layers give them."""
    weights = {}
    for theirs, ours in attentions.items():
        q, k, v, out = (f"{name}/{ours}/heads/{part}" for part in ("query", "key", "value", "output"))
        weights |= {
            theirs + ".in_proj_weight": torch.cat([w[p + "/w"].T for p in (q, k, v)]),
            theirs + ".in_proj_bias": torch.cat([w[p + "/b"] for p in (q, k, v)]),
            theirs + ".out_proj.weight": w[out + "/w"].T,
            theirs + ".out_proj.bias": w[out + "/b"],
        }
    for theirs, ours in {"linear1": "up", "linear2": "down"}.items():
        weights |= {theirs + ".weight": w[f"{name}/mlp/{ours}/w"].T, theirs + ".bias": w[f"{name}/mlp/{ours}/b"]}
    for i, ours in enumerate([*attentions.values(), "mlp"], 1):
        norm = f"{name}/{ours}{'/' if pre_norm else '_'}norm"
        weights |= {f"norm{i}.weight": w[norm + "/scale"], f"norm{i}.bias": w[norm + "/b"]}
    return weights


def transformer(w, source, lengths, target, depth, pre_norm, table):
    def stack(name, module, attentions, x, **inputs):
        angles = torch.arange(x.shape[1])[:, None] * 10000 ** -(torch.arange(4.0) / 4)
        x = x * 8**0.5 + torch.cat([angles.sin(), angles.cos()], 1)
        layer = module(8, 2, 6, dropout=0, batch_first=True, norm_first=pre_norm)
        for i in range(depth):
            x = torch.func.functional_call(layer, block_weights(w, f"{name}/block_{i}", attentions, pre_norm), (x,), inputs)
        return F.layer_norm(x, [8], w[name + "/norm/scale"], w[name + "/norm/b"]) if pre_norm else x

    padded, own = padding(source, lengths), {"self_attn": "attention"}
    memory = stack("encoder", torch.nn.TransformerEncoderLayer, own, w["embedding/w"][source], src_key_padding_mask=padded)
    future = torch.nn.Transformer.generate_square_subsequent_mask(target.shape[1])
    both = own | {"multihead_attn": "cross_attention"}
    return stack("decoder", torch.nn.TransformerDecoderLayer, both, table[target], memory=memory, tgt_mask=future, memory_key_padding_mask=padded) @ table.T


def pre_norm_transformer(w, *texts):
    return transformer(w, *texts, depth=2, pre_norm=True, table=w["embedding/w"])


def post_norm_transformer(w, *texts):
    return transformer(w, *texts, depth=1, pre_norm=False, table=w["target_embedding/w"])


def luong(w, source, lengths, target):
    table = w["embedding/w"]
    packed = pack_padded_sequence(table[source], lengths, batch_first=True, enforce_sorted=False)
    memory, _ = pad_packed_sequence(recur(torch.nn.LSTM, w, directions("encoder/bidirectional_0"), packed)[0], batch_first=True)
    x, _ = recur(torch.nn.LSTM, w, ["decoder/lstm_0"], table[target])
    scores = (x @ w["decoder/attention/score"] @ memory.mT).masked_fill(padding(memory, lengths)[:, None], -torch.inf)
    return (torch.cat([scores.softmax(-1) @ memory, x], -1) @ w["decoder/attention/output/w"]).tanh() @ table.T + w["output/b"]


def translation_loss(model, w, source, source_lengths, target, target_lengths):
    logits = model(w, source, source_lengths, F.pad(target, [1, -1], value=3))
    return F.cross_entropy(logits.mT, target.masked_fill(padding(target, target_lengths), -100), label_smoothing=0.1)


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
    model = globals()[trial["Model"]]
    for batch in trial["Batches"]:
        if len(batch) == 2:
            loss = F.cross_entropy(model(w, tensor(batch[0])), tensor(batch[1]).long())
        else:
            loss = translation_loss(model, w, *(tensor(feature).long() for feature in batch))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return {"Losses": losses, "State": {name: t.flatten().tolist() for name, t in w.items()}}


json.dump([run(trial) for trial in json.load(sys.stdin)], sys.stdout)
