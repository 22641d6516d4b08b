"""The smallest GPT-2, of 124 M weights, to be timed on made-up text in which a character is a token.

bench/torch/gpt2.py has the same model in PyTorch; change the two together.
"""

load("@lingo//adapters/lora.star", "lora")
load("@lingo//models/gpt2.star", "gpt2")

# With a rank, only adapters of that rank are trained.
def experiment(dim = 768, depth = 12, heads = 12, context = 1024, batch_size = 16, vocab_size = 50257, dropout = 0.0, rank = 0):
    text = TextStream(
        file_pattern = "data://made-up/gpt2.txt",
        tokenizer = CharTokenizer(vocab_size = vocab_size),
        seq_len = context,
        batch_size = batch_size,
    )
    model = gpt2(
        vocab_size = vocab_size,
        context = context,
        dim = dim,
        depth = depth,
        heads = heads,
        dropout = dropout,
        embedding_dropout = dropout,
        attention_dropout = dropout,
        input = {"train": text},
        fprop_dtype = "bfloat16",
        storage_dtype = "bfloat16",
        residual_dtype = "bfloat16",
        train = Train(max_epochs = 1, learner = Learner(optimizer = AdamW(), learning_rate = 3e-4, clip_gradient_norm_to_value = 1.0)),
    )
    return lora(model, rank = rank, alpha = 2 * rank) if rank else model
