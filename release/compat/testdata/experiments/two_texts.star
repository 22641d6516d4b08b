"""Two language models over bytes, of news and of Shakespeare, that share their trunk.

Needs ptb/ and tinyshakespeare/input.txt in a data folder; see docs/data.md.
`--arg share=False` trains the same two models apart.
"""

def _bytes(file, **selection):
    return TextStream(file_pattern = "data://" + file, tokenizer = ByteTokenizer(), seq_len = 32, batch_size = 32, **selection)

def _model(train, valid, steps):
    return LanguageModel(
        input = {"train": train, "valid": valid},
        embedding = Embedding(dim = 32),
        layers = [LSTM(name = "trunk", units = 128)],
        train = Train(
            learning_rate = 1e-2,
            lr_schedule = CosineSchedule(total_steps = steps, final_value = 0.1),
            clip_gradient_norm_to_value = 1.0,
        ),
    )

def experiment(steps = 600, share = True):
    plays = "tinyshakespeare/input.txt"
    return MultiTask(
        name = "two_texts",
        tasks = {
            "news": _model(_bytes("ptb/ptb.train.txt"), _bytes("ptb/ptb.valid.txt"), steps),
            "plays": _model(_bytes(plays, portion = [0.0, 0.9]), _bytes(plays, portion = [0.9, 1.0]), steps),
        },
        shared_layers = ["embedding", "trunk"] if share else [],
        task_schedule = RoundRobinScheduler(tasks = ["news", "plays"]),
        task_global_step = True,
        train = Train(max_steps = 2 * steps),
    )
