"""Times the tokenizers library on one thread, and prints a digest of its ids for each file's lines and whole text."""

import array
import hashlib
import json
import sys
import time

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

BATCH: int = 1000

tokenizer = Tokenizer.from_file(hf_hub_download(sys.argv[1], "tokenizer.json"))
tokenizer.no_padding()
tokenizer.no_truncation()


def digest(texts: list[str]) -> tuple[str, float]:
    """Returns that of the ids, and the seconds that its fastest way to find them took."""
    found, seconds = hashlib.sha256(), 0.0
    for at in range(0, len(texts), BATCH):
        start = time.perf_counter()
        encodings = tokenizer.encode_batch_fast(texts[at : at + BATCH])
        seconds += time.perf_counter() - start
        for encoding in encodings:
            found.update(array.array("i", [*encoding.ids, -1]))
    return found.hexdigest(), seconds


results: list[dict[str, str | float]] = []
for lines in json.load(sys.stdin):
    of_lines, seconds = digest(lines)
    results.append({"Lines": of_lines, "Whole": digest(["".join(lines)])[0], "Seconds": seconds})
json.dump(results, sys.stdout)
