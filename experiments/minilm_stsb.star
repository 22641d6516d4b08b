"""The sentence encoder all-MiniLM-L6-v2 on the STS Benchmark. `lingo eval` gives its published Spearman, with no training.

Needs stsb/test.csv in a data folder; see docs/published-models.md.
"""

load("@lingo//models/bert.star", "bert")

_MODEL = "hf://sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
_TEXT = TextFeature(tokenizer = PretrainedTokenizer(model = _MODEL, vocab_size = 30522), max_length = 256)

Fraction = transform(doc = "Brings the score from 0-5 to 0-1.", apply = lambda p, row: row | {"score": float(row["score"]) / 5})

experiment = bert(
    source = _MODEL,
    dim = 384,
    depth = 6,
    hidden = 1536,
    pooling = "mean",
    normalize = True,
    name = "minilm_stsb",
    input = {"test": Records(
        file_pattern = "data://stsb/test.csv",
        columns = ["first", "second", "score"],
        transforms = [Fraction()],
        features = {"first": _TEXT, "second": _TEXT, "score": NumberFeature()},
        batch_size = 16,
    )},
    eval = Eval(metrics = [Spearman(output = "cosine", label = "score"), Pearson(output = "cosine", label = "score")]),
)
