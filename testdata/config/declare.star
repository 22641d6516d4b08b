# A declared class has its kind's params and its own, and is used like any other.
def _identity(p, x):
    return x

def _make(default):
    return layer(fields = {"n": field(int, default, min = 1), "inner": field([layer], [])}, forward = _identity)

Block, Other = _make(1), _make(2)
Alias = Block
experiment = Task(layers = [Alias(inner = [Other()]), Params(cls = "Other", name = "b"), Dense(units = 1)])
experiment.select(Other)[0].n = 5
experiment.replace("Dense", lambda d: Block(n = 7))
# --set layers.block_0.n=3
# --set layers[1].inner=[Block()]
# --set layers[1].inner[0].cls=Other
# shows: layers[0].cls = "Block"
# shows: layers[0].n = 3
# shows: layers[0].inner[0].n = 5
# shows: layers[1].inner[0].cls = "Other"
# shows: layers[2].n = 7
---
# Its params are checked.
Block = layer(
    fields = {"n": field(int, min = 1), "mode": field(str, "a", choices = ["a", "b"]), "inner": field(layer, None)},
    forward = lambda p, x: x,
)
experiment = Task(layers = [
    Block(n = 0),  ### layers\[0\].n: got 0, want an int of at least 1$
    Block(n = 1, mode = "c"),  ### got "c", want "a" or "b"
    Block(n = 1, inner = 3),  ### got 3, want a layer, or None
    Block(n = 1, mod = "a"),  ### Block has no param "mod"; did you mean "mode"
])
---
Block = layer(fields = {"n": field(int)}, forward = lambda p, x: x)
experiment = Task(layers = [Block()])  ### Block requires n
---
# It shadows a built-in class.
Plain = Dense
Dense = layer(fields = {"width": field(int, 4)}, forward = lambda p, x: x)
experiment = Task(layers = [Params(cls = "Dense"), Plain(units = 2), Dense()])
# --set layers.dense_2.width=9
# shows: layers[0].width = 4
# shows: layers[1].units = 2
# shows: layers[2].width = 9
---
# The new names are free for a file's own use.
field, nn, loss = 1, 2, 3
experiment = Task(layers = [layer for layer in [Dense(units = field + nn + loss)]])
# shows: layers[0].units = 6
---
blocks = [layer(forward = lambda p, x: x)]  ### ^11: this layer has no name; assign it to a global
---
def experiment():
    Block = layer(forward = lambda p, x: x)  ### this layer has no name
    return Task(layers = [Block()])
---
experiment = layer(forward = lambda p, x: x)  ### a class cannot be named experiment
---
Block = layer(doc = "No function.")  ### a layer needs forward = a function of \(p, x\)
---
Block = layer(forward = len)  ### ^15: forward: got the function len, want a function of \(p, x\)
---
Block = layer(forward = lambda x: x)  ### lambda takes \(x\), want a function of \(p, x\)
---
Block = layer(forward = lambda p, x, y: x)  ### lambda takes \(p, x, y\)
---
Block = layer(fields = {"n": 3}, forward = lambda p, x: x)  ### ^15: fields: got 3 for "n", want a field
---
Block = layer(fields = {"name": field(str)}, forward = lambda p, x: x)  ### every layer has "name" already
---
Block = layer(fields = {"a b": field(str)}, forward = lambda p, x: x)  ### got "a b" as a name
---
f = field("int")  ### type: got "int", want int, float, bool, str, layer, part, or one of them in brackets
---
f = field([int, int])  ### type: got a value of type list
---
f = field(int, default = 0, min = 1)  ### ^16: default: got 0, want an int of at least 1
---
f = field([int], default = [1, "2"])  ### default\[1\]: got "2", want an int
---
f = field(int, min = 2, max = 1)  ### ^25: max: no value is an int of at least 2 and at most 1
---
f = field(int, min = "1")  ### min: got "1", want a finite number
---
f = field(str, min = 1)  ### only a field of ints or floats has bounds
---
f = field(int, choices = ["a"])  ### only a field of strings has choices
---
f = field(str, choices = [])  ### want a list of one or more strings
---
f = field(str, choices = [1])  ### got 1 as a choice
---
if False:
    k = 1
Block = layer(forward = lambda p, x: x * k)  ### ^42: k is never given a value
experiment = Task(layers = [Block()])
---
letters = "ab".elems()
Block = layer(forward = lambda p, x: letters)  ### ^38: a class cannot use .* since a run could not keep it
experiment = Task(layers = [Block()])
---
y = x @ w  ### write nn.matmul
---
y = x[:, 0]  ### write it as a string
