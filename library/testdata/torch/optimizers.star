"""Ten steps on a loss that reads no data. optimizers.py does the same in PyTorch."""

load("@lingo//optimizers/lion.star", "Lion")
load("@lingo//optimizers/muon.star", "Muon")

def _forward(p, scope, batch):
    total = nn.zeros([1])
    for name, shape in {"wide": [4, 9], "tall": [7, 3], "vector": [5]}.items():
        w = nn.reshape(scope.weight(name, shape), [-1])
        total += nn.sum(nn.sin(3 * w + nn.square(nn.arange(len(w)))))
    return {"loss": total}

Waves = task(forward = _forward)

OPTIMIZERS = {
    "muon": Muon(),
    "muon_varied": Muon(momentum = 0.5, nesterov = False, weight_decay = 0.7, ns_steps = 3, adjust_lr = "match_rms_adamw"),
    "lion": Lion(beta2 = 0.8, weight_decay = 0.5),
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
        train = Train(max_steps = 10, learning_rate = 0.05, optimizer = OPTIMIZERS[name]),
    )
