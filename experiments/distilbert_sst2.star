"""DistilBERT as its authors tuned it on SST-2. `lingo eval` gives its published accuracy, with no training.

Needs sst2/dev.tsv in a data folder; see docs/published-models.md.
"""

load("@lingo//models/bert.star", "bert")

_MODEL = "hf://distilbert/distilbert-base-uncased-finetuned-sst-2-english@714eb0fa89d2f80546fda750413ed43d93601a13"

experiment = bert(
    source = _MODEL,
    variant = "DistilBert",
    types = 0,
    depth = 6,
    head = "classifier",
    classes = 2,
    name = "distilbert_sst2",
    input = {"dev": Records(
        file_pattern = "data://sst2/dev.tsv",
        features = {
            "inputs": TextFeature(column = "text", tokenizer = PretrainedTokenizer(model = _MODEL, vocab_size = 30522), max_length = 512),
            "labels": ClassFeature(column = "label", classes = ["0", "1"]),
        },
        batch_size = 16,
    )},
    eval = Eval(metrics = [F1(), AUC()]),
)
