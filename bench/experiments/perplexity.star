"""The published models of `bench generate`, evaluated on a text in windows of 512 tokens."""

load("@lingo//models/gpt2.star", "gpt2")
load("@lingo//models/llama.star", "llama")

def _text(file, source, vocab_size):
    tokenizer = PretrainedTokenizer(model = source, vocab_size = vocab_size)
    return {"test": TextStream(file_pattern = file, tokenizer = tokenizer, batch_size = 1, seq_len = 512)}

def experiment(model = "gpt2", text = "data://wikitext-2/test.txt"):
    if model == "gpt2":
        source = "hf://openai-community/gpt2"
        return gpt2(source, input = _text(text, source, 50257))
    source = "hf://HuggingFaceTB/SmolLM2-135M-Instruct"
    return llama(
        source,
        vocab_size = 49152,
        dim = 576,
        depth = 30,
        heads = 9,
        kv_heads = 3,
        hidden = 1536,
        epsilon = 1e-5,
        rope = RoPE(base = 100000),
        tie_embedding = True,
        input = _text(text, source, 49152),
    )
