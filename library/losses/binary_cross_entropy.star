"""The loss for several labels, as torch.nn.BCEWithLogitsLoss."""

def _binary_cross_entropy(p, scope, logits, labels):
    if scope.quantities:
        fail('BinaryCrossEntropy needs labels from 0 to 1, but a Regressor standardizes its labels; use a Classifier with targets = "multi_label"')
    if logits.shape != labels.shape:
        fail('BinaryCrossEntropy needs a label for each class; set targets = "multi_label", or use CrossEntropy()')
    plain = nn.binary_cross_entropy(logits, labels)
    if p.pos_weight == None:
        return plain
    if len(p.pos_weight) != logits.shape[-1] or min(p.pos_weight) < 0:
        fail("pos_weight is %s, want a number of at least 0 for each of the %d classes" % (p.pos_weight, logits.shape[-1]))
    scope.metric("cross_entropy", plain)
    return plain - (nn.constant(p.pos_weight) - 1) * labels * nn.log_sigmoid(logits)

BinaryCrossEntropy = loss(
    doc = "The cross-entropy of each class's sigmoid and its own label.",
    fields = {"pos_weight": field([float], default = None, doc = "For each class, a factor on the loss where it applies.")},
    forward = _binary_cross_entropy,
)
