"""A small decoder-only Transformer that learns Shakespeare one character at a time.

Needs tinyshakespeare/input.txt in a data folder; see docs/data.md.
bench/torch/gpt_tiny.py has the same model in PyTorch; change the two together.
"""

_PLAYS = "data://tinyshakespeare/input.txt"

def _characters(context, **selection):
    return TextStream(
        file_pattern = _PLAYS,
        tokenizer = CharTokenizer(vocab_from = _PLAYS, vocab_size = 65),
        seq_len = context,
        batch_size = 12,
        **selection
    )

def _pre_norm(*layers):
    return Residual(layers = [LayerNorm()] + list(layers))

# Resize it with `--arg depth=6`. `--arg steps=5000` stretches the schedule with the run.
def experiment(dim = 128, depth = 4, heads = 4, context = 64, steps = 2000):
    attend = _pre_norm(SelfAttention(heads = heads, causal = True))
    feed_forward = _pre_norm(Dense(units = 4 * dim, activation = "gelu"), Dense(units = dim))
    blocks = depth * [Sequential(layers = [attend, feed_forward])]
    return LanguageModel(
        name = "gpt_tiny",
        input = {
            "train": _characters(context, portion = [0.0, 0.9], random_windows = True),
            "valid": _characters(context, portion = [0.9, 1.0]),
        },
        embedding = Embedding(dim = dim),
        tie_embedding = True,
        layers = [PositionEmbedding(max_len = context)] + blocks + [LayerNorm()],
        params_init = GaussianInit(scale = 0.02),
        train = Train(
            max_steps = steps,
            learner = Learner(
                optimizer = Adam(beta2 = 0.99),
                learning_rate = 1e-3,
                lr_schedule = CosineSchedule(total_steps = steps, warmup_steps = 100, final_value = 0.1),
                clip_gradient_norm_to_value = 1.0,
            ),
        ),
    )
