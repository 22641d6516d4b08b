"""All of DistilBERT is fine-tuned, to be timed on made-up sentences of 32 tokens.

bench/torch/finetune.py does the same with transformers; change the two together.
"""

load("@lingo//models/bert.star", "bert")

_MODEL = "hf://distilbert/distilbert-base-uncased-finetuned-sst-2-english@714eb0fa89d2f80546fda750413ed43d93601a13"

def experiment(depth = 6, batch_size = 32, dropout_percent = 10):
    dropout = dropout_percent / 100
    model = bert(
        source = _MODEL,
        variant = "DistilBert",
        types = 0,
        depth = depth,
        dropout = dropout,
        attention_dropout = dropout,
        head_dropout = 2 * dropout,
        head = "classifier",
        classes = 2,
        name = "distilbert_tuned",
        input = {"train": Records(
            file_pattern = "data://made-up/sentences.tsv",
            features = {
                "inputs": TextFeature(column = "text", tokenizer = PretrainedTokenizer(model = _MODEL, vocab_size = 30522), max_length = 32),
                "labels": ClassFeature(column = "label", classes = ["0", "1"]),
            },
            batch_size = batch_size,
            bucket_upper_bound = [32],
        )},
        train = Train(max_epochs = 1, learning_rate = 5e-5, optimizer = AdamW(), clip_gradient_norm_to_value = 1),
    )
    model.pretrained.ignore += [r"\.layer\.%d\." % unused for unused in range(depth, 6)]
    return model
