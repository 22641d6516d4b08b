"""Huber's loss for a Regressor, as torch.nn.HuberLoss."""

def _huber(p, scope, logits, labels):
    if p.delta <= 0:
        fail("delta is %s, want a number above 0" % p.delta)
    if logits.shape != labels.shape:
        fail("Huber compares quantities, but the labels are classes; use CrossEntropy()")
    miss = nn.abs(logits - labels)
    return nn.where(nn.less(miss, p.delta), 0.5 * miss * miss, p.delta * (miss - 0.5 * p.delta))

Huber = loss(
    doc = "Half the squared error up to delta, and linear beyond it, so that outliers count less.",
    fields = {"delta": field(float, default = 1.0, doc = "Where the loss turns linear, in the Regressor's standard units.")},
    forward = _huber,
)
