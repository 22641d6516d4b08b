"""Restores the capitals, commas and full stops of German captions, as a tag for each word."""

load("@lingo//tasks/tagging.star", "Tagger")
load("multi30k.star", "captions", "encoder", "training")

_TAGS = ["word", "word,", "word.", "Word", "Word,", "Word."]

def _strip(p, row):
    words = [word for word in row["text"].split() if word.strip(",.")]
    if not words:
        return None
    return {
        "inputs": [word.rstrip(",.").lower() for word in words],
        "labels": [("word" if word == word.lower() else "Word") + (word[-1] if word[-1] in ",." else "") for word in words],
    }

Strip = transform(doc = "Takes the capitals and the punctuation from the words, and makes them the labels.", apply = _strip)

experiment = Tagger(
    name = "tagging",
    input = captions(
        {"text": "de"},
        transforms = [Strip()],
        features = {
            "inputs": TextFeature(tokenizer = BPETokenizer(vocab_size = 4000)),
            "labels": ClassFeature(per_word_of = "inputs", classes = _TAGS),
        },
        batch_size = 32,
    ),
    encoder = encoder(dim = 64, depth = 2),
    eval = Eval(metrics = [F1(average = "macro")]),
    train = training(2000, 5e-3),
)
