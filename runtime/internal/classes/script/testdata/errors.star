def forward(p, scope, x):
    return x + nn.zeros([5])  ### ^layers\[1\]: shapes \[6, 4\] and \[5\] do not broadcast
---
def forward(p, scope, x):
    return nn.matmul(x, scope.weight("w", [3, 2]))  ### ^layers\[1\]: cannot multiply shapes \[6, 4\] and \[3, 2\]
---
def forward(p, scope, x):
    return nn.reshape(x, [5, -1])  ### cannot reshape \[6, 4\] to \[5, -1\]
---
def forward(p, scope, x):
    return nn.reshape(x, [-1, -1])  ### cannot reshape
---
def forward(p, scope, x):
    return nn.transpose(x, [0, 0])  ### ^layers\[1\]: 
---
def forward(p, scope, x):
    return nn.broadcast_to(x, [4])  ### ^layers\[1\]: 
---
def forward(p, scope, x):
    return nn.sum(x, axis = 2)  ### has no axis 2
---
def forward(p, scope, x):
    return nn.slice(x, 1, 3, 9)  ### cannot take positions
---
def forward(p, scope, x):
    return nn.concat([], 0)  ### no tensors to join
---
def forward(p, scope, x):
    return nn.max_pool(x, 2)  ### want images
---
def forward(p, scope, x):
    return nn.max_pool(x, 2, stride = 0)  ### got 0 for stride, want at least 1
---
def forward(p, scope, x):
    return scope.weight("w", [0])  ### at least 1
---
def forward(p, scope, x):
    return x > 0  ### ^layers\[1\]: cannot compare a tensor with >.*nn.greater\(x, y\)
---
def forward(p, scope, x):
    return 0 == x  ### cannot compare a tensor with ==.*nn.equal
---
def forward(p, scope, x):
    return x != x  ### nn.not_equal
---
def forward(p, scope, x):
    return [x] == [1]  ### cannot compare a tensor with ==
---
def forward(p, scope, x):
    return {"a": (None, 1)} != {"a": (None, x)}  ### cannot compare a tensor with !=
---
def forward(p, scope, x):
    return [x] in [[1]]  ### cannot compare a tensor with ==
---
def forward(p, scope, x):
    return x in [1, 2]  ### cannot compare a tensor
---
def forward(p, scope, x):
    return max(x, x)  ### cannot compare a tensor
---
def forward(p, scope, x):
    return x or x  ### ^layers\[1\]: cannot branch on a tensor
---
def forward(p, scope, x):
    return x if any([x]) else -x  ### cannot branch on a tensor
---
def forward(p, scope, x):
    return x @ x  ### nn.matmul
---
def forward(p, scope, x):
    return x ** 2  ### nn.pow
---
def forward(p, scope, x):
    return x[:, 0]  ### as a string: x\[":", 0\]
---
def forward(p, scope, x):
    return x[...]  ### as a string
---
def forward(p, scope, x):
    return x[0, 1:]  ### as a string
---
def forward(p, scope, x):
    return x[0, 4]  ### ^layers\[1\]: indexing: got the index 4 for an axis of 4, want an int from -4 to 3
---
def forward(p, scope, x):
    return x[9:]  ### ^layers\[1\]: indexing: the slice holds no position of axis 0
---
def forward(p, scope, x):
    return x[0, 0, 0]  ### too many indices
---
def forward(p, scope, x):
    return x["1"]  ### want "..." or a slice of ints
---
def forward(p, scope, x):
    return x["::0"]  ### step is 0
---
def forward(p, scope, x):
    return x[0.5]  ### got 0.5 as an index
---
def forward(p, scope, x):
    return x[nn.greater_equal(x, 0)]  ### got a mask as an index
---
def forward(p, scope, x):
    return x[[True, False]]  ### got True in a list
---
def forward(p, scope, x):
    return nn.constant([[1, 2], [3]])  ### want them all of one length
---
def forward(p, scope, x):
    return nn.constant([x, x])  ### nn.stack
---
def forward(p, scope, x):
    return nn.constant([[0] * 1000] * 1000)  ### from 1 to 262144 numbers
---
def forward(p, scope, x):
    return nn.einsum("ij,ij", x)  ### got 1 tensors, but the equation has subscripts for 2
---
def forward(p, scope, x):
    return nn.einsum("ijk", x)  ### want a letter for each axis
---
def forward(p, scope, x):
    return nn.einsum("ij,jk", x, x)  ### does not fit its size elsewhere
---
def forward(p, scope, x):
    return nn.einsum("ij->k", x)  ### want letters from before it
---
def forward(p, scope, x):
    return nn.top_k(x, 5)  ### cannot keep 5 of 4
---
def forward(p, scope, x):
    return nn.split(x, 3)  ### a number that divides 4
---
def forward(p, scope, x):
    return nn.pad(x, [1, 1])  ### \(before, after\), for each axis
---
def forward(p, scope, x):
    return nn.var(x[:1], axis = 0)  ### correction of 1 for a count of 1
---
def forward(p, scope, x):
    return nn.take_along_axis(x, x[:2])  ### differ only along axis 1
---
def forward(p, scope, x):
    return nn.binary_cross_entropy(x[":", ":1"], x[":", 0])  ### the shape of the logits
---
def forward(p, scope, x):
    return scope.integers("i", [2], 3, 3)  ### want low below high
---
def forward(p, scope, x):
    return scope.beta("b", [], 0, 1)  ### got 0 for a
---
def forward(p, scope, x):
    return x.T  ### write nn.transpose\(x\)
---
def forward(p, scope, x):
    return x.sum()  ### write nn.sum\(x, axis = None
---
def forward(p, scope, x):
    return np.exp(x)  ### \bnn\b
---
def forward(p, scope, x):
    return nn.sigmod(x)  ### did you mean "sigmoid"
---
def forward(p, scope, x):
    return nn.sum(x, dim = 1)  ### nn.sum has no argument "dim"
---
def forward(p, scope, x):
    return nn.matmul(x)  ### nn.matmul is missing w
---
def forward(p, scope, x):
    return nn.exp("x")  ### got "x" for x, want a tensor or a number
---
def forward(p, scope, x):
    return scope.weight("w", [4 / 2])  ### got \[2.0\] for shape
---
def forward(p, scope, x):
    return scope.weight("a/b", [4])  ### want a string of letters
---
def forward(p, scope, x):
    return scope.call(Dense(units = 2), x)  ### want a layer that one of the class's fields holds
---
def forward(p, scope, x):
    return scope.mask(nn.sum(x, axis = 1))  ### got a tensor of shape \[6\] for x, want a tensor of rank 2
---
def forward(p, scope, x):
    return scope.update(scope.bias("b", []), 1)  ### want what scope.state or scope.carry returned
---
def forward(p, scope, x):
    return nn.grad(nn.exp, x)  ### want a scalar
---
def forward(p, scope, x):
    return nn.scan(lambda scope, state, x: x, 0, x)  ### want a pair
---
def forward(p, scope, x):
    y = x + 1
    if y:  ### ^layers\[1\]: cannot branch on a tensor.*nn.where
        return y
    return x
---
def forward(p, scope, x):
    x += scope.weight("w", [4])
    return x * scope.weight("w", [4])  ### ^layers\[1\]: the name "mine_0/w" is used twice
---
def forward(p, scope, x):  ### ^layers\[1\]: forward returned None.*is a return missing
    nn.exp(x)
---
def forward(p, scope, x):  ### forward returned \(tensor\[6, 4\], 1\), want a tensor, or a tuple
    return x, 1
---
def forward(p, scope, x):  ### the first axis must stay the batch
    return nn.sum(x)
---
kept = []

def forward(p, scope, x):
    kept.append(x)  ### ^layers\[1\]: .*frozen
    return kept[0]
---
def forward(p, scope, x):
    for _ in range(1000000):
        x = x + 1  ### ^layers\[1\]: the graph has grown beyond the limit
    return x
---
def inner(x):
    return x + nn.zeros([5])  ### do not broadcast

def forward(p, scope, x):
    return nn.jvp(inner, x, x)[1]
---
def inner(p, scope, x):
    return x + nn.zeros([5])  ### ^layers\[1\].layers\[0\]: shapes

Inner = layer(doc = "Inner.", forward = inner)
Outer = layer(doc = "Outer.", fields = {"layers": field([layer], doc = "In turn.")}, forward = lambda p, scope, x: scope.call(p.layers, x))
experiment = classifier(Outer(layers = [Inner()]))
---
def forward(p, scope, logits, labels):  ### ^loss: forward returned shape \[\], want one loss for each label
    return nn.mean(logits)

Mine = loss(doc = "Mine.", forward = forward)
experiment = classifier(loss = Mine())
---
experiment = nn.zeros([1])  ### nn.zeros works only in the function of a layer
---
def forward(p, scope, x):
    return scope.call(p.inner, x, x)  ### ^layers\[1\]: scope.call: Dense takes the tensors \(x\), but got \(\[6, 4\], \[6, 4\]\)

Mine = layer(doc = "Mine.", fields = {"inner": field(layer, doc = "Inner.")}, forward = forward)
experiment = classifier(Mine(inner = Dense(units = 2)))
---
def forward(p, scope, x):
    return scope.call(p.inner, x, memry = x)  ### CrossAttention takes the tensors \(x, memory\), but got \(\[6, 4\], memry = \[6, 4\]\)

Mine = layer(doc = "Mine.", fields = {"inner": field(layer, doc = "Inner.")}, forward = forward)
experiment = classifier(Mine(inner = CrossAttention(heads = 1)))
---
def forward(p, scope, x):
    return scope.call(p.inner, x, memory = x)  ### got \(\[6, 4\], memory = \[6, 4\]\), but none of the layers takes memory

Mine = layer(doc = "Mine.", fields = {"inner": field([layer], doc = "Inner.")}, forward = forward)
experiment = classifier(Mine(inner = [Dense(units = 2)]))
---
def forward(p, scope, x):
    return scope.call(p.inner, x, memory = "x")  ### got "x" for memory, want a tensor

Mine = layer(doc = "Mine.", fields = {"inner": field(layer, doc = "Inner.")}, forward = forward)
experiment = classifier(Mine(inner = CrossAttention(heads = 1)))
---
Add = layer(doc = "Adds.", forward = lambda p, scope, x, y: x + y)
experiment = classifier(
    Add(),  ### ^layers\[1\]: Add takes the tensors \(x, y\), but got \(\[6, 4\]\)
)
---
Pair = layer(doc = "Two.", forward = lambda p, scope, x: (x, x))
experiment = classifier(
    Pair(),  ### ^layers\[1\]: returned \(\[6, 4\], \[6, 4\]\), but one tensor is needed here
)
---
def forward(p, scope, x):  ### forward returned a dict with the key 1
    return {1: x}
---
def forward(p, scope, x):  ### forward returned no tensors
    return ()
---
Twice = layer(doc = "Twice.", fields = {"inner": field(layer, doc = "Inner.")}, forward = lambda p, scope, x: scope.call(p.inner, scope.call(p.inner, x)))
experiment = classifier(Twice(
    inner = Dense(units = 2),  ### ^layers\[1\].inner: "twice_0/inner/w" has shape \[4, 2\] in one call of its layer, and \[2, 2\] in another
))
---
def forward(p, scope, x):
    a, b = scope.sequence(x, lengths = 2), scope.sequence(x, lengths = 3)
    return a + b  ### got two sequences with lengths of their own, of shapes \[6, 4\] and \[6, 4\]
---
def forward(p, scope, x):
    x = nn.reshape(x, [6, 4, 1])
    k, v = scope.sequence(x, lengths = 2), scope.sequence(x, lengths = 3)
    return scope.attention(x, k, v, 1, causal = False)  ### got two sequences with lengths of their own, of shapes \[6, 4, 1\] and \[6, 4, 1\]
---
def forward(p, scope, x):
    x = nn.reshape(x, [6, 4, 1])
    return scope.attention(nn.slice(x, 1, 1), x, x, 1)  ### got queries of shape \[6, 3, 1\] and keys of shape \[6, 4, 1\], but causal needs sequences of equal length
---
def forward(p, scope, x):
    joined = nn.concat([scope.sequence(x, lengths = 2), x], 1)
    return scope.mask(joined)  ### got a sequence of shape \[6, 8\] in which positions were joined on after the padding
---
def forward(p, scope, x):
    joined = nn.concat([scope.sequence(x, lengths = 2), scope.sequence(x, lengths = 3)], 1)
    return scope.mask(nn.slice(joined, 1, 4))  ### got a sequence of shape \[6, 4\] in which positions were joined on after the padding
---
def forward(p, scope, x):
    flipped = nn.flip(scope.sequence(x, lengths = 2), 1)
    return scope.mask(nn.slice(nn.concat([x, flipped], 1), 1, 4))  ### got a sequence of shape \[6, 4\] in which positions were joined on after the padding, or reordered
---
def forward(p, scope, x):
    s = scope.sequence(nn.reshape(x, [6, 4, 1]), lengths = 2)
    return scope.mask(nn.stack([s[":", t] for t in range(3)], axis = 1))  ### got a sequence of shape \[6, 3, 1\] in which positions were joined on after the padding, or reordered
---
def forward(p, scope, x):
    halves = [nn.slice(scope.sequence(x, lengths = n), 1, 0, 2) for n in [1, 2]]
    return scope.mask(nn.concat(halves, 1))  ### got a sequence of shape \[6, 4\] in which positions were joined on after the padding
---
def forward(p, scope, x):
    return scope.sequence(x, lengths = nn.arange(4))  ### got lengths of shape \[4\] for a tensor of shape \[6, 4\]
---
def forward(p, scope, x):
    return scope.sequence(x, positions = nn.arange(6))  ### got positions of shape \[6\] for a sequence of shape \[6, 4\]
---
experiment = classifier(
    output = Dense(units = 7),  ### ^output: got an output of shape \[6, 7\], want \[6, 3\]
)
---
experiment = classifier()
experiment.output = None  ### ^output: is None, so the layers must end in a width of 3, but their output has shape \[6, 4\]
---
experiment = LanguageModel(
    input = {"test": TextStream(file_pattern = "x", tokenizer = ByteTokenizer(), batch_size = 1, seq_len = 2)},
    embedding = Embedding(dim = 2),
    output = None,
    tie_embedding = True,  ### ^tie_embedding: has no effect
)
---
def forward(p, scope, x):
    return scope.mask(nn.flip(scope.sequence(x, lengths = 2), 1))  ### or reordered; .*set the lengths anew
---
def forward(p, scope, x):
    x = scope.sequence(x, lengths = nn.arange(6))
    return x + x[scope.permutation("other", 6)]  ### got two sequences with lengths of their own
---
def _forward(p, scope, batch):  ### ^: forward returned no "loss"
    return {"code": batch["inputs"]}
Mine = task(doc = "Mine.", forward = _forward)
experiment = Mine(input = classifier().input, train = classifier().train)
---
def _forward(p, scope, batch):  ### forward returned a tensor of shape \[6\], want a dict
    return batch["labels"]
Mine = task(doc = "Mine.", forward = _forward)
experiment = Mine(input = classifier().input, train = classifier().train)
---
def _forward(p, scope, batch):  ### shape \[\] for "loss", want one value for each sample, \[6\], .* leave the mean to the task
    return {"loss": nn.mean(batch["labels"])}
Mine = task(doc = "Mine.", forward = _forward)
experiment = Mine(input = classifier().input, train = classifier().train)
---
def _forward(p, scope, batch):  ### shape \[6, 6\] for "loss"
    return {"loss": nn.reshape(batch["labels"], [6, 1]) - batch["labels"]}
Mine = task(doc = "Mine.", forward = _forward)
experiment = Mine(input = classifier().input, train = classifier().train)
---
def _forward(p, scope, batch):  ### shape \[6, 2, 2, 1\] for "weight", want that of "loss", \[6\]
    return {"loss": batch["labels"], "weight": batch["inputs"]}
Mine = task(doc = "Mine.", forward = _forward)
experiment = Mine(input = classifier().input, train = classifier().train)
---
def _forward(p, scope, batch):  ### shape \[\] for the output "mean", .* use scope.metric
    return {"loss": batch["labels"], "mean": nn.mean(batch["labels"])}
Mine = task(doc = "Mine.", forward = _forward)
experiment = Mine(input = classifier().input, train = classifier().train)
---
def _forward(p, scope, batch):
    if "label" not in batch and batch.get("label") == None and len(batch) == 2:
        return {"loss": batch["label"]}  ### the input has no feature "label".*"labels"
Mine = task(doc = "Mine.", forward = _forward)
experiment = Mine(input = classifier().input, train = classifier().train)
---
def _forward(p, scope, batch):
    scope.metric("epoch", batch["labels"])  ### the log has a field named "epoch" already
Mine = task(doc = "Mine.", forward = _forward)
experiment = Mine(input = classifier().input, train = classifier().train)
---
def _forward(p, scope, batch):
    if scope.predicting:
        return {"size": scope.vocabulary(batch["inputs"])}  ### want a text feature
    return {"loss": batch["labels"] * scope.bias("b", [])}
Mine = task(doc = "Mine.", forward = _forward)
experiment = Mine(input = classifier().input, train = classifier().train)
---
def _update(p, scope, weight, gradient, rate):  ### optimizer: update returned shape \[\] for output/w, want the weight's, \[4, 3\]
    return rate
Mine = optimizer(doc = "Mine.", update = _update)
experiment = classifier().set(train = Train(max_steps = 1, learning_rate = 1, optimizer = Mine()))
---
def _update(p, scope, weight, gradient, rate):
    return weight * weight.shape[1]  ### out of range.* \(when weight is output/b\)
Mine = optimizer(doc = "Mine.", update = _update)
experiment = classifier().set(train = Train(max_steps = 1, learning_rate = 1, optimizer = Mine()))
---
def _update(p, scope, weight, gradient, rate):
    return scope.weight("w", weight.shape)  ### scope has no attribute "weight"
Mine = optimizer(doc = "Mine.", update = _update)
experiment = classifier().set(train = Train(max_steps = 1, learning_rate = 1, optimizer = Mine()))
