"""The soft Dice loss for segmentation (Milletari et al., 2016), without squares in its denominator."""

def _dice(p, scope, logits, labels):
    if scope.quantities:
        fail("Dice needs classes, but a Regressor standardizes its labels; use a Classifier")
    rank = len(logits.shape)
    if rank < 3:
        fail("Dice needs labels for each pixel or position, but a sample has only one")
    if p.smooth <= 0:
        fail("smooth is %s, want a number above 0" % p.smooth)
    ids = labels.shape != logits.shape
    if not ids and p.sigmoid == None:
        fail("set sigmoid to True for several labels, or to False for soft ones")
    predicted = nn.sigmoid(logits) if p.sigmoid else nn.softmax(logits)
    actual = nn.one_hot(labels, logits.shape[-1]) if ids else labels
    if scope.counted != None or rank == 3:
        real = nn.unsqueeze(scope.mask(logits) if scope.counted == None else scope.counted, -1)
        predicted, actual = nn.where(real, predicted, 0), nn.where(real, actual, 0)
    positions = list(range(1, rank - 1))
    overlap = nn.sum(predicted * actual, axis = positions, keepdims = True)
    total = nn.sum(predicted + actual, axis = positions, keepdims = True)
    each = nn.mean(1 - (2 * overlap + p.smooth) / (total + p.smooth), axis = -1)
    return nn.broadcast_to(each, logits.shape[:-1])

Dice = loss(
    doc = "One less the overlap of a class's probabilities with its labels in a sample, averaged over the classes.",
    fields = {
        "smooth": field(float, default = 1e-5, doc = "Is added above and below the fraction."),
        "sigmoid": field(bool, default = None, doc = "Whether each class has its own sigmoid, in the place of the softmax. Required, unless the labels are classes."),
    },
    forward = _dice,
)
