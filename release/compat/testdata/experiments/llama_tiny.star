"""A Llama-style Transformer of gpt_tiny's size, whose layers are all written here.

Needs tinyshakespeare/input.txt in a data folder; see docs/data.md.
bench/torch/llama_tiny.py has the same model in PyTorch; change the two together.
"""

load("gpt_tiny.star", gpt_tiny = "experiment")

def _project(scope, name, x, width):
    return nn.matmul(x, scope.weight(name, [x.shape[-1], width]))

def _norm(p, scope, x):
    return nn.rms_norm(x, epsilon = p.epsilon) * scope.scale("scale", [x.shape[-1]])

Norm = layer(
    doc = "Divides the last axis by its root mean square, and scales it.",
    fields = {"epsilon": field(float, default = 1e-5, above = 0, doc = "Added to the mean square.")},
    forward = _norm,
)

def _rotary_attention(p, scope, x):
    dim, positions = x.shape[-1], scope.positions(x)
    query = nn.rotary(_project(scope, "query", x, dim), p.heads, positions)
    key = nn.rotary(_project(scope, "key", x, dim), p.heads, positions)
    value = _project(scope, "value", x, dim)
    return _project(scope, "output", scope.attention(query, key, value, p.heads), dim)

RotaryAttention = layer(
    doc = "Causal self-attention that turns queries and keys by their positions.",
    fields = {"heads": field(int, min = 1, doc = "Number of heads.")},
    forward = _rotary_attention,
)

def _swiglu(p, scope, x):
    gate, up = _project(scope, "gate", x, p.hidden), _project(scope, "up", x, p.hidden)
    return _project(scope, "down", nn.silu(gate) * up, x.shape[-1])

SwiGLU = layer(
    doc = "A gated feed-forward block.",
    fields = {"hidden": field(int, min = 1, doc = "Inner width.")},
    forward = _swiglu,
)

def _pre_norm(p, scope, x):
    return x + scope.call(p.inner, scope.call(p.norm, x))

PreNorm = layer(
    doc = "Adds to its input what a layer makes of that input once it is normalized.",
    fields = {
        "norm": field(layer, default = Norm(), doc = "Normalizes the input."),
        "inner": field(layer, doc = "Gives what is added."),
    },
    forward = _pre_norm,
)

# The data and the training are gpt_tiny's, for half as many steps.
def experiment(dim = 128, depth = 4, heads = 4, context = 64, steps = 1000):
    # Three matrices of 8/3 the width hold as many weights as gpt_tiny's two of 4 times it.
    hidden = 16 * math.ceil(8 * dim / 3 / 16)
    block = [PreNorm(inner = RotaryAttention(heads = heads)), PreNorm(inner = SwiGLU(hidden = hidden))]
    return gpt_tiny(dim = dim, context = context, steps = steps).copy(
        name = "llama_tiny",
        layers = depth * block + [Norm()],
        output_bias = False,
    )
