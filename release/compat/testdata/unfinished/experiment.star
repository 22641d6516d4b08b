def _gate(p, scope, x):
    return x * nn.sigmoid(p.gain * nn.matmul(x, scope.weight("w", [x.shape[-1]] * 2))) if p.trainable else x

# The class and its second field have names that a later built-in may take.
GRU = layer(fields = {"gain": field(float, 1.0), "trainable": field(bool, True)}, forward = _gate)

def _model(portion):
    def text(portion):
        return TextStream(file_pattern = "text.txt", tokenizer = CharTokenizer(), portion = portion, seq_len = 6, batch_size = 2)

    return LanguageModel(
        input = {"train": text(portion), "valid": text([0.8, 1.0])},
        embedding = Embedding(dim = 4),
        layers = [LSTM(name = "trunk", units = 4), GRU(gain = 2.0), Dropout(rate = 0.25)],
        train = Train(learning_rate = 0.05, optimizer = Adam(), ema_decay = 0.8),
    )

experiment = MultiTask(
    name = "unfinished",
    tasks = {"first": _model([0.0, 0.4]), "second": _model([0.4, 0.8])},
    shared_layers = ["trunk"],
    task_schedule = ConstantScheduler(task_probs = {"first": 0.5, "second": 0.5}),
    train = Train(max_steps = 12, summary_interval_steps = 4),
)
