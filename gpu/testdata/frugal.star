"""Saves memory in every way at once. The test writes its rows, and lowers the limits of chunks."""

load("@lingo//models/llama.star", "llama")

_text = TextFeature(column = "line", tokenizer = ByteTokenizer(), max_length = 16)

# Each of two chunks has just enough rows and classes to be padded.
experiment = llama(
    vocab_size = 259,
    dim = 8,
    depth = 1,
    heads = 1,
    hidden = 8,
    init_scale = 0.2,
    storage_dtype = "bfloat16",
    input = {"train": Records(file_pattern = {"line": "data://made-up/lines.txt"}, features = {"inputs": _text}, batch_size = 8, pack = True)},
    train = Train(max_steps = 4, summary_interval_steps = 1, recompute = ["block_*"], learning_rate = 0.5, optimizer = SGD()),
)
