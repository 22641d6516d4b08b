"""A score for each sample, in the labels' own units, as a model of transformers with one label gives it."""

def _scorer(p, scope, batch):
    types = {"types": batch["inputs/types"]} if "inputs/types" in batch else {}
    score = nn.squeeze(scope.call(p.encoder, batch["inputs"], **types), -1)
    return {"loss": nn.square(score - batch["labels"]), "prediction": score}

Scorer = task(
    doc = "Fits one number to the feature labels, by squared error. Unlike a Regressor, it does not standardize them.",
    fields = {"encoder": field([layer], doc = "From the feature inputs to a vector of width 1.")},
    forward = _scorer,
)
