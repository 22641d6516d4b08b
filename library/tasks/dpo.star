"""Direct preference optimisation (Rafailov et al., 2023), with the defaults of TRL."""

def _log_likelihood(logits, labels, weights):
    return -nn.sum(nn.where(weights, nn.cross_entropy(logits, labels), 0), axis = 1)

def _reward(p, scope, tokens, labels, weights):
    now = _log_likelihood(scope.call(p.model, tokens), labels, weights)
    return p.beta * (now - _log_likelihood(scope.reference(p.model, tokens), labels, weights))

def _dpo(p, scope, batch):
    if scope.predicting:
        return {"logits": scope.call(p.model, batch["inputs"])}
    if "inputs/weights" not in batch or "rejected/weights" not in batch:
        fail("the features inputs, for the chosen answer, and rejected must each be a TextFeature with prompt or chat")
    chosen = _reward(p, scope, batch["inputs"], batch["labels"], batch["inputs/weights"])
    rejected = _reward(p, scope, batch["rejected"], batch["rejected/labels"], batch["rejected/weights"])
    scope.metric("accuracy", nn.greater(chosen, rejected))
    scope.metric("chosen_reward", chosen)
    scope.metric("rejected_reward", rejected)
    return {"loss": nn.softplus(rejected - chosen)}

DPO = task(
    doc = "Makes a language model prefer the answer in the feature inputs to that in rejected, by more than it did at the start.",
    fields = {
        "model": field(task, doc = "A LanguageModel without input or train."),
        "beta": field(float, default = 0.1, above = 0, doc = "How closely the model is held to its start."),
    },
    forward = _dpo,
)

def dpo(model, beta = 0.1):
    """Returns the task that trains a LanguageModel on preferences, with its data and its recipe.

    Dropout is turned off, so that the model starts out equal to its reference.
    """
    held = model.copy(name = "", input = {}, train = None, eval = Eval(), cluster = Cluster())
    for dropout in held.select(Dropout):
        dropout.rate = 0
    for attention in held.select(SelfAttention):
        attention.dropout = 0
    return DPO(
        name = model.name,
        model = held,
        beta = beta,
        input = model.input,
        train = model.train,
        eval = model.eval,
        cluster = model.cluster,
        random_seed = model.random_seed,
    )
