"""Vectors of texts or images, and their cosine, as in Sentence-BERT (Reimers and Gurevych, 2019)."""

def _embedder(p, scope, batch):
    def encode(name):
        types = {"types": batch[name + "/types"]} if name + "/types" in batch else {}
        vector = scope.call(p.encoder, batch[name], **types)
        return nn.normalize(vector) if p.normalize else vector

    if "inputs" in batch:
        if scope.training:
            fail("has nothing to learn from the feature inputs alone; give it first, second and score")
        return {"loss": nn.zeros([len(batch["inputs"])]), "embedding": encode("inputs")}
    cosine = nn.cosine_similarity(encode("first"), encode("second"))
    return {"loss": nn.square(cosine - batch["score"]), "cosine": cosine}

Embedder = task(
    doc = "Gives the embedding of the feature inputs, or fits the cosine of the features first and second to the feature score.",
    fields = {
        "encoder": field([layer], doc = "From a feature to its embedding."),
        "normalize": field(bool, default = False, doc = "Whether an embedding is scaled to length 1."),
    },
    forward = _embedder,
)
