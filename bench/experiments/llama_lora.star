"""A Llama with random weights is trained with LoRA, to measure its memory. The defaults are the sizes of Llama 3.2 1B."""

load("@lingo//adapters/lora.star", "lora")
load("@lingo//models/llama.star", "llama")

def experiment(dim = 2048, depth = 16, vocab_size = 128256, tokens = 512, batch_size = 1, pack = False):
    lines = TextLines(
        file_pattern = "data://made-up/lines.txt",
        tokenizer = CharTokenizer(vocab_size = vocab_size),
        bucket_upper_bound = [tokens],
        bucket_batch_limit = [batch_size],
        pack = pack,
    )
    return lora(llama(
        vocab_size = vocab_size,
        dim = dim,
        depth = depth,
        heads = dim // 64,
        kv_heads = dim // 256,
        hidden = 4 * dim,
        tie_embedding = True,
        name = "llama_lora",
        input = {"train": lines},
        train = Train(max_epochs = 1, learning_rate = 1e-4, optimizer = AdamW(), clip_gradient_norm_to_value = 1),
    ))
