"""Ten steps on a loss that reads no data. optimizers.py does the same in PyTorch."""

load("@lingo//optimizers/lion.star", "Lion")
load("@lingo//optimizers/muon.star", "Muon")

def _forward(p, scope, batch):
    total = nn.zeros([1])
    for name, shape in {"wide": [4, 9], "tall": [7, 3], "vector": [5]}.items():
        w = nn.reshape(scope.bias(name, shape) + 0.25 if name == p.bias else scope.weight(name, shape), [-1])
        total += nn.sum(nn.sin(3 * w + nn.square(nn.arange(len(w)))))
    return {"loss": total}

Waves = task(forward = _forward, fields = {"bias": field(str, default = "", doc = "The variable that is a bias.")})

OPTIMIZERS = {
    "muon": Muon(),
    "muon_varied": Muon(momentum = 0.5, nesterov = False, weight_decay = 0.7, ns_steps = 3, adjust_lr = "match_rms_adamw"),
    "lion": Lion(beta2 = 0.8, weight_decay = 0.5),
}

def _grouped(optimizer, decay, **more):
    return dict(
        optimizer = optimizer,
        groups = [ParamGroup(pattern = "tall", lr_factor = 3, **{decay: 0.7})],
        layer_decay = LayerDecay(factor = 0.5, pattern = ".+"),
        decay_norms_and_biases = False,
        clip_gradient_norm_to_value = 2,
        **more
    )

GROUPED = {
    "adamw_groups": _grouped(AdamW(weight_decay = 0.2), "weight_decay"),
    "lion_groups": _grouped(Lion(beta2 = 0.8, weight_decay = 0.2), "weight_decay"),
    "momentum_groups": _grouped(Momentum(), "l2_regularizer_weight", l2_regularizer_weight = 0.2),
}

def experiment(name):
    images = IdxImages(
        images = "data://fashion-mnist-sample/t10k-images-idx3-ubyte.gz",
        labels = "data://fashion-mnist-sample/t10k-labels-idx1-ubyte.gz",
        shape = [28, 28, 1],
        batch_size = 1,
    )
    return Waves(
        input = {"train": images},
        params_init = ConstantInit(value = 0.25),
        train = Train(max_steps = 10, learning_rate = 0.05, **(GROUPED.get(name) or {"optimizer": OPTIMIZERS[name]})),
        bias = "vector" if name in GROUPED else "",
    )
