"""Prints each metric for each corpus on standard input, which is a list of hypotheses and one of references."""

import json
import statistics
import sys
from unittest.mock import Mock

sys.modules["nltk"] = sys.modules["nltk.stem"] = Mock()  # only the stemmer needs it, and it is slow to import
import jiwer
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu import BLEU, CHRF

sacre = {"bleu " + name: BLEU(tokenize=name, force=True) for name in ["13a", "none", "intl", "char"]} | {
    "bleu lowercase": BLEU(lowercase=True, force=True),
    "chrf": CHRF(),
    "chrf++": CHRF(word_order=2, char_order=4, beta=3, lowercase=True),
}
rouge = RougeScorer(["rouge1", "rouge2", "rougeL"])


def scores(hypotheses, references):
    found = {name: metric.corpus_score(hypotheses, [references]).score for name, metric in sacre.items()}
    each = [rouge.score(reference, hypothesis) for hypothesis, reference in zip(hypotheses, references)]
    found |= {name: statistics.mean(score[name].fmeasure for score in each) for name in rouge.rouge_types}
    return found | {"wer": jiwer.wer(references, hypotheses)}


json.dump([scores(*corpus) for corpus in json.load(sys.stdin)], sys.stdout)
