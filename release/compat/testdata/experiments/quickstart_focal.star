"""quickstart.star with the focal loss of Lin et al. (2017), which is written here."""

load("quickstart.star", quickstart = "experiment")

def _focal(p, _scope, logits, labels):
    surprise = nn.cross_entropy(logits, labels)
    return nn.pow(1 - nn.exp(-surprise), p.gamma) * surprise

Focal = loss(
    doc = "Cross-entropy that counts a sample less the surer the model is of its label.",
    fields = {"gamma": field(float, default = 2.0, min = 0, doc = "How much less; 0 gives cross-entropy.")},
    forward = _focal,
)

experiment = quickstart().copy(name = "quickstart_focal", loss = Focal())
