"""GPT-2 is fine-tuned with LoRA, to be timed on windows of 64 tokens.

bench/torch/finetune.py does the same with transformers and PEFT; change the two together.
PEFT gives the queries, keys and values one adapter, and lingo three. So the
two compute the same only with attention = 0, which adapts just the perceptrons.
"""

load("@lingo//adapters/lora.star", "lora")
load("@lingo//models/gpt2.star", "gpt2")

_MODEL = "hf://openai-community/gpt2@607a30d783dfa663caf39e06633721c8d4cfcd7e"

def experiment(depth = 12, batch_size = 8, dropout_percent = 10, attention = 1):
    dropout = dropout_percent / 100
    model = gpt2(
        _MODEL,
        depth = depth,
        dropout = dropout,
        embedding_dropout = dropout,
        attention_dropout = dropout,
        name = "gpt2_lora",
        input = {"train": TextStream(
            file_pattern = "data://tinyshakespeare/input.txt",
            tokenizer = PretrainedTokenizer(model = _MODEL, vocab_size = 50257),
            seq_len = 64,
            batch_size = batch_size,
        )},
        train = Train(max_epochs = 1, learning_rate = 5e-4, optimizer = AdamW(), clip_gradient_norm_to_value = 1),
    )
    model.pretrained.ignore += [r"\bh\.%d\." % unused for unused in range(depth, 12)]
    perceptrons = [dense for dense in model.select(Dense) if dense.name in ("up", "down")]
    return lora(model, rank = 8, alpha = 16, layers = None if attention else perceptrons)
