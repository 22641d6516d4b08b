"""Contrastive learning with in-batch negatives, as in CLIP (Radford et al., 2021)."""

def _contrastive(p, scope, batch):
    first = nn.normalize(scope.call(p.encoder, batch["first"]))
    second = nn.normalize(scope.call(p.second_encoder or p.encoder, batch["second"]))
    logits = nn.einsum("id,jd->ij", first, second) / p.temperature
    partner = nn.arange(len(logits))
    scope.metric("accuracy", nn.equal(nn.argmax(logits), partner))
    return {
        "loss": (nn.cross_entropy(logits, partner) + nn.cross_entropy(nn.transpose(logits), partner)) / 2,
        "cosine": nn.sum(first * second, axis = -1),
        "first_vector": first,
        "second_vector": second,
    }

Contrastive = task(
    doc = "Learns vectors by which the features first and second of a row find each other among the rows of its batch.",
    fields = {
        "encoder": field([layer], doc = "From first to one vector."),
        "second_encoder": field([layer], default = None, doc = "From second to one vector. None shares encoder."),
        "temperature": field(float, default = 0.07, above = 0, doc = "What the cosines are divided by."),
    },
    forward = _contrastive,
)
