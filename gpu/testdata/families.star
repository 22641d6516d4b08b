"""Published families, narrow and with made-up weights. The test writes their text."""

load("@lingo//adapters/lora.star", "lora")
load("@lingo//models/gpt2.star", "gpt2")
load("@lingo//models/llama.star", "llama")

def experiment(feature):
    # The vocabulary is odd, as GPT-2's is, and just large enough to be padded.
    text = TextStream(file_pattern = "data://tinyshakespeare/input.txt", tokenizer = CharTokenizer(vocab_size = 259), seq_len = 8, batch_size = 8)
    common = dict(
        vocab_size = 259,
        dim = 16,
        depth = 1,
        heads = 2,
        init_scale = 0.2,
        input = {"train": text},
        train = Train(max_steps = 1, learner = Learner(optimizer = Momentum(), learning_rate = 0.1, clip_gradient_norm_to_value = 1)),
    )
    return {
        "gpt2": lambda: gpt2(context = 8, **common),
        "adapted_llama": lambda: lora(llama(kv_heads = 1, hidden = 24, **common), rank = 2),
    }[feature]()
