"""Low-rank adaptation (Hu et al., 2021), with the defaults of PEFT."""

def _linear(node):
    return node.select(Projection) + node.select(Dense)

def lora(model, rank = 8, alpha = 8, dropout = 0, layers = None):
    """Gives layers of a task adapters, freezes the rest but for what is new, and returns the task.

    `layers` are live nodes, such as `[a.query for a in model.select(SelfAttention)]`.
    None means each Projection and Dense outside the task's output layer. What is new is
    all that the published weights do not give or, without those, the output layer of a
    Classifier or a Regressor.
    """
    for adapted in _linear(model) if layers == None else layers:
        adapted.lora = LoRA(rank = rank, alpha = alpha, dropout = dropout)
    predictors = model.select(Classifier) + model.select(Regressor)
    if layers == None:
        heads = [holder.output for holder in [model] + predictors + model.select(LanguageModel) if hasattr(holder, "output")]
        heads += [named for named in model.select(Sequential) if named.name == "output"]
        for head in heads + list(getattr(model, "head", [])):
            for kept in _linear(head) if head else []:
                kept.lora = None
    if not model.select(LoRA):
        fail("there is no layer to adapt; give layers that have a matrix of their own, as layers = model.select(CLASS)")
    if not model.select(Pretrained):
        model.trainable = False
        for predictor in predictors:
            if predictor.output:
                predictor.output.trainable = True
    return model
