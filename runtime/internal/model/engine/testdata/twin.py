"""Repeats lingo's trials in PyTorch, in float64: JSON in, JSON out."""

import collections
import json
import re
import sys

import torch
import torch.nn.functional as F


def tensor(t):
    return torch.tensor(t["Data"], dtype=torch.float64).reshape(t["Shape"])


def activate(p, x):
    name = p.get("activation", "linear")
    if name == "gelu_tanh":
        return F.gelu(x, approximate="tanh")
    return x if name == "linear" else getattr(F, name)(x)


def product(f, p, x, w, b):
    """Returns f(x, w) + b. In bfloat16, x, w and the gradient that reaches f are rounded."""
    if p["fprop_dtype"] == "float32":
        return f(x, w) + b

    def rounded(t):
        return t.detach().float().bfloat16().double()

    y = f(*(t + (rounded(t) - t).detach() for t in (x, w)))
    y.register_hook(rounded)
    return y + b


def windowed(f, p, x, size, stride, fill=0.0):
    """Applies f to channels-last images, padded as p says."""
    x = x.permute(0, 3, 1, 2)
    if p["padding"] == "same":
        totals = [max((-(-n // stride) - 1) * stride + size - n, 0) for n in (x.shape[3], x.shape[2])]
        x = F.pad(x, [side for t in totals for side in (t // 2, t - t // 2)], value=fill)
    elif p["padding"] != "valid":
        x = F.pad(x, [p["padding"]] * 4, value=fill)
    return f(x).permute(0, 2, 3, 1)


def channels_first(f, x):
    return f(x.movedim(-1, 1).contiguous()).movedim(1, -1)


def span(p):
    return (p["kernel"] - 1) * p["dilation"] + 1


def conv1d(p, x, w, b):
    padding = p["padding"]
    if padding == "causal":
        x, padding = F.pad(x, [span(p) - 1, 0]), 0
    elif padding == "same" and p["stride"] > 1:
        padding = span(p) // 2
    return F.conv1d(x, w.permute(2, 1, 0).contiguous(), b, p["stride"], padding, p["dilation"], p["groups"])


def conv_transpose2d(p, x, w, b):
    padding = {"valid": 0, "same": (span(p) - p["stride"]) // 2}.get(p["padding"], p["padding"])
    y = F.conv_transpose2d(x, w.permute(3, 2, 0, 1).contiguous(), b, p["stride"], padding, p["output_padding"], p["groups"], p["dilation"])
    return y[..., : x.shape[2] * p["stride"], : x.shape[3] * p["stride"]] if p["padding"] == "same" else y


class Model:
    def __init__(self, config, state):
        self.config = config
        self.state = {name: tensor(t) for name, t in state.items() if not name.startswith("optimizer/")}
        self.trainable = {n: t.requires_grad_() for n, t in self.state.items() if "/moving_" not in n}
        self.exempt = set()
        self.training = True

    def chain(self, layers, prefix, x):
        seen = collections.Counter()
        for p in layers:
            snake = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", p["cls"]).lower()
            scope = f"{prefix}{snake}_{seen[snake]}/"
            seen[snake] += 1
            if p["skip_lp_regularization"]:
                self.exempt |= {name for name in self.state if name.startswith(scope)}
            x = activate(p, self.layer(p, scope, x))
        return x

    def layer(self, p, scope, x):
        def v(name, default=None):
            return self.state.get(scope + name, default)

        match p["cls"]:
            case "Dense":
                return product(torch.matmul, p, x, v("w"), v("b", 0))
            case "Conv2D" | "DepthwiseConv2D":
                options = {"stride": p["stride"], "dilation": p["dilation"], "groups": p.get("groups", x.shape[-1])}

                def convolve(x, w):
                    return windowed(lambda x: F.conv2d(x.contiguous(), w.contiguous(), **options), p, x, span(p), p["stride"])

                return product(convolve, p, x, v("w").permute(3, 2, 0, 1), v("b", 0))
            case "Conv1D":
                return channels_first(lambda x: conv1d(p, x, v("w"), v("b")), x)
            case "ConvTranspose2D":
                return channels_first(lambda x: conv_transpose2d(p, x, v("w"), v("b")), x)
            case "Upsample":
                return channels_first(lambda x: F.interpolate(x, scale_factor=p["scale"], mode=p["mode"]), x)
            case "GlobalPool":
                return channels_first(lambda x: (F.adaptive_max_pool2d if p["mode"] == "max" else F.adaptive_avg_pool2d)(x, 1), x).flatten(1)
            case "GroupNorm":
                return channels_first(lambda x: F.group_norm(x, p["groups"], v("scale"), v("b"), p["epsilon"]), x)
            case "Patches":
                return x.unfold(1, p["size"], p["size"]).unfold(2, p["size"], p["size"]).movedim(3, -1).flatten(3).flatten(1, 2)
            case "ConcatSkip":
                return torch.cat([x, self.chain(p["layers"], scope, x)], -1)
            case "MaxPool" | "AvgPool":
                size, stride = p["size"], p["stride"] or p["size"]
                f, fill = (F.max_pool2d, -torch.inf) if p["cls"] == "MaxPool" else (F.avg_pool2d, 0.0)
                return windowed(lambda x: f(x, size, stride), p, x, size, stride, fill)
            case "BatchNorm":
                moments = v("moving_mean"), v("moving_variance")
                y = F.batch_norm(x.movedim(-1, 1), *moments, v("scale"), v("b"), self.training, p["momentum"], p["epsilon"])
                return y.movedim(1, -1)
            case "Flatten":
                return x.flatten(1)
            case "Activation":
                return x
            case "Sequential":
                return self.chain(p["layers"], scope, x)
            case "Residual":
                return self.chain(p["layers"], scope, x) + self.chain(p["shortcut"], scope + "shortcut/", x)
        raise NotImplementedError(p["cls"])

    def metrics(self, batch):
        inputs, labels = map(tensor, batch)
        x = self.chain(self.config["layers"], "", inputs)
        logits = product(torch.matmul, self.config, x, self.state["output/w"], self.state["output/b"])
        return {"loss": F.cross_entropy(logits, labels.long()), "accuracy": (logits.argmax(-1) == labels).double().mean()}


class Accumulator:
    """Steps another optimizer on the mean of every few gradients, by the sizes of their batches."""

    def __init__(self, inner, count, variables):
        self.inner, self.count, self.variables = inner, count, variables
        self.zero_grad, self.pending, self.total = inner.zero_grad, [], 0

    def step(self):
        self.pending.append([t.grad * self.samples for t in self.variables])
        self.total += self.samples
        if len(self.pending) == self.count:
            for t, *grads in zip(self.variables, *self.pending):
                t.grad = torch.stack(grads).sum(0) / self.total
            self.inner.step()
            self.pending, self.total = [], 0


def optimizer(p, rate, model):
    variables = list(model.trainable.values())
    match p["cls"]:
        case "SGD":
            return torch.optim.SGD(variables, rate)
        case "Momentum":
            return torch.optim.SGD(variables, rate, momentum=p["alpha"], nesterov=p["use_nesterov"])
        case "Adam":
            return torch.optim.Adam(variables, rate, (p["beta1"], p["beta2"]), p["epsilon"])
        case "AdamW":
            groups = [{"params": [t], "weight_decay": 0 if n in model.exempt else p["weight_decay"]} for n, t in model.trainable.items()]
            return torch.optim.AdamW(groups, rate, (p["beta1"], p["beta2"]), p["epsilon"])
        case "RMSProp":
            return torch.optim.RMSprop(variables, rate, p["decay"], p["epsilon"], momentum=p["momentum"])
        case "Adagrad":
            return torch.optim.Adagrad(variables, rate, initial_accumulator_value=p["initial_accumulator_value"], eps=p["epsilon"])
        case "AdaDelta":
            return torch.optim.Adadelta(variables, rate, p["decay"], p["epsilon"])
        case "Accumulator":
            return Accumulator(optimizer(p["optimizer_tpl"], rate, model), p["accum_steps"], variables)
    raise NotImplementedError(p["cls"])


def run(trial):
    model = Model(trial["Config"], trial["State"])
    learner = trial["Config"]["train"]["learner"]
    variables, stepper = list(model.trainable.values()), None
    losses, norms = [], []
    for batch in trial["Batches"][:-1]:
        loss = model.metrics(batch)["loss"]
        stepper = stepper or optimizer(learner["optimizer"], learner["learning_rate"] * learner["lr_schedule"]["value"], model)
        penalty = sum(
            learner["l2_regularizer_weight"] / 2 * t.square().sum() + learner["l1_regularizer_weight"] * t.abs().sum()
            for name, t in model.trainable.items()
            if name not in model.exempt
        )
        stepper.zero_grad()
        (loss + penalty).backward()
        losses.append(loss.item())
        norms.append(torch.nn.utils.clip_grad_norm_(variables, learner["clip_gradient_norm_to_value"] or torch.inf).item())
        for t in variables:
            torch.nn.utils.clip_grad_norm_(t, learner["clip_gradient_single_norm_to_value"] or torch.inf)
        stepper.samples = batch[0]["Shape"][0]
        stepper.step()
    model.training = False
    return {
        "Losses": losses,
        "GradNorms": norms,
        "Eval": {name: value.item() for name, value in model.metrics(trial["Batches"][-1]).items()},
        "State": {name: t.flatten().tolist() for name, t in model.state.items()},
    }


json.dump([run(trial) for trial in json.load(sys.stdin)], sys.stdout)
