"""mlp.star with a copy of Dense that is written in Starlark, to be timed beside it."""

load("mlp.star", base = "experiment")

def _dense(p, scope, x):
    return nn.relu(nn.matmul(x, scope.weight("w", [x.shape[-1], p.units])) + scope.bias("b", [p.units]))

# With the built-in class's name, its variables have the same names, and so the same first values.
Dense = layer(
    doc = "A fully connected layer: relu(x·w + b).",
    fields = {"units": field(int, min = 1, doc = "Width of the output.")},
    forward = _dense,
)

experiment = base.copy(layers = [Flatten()] + [Dense(units = built_in.units) for built_in in base.layers[1:]])
